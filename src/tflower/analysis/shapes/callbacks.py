"""The arguments of functions that a dataset or an XLA op calls back."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from tflower.analysis.shapes.lattice import ShapeSolver
from tflower.dialect import ir
from tflower.dialect.ops import attr_value, operand_named
from tflower.dialect.traits import source_of
from tflower.dialect.types import Shape, spec_of
from tflower.shapes.operands import Fact

_ON_SCALARS = frozenset(
    {"tf.XlaReduce", "tf.XlaVariadicReduce", "tf.XlaVariadicReduceV2", "tf.XlaReduceWindow"}
    | {"tf.XlaSelectAndScatter", "tf.XlaVariadicSort", "tf.XlaScatter"}
)
_ON_ELEMENTS = frozenset(
    {"tf.MapDataset", "tf.ParallelMapDataset", "tf.ParallelMapDatasetV2", "tf.MapAndBatchDataset"}
    | {"tf.FlatMapDataset", "tf.InterleaveDataset", "tf.FilterDataset", "tf.TakeWhileDataset"}
    | {"tf.ReduceDataset"}
)


def link_callback(op: Operation, args: Sequence[SSAValue], solver: ShapeSolver) -> bool:
    """Tell the solver of the arguments of a function that an op names, if they are known."""
    if op.name in _ON_SCALARS:
        _seed_shapes(args, [()] * len(args), solver)
        return True
    return op.name in _ON_ELEMENTS and _link_dataset_function(op, args, solver)


def _seed_shapes(args: Sequence[SSAValue], shapes: Sequence[Shape], solver: ShapeSolver) -> None:
    for arg, shape in zip(args, shapes, strict=True):
        solver.seed(arg, Fact(spec_of(arg).with_shape(shape)))


def _link_dataset_function(op: Operation, args: Sequence[SSAValue], solver: ShapeSolver) -> bool:
    """The function takes a reduction's state, the parts of one element, and what it captured."""
    captured = operand_named(op, "other_arguments")
    state = len(op.results) if op.name == "tf.ReduceDataset" else 0
    first_captured = len(args) - len(captured)
    if first_captured < state:
        return False
    for arg in args[:state]:
        solver.seed(arg)
    parts = args[state:first_captured]
    dataset = ir.producer(source_of(ir.operands(op)[0]))
    shapes = None if dataset is None else attr_value(dataset, "output_shapes")
    if not isinstance(shapes, tuple) or len(shapes) != len(parts):
        shapes = (None,) * len(parts)
    _seed_shapes(parts, shapes, solver)
    for value, arg in zip(captured, args[first_captured:], strict=True):
        solver.link(value, arg)
    return True
