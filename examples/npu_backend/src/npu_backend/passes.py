"""The passes. Importing this module registers them."""

from npu_backend import fusions, layout, lowering, npu
from tflower import conversion_pass, pipeline_pass, rule_pass, tf

Fuse = rule_pass("npu-fuse", fusions, layout, doc="Fuse ops for the NPU, and take images to NCHW.")
Convert = conversion_pass(
    "npu-convert", lowering, legal=[npu.dialect, tf.Const], doc="Leave only the NPU's ops."
)
pipeline_pass(
    "to-npu",
    "tf-lower-to-pure,tf-einsum,canonicalize",
    Fuse,
    "tf-lower-tf",
    Convert,
    doc="Convert a program, such as a training step, for the NPU.",
)
