"""Tests a padded form on an instance of its op whose sizes are made to depend on data."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from tflower.check.drawing.choices import Choices
from tflower.check.drawing.instances import draw_instance, lone_op
from tflower.check.drawing.numbers import ORDINARY, filled
from tflower.check.drawing.programs import Program, program_of
from tflower.check.rules.search import Trial, search
from tflower.check.rules.single_ops import run_op
from tflower.check.rules.verdicts import Effort, Subject, Verdict
from tflower.check.rules.whole_passes import judge_pass
from tflower.dialect import ir
from tflower.dialect.dims import numbers
from tflower.dialect.functions import functions, sync_signature
from tflower.dialect.types import FLOATS, Spec, spec_of
from tflower.kernels.tensors import spec_of_array, to_constant
from tflower.passes.infra.manager import run_pipeline
from tflower.passes.simplify.shape_inference import ShapeInference
from tflower.passes.stablehlo.padding.passes import PadToBounds
from tflower.passes.stablehlo.tables import PADDED_FORMS
from tflower.rewrite import tf
from tflower.rewrite.builders import OpBuilder
from tflower.rewrite.building import build_module
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.rules import Rule
from tflower.rewrite.tensors import cast, reshape, static_shape, with_dim
from tflower.rewrite.values import Val
from tflower.rules.padded import by_trait, gathering, lists

_INSTANCES, _INSTANCES_BY_TRAIT = 16, 4
_MAX_SIZES = 8


def subjects() -> list[Subject]:
    return [
        Subject(
            rule.name,
            partial(_check, rule),
            instances=_INSTANCES_BY_TRAIT if rule in by_trait.elementwise else _INSTANCES,
        )
        for rule in PADDED_FORMS
    ]


def _check(rule: Rule, effort: Effort) -> Verdict:
    pad = partial(run_pipeline, pipeline=[ShapeInference(thorough=True), PadToBounds()])

    def try_instance(choices: Choices) -> Trial:
        if body := _IN_CONTEXT.get(rule.function):
            program = _on_flagged_rows(partial(body, OpBuilder(rule.root)), choices)
        else:
            program = program_of(draw_instance(lone_op(rule.root), choices, run_op, ORDINARY))
            _open_sizes(program, choices)
        return judge_pass(rule, program, pad, effort.engine)

    return search(rule.name, try_instance, effort)


def _open_sizes(program: Program, choices: Choices) -> None:
    """Some operands keep their values, but come through a mask that is an argument."""
    (main,), root = functions(program.module), program.root

    def places(count: int) -> Val:
        """From 1 to `count`."""
        flags = np.array([False, *[True] * count, *[False] * choices.pick("padding", (1, 0, 2))])
        program.inputs[f"arg{len(main.args)}"] = flags
        mask = main.body.block.insert_arg(Spec("i1", flags.shape).type, len(main.args))
        return tf.Squeeze(tf.Where(Val(mask)), squeeze_dims=[1])

    def counted(size: int, dtype: str) -> Val:
        return cast(tf.Size(places(size)), dtype)

    def masked(x: Val, axes: Iterable[int]) -> Val:
        """The padding repeats the junk in front, which must not show in any result."""
        shape, chosen = static_shape(x), list(dict.fromkeys(axes))
        junk = choices.pick("junk", (np.nan, np.inf)) if x.dtype in FLOATS else 99
        for axis in chosen:
            front = filled(with_dim(static_shape(x), axis, 1), x.dtype, junk)
            x = tf.ConcatV2([constant(to_constant(front)), x], axis)
        for axis in chosen:
            x = tf.GatherV2(x, places(shape[axis]), axis)
        return x

    with Emitter.at(root):
        for index, x in enumerate(map(Val, tuple(ir.operands(root)))):
            ints = numbers(x.ints) if x.dtype in ("i32", "i64") and x.rank in (0, 1, 2) else None
            if ints and len(ints) <= _MAX_SIZES and choices.chance(("count", index), 0.3):
                sizes = [
                    counted(n, x.dtype) if n >= 0 and choices.chance("size", 0.6) else n
                    for n in ints
                ]
                ir.set_operand(
                    root, index, reshape(constant(sizes, x.dtype), static_shape(x)).value
                )
            elif x.spec.static_shape and choices.chance(("rows", index), 0.6):
                axes = range(len(static_shape(x)))
                first = choices.pick(("axis", index), (0, *axes))
                second = choices.pick(("second axis", index), (first, *axes))
                ir.set_operand(root, index, masked(x, (first, second)).value)
    for result in root.results:
        ir.set_type(result, spec_of(result).with_shape(None).type)
    sync_signature(main)


def _on_flagged_rows(body: Callable[[Val, Val], Val], choices: Choices) -> Program:
    flags = np.array([choices.pick("flag", (0, 1)) for _ in range(4)], np.int32)
    x = np.arange(1, 13, dtype=np.float32).reshape(4, 3)
    module = build_module(lambda *args: body(*args), *map(spec_of_array, (x, flags)))
    return Program(module, {"arg0": x, "arg1": flags}, module)


def _stitched(stitch: OpBuilder, x: Val, flags: Val) -> Any:
    places = tf.DynamicPartition(list(range(4)), flags, num_partitions=2)
    first, second = tf.DynamicPartition(x, flags, num_partitions=2)
    return stitch(places, [first, -second])


def _listed(from_tensor: OpBuilder, x: Val, flags: Val) -> Any:
    rows, _ = tf.DynamicPartition(x, flags, num_partitions=2)
    return tf.TensorListStack(from_tensor(rows, [3]), [3], element_dtype="f32")


_IN_CONTEXT = {
    rule.function: body
    for rules, body in ((gathering.stitch, _stitched), (lists.from_tensor, _listed))
    for rule in rules
}
"""These forms apply only among certain other ops."""
