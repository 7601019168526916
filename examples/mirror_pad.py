"""Mirror padding and its gradient as two new ops, made of slices, reverses and concats.

tflower check --load examples/mirror_pad.py
"""

from typing import Annotated, Literal

from tflower import Const, Val, composite, gradient, is_constant, is_static, require, tf

Mode = Literal["REFLECT", "SYMMETRIC"]
Paddings = Annotated[Const, "i32"]


def along(x: Val, axis: int, start: int, size: int) -> Val:
    axes = range(x.rank or 0)
    return tf.Slice(
        x, [start * (a == axis) for a in axes], [size if a == axis else -1 for a in axes]
    )


def borders(x: Val, paddings: Const) -> list[tuple[int, int, int, int]]:
    """Each axis with its size, and the padding before and after it."""
    require(is_static(x))
    require(is_constant(paddings))
    pairs = zip(x.spec.static_shape or (), paddings.array.tolist(), strict=True)
    return [(axis, size, before, after) for axis, (size, (before, after)) in enumerate(pairs)]


@composite("Mirror", examples=[{"x": (3, 4), "paddings": [[2, 1], [0, 3]]}])
def mirror(x: Val, paddings: Paddings, *, mode: Mode = "REFLECT") -> Val:
    edge = int(mode == "REFLECT")  # which does not repeat the outermost element
    for axis, size, before, after in borders(x, paddings):
        head = tf.ReverseV2(along(x, axis, edge, before), [axis])
        tail = tf.ReverseV2(along(x, axis, size - edge - after, after), [axis])
        x = tf.ConcatV2([head, x, tail], axis)
    return x


@composite("MirrorGrad", examples=[{"x": (6, 7), "paddings": [[2, 1], [0, 3]]}])
def mirror_grad(x: Val, paddings: Paddings, *, mode: Mode = "REFLECT") -> Val:
    """Folds each border back onto the elements that it mirrors."""
    edge = int(mode == "REFLECT")
    for axis, size, before, after in borders(x, paddings):
        inner = size - before - after
        folded = along(x, axis, before, inner)
        for source, target, width in (
            (0, edge, before),
            (size - after, inner - edge - after, after),
        ):
            border = tf.ReverseV2(along(x, axis, source, width), [axis])
            pieces = [
                along(folded, axis, 0, target),
                along(folded, axis, target, width) + border,
                along(folded, axis, target + width, inner - target - width),
            ]
            folded = tf.ConcatV2(pieces, axis)
        x = folded
    return x


@gradient(mirror)
def mirror_gradient(dy: Val, paddings: Val, mode: str) -> Val:
    return mirror_grad(dy, paddings, mode=mode)


@gradient(mirror_grad)
def mirror_grad_gradient(dy: Val, paddings: Val, mode: str) -> Val:
    return mirror(dy, paddings, mode=mode)
