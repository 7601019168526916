"""Reads a module: ops, regions and functions, with a source position for each op."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar, cast

from xdsl.context import Context
from xdsl.dialects.builtin import FunctionType, LocationAttr, ModuleOp, StringAttr, UnknownLoc
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.exceptions import DiagnosticException, ParseError
from xdsl.utils.mlir_lexer import MLIRTokenKind as Token

from tflower.dialect import ir, stablehlo
from tflower.dialect.context import TFContext
from tflower.dialect.errors import Diagnostic, TflowerError
from tflower.dialect.functions import function_type, set_arg_attrs, set_result_attrs
from tflower.dialect.locations import Source, SourceLoc, WrittenLoc
from tflower.dialect.ops import OpenOp, TFOp
from tflower.dialect.verifier import verify
from tflower.text.attribute_parser import AttributeParser
from tflower.text.constants import LiteralError
from tflower.text.fast_path import FUNCTION_END, Argument, FastPath, Header, place_written
from tflower.text.scopes import Scopes

_UNKNOWN: LocationAttr = UnknownLoc()
_A = TypeVar("_A", bound=Attribute)
_OP_STARTS = (Token.PERCENT_IDENT, Token.BARE_IDENT, Token.STRING_LIT, Token.BYTES_LIT)
_WITHOUT_SUCCESSORS = ("tf_executor.", "tf_device.", "func.", "builtin.")
# What xDSL's own ops and attributes raise when their text makes no sense.
_MALFORMED = (DiagnosticException, ValueError, TypeError, OverflowError, NotImplementedError)
_REWORDED = {
    "End of file reached before closing string literal": (
        "this string is not closed on its line, or has an unknown escape"
    ),
    "Expected suffix identifier after {first_char}": "expected a name after this sign",
}

_UNKNOWN_DIALECT = (
    "; to let it pass, use --allow-unregistered-dialect, or --load the file that defines it"
)


def parse(
    text: str, name: str = "<string>", *, allow_unregistered_dialect: bool = False
) -> ModuleOp:
    """Read and verify MLIR text. `name` stands for the file in messages."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    return parse_source(Source(name, text), TFContext(allow_unregistered_dialect))


def parse_source(
    source: Source, context: Context | None = None, fast: bool = True, merge_islands: bool = False
) -> ModuleOp:
    """With `merge_islands`, a function's graph may come as one island that means the same."""
    parser = None
    with ir.bulk_work():
        try:
            parser = _ModuleParser(context or TFContext(), source, fast, merge_islands)
            module = parser.parse_file()
        except ParseError as error:
            raise _located(source, error.span.start, error.msg) from None
        except LiteralError as error:
            raise _located(source, error.offset or 0, str(error)) from None
        except RecursionError:  # in a part of the grammar that is all xDSL's
            line = source.text.rfind("\n", 0, parser.pos if parser else 0) + 1
            raise _located(source, line, "this line is nested too deeply") from None
        except _MALFORMED as error:
            raise _located(source, parser.pos if parser else 0, str(error)) from None
        verify(module)
    return module


def _located(source: Source, offset: int, message: str) -> TflowerError:
    message = message.strip().partition("\n")[0].rstrip("!.")
    message = _REWORDED.get(message, message)
    if source.text.startswith("\x1b[", offset):
        message = "this is a terminal's colour code; save the text without colours"
    elif source.text.startswith("\0", offset):
        message = "this is a NUL byte; the file is binary or UTF-16, so save it as UTF-8 text"
    elif offset < len(source.text) and not (found := source.text[offset]).isascii():
        message = f"unexpected character U+{ord(found):04X}; outside strings, use only ASCII"
    location = SourceLoc.at(source, min(offset, len(source.text.rstrip())))
    return TflowerError(Diagnostic(message[:1].lower() + message[1:], location))


