"""Follows the integers of a program through its loops, without its data."""
