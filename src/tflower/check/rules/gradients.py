"""Tests gradient rules against finite differences, and a composite's own against the derived."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from tflower.check.drawing.choices import Choices, Unfit, unfit_on_error
from tflower.check.drawing.given_examples import example_fault
from tflower.check.drawing.instances import draw_instance, lone_op
from tflower.check.drawing.numbers import Flavour
from tflower.check.drawing.programs import Program, program_of
from tflower.check.numerics.comparing import Values
from tflower.check.numerics.floats import format_of
from tflower.check.numerics.versions import with_dtypes
from tflower.check.numerics.widening import widened
from tflower.check.rules.search import Kind, Trial, describe, search
from tflower.check.rules.single_ops import run_op
from tflower.check.rules.verdicts import Effort, Subject, Verdict, require_passed
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.dialect.opdefs import OpDef
from tflower.dialect.types import spec_of
from tflower.dialect.verifier import verify
from tflower.engines.errors import CannotRunError
from tflower.engines.running import run
from tflower.kernels.tensors import Array, dtype_name
from tflower.passes.gradients import add_gradient_function
from tflower.passes.gradients.differentiator import Differentiator
from tflower.rewrite.composites import composites, find_composite
from tflower.rewrite.gradients import (
    GradientRule,
    added_gradients,
    builtin_gradients,
    find_gradient,
)
from tflower.rewrite.rules import Example, definition_behind

_DTYPES = ("f64", "f64", "f64", "complex<f64>")
_NARROWER_DTYPES = ("f32", "bf16", "f16")
"""For a user's op that takes none of those."""
_WIDENING = {"bf16": "f32", "f16": "f32"}
_FLAVOURS = (Flavour.POSITIVE, Flavour.SIGNED)
_COMPOSITE_SHAPES = ((3,), (2, 3), (3, 3), (), (2, 3, 2), (1, 3, 3, 2))


class _Precision(NamedTuple):
    step: float
    tolerance: float


# A few ops have only float32 kernels.
_FINE, _COARSE = _Precision(1e-6, 1e-5), _Precision(4e-3, 1e-2)
_PRECISIONS = {"f64": _FINE, "complex<f64>": _FINE, "f32": _COARSE, "complex<f32>": _COARSE}
_REFUSAL, _MISFIT = "cannot be differentiated", "do not fit together"


def subjects() -> list[Subject]:
    added = added_gradients()
    own = {rule.definition: None for rule in added if _is_checked(rule)}
    formulas = [op.definition for op in composites() if op.definition.outputs]
    own |= {op: None for op in formulas if not find_gradient(op.name)}
    replaced = {rule.definition for rule in added}
    ours = [r.definition for r in builtin_gradients() if _is_checked(r)]
    return [
        Subject(
            f"gradient.{op.name}",
            partial(check_gradient if op in own else _check_ours, op),
            op in own,
        )
        for op in (*(op for op in ours if op not in replaced), *own)
    ]


def _check_ours(op: OpDef, effort: Effort) -> Verdict:
    """With half as many instances, as there are hundreds of rules and each takes six runs."""
    return check_gradient(op, effort.divided_by(2))


def _is_checked(rule: GradientRule) -> bool:
    """A rule that stops or forbids a gradient has no numbers to check."""
    if rule.function is None:
        return False
    return "NoReturn" not in str(inspect.signature(rule.function).return_annotation)


def check_gradients(
    *ops: Callable[..., Any], instances: int = Effort().instances, seed: int = 0
) -> None:
    """Test the gradients of ops with numbers. Raises `AssertionError` unless each passes."""
    __tracebackhide__ = True
    effort = Effort(instances, seed)
    require_passed([check_gradient(definition_behind(op), effort) for op in ops], "ops")


def check_gradient(op: OpDef, effort: Effort) -> Verdict:
    name, rule = f"gradient.{op.name}", find_gradient(op.name)
    if rule is not None and rule.estimate:
        return Verdict(name, "unchecked", "it is an estimate, and not the derivative")

    def try_instance(dtypes: Sequence[str], choices: Choices) -> Trial:
        with np.errstate(all="ignore"):
            return judge(draw_program(op, choices, effort.engine, dtypes), choices, effort.engine)

    verdict = search(name, partial(try_instance, _DTYPES), effort)
    if verdict.status == "unchecked" and _is_users(op.full_name):
        verdict = search(name, partial(try_instance, _NARROWER_DTYPES), effort)
    if verdict.status == "unchecked":
        return verdict._replace(detail=f"{verdict.detail}; give it operands with examples=[...]")
    return verdict


