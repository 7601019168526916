"""Draws operands and attributes from the table of samples, and builds programs around them."""
