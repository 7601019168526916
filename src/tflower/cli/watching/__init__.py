"""The flags of `tflower-opt` that show what the passes do."""
