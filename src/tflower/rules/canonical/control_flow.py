"""A branch whose choice is known is a call, and an assertion known to hold is nothing."""

from __future__ import annotations

from typing import Any

from xdsl.ir import SSAValue

from tflower.dialect.ops import constant_of
from tflower.dialect.traits import source_of
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.guards import require
from tflower.rewrite.values import Val


def known_selector(value: SSAValue) -> Any:
    """The value of a constant scalar condition or index, or None."""
    constant = constant_of(source_of(value))
    if constant is None or constant.spec.shape != ():
        return None
    return constant.stored_elements()[0]


def chosen_case(index: int, count: int) -> int:
    """An index that is out of range picks the last branch."""
    return index if 0 <= index < count else count - 1


def _call(function: str, args: list[Val], stateless: bool, results: Spec | list[Spec]) -> list[Val]:
    call = tf.PartitionedCall if stateless else tf.StatefulPartitionedCall
    return call(args, f=function, result_spec=results)


@decomposition(tf.If, tf.StatelessIf)
def known_condition(
    cond: Val,
    input: list[Val],
    then_branch: str,
    else_branch: str,
    result_spec: Spec | list[Spec],
    is_stateless: bool = True,
) -> list[Val]:
    truth = cond.ask(known_selector)
    require(truth is not None, "the condition is not a constant")
    return _call(then_branch if truth else else_branch, input, is_stateless, result_spec)


@decomposition(tf.Case, tf.StatelessCase)
def known_case(
    branch_index: Val,
    input: list[Val],
    branches: tuple[str, ...],
    result_spec: Spec | list[Spec],
    is_stateless: bool = True,
) -> list[Val]:
    index = branch_index.ask(known_selector)
    require(index is not None, "the index is not a constant")
    return _call(branches[chosen_case(index, len(branches))], input, is_stateless, result_spec)


@decomposition(tf.Assert)
def true_assertion(condition: Val) -> None:
    require(condition.ask(known_selector), "the condition is not known to hold")
