"""A list that is made of a padded tensor, before it is decomposed."""

from __future__ import annotations

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded


@padded_form(tf.TensorListFromTensor)
def from_tensor(tensor: Padded, element_shape: Val, result_spec: Spec, site: PaddedOp) -> Val:
    require(tensor.padded_axes == [0], "the shape of its elements depends on data")
    whole = site.again(tensor, element_shape, result_spec=result_spec)
    length = tf.Minimum(constant(tensor.dims[0], "i32"), tensor.bounds[0])
    return tf.TensorListResize(whole, length, result_spec=result_spec)
