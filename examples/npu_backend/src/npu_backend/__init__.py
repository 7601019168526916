"""A backend for an accelerator with a dialect of its own."""