def _is_users(op_name: str) -> bool:
    return not op_name.startswith("tf.") or find_composite(op_name) is not None


def _to_run(module: ModuleOp, program: Program) -> ModuleOp:
    """Finite differences show nothing in 16 bits, and a user's op may take no other floats."""
    dtypes = {spec_of(x).dtype for x in (*ir.operands(program.root), *program.root.results)}
    is_narrow = _is_users(program.root.name) and not dtypes.isdisjoint(_WIDENING)
    return widened(module, _WIDENING) if is_narrow else module


def draw_program(
    op: OpDef, choices: Choices, engine: str = "numpy", dtypes: Sequence[str] = _DTYPES
) -> Program:
    """@main applies the op to its arguments. Raises `Unfit`."""
    example, runner = _example(op, choices), partial(run_op, engine=engine)
    root = lone_op(op, example)
    instance = draw_instance(root, choices, runner, _FLAVOURS, dtypes, None, example, smooth=True)
    # Code that needs examples, and the body of a composite, may rely on ranks and on integers.
    for leaf in instance.leaves:
        is_known = leaf.constant or (bool(example) and leaf.handle is None)
        leaf.constant = is_known and not _is_float(leaf.value)
    return program_of(instance, ranked=bool(example))


def _example(op: OpDef, choices: Choices) -> Example:
    """One of the user's. A composite that has none is given operands of one shape."""
    rule, composite = find_gradient(op.name), find_composite(op.full_name)
    operands = {arg.name: arg.variadic for arg in op.inputs}
    if examples := [*(rule.examples if rule else ()), *(composite.examples if composite else ())]:
        example = choices.cycle("example", examples)
        if fault := example_fault(example, operands, op.attrs):
            raise Unfit(f"an example {fault}")
        return example
    if composite is None:
        return {}
    shape = choices.pick("shape", _COMPOSITE_SHAPES)
    return {name: [shape, shape] if is_list else shape for name, is_list in operands.items()}


def _is_float(value: Array) -> bool:
    return format_of(value.dtype) is not None


def _random_like(like: Array, generator: np.random.Generator) -> Array:
    shape = (2, *like.shape)
    real, imag = generator.uniform(0.5, 1, shape) * generator.choice([-1, 1], shape)
    return np.asarray(real + 1j * imag if like.dtype.kind == "c" else real, like.dtype)


def _products(first: Sequence[Array], second: Sequence[Array]) -> Array:
    """The terms of the real inner product, for which TensorFlow's complex gradients are made."""
    pairs = zip(first, second, strict=True)
    return np.concatenate([(a.astype(np.complex128).conj() * b).real.ravel() for a, b in pairs])


def _results(outputs: Values) -> list[Array]:
    return [v for key, v in outputs.items() if key.startswith("result") and _is_float(v)]


def _gradients(
    program: Program, wrt: list[int], seeds: list[Array], engine: str, derived: bool = False
) -> list[Array]:
    module = ir.clone(program.module, {})
    passed_over = frozenset({program.root.name} if derived else ())
    with ir.bulk_work():
        made = add_gradient_function(Differentiator(module, passed_over), "main", wrt, seeded=True)
    verify(module)
    first = len(made.args) - len(seeds)
    inputs = {**program.inputs, **{f"arg{i}": seed for i, seed in enumerate(seeds, first)}}
    return _results(run(_to_run(module, program), inputs, entry="main_grad", engine=engine))


