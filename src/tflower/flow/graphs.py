"""The edges of a `tf_executor.graph`, and the nodes that have to run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from xdsl.dialects.builtin import DictionaryAttr
from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.attributes import to_python
from tflower.dialect.effects import is_removable
from tflower.dialect.executor import (
    GraphOp,
    IslandOp,
    SinkOp,
    SourceOp,
    SwitchNOp,
    SwitchOp,
    is_marked_as_function,
)
from tflower.dialect.functions import functions, ops_within
from tflower.dialect.ops import attr_value
from tflower.dialect.traits import PLACEHOLDERS
from tflower.dialect.traversal import breadth_first
from tflower.flow.outlining import outer_values

_NO_VERSION = {"bad_consumers": (), "min_consumer": 0, "producer": 0}


def graphs_in(module: Operation) -> list[Operation]:
    """Every graph, each after those that it holds."""
    return [op for op in reversed(ops_within(functions(module))) if type(op) is GraphOp]


def used_values(node: Operation) -> list[SSAValue]:
    """What a node or the ops in it take from outside it, in order of first use."""
    inner = (value for region in node.regions for value in outer_values(region.block))
    return list(dict.fromkeys((*ir.operands(node), *inner)))


def is_switch(node: Operation | None) -> bool:
    return type(node) is SwitchOp or type(node) is SwitchNOp


def is_back_edge(value: SSAValue) -> bool:
    """Whether a value comes from the iteration before."""
    return type(ir.producer(value)) is SourceOp


def has_effect(node: Operation) -> bool:
    return any(map(_has_own_effect, ir.walk(node)))


def _has_own_effect(op: Operation) -> bool:
    return op.next_op is not None and op.name not in PLACEHOLDERS and not is_removable(op)


def is_idle(op: Operation) -> bool:
    """Whether an op without regions need not run, unless its results are used."""
    return op.next_op is not None and not op.regions and not _has_own_effect(op)


def is_session(graph: Operation) -> bool:
    """Whether a graph runs only what its fetch needs. A function runs its stateful nodes too.

    A session's graph is the whole body of a function that names its feeds and fetches, unless
    that function was a FunctionDef.
    """
    function = graph.parent_op()
    if function is None or is_marked_as_function(function):
        return False
    end = graph.next_op
    is_whole_body = graph.prev_op is None and end is not None and end.next_op is None
    return is_whole_body and not _was_function_def(function)


def _was_function_def(function: Operation) -> bool:
    # One that was written by hand has no mark, and no version. A GraphDef may lack a version
    # too, but TensorFlow's importer gives each of its nodes a device, if only an empty one.
    module = function.parent_op()
    versions = module.attributes.get("tf.versions") if module else None
    if not isinstance(versions, DictionaryAttr):
        return False
    if {key: to_python(value) for key, value in versions.data.items()} != _NO_VERSION:
        return False
    return all(attr_value(op, "device") != "" for op in ir.walk(function))


def has_unfetched_effects(graph: Operation) -> bool:
    return len(needed_nodes(graph, has_effect)) > len(needed_nodes(graph))


def running_nodes(graph: Operation) -> list[Operation]:
    return needed_nodes(graph, None if is_session(graph) else has_effect)


def needed_nodes(
    graph: Operation, is_root: Callable[[Operation], bool] | None = None
) -> list[Operation]:
    """The nodes that the fetch or a root depends on, in order and without the fetch."""
    block = graph.regions[0].block
    *nodes, fetch = ir.ops_in(block)
    sinks = {ir.producer(ir.operands(node)[0]): node for node in nodes if type(node) is SinkOp}

    def awaited(node: Operation) -> list[Operation]:
        found = (*map(ir.producer, ir.operands_within(node)), sinks.get(node))
        return [other for other in found if other is not None and other.parent is block]

    needed = set(breadth_first([fetch], awaited))
    if is_root is not None:
        roots = (node for node in nodes if node not in needed and is_root(node))
        breadth_first(roots, awaited, needed)
    return [node for node in nodes if node in needed]


def drop_idle_islands(graph: Operation) -> None:
    """Keep only the `running_nodes` of a graph of islands, in which each edge leads forwards."""
    runs_effects = not is_session(graph)
    for node in reversed(ir.children(graph)[:-1]):
        if ir.is_unused(node) and not (runs_effects and has_effect(node)):
            ir.erase(node)


def keep_only(graph: Operation, nodes: Iterable[Operation]) -> None:
    kept = set(nodes)
    for node in reversed(ir.children(graph)[:-1]):
        if node not in kept:
            ir.erase(node)


def token_of(node: Operation) -> SSAValue:
    return node.results[-1]


def insert_island(before: Operation, op: Operation, controls: Sequence[SSAValue] = ()) -> Operation:
    """A new node that wraps an op."""
    assert before.parent is not None
    island = IslandOp.around(op, controls, None)
    ir.move(island, before.parent, before)
    return island
