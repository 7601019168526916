"""Passes that fold, merge and rewrite ops, and that refine their types."""
