"""Gradient rules, in a file for each family of kernels. `rewrite/gradients.py` loads them."""
