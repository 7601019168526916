"""Runs a `tf_executor.graph` as dataflow, with dead values and the frames of TF1 loops.

Of the nodes that are ready, the first in the text runs first. A frame runs to its end as soon as
all of its `Enter` nodes have run, one iteration after the other.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.errors import diagnose
from tflower.dialect.executor import ControlType, TokenType
from tflower.dialect.ops import attr_value
from tflower.engines.errors import CannotRunError, RejectedError
from tflower.engines.values import Environment, read
from tflower.flow.graphs import is_back_edge, is_switch, running_nodes, used_values

_DEAD: Any = object()
"""What the side of a `Switch` that was not taken carries."""
_LIVE = None
"""The value of a control token."""

_ENTER, _EXIT, _MERGE = "tf_executor.Enter", "tf_executor.Exit", "tf_executor.Merge"
_SOURCE, _SINK = "tf_executor.NextIteration.Source", "tf_executor.NextIteration.Sink"


class Host(Protocol):
    """What a graph needs of the interpreter."""

    def run_op(self, op: Operation, environment: Environment) -> None: ...

    def fit(
        self, targets: Sequence[SSAValue], values: Sequence[Any], op: Operation
    ) -> list[Any]: ...

    def count_iteration(self, loop: Operation, count: int) -> None: ...


class Graph:
    """The nodes of a graph that have to run, and the edges between them."""

    def __init__(self, op: Operation) -> None:
        block = op.regions[0].block
        *nodes, self.fetch = ir.ops_in(block)
        self.inputs: dict[Operation, list[SSAValue]] = {}
        for node in (*nodes, self.fetch):
            used = used_values(node)
            if node.name == _SINK:  # its token is no edge
                del used[0]
            self.inputs[node] = [value for value in used if ir.block_of(value) is block]
        self.nodes = running_nodes(op)
        self.consumers: dict[SSAValue, list[int]] = {}
        for position, node in enumerate(self.nodes):
            for value in self.inputs[node]:
                self.consumers.setdefault(value, []).append(position)
        self.frame_names = {n: attr_value(n, "frame_name") for n in self.nodes if n.name == _ENTER}
        self.enter_counts = Counter(self.frame_names.values())


def _is_data(value: SSAValue) -> bool:
    return not isinstance(value.type, ControlType | TokenType)


@dataclass
class _Iteration:
    values: Environment = field(default_factory=dict)
    arrived: Counter[int] = field(default_factory=Counter)
    ready: list[int] = field(default_factory=list)
    merged: set[int] = field(default_factory=set)
    entering: dict[str, list[tuple[Operation, Environment]]] = field(default_factory=dict)
    exiting: Environment = field(default_factory=dict)
    following: Environment = field(default_factory=dict)


class GraphRun:
    def __init__(self, graph: Graph, host: Host, environment: Environment) -> None:
        self._graph, self._host, self._environment = graph, host, environment
        self._reached: set[Operation] = set()

    def results(self) -> list[Any]:
        graph = self._graph
        starts = [i for i, n in enumerate(graph.nodes) if not graph.inputs[n] and n.name != _SOURCE]
        root = _Iteration(ready=starts)
        self._drain(root)
        for node in graph.nodes:
            if node not in self._reached and node.name != _SOURCE:
                cause = "never gets all of its inputs: they lie in different frames, or in a cycle"
                raise RejectedError(diagnose(node, cause))
        results = []
        for index, value in enumerate(ir.operands(graph.fetch)):
            if _is_data(value):
                inside = value in graph.inputs[graph.fetch]
                results.append(
                    root.values.get(value, _DEAD) if inside else self._environment[value]
                )
                if results[-1] is _DEAD:
                    cause = f"operand {index} is dead: its branch was not taken, or it is in a loop"
                    raise RejectedError(diagnose(graph.fetch, cause))
        return results

    def _deliver(self, iteration: _Iteration, values: Environment) -> None:
        graph = self._graph
        for value, held in values.items():
            iteration.values[value] = held
            for position in graph.consumers.get(value, ()):
                node = graph.nodes[position]
                iteration.arrived[position] += 1
                if node.name != _MERGE:
                    if iteration.arrived[position] == len(graph.inputs[node]):
                        heapq.heappush(iteration.ready, position)
                elif position not in iteration.merged and self._can_merge(node, iteration.values):
                    iteration.merged.add(position)
                    heapq.heappush(iteration.ready, position)

    def _can_merge(self, node: Operation, values: Environment) -> bool:
        """Whether the control inputs are there, and one live input or all that can be dead."""
        inputs = self._graph.inputs[node]
        if any(value not in values for value in inputs if not _is_data(value)):
            return False
        data = [value for value in ir.operands(node) if _is_data(value)]
        if any(value not in inputs or values.get(value, _DEAD) is not _DEAD for value in data):
            return True
        return all(value in values or is_back_edge(value) for value in data)

    def _drain(self, iteration: _Iteration) -> None:
        while iteration.ready:
            node = self._graph.nodes[heapq.heappop(iteration.ready)]
            self._reached.add(node)
            outputs = self._fire(node, iteration)
            if node.name == _EXIT:
                iteration.exiting |= outputs
            elif node.name == _ENTER:
                name = self._graph.frame_names[node]
                entered = iteration.entering.setdefault(name, [])
                entered.append((node, outputs))
                if len(entered) == self._graph.enter_counts[name]:
                    self._deliver(iteration, self._run_frame(entered))
            elif node.name == _SINK:
                iteration.following |= outputs
            else:
                self._deliver(iteration, outputs)

    def _run_frame(self, entered: list[tuple[Operation, Environment]]) -> Environment:
        constants: Environment = {}
        varying: Environment = {}
        for node, outputs in entered:
            (constants if attr_value(node, "is_constant") else varying).update(outputs)
        exits: Environment = {}
        count = 0
        while True:
            iteration = _Iteration()
            self._deliver(iteration, constants | varying)
            self._drain(iteration)
            # An exit is dead in every iteration but the last, unless the whole loop is dead.
            for value, held in iteration.exiting.items():
                if exits.get(value, _DEAD) is _DEAD:
                    exits[value] = held
            if not (varying := iteration.following):
                return exits
            count += 1
            self._host.count_iteration(entered[0][0], count)

    def _fire(self, node: Operation, iteration: _Iteration) -> Environment:
        environment = self._environment
        inputs = {value: iteration.values.get(value, _DEAD) for value in self._graph.inputs[node]}
        environment.update(inputs)
        if node.name == "tf_executor.ControlTrigger":
            return dict.fromkeys(node.results, _LIVE)
        if node.name != _MERGE and any(held is _DEAD for held in inputs.values()):
            return dict.fromkeys(node.results, _DEAD)
        if node.name == "tf_executor.island":
            self._host.run_op(node, environment)
            return {result: environment[result] for result in node.results}

        data = [environment[value] for value in ir.operands(node) if _is_data(value)]
        owner = ir.defining_op(ir.operands(node)[0]) if node.name == _SINK else node
        routed = _route(node, data)
        if not routed:
            return dict.fromkeys(node.results, _DEAD)
        outputs: Environment = {r: _DEAD if _is_data(r) else _LIVE for r in owner.results}
        live = [owner.results[index] for index in routed]
        fitting = self._host.fit(live, list(routed.values()), node)
        return outputs | dict(zip(live, fitting, strict=True))


def _route(node: Operation, data: list[Any]) -> dict[int, Any]:
    """The live results of a node that only passes values on, by position."""
    if node.name == _MERGE:
        live = next((index for index, held in enumerate(data) if held is not _DEAD), None)
        return {} if live is None else {0: data[live], 1: np.array(live, np.int32)}
    if is_switch(node):
        choice, last = read(data[1], node), len(node.results) - 2
        if choice.ndim:
            raise RejectedError(diagnose(node, f"needs a scalar to switch on, not {choice.shape}"))
        return {int(choice) if 0 <= int(choice) <= last else last: data[0]}
    if node.name in (_ENTER, _EXIT, _SINK, "tf_executor.LoopCond"):
        return {0: data[0]}
    raise CannotRunError(diagnose(node, "cannot be a node of a graph"))
