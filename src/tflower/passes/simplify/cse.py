"""Merges pure ops that compute the same thing."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from tflower.analysis.dead_code import erase_dead
from tflower.dialect import ir, stablehlo
from tflower.dialect.calls import FORMS, Kind
from tflower.dialect.dense import DenseAttr
from tflower.dialect.effects import is_pure
from tflower.dialect.functions import functions
from tflower.passes.infra.base import Pass

_Known = dict[Hashable, Operation]

# The regions of any other op may run on another device, or not see the values around them.
_TRANSPARENT = frozenset(name for name, form in FORMS.items() if form.kind is not Kind.CALL)


@dataclass(frozen=True)
class Cse(Pass):
    """Merge pure ops with equal operands, attributes and device, and delete unused ones."""

    name = "cse"

    def run(self, module: ModuleOp) -> None:
        merger = _Merger()
        for function in functions(module):
            merger.region(function.body, {})
            erase_dead(function, may_go=_is_mergeable)


def _is_mergeable(op: Operation) -> bool:
    has_plain_regions = not op.regions or op.name.startswith(stablehlo.PREFIXES)
    return has_plain_regions and op.next_op is not None and is_pure(op)


class _Merger:
    def __init__(self) -> None:
        # Holding each attribute keeps its id from being used again.
        self._texts: dict[int, tuple[Attribute, Hashable]] = {}

    def region(self, region: Region, known: _Known) -> None:
        blocks = ir.blocks_in(region)
        from_entry = self._block(blocks[0], known) if blocks else []
        for block in blocks[1:]:
            for key in self._block(block, known):
                del known[key]
        for key in from_entry:
            del known[key]

    def _block(self, block: Block, known: _Known) -> list[Hashable]:
        """Returns the keys that it added."""
        added = []
        for op in ir.ops_in(block):
            for region in op.regions:
                self.region(region, known if op.name in _TRANSPARENT else {})
            if _is_mergeable(op):
                key = self._key(op, {})
                if (first := known.setdefault(key, op)) is op:
                    added.append(key)
                else:
                    ir.replace(op, first.results)
        return added

    def _key(self, op: Operation, inner: dict[SSAValue, int]) -> Hashable:
        """`inner` numbers the values that the regions of one op define."""
        operands = ir.operands(op)
        key: tuple[Hashable, ...] = (
            op.name,
            tuple(inner.get(x, x) for x in operands) if inner else tuple(operands),
            *[self._text(result.type) for result in op.results],
        )
        if op.attributes or op.properties:
            attrs = op.attributes | op.properties
            key += (frozenset(zip(attrs, map(self._text, attrs.values()), strict=True)),)
        if op.regions:
            key += tuple(self._block_key(block, inner) for block in ir.blocks_of(op))
        return key

    def _block_key(self, block: Block, inner: dict[SSAValue, int]) -> Hashable:
        ops = ir.ops_in(block)
        for value in (*block.args, *(result for op in ops for result in op.results)):
            inner[value] = len(inner)
        return tuple(self._key(op, inner) for op in ops)

    def _text(self, attr: Attribute) -> Hashable:
        """Text and bytes tell 0.0 from -0.0, which equality of attributes does not."""
        if id(attr) not in self._texts:
            self._texts[id(attr)] = attr, attr.data if isinstance(attr, DenseAttr) else str(attr)
        return self._texts[id(attr)][1]