def judge(program: Program, choices: Choices, engine: str = "numpy") -> Trial:
    """Compare the gradient of @main, by all its float arguments or one, with its slope."""
    module, shown = _to_run(program.module, program), partial(describe, program)
    if module is not program.module:
        program = program._replace(inputs=with_dtypes(program.inputs, _WIDENING))
    inputs = program.inputs
    with unfit_on_error():
        results = _results(run(module, inputs, engine=engine))
    wrt = [int(key[3:]) for key, v in inputs.items() if key.startswith("arg") and _is_float(v)]
    dtypes = {dtype_name(v.dtype) for v in (*results, *inputs.values()) if _is_float(v)}
    if not wrt or not results or not dtypes <= _PRECISIONS.keys():
        raise Unfit("it has no operand, or no result, of 32-bit or 64-bit floats")
    wrt = choices.pick("wrt", [*([index] for index in wrt), *[wrt] * len(wrt)])
    generator = np.random.default_rng(int(choices.fraction("seeds") * 2**32))
    seeds = [_random_like(result, generator) for result in results]
    try:
        found = _gradients(program, wrt, seeds, engine)
    except CannotRunError as error:
        return Trial(Kind.UNRUNNABLE, f"in its output, {error.diagnostics[0].message}")
    except TflowerError as error:
        message = error.diagnostics[0].message
        if _REFUSAL in message and _MISFIT not in message:
            return Trial(Kind.DECLINED, message)
        return Trial(Kind.DIFFERED, str(error), shown)

    precision = max(_PRECISIONS[dtype] for dtype in dtypes)
    telling = False
    for index, gradient in zip(wrt, found, strict=True):
        key = f"arg{index}"
        if (gradient.shape, gradient.dtype) != (inputs[key].shape, inputs[key].dtype):
            cause = f"the gradient of {key} is {gradient.dtype}{list(gradient.shape)}"
            return Trial(Kind.DIFFERED, cause, shown)
        direction = _random_like(inputs[key], generator)
        slope = _slope(module, inputs, key, direction, seeds, results, precision, engine)
        if slope is not None:
            terms, (expected, noise) = _products([gradient], [direction]), slope
            allowed = noise + precision.tolerance * (abs(terms).sum() + abs(expected))
            if not abs(terms.sum() - expected) <= allowed < np.inf:
                cause = (
                    f"along a random direction in {key}, the gradient gives the slope "
                    f"{terms.sum():.6g}, but finite differences give {expected:.6g}"
                )
                return Trial(Kind.DIFFERED, cause, shown)
            telling |= direction.size > 0
    if gap := _difference_from_derived(program, wrt, seeds, found, precision.tolerance, engine):
        return Trial(Kind.DIFFERED, gap, shown)
    if not telling:
        return Trial(Kind.EMPTY, "its results were empty, not finite, or not smooth")
    return Trial(Kind.AGREED, " ".join(sorted(dtypes)))


def _slope(
    module: ModuleOp,
    inputs: Values,
    key: str,
    direction: Array,
    seeds: list[Array],
    results: list[Array],
    precision: _Precision,
    engine: str,
) -> tuple[float, float] | None:
    """A central difference and its rounding error; None near a corner, a pole or a jump."""
    step = precision.step
    here, sides = _products(seeds, results), []
    for sign in (-1, 1, 2):  # the third step shows a jump that the first two straddle evenly
        moved = {**inputs, key: np.asarray(inputs[key] + sign * step * direction)}
        try:
            there = _products(seeds, _results(run(module, moved, engine=engine)))
        except (TflowerError, ValueError):  # the step left the op's domain, or changed a shape
            return None
        sides.append((there - here) / (sign * step))
    rounding = np.finfo(np.float64 if precision == _FINE else np.float32).eps
    noise = 16 * rounding * (abs(here).sum() + 1) / step
    bend, size = max(abs(sides[1] - side).sum() for side in sides[::2]), abs(sides[0]).sum()
    smooth = bend <= noise + 10 * step * size < np.inf
    return (float((sides[0] + sides[1]).sum() / 2), float(noise + bend)) if smooth else None


def _difference_from_derived(
    program: Program,
    wrt: list[int],
    seeds: list[Array],
    found: list[Array],
    tolerance: float,
    engine: str,
) -> str | None:
    name = program.root.name
    if find_composite(name) is None or find_gradient(name.removeprefix("tf.")) is None:
        return None
    try:
        derived = _gradients(program, wrt, seeds, engine, derived=True)
    except TflowerError:
        return None  # the body has no gradient, which may be why the op has its own
    for index, ours, theirs in zip(wrt, found, derived, strict=True):
        # Where the derived one is not finite, a stabler formula is the point.
        gaps = abs(ours - theirs)[np.isfinite(theirs)]
        if not (gaps <= tolerance * (1 + abs(theirs[np.isfinite(theirs)]))).all():
            return f"the gradient of arg{index} is off by {gaps.max():.6g} from that of the body"
    return None
