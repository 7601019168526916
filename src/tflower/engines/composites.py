"""Runs a composite op by its body, traced for the operands that it actually gets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect.errors import diagnose
from tflower.dialect.ops import constant_of
from tflower.dialect.types import HANDLES, spec_of
from tflower.engines.errors import RejectedError
from tflower.kernels.tensors import spec_of_array, to_constant
from tflower.rewrite.composites import Known, find_composite
from tflower.rewrite.guards import Declined
from tflower.shapes.operands import MAX_KNOWN_INTS, ShapeError, holds_ints


def composite_body(op: Operation) -> Callable[[Sequence[Any]], Block] | None:
    """From the values of the operands to a block that takes them and yields the results."""
    composite = find_composite(op.name)
    if composite is None:
        return None

    @cache
    def traced(*operands: Known) -> Block:
        try:
            return composite.body_for(op, operands)
        except (Declined, ShapeError) as error:
            raise RejectedError(diagnose(op, f"failed: {error}")) from None

    return lambda values: traced(*map(_known, values, op.operands))


def _known(value: Any, operand: SSAValue) -> Known:
    spec = spec_of(operand)
    if spec.dtype in HANDLES or not isinstance(value, np.ndarray):
        return spec._replace(ref=False)
    if holds_ints(spec.dtype) and value.size <= MAX_KNOWN_INTS:
        return to_constant(value)
    return constant_of(operand) or spec_of_array(value)
