"""Rewrite and lower TensorFlow-dialect MLIR."""
