"""Programs for a gradient check from examples: a user's, or ours where `operands/` has none."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.ir import Block

from tflower.check.rules.programs import Program, require_valid
from tflower.check.samples import numbers
from tflower.check.samples.attributes import any_value
from tflower.check.samples.choices import Choices, Unfit
from tflower.check.samples.given_examples import example_fault, example_value
from tflower.dialect.functions import make_function, make_return
from tflower.dialect.opdefs import NO_DEFAULT, ArgDef, OpDef
from tflower.dialect.types import COMPLEX, FLOATS, Spec
from tflower.kernels.tensors import Array, spec_of_array, to_constant
from tflower.rewrite import tf
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.rules import Example
from tflower.rewrite.tensors import element_shape_for
from tflower.rewrite.values import RuleError, Val
from tflower.shapes.operands import ShapeError

_PREFERRED = ("f64", "f32", "complex<f64>", "complex<f32>", "i32", "i64", "i1")


def plain_example(op: OpDef, choices: Choices) -> Example:
    """Operands of one shape."""
    shape = choices.pick("shape", [(3,), (2, 3), (3, 3), (), (2, 3, 2), (1, 3, 3, 2)])
    return {arg.name: [shape, shape] if arg.variadic else shape for arg in op.inputs}


def program_from(op: OpDef, example: Example, choices: Choices) -> Program:
    """A list operand is made of a tensor's rows, and a list result is stacked. Raises `Unfit`."""
    names = [arg.name for arg in op.inputs]
    if fault := example_fault(example, {arg.name: arg.variadic for arg in op.inputs}, op.attrs):
        raise Unfit(f"an example {fault}")
    for name in (name for name in names if name not in example):
        raise Unfit(f"an example lacks the operand '{name}'")
    attrs = {name: value for name, value in example.items() if name not in names}
    for name, attr in op.attrs.items():
        free = attr.default is NO_DEFAULT or attr.kind == "bool" or attr.choices
        if free and name not in attrs and name not in op.derived:
            attrs[name] = any_value(op, name, choices, name)
    block, inputs, vague = Block(), dict[str, Array](), choices.chance("vague", 0.3)

    def operand(arg: ArgDef, given: Any) -> Val:
        value = _value(arg, given, attrs, choices)
        spec = spec_of_array(value)
        if spec.dtype not in FLOATS | COMPLEX:
            return constant(to_constant(value))
        inputs[f"arg{len(inputs)}"] = value
        spec = spec.with_shape([None] * value.ndim) if vague else spec
        made = Val(block.insert_arg(spec.type, len(block.args)))
        if arg.dtype != "variant":
            return made
        return tf.TensorListFromTensor(made, element_shape_for(Spec("", (spec.shape or ())[1:])))

    try:
        with Emitter(block, UnknownLoc()) as emitter:
            operands = [
                [operand(arg, member) for member in example[arg.name]]
                if arg.variadic
                else operand(arg, example[arg.name])
                for arg in op.inputs
            ]
            results = emitter.call(op, operands, attrs)
            root = block.last_op
            assert root is not None
            results = [
                tf.TensorListStack(r, -1, element_dtype="f64") if r.dtype == "variant" else r
                for r in results
            ]
    except (ShapeError, RuleError) as error:
        raise Unfit(f"its types cannot be inferred: {error}") from None
    make_return(block, [result.value for result in results], UnknownLoc())
    module = ModuleOp([make_function("main", block, UnknownLoc(), private=False)])
    require_valid(module)
    return Program(module, inputs, root)


def _value(arg: ArgDef, given: Any, attrs: dict[str, Any], choices: Choices) -> Array:
    dtype = "f64" if arg.dtype == "variant" else arg.dtype or attrs.get(arg.type_attr or "")
    dtype = dtype or next((d for d in _PREFERRED if d in (arg.dtypes or _PREFERRED)), None)
    if dtype is None:
        raise Unfit(f"its {arg.name} cannot be of 32-bit or 64-bit numbers")
    if not isinstance(given, tuple):
        return example_value(given, dtype)
    flavour = choices.pick("flavour", (numbers.Flavour.SIGNED, numbers.Flavour.POSITIVE))
    seed = choices.fraction(arg.name) + len(arg.name)
    return numbers.elements(seed, given, dtype, numbers.Style(flavour), None)


