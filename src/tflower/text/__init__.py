"""Read and print MLIR as `tf-opt` does."""
