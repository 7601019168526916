"""Arrays, stacks, lists and optionals as buffers."""
