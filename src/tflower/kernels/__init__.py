"""The NumPy meaning of each op."""
