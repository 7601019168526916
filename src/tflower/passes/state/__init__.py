"""Passes that turn variables and collections into values."""
