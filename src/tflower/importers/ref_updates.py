"""Which nodes of a TF1 graph update which ref variables, and which nodes run after them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from operator import or_

from tflower.importers.library import Library
from tflower.importers.nodes import REF_VARIABLES, Body, Node, Tensor, variable_identity
from tflower.importers.ordering import Edges
from tflower.importers.protos import AttrValue

_ONLY_PASS_REFS_ON = frozenset(
    {"RefIdentity", "RefSwitch", "RefEnter", "RefExit", "RefMerge", "RefNextIteration"}
    | {"RefSelect", "IsVariableInitialized"}
)


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


class Updates:
    """The updates of ref variables. A set of them is an integer, so that a union is cheap.

    A loop that updates a variable counts as one more update of it, done on entering the loop.
    """

    def __init__(self, ordered: list[Node], body: Body, library: Library) -> None:
        self.nodes: list[Node] = []
        """For each bit, the node that makes the update."""
        self.resizing = 0
        """Those that may give their variable other memory."""
        self._own: dict[str, int] = {}
        self._loops: dict[bytes, int] = {}
        self._of_variable: dict[tuple[bytes, str], int] = defaultdict(int)
        self._variables: dict[Tensor, set[tuple[bytes, str]]] = {}
        self._entered: dict[Tensor, set[bytes]] = {}
        fed = {argument.tensor for argument in body.arguments}
        for node in ordered:
            self._follow_refs(node, library, fed)
        edges = Edges(body)
        self.done: dict[str, int] = {}
        """By node: the updates that have run once it has."""
        for node in ordered:
            own = self._loops.get(frame_entered(node), 0) | self._own.get(node.name, 0)
            self.done[node.name] = own | self.after(n.name for n in edges.before(node))

    def after(self, names: Iterable[str]) -> int:
        return union(self.done.get(name, 0) for name in names)

    def is_ref(self, tensor: Tensor) -> bool:
        return tensor in self._variables

    def of(self, ref: Tensor) -> int:
        return union(self._of_variable[variable] for variable in self._variables.get(ref, ()))

    def _follow_refs(self, node: Node, library: Library, fed: set[Tensor]) -> None:
        if node.op in REF_VARIABLES and Tensor(node.name) not in fed:
            self._variables[Tensor(node.name)] = {variable_identity(node)}
        if not any(map(self.is_ref, node.inputs)):
            return
        args = library.definition(node).inputs
        takes_ref = [arg.ref for arg in args] + [args[-1].ref] * len(node.inputs) if args else []
        refs = [t for t, ref in zip(node.inputs, takes_ref, strict=False) if ref and self.is_ref(t)]
        loops = {loop for ref in refs for loop in self._entered.get(ref, ())}
        passed = refs if node.op in _ONLY_PASS_REFS_ON else refs[:1]
        for port, spec in enumerate(library.result_specs(node)):
            if spec.ref and passed and (result := Tensor(node.name, port)) not in fed:
                self._variables[result] = {v for ref in passed for v in self._variables[ref]}
                self._entered[result] = loops | ({frame_entered(node)} - {b""})
        if refs and node.op not in _ONLY_PASS_REFS_ON:
            bits = self._own[node.name] = self._new_bit(node)
            for loop in sorted(loops):
                bits |= self._loops.get(loop) or self._loops.setdefault(loop, self._new_bit(node))
            for variable in {v for ref in refs for v in self._variables[ref]}:
                self._of_variable[variable] |= bits
            if not node.attrs.get("validate_shape", AttrValue(b=True)).b:
                self.resizing |= bits

    def _new_bit(self, node: Node) -> int:
        self.nodes.append(node)
        return 1 << (len(self.nodes) - 1)


def frame_entered(node: Node) -> bytes:
    is_enter = node.op in ("Enter", "RefEnter") and "frame_name" in node.attrs
    return bytes(node.attrs["frame_name"].s) if is_enter else b""
