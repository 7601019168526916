"""Samples of elementwise ops, where any tensors that broadcast will not do."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, alike_operands, samples


@samples("AddN", "ApproximateEqual", "InvGrad", "ReciprocalGrad", "RsqrtGrad", "SigmoidGrad")
@samples("SqrtGrad", "TanhGrad")
def same_shapes(d: Draw) -> None:
    alike_operands(d, broadcast=False)


@samples("AccumulateNV2")
def accumulate(d: Draw) -> None:
    shape = d.attr("shape", d.shape())
    for _ in range(d.count("inputs")):
        d.tensor("inputs", shape)


@samples("Real", "Imag", "Angle", "ComplexAbs")
def complex_part(d: Draw) -> None:
    value = d.tensor(d.first)
    d.attr("Tout", "f32" if value.itemsize == 8 else "f64")


@samples("Complex")
def complex_of_parts(d: Draw) -> None:
    alike_operands(d)
    d.attr("Tout", f"complex<{d.dtype_of('real')}>")


@samples("LeftShift", "RightShift")
def shift(d: Draw) -> None:
    d.tensor("y", d.broadcastable(d.tensor("x").shape), (0, 7))


@samples("ClipByValue")
def clip(d: Draw) -> None:
    shape = d.tensor("t").shape
    d.tensor("clip_value_min", d.pick((), shape), d.pick((-2, 0), (-2, 2)))
    d.tensor("clip_value_max", d.pick((), shape), d.pick((1, 6), (-2, 2)))


@samples("Select")
def select(d: Draw) -> None:
    shape = d.tensor("t").shape
    d.tensor("e", shape)
    d.tensor("condition", d.pick(shape, (), shape[:1]))


@samples("Equal", "NotEqual")
def equality(d: Draw) -> None:
    if d.attr("incompatible_shape_error") or d.chance(0.5):
        alike_operands(d)
    else:
        d.tensor("y", (d.tensor("x", d.shape(1)).shape[-1] + 2,))
