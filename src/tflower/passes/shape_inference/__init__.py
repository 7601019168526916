"""`-tf-shape-inference`."""

from tflower.passes.shape_inference.inference import infer_shapes

__all__ = ["infer_shapes"]
