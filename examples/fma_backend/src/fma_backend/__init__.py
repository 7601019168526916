"""A backend that lacks Rsqrt and has a fused multiply-add."""
