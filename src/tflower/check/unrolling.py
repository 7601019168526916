"""Gives each repeated part of a pattern, such as `*rest`, a number of members."""

from __future__ import annotations

from typing import Any

from tflower.check.choices import Choices
from tflower.rewrite.patterns import Member, Node, Result, Variable

_COUNTS = (1, 2, 1, 2, 0, 3)


def unrolled(root: Node, choices: Choices) -> Node:
    copies: dict[Node, Node] = {}

    def fresh(member: Member) -> Variable:
        return Variable(member.variable.name, member.variable.constant_only, many=False)

    def members(item: Any) -> list[Any]:
        if isinstance(item, Member):
            return [fresh(item) for _ in range(choices.pick("members", _COUNTS))]
        if isinstance(item, Result) and (node := item.node).repeats:
            return [
                Result(Node(node.definition, tuple(map(fresh, node.inputs)), {}, 1), 0)
                for _ in range(choices.pick("members", _COUNTS))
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