_IMAGE = (2, 5, 6, 2)
_FRACTIONAL = {
    "value": _IMAGE,
    "pooling_ratio": [1.0, 1.6, 1.4, 1.0],
    "deterministic": True,
    "seed": 3,
}
_CELLS = {
    "row_pooling_sequence": [0, 2, 5],
    "col_pooling_sequence": [0, 1, 4, 6],
    "out_backprop": (2, 2, 3, 2),
}
_BOXES = {"boxes": [[0.11, 0.23, 0.83, 0.91], [0.87, 0.13, 0.31, 0.67]], "box_ind": [1, 0]}
_LIST, _ROW = {"input_handle": (4, 2), "element_dtype": "f64"}, {"element_shape": [2]}
_REPEATED = {"tensor": (3, 2), "indices": [2, 0, 2]}
_BANDS = ([0], [-1, 2], [1, 2])
_WARP = {"scale": [0.8, 1.3], "translation": [0.2, -0.4]}
_VOLUME, _WINDOW = (1, 2, 2, 4, 1), [1, 2, 2, 2, 1]

EXAMPLES: dict[str, list[Example]] = {
    "Betainc": [{"a": [0.7, 2.5], "b": [1.5, 0.9], "x": [0.3, 0.8]}],
    "CropAndResize": [{"image": _IMAGE, "crop_size": [2, 3], **_BOXES}],
    "CropAndResizeGradImage": [
        {"grads": (2, 2, 3, 2), "image_size": [*_IMAGE], "T": "f32", **_BOXES}
    ],
    "DepthToSpace": [
        {"input": (1, 4, 2, 4), "block_size": 2, "data_format": layout}
        for layout in ("NHWC", "NCHW")
    ],
    "SpaceToDepth": [
        {"input": (1, 4, 2, 4), "block_size": 2, "data_format": layout}
        for layout in ("NHWC", "NCHW")
    ],
    "FractionalAvgPool": [_FRACTIONAL],
    "FractionalMaxPool": [_FRACTIONAL],
    "FractionalAvgPoolGrad": [{"orig_input_tensor_shape": [*_IMAGE], **_CELLS}],
    "FractionalMaxPoolGrad": [{"orig_input": _IMAGE, "orig_output": (2, 2, 3, 2), **_CELLS}],
    "MatrixDiagPartV2": [{"input": (2, 3, 4), "k": k, "padding_value": ()} for k in _BANDS],
    "MatrixSetDiagV2": [{"input": (3, 4), "diagonal": (4, 3), "k": _BANDS[1]}],
    "MaxPool3DGradGrad": [
        {"orig_input": _VOLUME, "orig_output": (1, 1, 1, 2, 1), "grad": _VOLUME, "T": "f32"}
        | {"ksize": _WINDOW, "strides": _WINDOW, "data_format": "NDHWC"}
    ],
    "Polygamma": [{"a": [1, 2, 3], "x": [[0.7], [2.2]]}],
    "Range": [{"start": 0.1, "limit": 2.0, "delta": 0.45}],
    "Zeta": [{"x": [1.5, 3.2], "q": [[0.7], [2.2]]}],
    "ScaleAndTranslate": [{"images": _IMAGE, "size": [4, 7], **_WARP}],
    "ScaleAndTranslateGrad": [{"grads": (2, 4, 7, 2), "original_image": _IMAGE, **_WARP}],
    "TensorListConcat": [{**_LIST, "input_handle": (3, 2, 2)}],
    "TensorListConcatV2": [{**_LIST, "element_shape": [-1], "leading_dims": []}],
    "TensorListFromTensor": [{"tensor": (4, 2), **_ROW}],
    "TensorListGather": [{**_LIST, **_ROW, "indices": [3, 1, 3]}],
    "TensorListGetItem": [{**_LIST, **_ROW, "index": 2}],
    "TensorListPopBack": [{**_LIST, **_ROW}],
    "TensorListPushBack": [{**_LIST, "tensor": (2,)}],
    "TensorListResize": [{"input_handle": (4, 2), "size": size} for size in (2, 6)],
    "TensorListScatter": [{**_REPEATED, **_ROW}],
    "TensorListScatterV2": [{**_REPEATED, **_ROW, "num_elements": 4}],
    "TensorListScatterIntoExistingList": [{**_LIST, **_REPEATED, "indices": [5, 1, 5]}],
    "TensorListSetItem": [{**_LIST, "index": index, "item": (2,)} for index in (1, 5)],
    "TensorListSplit": [{"tensor": (4, 3), "element_shape": [-1, 3], "lengths": [2, 2]}],
    "TensorListStack": [{**_LIST, **_ROW}],
    "SoftmaxCrossEntropyWithLogits": [
        {"features": shape, "labels": [[0.2, 0.3, 0.5], [0, 1, 0]]} for shape in ((2, 3), (1, 3))
    ],
}
