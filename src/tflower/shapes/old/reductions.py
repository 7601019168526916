"""Shapes of ops that reduce, scan or rank along axes."""

from __future__ import annotations

from tflower.dialect.types import Shape
from tflower.shapes.old.dims import dim_at, scalar, splice
from tflower.shapes.old.table import Operand, shape_rule


@shape_rule("TopK")
def top_k(x: Operand, *, k: int) -> list[Shape]:
    return [splice(x.shape, -1, k)] * 2


@shape_rule("TopKV2")
def top_k_v2(x: Operand, k: Operand) -> list[Shape]:
    return [splice(x.shape, -1, scalar(k))] * 2


@shape_rule("InTopK", "InTopKV2")
def in_top_k(predictions: Operand, *_others: Operand) -> Shape:
    return (dim_at(predictions.shape, 0),)


@shape_rule("NthElement")
def nth_element(x: Operand, _n: Operand) -> Shape:
    return splice(x.shape, -1)