class _ModuleParser(AttributeParser):
    def __init__(self, context: Context, source: Source, fast: bool, merge_islands: bool) -> None:
        super().__init__(context, source)
        self._scopes = Scopes()
        self._fast_path: FastPath | None = FastPath(self, self._scopes) if fast else None
        self._merge_islands = merge_islands
        self._function: FuncOp | None = None
        """The one that is being read, if its attributes came before its body."""
        self._starts_graph = False

    def parse_file(self) -> ModuleOp:
        block = Block()
        while self.token_kind is not Token.EOF:
            if self.token_kind in (Token.HASH_IDENT, Token.EXCLAMATION_IDENT):
                self._parse_alias()
            elif self.token_kind is Token.FILE_METADATA_BEGIN:
                self.skip_file_metadata()
            elif not self._read_plain_functions(block):
                ir.move(self.parse_operation(), block)
        self._scopes.check_all_defined()
        self._fast_path = None  # frees its memory now, although the collector is paused
        first = block.first_op
        if isinstance(first, ModuleOp) and first is block.last_op:
            ir.detach(first)
            return first
        module = ModuleOp(Region(block))
        module.location = SourceLoc.at(self.source, 0)
        return module

    def _parse_alias(self) -> None:
        start, name = self.pos, self.token_text
        self.seek(start + len(name))
        self.parse_punctuation("=", " after the name of an alias")
        value = self.parse_attribute()
        # A location is already there if a use made the parser look ahead.
        if self.attribute_aliases.setdefault(name, value) is not value and not isinstance(
            value, WrittenLoc
        ):
            self.raise_error(f"redefinition of alias '{name}'", start)

    def resolve_operand(self, operand: UnresolvedOperand, type: _A) -> SSAValue[_A]:
        value = self._scopes.use(operand.span.text, operand.index, type, operand.span.start)
        return cast("SSAValue[_A]", value)

    def parse_operation(self) -> Operation:
        bindings = self._parse_bindings()
        start = self.pos
        if (name := self.parse_optional_str_literal()) is not None:
            op = self._parse_generic_op(self._op_class(name, start))
        elif (name := self.parse_optional_identifier()) is not None:
            op = self._parse_custom_op(self._op_class(name, start), start)
        else:
            self.raise_error("expected an operation")
        written = self.parse_optional_location()
        if isinstance(op.location, UnknownLoc) or written is not None:
            op.location = SourceLoc.at(self.source, start, written)
        if bindings and (count := sum(size for _, size, _ in bindings)) != len(op.results):
            self.raise_error(
                f"operation defines {len(op.results)} results but was provided {count} to bind",
                bindings[0][2],
            )
        results, first = tuple(op.results), 0
        for name, size, offset in bindings:
            self._scopes.define(name, results[first : first + size], offset)
            first += size
        return op

    def _parse_value_name(self) -> tuple[str, int]:
        start, name = self.pos, self.token_text
        if self.token_kind is not Token.PERCENT_IDENT:
            self.raise_error("expected the name of a value, such as %0")
        self.seek(start + len(name))
        return name, start

    def _parse_bindings(self) -> list[tuple[str, int, int]]:
        def parse_binding() -> tuple[str, int, int]:
            name, start = self._parse_value_name()
            size = self.parse_integer(False, False) if self.parse_optional_punctuation(":") else 1
            if size == 0:
                self.raise_error("expected named operation to have at least 1 result", start)
            return name, size, start

        if self.token_kind is not Token.PERCENT_IDENT:
            return []
        bindings = self.parse_comma_separated_list(self.Delimiter.NONE, parse_binding)
        self.parse_punctuation("=", " after the names of the results")
        return bindings

    def _op_class(self, name: str, offset: int) -> type[Operation]:
        is_bare = self.text[offset] != '"'
        cls = self.ctx.get_optional_op(name) if "." in name or not is_bare else None
        for dialect in ("func", "builtin") if is_bare and cls is None else ():
            cls = cls or self.ctx.get_optional_op(f"{dialect}.{name}")
        if cls is None:
            known = is_bare or name.partition(".")[0] in self.ctx.registered_dialect_names
            remedy = "" if known else _UNKNOWN_DIALECT
            self.raise_error(f"unregistered operation '{name}'{remedy}", offset)
        return cls

    def _parse_custom_op(self, cls: type[Operation], start: int) -> Operation:
        if cls is FuncOp:
            return self._parse_function()
        if issubclass(cls, TFOp | OpenOp):
            is_stablehlo = cls.name.startswith((*stablehlo.PREFIXES, "sdy."))
            remedy = ", or convert the file with `tflower import`" if is_stablehlo else ""
            self.raise_error(f'write this op in the generic form, "{cls.name}"(...){remedy}', start)
        if cls.name == "arith.constant":
            attributes, value = self.parse_optional_attr_dict(), self.parse_attribute()
            type_ = value.spec.type if hasattr(value, "spec") else getattr(value, "type", None)
            if type_ is None:
                self.raise_error("expected a constant with a type", start)
            return cls.create(
                result_types=[type_], properties={"value": value}, attributes=attributes
            )
        if cls.name == "func.call":  # xDSL would lose the identity of the types
            callee, operands = self.parse_attribute(), self.parse_op_args_list()
            return self._finish_op(
                cls, operands, {"callee": callee}, self.parse_optional_attr_dict()
            )
        self._starts_graph = cls.name == "tf_executor.graph"
        try:
            return cls.parse(self)
        except (AssertionError, LookupError, AttributeError):
            self.raise_error(f"cannot read this '{cls.name}'", start)

    def _parse_generic_op(self, cls: type[Operation]) -> Operation:
        start, operands = self.pos, self.parse_op_args_list()
        successors = self.parse_optional_successors() or []
        properties = self.parse_optional_properties_dict()
        regions = []
        if self.token_kind is Token.L_PAREN:
            regions = self.parse_comma_separated_list(
                self.Delimiter.PAREN, lambda: self._parse_body(None, cls in (FuncOp, ModuleOp))
            )
        op = self._finish_op(cls, operands, properties, self.parse_optional_attr_dict())
        if successors and (isinstance(op, TFOp) or op.name.startswith(_WITHOUT_SUCCESSORS)):
            self.raise_error(f"'{op.name}' op requires 0 successors", start)
        op.successors = successors
        for region in regions:
            op.add_region(region)
        return op

    def _finish_op(
        self,
        cls: type[Operation],
        names: list[UnresolvedOperand],
        properties: dict[str, Attribute],
        attributes: dict[str, Attribute],
    ) -> Operation:
        self.parse_punctuation(":", " and the type of the operation")
        start, signature = self.pos, self.parse_type()
        if not isinstance(signature, FunctionType):
            self.raise_error("expected a function type, (operands) -> results", start)
        inputs = signature.inputs.data
        if len(names) != len(inputs):
            self.raise_error(f"expected {len(names)} operand types but had {len(inputs)}", start)
        operands = list(map(self.resolve_operand, names, inputs))
        placed = place_written(cls, properties, attributes)
        return ir.create(cls, operands, signature.outputs.data, *placed, _UNKNOWN)

    def _parse_header(self) -> Header:
        visibility, name = self.parse_optional_visibility_keyword(), self.parse_symbol_name()
        arguments, argument_attrs = self._parse_arguments()
        results: list[tuple[Attribute, dict[str, Attribute]]] = []
        if self.parse_optional_punctuation("->"):
            listed = self.parse_optional_comma_separated_list(
                self.Delimiter.PAREN, lambda: (self.parse_type(), self.parse_optional_attr_dict())
            )
            results += [(self.parse_type(), {})] if listed is None else listed
        types, attrs = [type_ for type_, _ in results], [attrs for _, attrs in results]
        shown = None if visibility is None else visibility.data
        return Header(name.data, shown, arguments, types, argument_attrs, attrs)

    def _parse_function(self) -> FuncOp:
        header = self._parse_header()
        has_attributes = self.parse_optional_keyword("attributes")
        function = _make_function(header, self.parse_optional_attr_dict() if has_attributes else {})
        arguments = header.arguments
        named = arguments if arguments and all(name for name, *_ in arguments) else None
        has_body = self.token_kind is Token.L_BRACE
        function.add_region(self._parse_body(named, True, function) if has_body else Region())
        if has_body and not function.regions[0].blocks:
            self.raise_error("expected non-empty function body")
        return function

    def _read_plain_functions(self, block: Block) -> bool:
        """Append functions while the fast path reads their headers. Whether there were any."""
        fast_path, offset, first = self._fast_path, self.pos, block.last_op
        while fast_path and (found := fast_path.read_header(offset)):
            header, start, offset = found
            function, written = _make_function(header, {}), None
            body = ir.add_body(function)
            with self._region(True, function):
                self._define_arguments(body, header.arguments)
                offset = fast_path.read_ops(body, offset)
                if not (end := FUNCTION_END.match(self.text, offset)):
                    self.seek(offset)
                    self._parse_ops(body)
                    self._parse_rest_of(function.regions[0])
            if not end:
                written = self.parse_optional_location()
            function.location = SourceLoc.at(self.source, start, written)
            ir.move(function, block)
            offset = end.end() if end else self.pos
        if block.last_op is not first:
            self.seek(offset)
        return block.last_op is not first

    def _parse_arguments(self) -> tuple[list[Argument], list[dict[str, Attribute]]]:
        arguments: list[Argument] = []
        attrs: list[dict[str, Attribute]] = []
        self.parse_punctuation("(", " before the arguments")
        while True:
            offset = self.pos
            while self._fast_path and (plain := self._fast_path.read_argument(offset)):
                argument, written, offset = plain
                arguments.append(argument)
                attrs.append(written)
            self.seek(offset)
            if not self.text.endswith(", ", 0, offset) and self.parse_optional_punctuation(")"):
                return arguments, attrs
            name, start = "", self.pos
            if self.token_kind is Token.PERCENT_IDENT:
                name, start = self._parse_value_name()
                self.parse_punctuation(":", " and the type of the argument")
            type_ = self.parse_type()
            attrs.append(self.parse_optional_attr_dict())
            arguments.append((name, type_, start, self.parse_optional_location()))
            if not self.parse_optional_punctuation(","):
                self.parse_punctuation(")", " or ',' after an argument")
                return arguments, attrs

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        if self.token_kind is not Token.L_BRACE:
            return None
        if arguments is None:
            return self._parse_body(None, isolated=False)
        named: list[Argument] = [(a.name.text, a.type, a.name.start, a.location) for a in arguments]
        return self._parse_body(named, isolated=False)

    @contextmanager
    def _region(self, isolated: bool, function: FuncOp | None) -> Iterator[None]:
        """The scope of a region's values and blocks."""
        outer = self.blocks, self.forward_block_references, self._function
        self._function = function if isolated else self._function
        self.blocks, self.forward_block_references = {}, defaultdict(list)
        with self.nested(), self._scopes.region(isolated):
            yield
        for name, spans in self.forward_block_references.items():
            self.raise_error(f"reference to an undefined block ^{name}", spans[0])
        self.blocks, self.forward_block_references, self._function = outer

    def _parse_body(
        self, arguments: list[Argument] | None, isolated: bool, function: FuncOp | None = None
    ) -> Region:
        self.parse_punctuation("{", " to begin a region")
        region = Region()
        is_graph, self._starts_graph = self._starts_graph, False
        with self._region(isolated, function):
            if arguments is not None or self.token_kind not in (Token.CARET_IDENT, Token.R_BRACE):
                region.add_block(block := Block())
                self._define_arguments(block, arguments or [])
                if is_graph and self._merge_islands:
                    self._read_merged(block)
                self._parse_ops(block)
            self._parse_rest_of(region)
        return region

    def _read_merged(self, graph: Block) -> None:
        from tflower.dialect.executor import is_marked_as_function
        from tflower.text.merged_islands import read_as_one_island

        is_function = self._function is not None and is_marked_as_function(self._function)
        if is_function and self._fast_path is not None and not self._scopes.pending:
            read_as_one_island(graph, self, self._fast_path, self._scopes)

    def _parse_rest_of(self, region: Region) -> None:
        while self.token_kind is Token.CARET_IDENT:
            region.add_block(self._parse_labelled_block())
        self.parse_punctuation("}", " or an operation")

    def _parse_labelled_block(self) -> Block:
        start, name = self.pos, self.token_text[1:]
        block = self.parse_successor()
        if self.forward_block_references.pop(name, None) is None:
            self.raise_error(f"redefinition of block '^{name}'", start)
        arguments = self._parse_arguments()[0] if self.token_kind is Token.L_PAREN else []
        self.parse_punctuation(":", " after the label of a block")
        self._define_arguments(block, arguments)
        self._parse_ops(block)
        return block

    def _define_arguments(self, block: Block, arguments: list[Argument]) -> None:
        args = ir.set_args(block, [type_ for _, type_, _, _ in arguments])
        for arg, (name, _, offset, written) in zip(args, arguments, strict=True):
            arg.location = SourceLoc.at(self.source, offset, written)
            self._scopes.define(name, [arg], offset)

    def _parse_ops(self, block: Block) -> None:
        while True:
            if self._fast_path is not None:
                self.seek(self._fast_path.read_ops(block, self.pos))
            if self.token_kind not in _OP_STARTS:
                return
            if self.token_text != "func.func" or not self._read_plain_functions(block):
                ir.move(self.parse_operation(), block)


def _make_function(header: Header, written: dict[str, Attribute]) -> FuncOp:
    """It has no region yet."""
    inputs = [type_ for _, type_, _, _ in header.arguments]
    properties: dict[str, Attribute] = {
        "sym_name": ir.trusted(StringAttr, data=header.name),
        "function_type": function_type(inputs, header.results),
    }
    if header.visibility is not None:
        properties["sym_visibility"] = ir.trusted(StringAttr, data=header.visibility)
    placed = place_written(FuncOp, properties, written) if written else (properties, {})
    function = ir.create(FuncOp, (), (), *placed, _UNKNOWN)
    set_arg_attrs(function, header.argument_attrs)
    set_result_attrs(function, header.result_attrs)
    return function
