"""The arithmetic of a sliding window, which convolution and pooling share."""

from __future__ import annotations

from tflower.dialect.dims import Dim, Dims, ceil_div, equal, maximum
from tflower.shapes.checks import expect
from tflower.shapes.table import Attrs


def reach(window: Dim, dilation: Dim) -> Dim:
    """How far a window's elements extend when they are `dilation` apart."""
    return (window - 1) * dilation + 1


def window_counts(
    shape: Dims, window: Dims, strides: Dims, attrs: Attrs, dilations: Dims | None = None
) -> Dims:
    """How many places the window has along each axis, batch and channels too."""
    rank = len(shape)
    dilations = (1,) * rank if dilations is None else dilations
    for what, sizes in {"window sizes": window, "strides": strides, "dilations": dilations}.items():
        fits = len(sizes) == rank and all((size > 0) is not False for size in sizes)
        expect(fits, f"it needs {rank} positive {what}, not {list(sizes)}")
    expect(equal(window[0], 1) & equal(strides[0], 1), "a window cannot slide across the batch")
    if attrs["padding"] == "SAME":
        return tuple(map(ceil_div, shape, strides))
    pads, counts = paddings(rank, attrs), []
    for axis, stride in enumerate(strides):
        room = shape[axis] + pads[axis] - reach(window[axis], dilations[axis]) + stride
        # TensorFlow rounds towards zero, so a window a little too large gives an empty result.
        expect(room > -stride, f"the window does not fit in {list(shape)}")
        counts.append(room if stride == 1 else maximum(room, 0) // stride)
    return tuple(counts)


def paddings(rank: int, attrs: Attrs) -> list[int]:
    """The explicit padding of each axis, both ends together."""
    if attrs["padding"] != "EXPLICIT":
        return [0] * rank
    pads = attrs.get("explicit_paddings", ())
    fits = len(pads) == 2 * rank and min(pads) >= 0
    expect(fits, f"it needs {2 * rank} explicit paddings of 0 or more, not {list(pads)}")
    return [pads[2 * axis] + pads[2 * axis + 1] for axis in range(rank)]
