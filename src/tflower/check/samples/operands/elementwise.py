"""Operands of elementwise ops and reductions, where any tensors that broadcast will not do."""

from __future__ import annotations

from tflower.check.rules.instances import Draw, alike_operands
from tflower.check.samples.numbers import FILLINGS, filled
from tflower.check.samples.operands.table import operands
from tflower.kernels.tensors import to_constant


@operands(
    *("AddN", "ApproximateEqual", "EluGrad", "InvGrad", "LeakyReluGrad", "ReciprocalGrad"),
    *("Relu6Grad", "ReluGrad", "RsqrtGrad", "SeluGrad", "SigmoidGrad", "SoftplusGrad"),
    *("SoftsignGrad", "SqrtGrad", "TanhGrad"),
)
def same_shapes(d: Draw) -> None:
    alike_operands(d, broadcast=False)


@operands("AccumulateNV2")
def accumulate(d: Draw) -> None:
    shape = d.attr("shape", d.shape())
    for _ in range(d.count("inputs")):
        d.tensor("inputs", shape)


@operands("IdentityN", "ShapeN")
def unrelated(d: Draw) -> None:
    for _ in range(d.count("input")):
        d.tensor("input")


@operands("EnsureShape", "PlaceholderWithDefault")
def with_stated_shape(d: Draw) -> None:
    d.attr("shape", [None if d.chance(0.3) else size for size in d.tensor("input").shape])


@operands("Assert")
def assertion(d: Draw) -> None:
    d.put("condition", True)
    for _ in range(d.count("data")):
        d.tensor("data")


@operands("Real", "Imag", "Angle", "ComplexAbs")
def complex_part(d: Draw) -> None:
    value = d.tensor(d.definition.inputs[0].name)
    d.attr("Tout", "f32" if value.itemsize == 8 else "f64")


@operands("Complex")
def complex_of_parts(d: Draw) -> None:
    alike_operands(d)
    d.attr("Tout", f"complex<{d.dtype_of('real')}>")


@operands("LeftShift", "RightShift")
def shift(d: Draw) -> None:
    d.tensor("y", d.broadcastable(d.tensor("x").shape), (0, 7))


@operands("Igamma", "Igammac", "Betainc")
def incomplete_integral(d: Draw) -> None:
    """At huge parameters, TensorFlow's own series stop before they converge."""
    shape = d.tensor("a", None, d.pick((0, 2), (-2, 2), (0, 50))).shape
    if d.name == "Betainc":
        d.tensor("b", d.pick(shape, ()), d.pick((0, 2), (0, 50)))
        d.tensor("x", d.pick(shape, ()), d.pick((0, 1), None))
    else:
        d.tensor("x", d.broadcastable(shape))


@operands("ClipByValue")
def clip(d: Draw) -> None:
    shape = d.tensor("t").shape
    d.tensor("clip_value_min", d.pick((), shape), d.pick((-2, 0), (-2, 2)))
    d.tensor("clip_value_max", d.pick((), shape), d.pick((1, 6), (-2, 2)))


@operands("Select")
def select(d: Draw) -> None:
    shape = d.tensor("t").shape
    d.tensor("e", shape)
    d.tensor("condition", d.pick(shape, (), shape[:1]))


@operands("Bucketize")
def bucketize(d: Draw) -> None:
    d.tensor("input")
    d.attr("boundaries", d.pick((0.0,), (-1.0, 0.5, 1.0), ()))


@operands("Sum", "Mean", "Prod", "Max", "Min", "All", "Any", "EuclideanNorm")
def reduction(d: Draw) -> None:
    rank = d.tensor("input").ndim
    axes = [axis - rank * d.chance(0.25) for axis in d.shuffled(range(rank))]
    axes = axes[: d.pick(1, 1, 1, rank, 2, 0)]
    d.put("reduction_indices", axes[0] if len(axes) == 1 and d.chance(0.4) else axes)


@operands("ArgMax", "ArgMin", "Cumsum", "Cumprod", "CumulativeLogsumexp")
def along_axis(d: Draw) -> None:
    data, axis = (arg.name for arg in d.definition.inputs)
    d.put(axis, d.axis(d.tensor(data, d.shape(1)).ndim))


@operands("_UnaryOpsComposition")
def composition(d: Draw) -> None:
    d.attr("op_names", tuple(d.pick("Abs", "Neg", "Tanh", "Relu") for _ in range(d.between(1, 3))))
    d.tensor("x")


@operands("Equal", "NotEqual")
def equality(d: Draw) -> None:
    if d.attr("incompatible_shape_error") or d.chance(0.5):
        alike_operands(d)
    else:
        d.tensor("y", (d.tensor("x", d.shape(1)).shape[-1] + 2,))


@operands("Const", "HostConst")
def constant(d: Draw) -> None:
    d.attr("value", to_constant(filled(d.shape(), d.attr("dtype"), d.pick(*FILLINGS))))


@operands("FakeParam")
def fake_param(d: Draw) -> None:
    d.attr("shape", d.shape())
