"""Passes on graphs, branches, loops and calls."""
