"""`Conv` as `Conv2D` or `Conv3D`, for its lowering and its gradient."""

from __future__ import annotations

from typing import Any

from tflower.dialect.dims import product
from tflower.dialect.settings import plain_convolution
from tflower.rewrite import tf
from tflower.rewrite.tensors import (
    dims_of,
)
from tflower.rewrite.values import Val


class PlainConvolution:
    def __init__(self, x: Val, attrs: dict[str, Any]) -> None:
        self.op_name, self.attrs = plain_convolution(attrs)
        self._batch_dims: int = attrs["batch_dims"]
        self.images = self.with_one_batch_axis(x)
        self.pads: list[list[int]] = []
        """What `images` was padded with, since `Conv3D` has no explicit padding."""
        if self.op_name == "Conv3D":
            ends = self.attrs.pop("explicit_paddings")
            if self.attrs["padding"] == "EXPLICIT":
                self.pads = [list(ends[i : i + 2]) for i in range(0, len(ends), 2)]
                self.images, self.attrs["padding"] = tf.Pad(self.images, self.pads), "VALID"

    def with_one_batch_axis(self, x: Val) -> Val:
        dims = dims_of(x)
        return tf.Reshape(x, [product(dims[: self._batch_dims]), *dims[self._batch_dims :]])
