"""Reads a ref variable again for the nodes that run after an update of it.

A TF1 graph reads a ref variable through one `Identity`, whose result shares the variable's
memory. So a node that uses this snapshot after an update sees the new value. In the IR the
result of an `Identity` is a value, and never changes.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from tflower.importers.library import Library
from tflower.importers.nodes import Body, Node, Tensor
from tflower.importers.ordering import Edges, is_snapshot

_ONLY_PASS_REFS_ON = frozenset(
    {"RefIdentity", "RefSwitch", "RefEnter", "RefExit", "RefMerge", "RefNextIteration"}
    | {"RefSelect", "IsVariableInitialized"}
)


def with_fresh_reads(ordered: list[Node], body: Body, library: Library) -> list[Node]:
    """The nodes, with a new `Identity` before each that would get a stale snapshot."""
    fed = {argument.tensor for argument in body.arguments}
    snapshots = {Tensor(n.name): n for n in ordered if is_snapshot(n, body)}
    snapshots = {key: n for key, n in snapshots.items() if fed.isdisjoint((key, *n.inputs))}
    if not snapshots:
        return ordered
    edges = Edges(body)
    # Sets of variables are the bits of an integer, so that a union is cheap.
    variables = dict.fromkeys(snapshot.inputs[0].node for snapshot in snapshots.values())
    refs = {name: 1 << index for index, name in enumerate(variables)}
    updated: dict[str, int] = {}
    counts: Counter[str] = Counter()
    result = []
    for node in ordered:
        sources = [source.name for source in edges.before(node)]
        so_far = 0
        for source in sources:
            so_far |= updated.get(source, 0)
        for index, tensor in enumerate(node.inputs):
            snapshot = snapshots.get(tensor)
            if snapshot and so_far & (bit := refs[snapshot.inputs[0].node]) and node.op != "Merge":
                counts[snapshot.name] += 1
                read = replace(
                    snapshot,
                    name=f"{snapshot.name} (again {counts[snapshot.name]})",
                    controls=[source for source in sources if updated.get(source, 0) & bit],
                )
                result.append(read)
                node.inputs[index] = Tensor(read.name)
        result.append(node)
        definition = library.definition(node)
        pairs = zip(definition.inputs, node.inputs, strict=False)
        taken = [refs[tensor.node] for arg, tensor in pairs if arg.ref and tensor.node in refs]
        if taken and any(output.ref for output in definition.outputs):
            refs[node.name] = taken[0]
        for bit in taken if node.op not in _ONLY_PASS_REFS_ON else ():
            so_far |= bit
        updated[node.name] = so_far
    return result
