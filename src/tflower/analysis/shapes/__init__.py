"""The shapes and small integers of every value of a module."""
