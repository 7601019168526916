"""A frame that has no loop runs once, so its Enters and Exits only pass values on."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.executor import control_operands, data_operands
from tflower.dialect.ops import attr_value, make_op
from tflower.flow.graphs import insert_island, is_back_edge, used_values

_Path = tuple[str, ...]
"""The names of the frames around a value, outermost first."""


def dissolve_plain_frames(graph: Operation) -> None:
    paths: dict[SSAValue, _Path] = {}
    borders: dict[Operation, _Path] = {}
    kept: set[_Path] = set()
    for node in ir.children(graph):
        found = {paths[value] for value in used_values(node) if value in paths}
        path = max(found, key=len, default=())
        is_loop = type(node) is executor.LoopCondOp or any(map(is_back_edge, ir.operands(node)))
        if is_loop or len(found) > 1 or type(node) is executor.FetchOp:
            kept |= found  # what is no loop here is a fault, which is reported later
        if type(node) is executor.EnterOp:
            path = borders[node] = (*path, attr_value(node, "frame_name"))
        elif type(node) is executor.ExitOp and path:
            borders[node], path = path, path[:-1]
        if found or node in borders:
            paths.update(dict.fromkeys(node.results, path))
    for node, path in borders.items():
        if path not in kept:
            copy = make_op("Identity", data_operands(node), node.result_types[:1], node.location)
            ir.replace(node, insert_island(node, copy, control_operands(node)).results)
