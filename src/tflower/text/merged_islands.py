"""Reads the islands of a function's graph as one, for passes that would dissolve them anyway.

An island around each op makes four times as many objects. A function runs all of its nodes that
have an effect, and the order of the text is one that its control edges allow. So one island with
all ops in that order means the same, unless an op reads a ref, whose value depends on the edges.

A pure op that only a control edge keeps alive is then unused. It is dropped like any other, and
is not reported even if it would always fail.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from xdsl.ir import Block, Operation

from tflower.dialect import ir
from tflower.dialect.executor import CONTROL, IslandOp, YieldOp
from tflower.dialect.locations import SourceLoc
from tflower.dialect.types import spec_of, was_type_made
from tflower.text.constants import SPACE

if TYPE_CHECKING:
    from tflower.text.attribute_parser import AttributeParser
    from tflower.text.fast_path import FastPath
    from tflower.text.scopes import Scopes

_FETCH = re.compile(rf"{SPACE}tf_executor\.fetch\b")


def read_as_one_island(
    graph: Block, parser: AttributeParser, fast_path: FastPath, scopes: Scopes
) -> None:
    """Fill the empty block of a graph. Reads nothing unless the fast path can read every node."""
    start, names = parser.pos, len(scopes.values)
    island = ir.create(IslandOp, (), [CONTROL], {}, {}, SourceLoc.at(parser.source, start), graph)
    body = ir.add_body(island)
    end = fast_path.read_nodes(body, start, island.results[0])
    if _FETCH.match(parser.text, end) and not _has_refs(body):
        parser.seek(fast_path.read_terminator(graph, end))
        if graph.last_op is island:
            ir.move(parser.parse_operation(), graph)
        _yield_fetched(island, body)
    else:
        ir.erase(island)
        scopes.keep_first(names)
        parser.seek(start)


def _has_refs(body: Block) -> bool:
    ops = ir.ops_in(body) if was_type_made(lambda element: element.ref) else []
    return any(spec_of(value).ref for op in ops for value in (*ir.operands(op), *op.results))


def _yield_fetched(island: Operation, body: Block) -> None:
    fetch = island.next_op
    assert fetch is not None
    made = (
        value for value in ir.operands(fetch) if (op := ir.producer(value)) and op.parent is body
    )
    yielded = list(dict.fromkeys(made))
    results = ir.set_results(island, [*ir.types(yielded), *island.results])
    for value, result in zip(yielded, results, strict=False):
        ir.set_uses([use for use in ir.uses(value) if use[0] is fetch], result)
    ir.create(YieldOp, yielded, (), {}, {}, island.location, body)
