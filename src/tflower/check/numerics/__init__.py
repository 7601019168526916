"""Compares two versions of a program by their values, as `--check-numerics` does."""
