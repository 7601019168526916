"""Compound ops as simpler ones, in the form and order that `tf-opt` gives them."""
