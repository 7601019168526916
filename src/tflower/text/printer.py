"""Prints a module byte for byte as `tf-opt` does."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from io import StringIO
from typing import TypeGuard

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.printer import Printer

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.functions import arg_attrs, result_attrs, symbol_name
from tflower.dialect.literals import name_or_string, quote
from tflower.dialect.ops import OpenOp, TFOp
from tflower.text.attribute_printer import AttributeTexts, LocationAliases
from tflower.text.value_names import ValueNames

_OPS_IN_A_BATCH = 2000
_BYTES_IN_A_PIECE = 1 << 20


def to_text(op: Operation, *, generic: bool = False, debug_info: bool = False) -> str:
    """The text of a module or function. The options are `tf-opt`'s `--mlir-print-*` flags."""
    pieces: list[str] = []
    write_text(op, pieces.append, generic=generic, debug_info=debug_info)
    return "".join(pieces)


def write_text(
    op: Operation,
    write: Callable[[str], object],
    *,
    generic: bool = False,
    debug_info: bool = False,
) -> None:
    """As `to_text`, in pieces, so that the whole is never in memory."""
    with ir.bulk_work():
        _Printer(write, generic, debug_info).print_root(op)


def _is_large(value: Attribute | None) -> TypeGuard[DenseAttr]:
    if type(value) is not DenseAttr:
        return False
    return isinstance(value.storage, bytes) and len(value.storage) > _BYTES_IN_A_PIECE


