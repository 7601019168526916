"""The rules of `-canonicalize`, by family."""
