"""Lets a program fill the lookup tables whose contents are in the checkpoint."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.errors import op_error
from tflower.dialect.traits import EDITS_TABLE
from tflower.dialect.types import Spec
from tflower.importers.attr_values import dtype_from
from tflower.importers.checkpoints import Checkpoint, CheckpointEntry
from tflower.importers.input_values import tensor_proto
from tflower.importers.nodes import Endpoint, GraphNode, constant_node
from tflower.kernels.tensors import has_numpy_dtype


def add_fillers(
    nodes: dict[str, GraphNode],
    tables: Mapping[str, CheckpointEntry],
    checkpoint: Checkpoint | None,
) -> dict[GraphNode, list[GraphNode]]:
    """The node that fills each table from constants. An entry is that of the table's keys."""
    fillers = {}
    for name, entry in tables.items():
        table, filler = nodes[name], GraphNode(f"{name}/restore", "LookupTableImportV2", {})
        if checkpoint is None:
            raise table.error(
                "this table's contents are in a checkpoint; name it with --checkpoint"
            )
        filler.inputs.append(Endpoint(name, 0))
        for part, type_attr in (("key", "Tin"), ("value", "Tout")):
            dtype = filler.attrs[type_attr] = table.attr(f"{part}_dtype")
            stored = entry._replace(key=f"{entry.key.removesuffix('keys')}{part}s")
            with table.blamed():
                spec = Spec(dtype_from(dtype.type), None)
            if not has_numpy_dtype(spec.dtype):
                raise table.error("this table holds values that no array can hold")
            value = tensor_proto(checkpoint.reader(stored, spec)())
            constant = constant_node(f"{filler.name}/{part}s", value)
            nodes[constant.name] = constant
            filler.inputs.append(Endpoint(constant.name, 0))
        nodes[filler.name], fillers[table] = filler, [filler]
    return fillers


def refuse_table_edits(module: Operation) -> None:
    """Each run starts from the checkpoint's tables, so a change would be lost."""
    for op in ir.walk(module):
        if op.name in EDITS_TABLE:
            cause = "changes a lookup table, but only constant tables can be imported"
            raise op_error(op, f"{cause}; export a signature that only looks up")
