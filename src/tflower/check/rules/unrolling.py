"""Gives each repeated part of a pattern, such as `*rest`, a number of members."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tflower.check.drawing.choices import Choices
from tflower.rewrite.patterns import Capture, Member, Node, Result

_COUNTS = (1, 2, 1, 2, 0, 3)


def unrolled(root: Node, choices: Choices, counts: Mapping[str, int] | None = None) -> Node:
    """The members of a list `xs` are named `xs[0]` and so on. `counts` fixes their number."""
    copies: dict[Node, Node] = {}

    def fresh(member: Member, index: int) -> Capture:
        name, constant_only = member.variable.name, member.variable.constant_only
        return Capture(f"{name}[{index}]", constant_only, many=False)

    def indices(member: Member) -> range:
        return range((counts or {}).get(member.variable.name, choices.pick("members", _COUNTS)))

    def members(item: Any) -> list[Any]:
        if isinstance(item, Member):
            return [fresh(item, index) for index in indices(item)]
        if isinstance(item, Result) and (node := item.node).repeats:
            return [
                Result(Node(node.definition, tuple(fresh(x, index) for x in node.inputs), {}, 1), 0)
                for index in indices(node.inputs[0])
            ]
        return [part(item)]

    def part(item: Any) -> Any:
        if isinstance(item, list):
            return [member for entry in item for member in members(entry)]
        return Result(copy(item.node), item.index) if isinstance(item, Result) else item

    def copy(node: Node) -> Node:
        if node not in copies:
            inputs = tuple(map(part, node.inputs))
            copies[node] = Node(node.definition, inputs, node.attrs, node.result_count)
        return copies[node]

    return copy(root)