class _Printer(Printer):
    """Ops of other dialects print themselves through the methods that this overrides."""

    def __init__(self, write: Callable[[str], object], generic: bool, debug_info: bool) -> None:
        super().__init__(StringIO(), print_generic_format=generic)
        self._emit = write
        self._texts = AttributeTexts()
        self._names = ValueNames(self._texts, numbers_only=generic)
        self._labels: dict[Block, str] = {}
        self._aliases = LocationAliases() if debug_info else None
        self._margin = ""
        self._plain_heads: dict[type[Operation], str] = {}

    def print_root(self, root: Operation) -> None:
        if self._aliases:
            self._note_locations(root, self._aliases)
            self._emit(self._aliases.definitions(leading=True))
        self._names.name_results([root])
        self._print_ops([root])
        if self._aliases:
            self._emit(self._aliases.definitions(leading=False))

    def _note_locations(self, op: Operation, aliases: LocationAliases) -> None:
        aliases.note(op.location)
        for block in ir.blocks_of(op):
            for arg in block.args:
                aliases.note(arg.location, leading=True)
            for inner in block.ops:
                self._note_locations(inner, aliases)

    def _print_ops(self, ops: list[Operation]) -> None:
        margin, heads, dictionary = self._margin, self._plain_heads, self._texts.dictionary
        names, texts, operands_of = self._names.of, self._texts.by_id, ir.operands
        successors = ir.successors
        lines: list[str] = []
        for op in ops:
            head, results = heads.get(type(op)), op.results
            if head is None or len(results) > 1 or op.regions or successors(op):
                self._emit("".join(lines))
                lines.clear()
                self._print_any_op(op)
                continue
            # It pays to spell out what most ops are: constants, and those of two operands.
            operands, properties = operands_of(op), op.properties
            if len(operands) == 2:
                a, b = operands
                uses, types = f"{names[a]}, {names[b]}", f"{texts[id(a.type)]}, {texts[id(b.type)]}"
            elif operands:
                uses, types = names[operands[0]], texts[id(operands[0].type)]
                if len(operands) > 1:
                    uses = ", ".join([names[value] for value in operands])
                    types = ", ".join([texts[id(value.type)] for value in operands])
            else:
                uses = types = ""
            attrs = ""
            if properties:
                value = properties.get("value")
                if type(value) is DenseAttr and len(properties) == 1 and id(value) in texts:
                    attrs = f" <{{value = {texts[id(value)]}}}>"
                elif _is_large(value):
                    self._emit("".join(lines))
                    lines.clear()
                    self._print_any_op(op)
                    continue
                else:
                    attrs = f" <{dictionary(properties)}>"
            if op.attributes:
                attrs += f" {dictionary(op.attributes)}"
            if results:
                (result,) = results
                name, type_ = names[result], texts[id(result.type)]
                lines.append(f"{margin}{name} = {head}{uses}){attrs} : ({types}) -> {type_}\n")
            else:
                lines.append(f"{margin}{head}{uses}){attrs} : ({types}) -> ()\n")
            if len(lines) > _OPS_IN_A_BATCH or len(attrs) > 1 << 16:
                self._emit("".join(lines))
                lines.clear()
        self._emit("".join(lines))

    def _print_any_op(self, op: Operation) -> None:
        self._emit(f"{self._margin}{self._names.bindings(op)} = " if op.results else self._margin)
        if isinstance(op, TFOp | OpenOp) and self._aliases is None:
            self._plain_heads[type(op)] = f"{quote(op.name)}("
        if self.print_generic_format or type(op).print is Operation.print:
            self._emit(quote(op.name))
            self.print_op_with_default_format(op)
        else:
            self._print_custom_op(op)
        self._emit(f"{self._aliases.reference(op.location)}\n" if self._aliases else "\n")

    def _print_custom_op(self, op: Operation) -> None:
        texts, dialect = self._texts, "" if type(op.parent_op()) is FuncOp else "func."
        attrs = f" {texts.dictionary(op.attributes)}" if op.attributes else ""
        if type(op) is ModuleOp:
            name = f" @{name_or_string(symbol_name(op))}" if symbol_name(op) else ""
            prefix = "" if op.parent is None or isinstance(op.parent_op(), ModuleOp) else "builtin."
            self._emit(f"{prefix}module{name}{attrs and ' attributes'}{attrs} ")
            self.print_region(op.regions[0], print_empty_block=False)
        elif type(op) is FuncOp:
            self._print_function(op, attrs)
        elif type(op) is ReturnOp:
            types = texts.list(ir.types(ir.operands(op)))
            self._emit(f"{dialect}return{attrs}{types and f' {self._operands(op)} : {types}'}")
        elif type(op) is CallOp:
            call = f"{texts.of(op.properties['callee'])}({self._operands(op)})"
            self._emit(f"{dialect}call {call}{attrs} : {self._signature(op)}")
        elif op.name == "arith.constant":
            self._emit(f"{op.name}{attrs} {texts.of(op.properties['value'])}")
        else:
            self._emit(op.name)
            op.print(self)

    def _print_function(self, function: FuncOp, attrs: str) -> None:
        texts, signature = self._texts, function.function_type
        blocks = ir.blocks_in(function.regions[0])

        def typed(types: Sequence[Attribute], entries: list[dict[str, Attribute]]) -> list[str]:
            listed = list(map(texts.of, types))
            for index, entry in enumerate(entries):
                listed[index] += f" {texts.dictionary(entry)}" if entry else ""
            return listed

        with self._names.region(blocks) as contents:
            has_attrs = "arg_attrs" in function.properties
            inputs = typed(signature.inputs.data, arg_attrs(function) if has_attrs else [])
            if blocks:
                inputs = list(map(self._argument, blocks[0].args, inputs))
            results = signature.outputs.data
            outputs = texts.results(results)
            if "res_attrs" in function.properties and any(entries := result_attrs(function)):
                outputs = f"({', '.join(typed(results, entries))})"
            visibility = function.sym_visibility
            self._emit(
                f"func.func {f'{visibility.data} ' if visibility else ''}"
                f"@{name_or_string(symbol_name(function))}({', '.join(inputs)})"
                f"{f' -> {outputs}' if results else ''}{attrs and ' attributes'}{attrs}"
            )
            if blocks:
                self._emit(" ")
                self._print_blocks(blocks, contents, label_entry=False)

    def _argument(self, arg: BlockArgument, type_text: str) -> str:
        location = self._aliases.spelt_out(arg.location) if self._aliases else ""
        return f"{self._names.of[arg]}: {type_text}{location}"

    def _operands(self, op: Operation) -> str:
        return ", ".join([self._names.of[value] for value in ir.operands(op)])

    def _signature(self, op: Operation) -> str:
        inputs = self._texts.list(map(ir.type_of, ir.operands(op)))
        return f"({inputs}) -> {self._texts.results(ir.types(op.results))}"

    def _print_blocks(
        self, blocks: list[Block], contents: list[list[Operation]], label_entry: bool
    ) -> None:
        margin = self._margin
        if len(blocks) > 1 or label_entry:
            self._labels |= {block: f"^bb{index}" for index, block in enumerate(blocks)}
        self._emit("{\n")
        self._margin += "  "
        for block, ops in zip(blocks, contents, strict=True):
            if label_entry or block is not blocks[0]:
                args = ", ".join(self._argument(a, self._texts.of(a.type)) for a in block.args)
                note = "" if block is blocks[0] else f"  // {self._predecessors(block)}"
                self._emit(f"{margin}{self._labels[block]}{args and f'({args})'}:{note}\n")
            self._print_ops(ops)
        self._margin = margin
        self._emit(f"{margin}}}")

    def _predecessors(self, block: Block) -> str:
        labels = sorted((self._labels[b] for b in block.predecessors()), key=lambda s: int(s[3:]))
        if len(set(labels)) < 2:
            return f"pred: {labels[0]}" if labels else "no predecessors"
        return f"{len(labels)} preds: {', '.join(labels)}"

    def print_region(
        self,
        region: Region,
        print_entry_block_args: bool = True,
        print_empty_block: bool = True,
        print_block_terminators: bool = True,
    ) -> None:
        blocks = ir.blocks_in(region)
        label_entry = bool(blocks) and (
            (print_entry_block_args and bool(blocks[0].args))
            or (print_empty_block and blocks[0].is_empty)
        )
        with self._names.region(blocks) as contents:
            shown = contents if print_block_terminators else [ops[:-1] for ops in contents]
            self._print_blocks(blocks, shown, label_entry)

    def print_op_with_default_format(self, op: Operation) -> None:
        self._emit(f"({self._operands(op)})")
        if successors := ir.successors(op):
            self._emit(f"[{', '.join(self._labels[block] for block in successors)}]")
        if len(op.properties) == 1 and _is_large(value := op.properties.get("value")):
            self._print_large_value(value)
        elif op.properties:
            self._emit(f" <{self._texts.dictionary(op.properties)}>")
        self.print_regions(op.regions)
        self.print_op_attributes(op.attributes)
        self._emit(f" : {self._signature(op)}")

    def _print_large_value(self, value: DenseAttr) -> None:
        """In pieces, since its whole text would take many times the memory of its data."""
        data = value.storage
        assert isinstance(data, bytes)
        self._emit(' <{value = dense<"0x')
        for start in range(0, len(data), _BYTES_IN_A_PIECE):
            self._emit(data[start : start + _BYTES_IN_A_PIECE].hex().upper())
        self._emit(f'"> : {self._texts.of(value.spec.type)}}}>')

    def print_string(self, text: str, *, indent: int | None = None) -> None:
        self._emit(text.replace("\n", f"\n{self._margin}"))

    def print_attribute(self, attribute: Attribute) -> None:
        self._emit(self._texts.of(attribute))

    def print_attr_dict(self, attr_dict: Mapping[str, Attribute]) -> None:
        self._emit(self._texts.dictionary(attr_dict))

    def print_ssa_value(self, value: SSAValue) -> str:
        if value not in self._names.of and isinstance(value, BlockArgument):
            # An op such as scf.for prints the arguments of its region ahead of the region.
            with self._names.region([value.block]):
                return self.print_ssa_value(value)
        self._emit(name := self._names.of[value])
        return name[1:]

    def print_block_name(self, block: Block) -> str:
        self._emit(self._labels[block])
        return self._labels[block][1:]
