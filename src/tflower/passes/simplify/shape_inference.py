"""`-tf-shape-inference`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from tflower.analysis.shapes.inference import infer_shapes
from tflower.dialect.errors import TflowerError, op_error
from tflower.dialect.functions import body_of
from tflower.dialect.symbols import Symbols
from tflower.dialect.types import Shape, shapes_compatible, spec_of
from tflower.passes.infra.base import Pass
from tflower.shapes.operands import Fact


@dataclass(frozen=True)
class ShapeInference(Pass):
    """Refine shapes and handle subtypes across ops, calls, branches and loops.

    input-arg-shapes: the shapes of @main's arguments, such as 2,?:5.
    thorough: unlike tf-opt, go on into func.call, shape_invariant loops and TensorArrays.
    max-iterations: accepted as in tf-opt; inference always runs to its end.
    """

    name = "tf-shape-inference"

    input_arg_shapes: str = ""
    thorough: bool = False
    max_iterations: int = 10

    def run(self, module: ModuleOp) -> None:
        given = _given_facts(module, self.input_arg_shapes) if self.input_arg_shapes else {}
        infer_shapes(module, thorough=self.thorough, warnings=True, given=given)


def _parse_shape(text: str) -> Shape:
    dims = text.split(",") if text else []
    if not all(re.fullmatch(r"\?|-1|[0-9]{1,18}", dim) for dim in dims):
        raise TflowerError(f"cannot read '{text}' in input-arg-shapes; write shapes as in 2,?:5")
    return tuple(None if dim in ("?", "-1") else int(dim) for dim in dims)


def _given_facts(module: ModuleOp, text: str) -> dict[SSAValue, Fact]:
    main = Symbols(module)["main"]
    args, shapes = body_of(main).args, list(map(_parse_shape, text.split(":")))
    if len(args) != len(shapes):
        raise op_error(main, f"has {len(args)} arguments, but input-arg-shapes has {len(shapes)}")
    for index, (arg, shape) in enumerate(zip(args, shapes, strict=True)):
        if not shapes_compatible(spec_of(arg).shape, shape):
            stated = spec_of(arg).with_shape(shape)
            raise op_error(main, f"argument #{index} is {arg.type}, so it cannot be {stated}")
    return {arg: Fact(spec_of(arg).with_shape(s)) for arg, s in zip(args, shapes, strict=True)}
