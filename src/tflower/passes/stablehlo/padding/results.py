"""A padded result goes out at its largest shape, and its sizes after all other results."""

from __future__ import annotations

from xdsl.dialects.builtin import DenseArrayBase, i64
from xdsl.dialects.func import FuncOp

from tflower.dialect import ir
from tflower.dialect.functions import (
    body_of,
    result_attrs,
    set_result_attrs,
    sync_signature,
    terminator_of,
)
from tflower.dialect.open_sizes import SIZE_OF
from tflower.dialect.variables import variable_results
from tflower.rewrite.emitter import Emitter, constant
from tflower.rules.padded.sizes import Sizes


def return_padded(function: FuncOp, sizes: Sizes) -> None:
    """The final value of a variable is left, since the next step would take its padding in."""
    end, entries = terminator_of(body_of(function)), result_attrs(function)
    variables = variable_results(function)
    returned = list(ir.operands(end))
    with Emitter.at(end):
        for index, value in enumerate(ir.operands(end)):
            if (x := sizes.padded.get(value)) is not None and index not in variables:
                returned[index] = x.data.value
                for axis in x.padded_axes:
                    returned.append(constant(x.dims[axis], "i32").value)
                    entries.append({SIZE_OF: DenseArrayBase.from_list(i64, [index, axis])})
    end.operands = returned
    sync_signature(function)
    set_result_attrs(function, entries)
