"""Which blocks of a region lie on every path to which others."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from xdsl.ir import Block

from tflower.dialect import ir


def _successors(block: Block) -> Iterator[Block]:
    return iter(ir.successors(block.last_op) if block.last_op else ())


def _in_postorder(entry: Block) -> list[Block]:
    order, seen, path = [], {entry}, [(entry, _successors(entry))]
    while path:
        following = next((block for block in path[-1][1] if block not in seen), None)
        if following is None:
            order.append(path.pop()[0])
        else:
            seen.add(following)
            path.append((following, _successors(following)))
    return order


def dominator_tree(entry: Block) -> dict[Block, list[Block]]:
    """For each block that can be reached, those that it dominates immediately."""
    order = _in_postorder(entry)
    rank = {block: index for index, block in enumerate(order)}
    sources: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order:
        for successor in _successors(block):
            sources[successor].append(block)
    parent = {entry: entry}

    def common_dominator(a: Block, b: Block) -> Block:
        while a is not b:
            a, b = (parent[a], b) if rank[a] < rank[b] else (a, parent[b])
        return a

    changed = True
    while changed:
        changed = False
        for block in reversed(order[:-1]):
            found = reduce(common_dominator, (s for s in sources[block] if s in parent))
            changed |= parent.get(block) is not found
            parent[block] = found
    tree: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order[:-1]:
        tree[parent[block]].append(block)
    return tree
