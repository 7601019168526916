"""Says what cannot be lowered, and why. An op that only suffers from an earlier one is left out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.attributes import to_python
from tflower.dialect.calls import XLA_CALL
from tflower.dialect.dense import as_dense
from tflower.dialect.errors import Diagnostic, diagnose, unreported
from tflower.dialect.functions import arg_attrs, marked, modules, symbol_name
from tflower.dialect.names import input_names
from tflower.dialect.open_sizes import SizesOp
from tflower.dialect.ops import CONSTANT_OPS, definition_of
from tflower.dialect.traits import DRAWS, REPORTING, has_generator, is_random
from tflower.dialect.types import spec_of, spec_of_type
from tflower.dialect.variables import ALIASING_OUTPUT
from tflower.passes.stablehlo.padding.values import UNPADDED_BECAUSE, UNPADS, has_size
from tflower.passes.stablehlo.tables import PADDED_FORMS, STRUCTURAL_OPS, has_lowering
from tflower.rewrite.composites import find_composite
from tflower.rewrite.tensors import UNKNOWN_RESULT_SHAPE
from tflower.rules.padded.forms import NO_BOUND
from tflower.rules.primitives.static import DTYPES


def _is_lowerable(value: SSAValue) -> bool:
    return has_size(value) and spec_of(value).dtype in DTYPES


def _no_lowering(op: Operation) -> Diagnostic:
    remedy = (
        "state it in other ops with a @lowering of your own, or compute it outside the function"
    )
    if op.name in DRAWS:
        remedy = "run --tf-expand-composites and --tf-lower-to-pure first, to give it a variable"
    elif (definition := definition_of(op)) is not None and is_random(definition):
        remedy = "draw the numbers outside the function, and pass them in"
        if has_generator(definition):
            remedy += ", or use a stateless random op"
    return diagnose(op, f"has no lowering to StableHLO; {remedy}")


def ops_without_lowering(module: Operation, besides: Sequence[Diagnostic]) -> list[Diagnostic]:
    """For a module that is not yet pure: the ops on plain tensors that would be refused later."""
    found = [
        _no_lowering(op)
        for op in ir.walk(module)
        if (definition := definition_of(op)) is not None
        and op.results
        and not has_lowering(op.name)
        and find_composite(op.name) is None
        and op.name not in PADDED_FORMS.by_root
        and op.name not in REPORTING
        and op.name not in DRAWS
        and not any("func" in attr.kind for attr in definition.attrs.values())
        and all(
            spec.dtype in DTYPES and not spec.ref
            for spec in map(spec_of, (*ir.operands(op), *op.results))
        )
    ]
    return unreported(besides, found)


def ops_outside_functions(module: Operation) -> Iterator[Diagnostic]:
    for scope in modules(module):
        for op in ir.ops_in(scope.regions[0].block):
            if op.name not in ("func.func", "builtin.module"):
                cause = "is outside any function, where StableHLO has no ops"
                yield diagnose(op, f"{cause}; move it into one, or delete it")


def illegal_ops(bodies: Sequence[FuncOp], left: Mapping[Operation, str]) -> Iterator[Diagnostic]:
    """Why each op is `left` by the rules, unless it is converted after them."""
    for function in bodies:
        yield from _in_signature(function)
    for op in left:
        if UNPADS in op.attributes:
            users = dict.fromkeys(ir.users(op.results[0])[::-1])
            yield from (_unmaskable(user, op) for user in users if _is_first_fault(user))
        elif type(op) is SizesOp:
            continue
        elif not has_lowering(op.name) and op.name not in PADDED_FORMS.by_root:
            yield _no_lowering(op)
        elif _has_good_operands(op) and (cause := _cause(op, left[op])):
            yield diagnose(op, f"cannot be lowered: {cause}")


def _has_bound(value: SSAValue) -> bool:
    op = ir.producer(value)
    return _is_lowerable(value) or (op is not None and UNPADS in op.attributes)


def _has_good_operands(op: Operation) -> bool:
    return all(map(_has_bound if op.name == "tf.WhileRegion" else _is_lowerable, ir.operands(op)))


def _is_first_fault(user: Operation) -> bool:
    """Whether no op before it, and no loop or branch around it, is reported in its place."""
    if user.name in ("tf.Yield", "tf.WhileRegion"):
        owner = user if user.regions else user.parent_op()
        return owner is not None and all(map(has_size, owner.results))
    return user.name == "func.return" or all(map(_has_bound, ir.operands(user)))


def _unmaskable(user: Operation, cut: Operation) -> Diagnostic:
    note = Diagnostic("its size depends on data from here on", cut.location, "note")
    why = _why_unpadded(user)
    if user.name == "func.return":
        message = (
            "returns a value whose size depends on data to a variable or a caller; "
            "scatter it into a fixed size"
        )
    elif why == NO_BOUND:
        message = f"cannot be lowered: {why}"
    else:
        message = (
            "takes a value whose size depends on data, and padding cannot be masked for it"
            + (f": {why}" if why else "")
            + "; use a fixed size, with tf.SelectV2 to blank out what is not wanted"
        )
    return Diagnostic(diagnose(user, message).message, user.location, notes=(note,))


def _why_unpadded(op: Operation) -> str:
    return str(to_python(why)) if (why := op.attributes.get(UNPADDED_BECAUSE)) else ""


def _cause(op: Operation, declined: str) -> str | None:
    for result in op.results:
        if spec_of(result).dtype not in DTYPES:
            return (
                f"StableHLO has no {spec_of(result).dtype} tensors; keep them outside the function"
            )
    if op.name in CONSTANT_OPS:
        is_dense = as_dense(op.properties.get("value")) is not None
        return None if is_dense else "its value is not written as dense<...>"
    if op.name == XLA_CALL:
        return None
    if op.name not in STRUCTURAL_OPS:
        if declined not in ("", UNKNOWN_RESULT_SHAPE):
            return declined
        return (
            _why_unpadded(op) or f"{UNKNOWN_RESULT_SHAPE}; compute them from constants and shapes"
        )
    ends = [region.block.last_op for region in op.regions]
    yielded = [value for end in ends if end is not None for value in ir.operands(end)]
    if op.name == "tf.WhileRegion":
        carried = [*op.results, *(arg for region in op.regions for arg in region.block.args)]
        if not all(map(has_size, carried)):
            return _changing_shape(op)
    elif all(map(_has_bound, yielded)) and not all(map(has_size, op.results)):
        return "its branches give different ranks or shapes; give them one shape"
    return None


def _changing_shape(loop: Operation) -> str:
    cause = _why_unpadded(loop) or (
        "a value changes its shape as the loop goes round, and has no bound; "
        "give the loop maximum_iterations, or the value its final size at once"
    )
    pairs = zip(ir.operands(loop), loop.results, strict=True)
    if any(spec_of(start).open_shape and not has_size(end) for start, end in pairs):
        return f"{cause}. If two open sizes are always equal, give them one name with --input-shape"
    return cause


def _in_signature(function: FuncOp) -> Iterator[Diagnostic]:
    name, outputs = symbol_name(function), function.function_type.outputs.data
    if function.body.first_block is None or len(function.body.blocks) > 1:
        yield diagnose(function, f"@{name} cannot be lowered: its body must be one block")
        return
    names, aliased = input_names(function), marked(arg_attrs(function), ALIASING_OUTPUT)
    for arg in function.args:
        spec, cause = spec_of(arg), None
        if spec.dtype not in DTYPES or spec.ref:
            cause = ", which StableHLO cannot hold"
        elif spec.rank is None:
            flag = f"--input-shape={names[arg.index]}=?,28,28"
            cause = f", whose rank is not known; give it, as in {flag}, or use --example-inputs"
        elif spec.sized_dims is None:
            cause = "; open sizes are not followed through calls, so fix it with --input-shape"
        elif (index := aliased.get(arg.index, -1)) in range(len(outputs)):
            final = spec_of_type(outputs[index])
            if final.sized_dims is not None and final.closed != spec.closed:
                cause = f", but the variable ends as {final}; keep its shape"
        if cause:
            yield diagnose(function, f"argument {arg.index} of @{name} is {arg.type}{cause}")
