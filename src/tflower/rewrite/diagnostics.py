"""Reports a mistake in a rule at its author's line."""

from __future__ import annotations

import linecache
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, TflowerError, diagnose, op_error
from tflower.dialect.locations import Source, SourceLoc
from tflower.dialect.ops import attr_values, definition_of, group_operands
from tflower.rewrite.values import RuleError, Val
from tflower.shapes.operands import ShapeError
from tflower.shapes.table import infer_results

_NOT_AN_ARRAY = "; a Val is not an array, so use an op such as tf.Exp, tf.MatMul or tf.Slice"


def mistake_at(file: str, line: int, message: str, *notes: Diagnostic) -> TflowerError:
    text = linecache.getline(file, line).rstrip()
    location = SourceLoc.at(Source(file, text, line), len(text) - len(text.lstrip()))
    return TflowerError(Diagnostic(message, location, notes=notes))


def mistake_in(function: Callable[..., Any], message: str) -> TflowerError:
    return mistake_at(function.__code__.co_filename, function.__code__.co_firstlineno, message)


def refuse_redefinition(
    function: Callable[..., Any], earlier: Sequence[Callable[..., Any]]
) -> None:
    """Python lets a `def` hide one above it. Running a file or a notebook's cell again is fine."""
    for frame, _ in traceback.walk_stack(None):
        defined = set(map(id, frame.f_code.co_consts))
        if id(function.__code__) in defined and any(
            other is not function and id(other.__code__) in defined for other in earlier
        ):
            raise mistake_in(function, f"there is already a rule named '{function.__name__}'")


def refuse_clash(what: str, old_module: str | None, new_module: str | None) -> None:
    """A module may define a thing again, as a notebook does. Two that do so are in conflict."""
    if old_module != new_module:
        raise RuleError(f"there is already {what}, from the module {old_module}")


@contextmanager
def blaming(function: Callable[..., Any], *notes: Diagnostic) -> Iterator[None]:
    """Turn an exception into an error at the last line that ran in the file of `function`."""
    try:
        yield
    except (TflowerError, MemoryError):
        raise
    except Exception as error:
        raise blame(function, error, *notes) from error


def shape_fault(op: Operation) -> str | None:
    """Why an op cannot run on operands of these shapes, if its shape rule can tell."""
    if (definition := definition_of(op)) is not None:
        inputs = group_operands(op, list(map(Val, ir.operands(op))))
        try:
            infer_results(definition, inputs, attr_values(op))
        except ShapeError as error:
            return str(error)
    return None


def blame_rule(function: Callable[..., Any], error: Exception, op: Operation) -> TflowerError:
    """A user's rule is the likely cause of its own failure. For one of ours, it is the op."""
    if not function.__module__.startswith("tflower.rules."):
        return blame(function, error, diagnose(op, "was being rewritten", "note"))
    types = f"({', '.join(map(str, op.operand_types))}) -> ({', '.join(map(str, op.result_types))})"
    return op_error(
        op,
        f"does not fit the rule {function.__name__} ({type(error).__name__}: {error}); check its "
        f"attributes and its types, {types}, and report a bug if TensorFlow runs it",
    )


def blame(function: Callable[..., Any], error: Exception, *notes: Diagnostic) -> TflowerError:
    file = function.__code__.co_filename
    line = last_line_run(error, file) or function.__code__.co_firstlineno
    kind = "" if isinstance(error, RuleError) else f"{type(error).__name__}: "
    hint = _NOT_AN_ARRAY if isinstance(error, TypeError) and "'Val'" in str(error) else ""
    return mistake_at(file, line, f"in '{function.__name__}': {kind}{error}{hint}", *notes)


def last_line_run(error: BaseException, file: str) -> int | None:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    return lines[-1] if lines else None
