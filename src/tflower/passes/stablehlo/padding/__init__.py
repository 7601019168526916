"""Gives each tensor whose size depends on data its largest shape."""
