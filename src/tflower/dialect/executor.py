"""The `tf_executor` dialect: a TensorFlow graph, with control edges and TF1 control flow.

Data operands come first and control tokens after them. The last result is a control token.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Self

from xdsl.dialects.builtin import FunctionType, StringAttr
from xdsl.ir import Attribute, Block, Data, Operation, OpTraits, Region, SSAValue, TypeAttribute
from xdsl.utils.exceptions import VerifyException

from tflower.dialect import ir
from tflower.dialect.attributes import from_python, to_python
from tflower.dialect.device import ValueTerminator, parse_names, print_as
from tflower.dialect.types import Spec, compatible, is_tensor, spec_of

if TYPE_CHECKING:
    from xdsl.parser import AttrParser, Parser, UnresolvedOperand
    from xdsl.printer import Printer


class _MarkerType(Data[None], TypeAttribute):
    def __str__(self) -> str:  # a fetch may list thousands, and xDSL's printer is slow to start
        return f"!{self.name}"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> None:
        return None

    def print_parameter(self, printer: Printer) -> None:
        pass


class ControlType(_MarkerType):
    name = "tf_executor.control"


class TokenType(_MarkerType):
    name = "tf_executor.token"


CONTROL, TOKEN = ControlType(None), TokenType(None)
IS_STATEFUL = "tf.signature.is_stateful"
_MARKS_OF_FUNCTION_DEF = (IS_STATEFUL, "tf._construction_context")
_PREDICATE, _INDEX = Spec("i1").type, Spec("i32").type
_Signature = tuple[list[Attribute], list[Attribute]]


def is_control(value: SSAValue) -> bool:
    return type(value.type) is ControlType


def data_operands(op: Operation) -> list[SSAValue]:
    return [value for value in ir.operands(op) if not is_control(value)]


def control_operands(op: Operation) -> list[SSAValue]:
    return [value for value in ir.operands(op) if is_control(value)]


def is_marked_as_function(function: Operation) -> bool:
    """Whether its attributes show that its graph runs as a function's, and not as a session's."""
    marks = function.attributes.keys()
    return "tf.entry_function" not in marks or not marks.isdisjoint(_MARKS_OF_FUNCTION_DEF)


def _parse_controls(parser: Parser) -> list[SSAValue]:
    names = parser.parse_optional_comma_separated_list(
        parser.Delimiter.PAREN, parser.parse_unresolved_operand
    )
    return [parser.resolve_operand(name, CONTROL) for name in names or ()]


def _check_same_values(given: Sequence[SSAValue], results: Sequence[SSAValue], what: str) -> None:
    if len(given) != len(results):
        raise VerifyException(f"has {len(results)} data results, but {what} has {len(given)}")
    for index, (value, result) in enumerate(zip(given, results, strict=True)):
        is_same = value.type is result.type
        if not is_same and not compatible(spec_of(value), spec_of(result)):
            raise VerifyException(f"result #{index} is {result.type}, but {what} has {value.type}")


class FetchOp(ValueTerminator):
    name = "tf_executor.fetch"


class YieldOp(ValueTerminator):
    name = "tf_executor.yield"


def _parse_body(parser: Parser, terminator: type[ValueTerminator]) -> Region:
    region = parser.parse_region()
    if not region.blocks:
        region.add_block(Block())
    if not isinstance(region.blocks[0].last_op, ValueTerminator):
        region.blocks[0].add_op(terminator.create())
    return region


def _body_end(op: Operation, terminator: type[ValueTerminator]) -> Operation:
    blocks = ir.blocks_of(op)
    last = blocks[0].last_op if len(blocks) == len(op.regions) == 1 else None
    if not isinstance(last, terminator) or blocks[0].args:
        raise VerifyException(
            f"expects one block, without arguments, that ends in {terminator.name}"
        )
    return last


class GraphOp(ir.LightOp):
    name = "tf_executor.graph"
    traits = OpTraits(tuple)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        region = _parse_body(parser, FetchOp)
        fetched = data_operands(region.blocks[0].ops.last)  # type: ignore[arg-type]
        return cls.create(
            result_types=[value.type for value in fetched],
            regions=[region],
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        print_as(self, printer, " ", self.regions[0])

    def verify_(self) -> None:
        fetch = _body_end(self, FetchOp)
        _check_same_values(data_operands(fetch), self.results, "its fetch")
        for op in ir.ops_in(self.regions[0].block)[:-1]:
            if not isinstance(op, NodeOp):
                raise VerifyException(
                    f"unallowed operation inside a graph: put '{op.name}' in an island"
                )


class NodeOp(ir.LightOp):
    """A node of a graph. Most are written `name %data, %controls : type {attrs}`."""

    traits = OpTraits(tuple)
    result_names: ClassVar[tuple[str, ...]] = ("output", "control")
    """A leading "outputs" stands for any number of results."""
    data_count: ClassVar[int | None] = 1
    inherent: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def short_signature(cls, type_: Attribute, operand_count: int) -> _Signature:
        """The types of the data operands and of the results, where one type stands for all."""
        return [type_], [type_, CONTROL]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.parse_signature(parser, parse_names(parser), {})

    @classmethod
    def parse_signature(
        cls, parser: Parser, names: list[UnresolvedOperand], properties: dict[str, Attribute]
    ) -> Self:
        parser.parse_punctuation(":")
        start, written = parser.pos, parser.parse_type()
        if isinstance(written, FunctionType):
            inputs, outputs = list(written.inputs), list(written.outputs)
        else:
            inputs, outputs = cls.short_signature(written, len(names))
        inputs += [CONTROL] * (len(names) - len(inputs))
        return cls.create(
            operands=parser.resolve_operands(names, inputs, start),
            result_types=outputs,
            properties=properties,
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        print_as(self, printer, " ", self.operands, " : ", self.written_type())

    def written_type(self) -> Attribute:
        actual = ([value.type for value in data_operands(self)], list(self.result_types))
        if actual == self.short_signature(self.results[0].type, len(self.operands)):
            return self.results[0].type
        return FunctionType.from_lists(self.operand_types, self.result_types)

    def verify_(self) -> None:
        if not isinstance(self.parent_op(), GraphOp):
            raise VerifyException("expects parent op 'tf_executor.graph'")
        data = data_operands(self)
        if any(map(is_control, ir.operands(self)[: len(data)])):
            raise VerifyException("expects its control operands after its data operands")
        if len(data) != self.data_count and (self.data_count is not None or not data):
            raise VerifyException(f"expects {self.data_count or 'some'} data operands")
        if type(self) in (SwitchOp, SwitchNOp) and not is_tensor(data[1].type):
            raise VerifyException(f"expects a tensor to pick its output, but got '{data[1].type}'")
        names, count = self.result_names, len(self.results)
        if count < len(names) - 1 if names[:1] == ("outputs",) else count != len(names):
            raise VerifyException(f"expects the results {', '.join(names) or '(none)'}")
        if names and not is_control(self.results[-1]):
            raise VerifyException("expects its last result to be a control token")


class IslandOp(NodeOp):
    name = "tf_executor.island"
    result_names = ("outputs", "control")
    data_count = 0

    @classmethod
    def around(cls, op: Operation, controls: Sequence[SSAValue], block: Block | None) -> Self:
        """An island that wraps one op, at the end of `block`."""
        types = [*map(ir.type_of, op.results), CONTROL]
        island = ir.create(cls, controls, types, {}, {}, op.location, block)
        body = ir.add_body(island)
        ir.move(op, body)
        ir.create(YieldOp, op.results, (), {}, {}, op.location, body)
        return island

    @property
    def wrapped(self) -> Operation | None:
        """The island's only op, if it has just one and yields exactly its results."""
        return ir.only_op(self)

    def soundly_wrapped(self) -> Operation | None:
        """The op inside, if the island is just as `around` makes it, and so sound in a graph."""
        inner = ir.only_op(self) if len(self.regions) == 1 else None
        if inner is None or inner.parent is None or inner.parent.first_use is not None:
            return None
        end = inner.next_op
        is_sound = (
            type(end) is YieldOp
            and not (end.regions or end.results)
            and [*map(ir.type_of, self.results)] == [*map(ir.type_of, inner.results), CONTROL]
            and all(map(is_control, ir.operands(self)))
        )
        return inner if is_sound else None

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        controls = _parse_controls(parser)
        if parser.parse_optional_keyword("wraps"):
            return cls.around(parser.parse_operation(), controls, None)
        region = _parse_body(parser, YieldOp)
        return cls.create(
            operands=controls,
            result_types=[*region.blocks[0].ops.last.operand_types, CONTROL],  # type: ignore[union-attr]
            regions=[region],
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        if self.operands:
            printer.print_operands(self.operands)
        inner = self.wrapped
        # The short form has one location, so it is used only where that loses nothing.
        if inner is not None and not self.attributes and inner.location == self.location:
            printer.print_string(" wraps ")
            printer.print_attribute(StringAttr(inner.name))
            printer.print_op_with_default_format(inner)
            return
        print_as(self, printer, " ", self.regions[0])

    def verify_(self) -> None:
        super().verify_()
        _check_same_values(ir.operands(_body_end(self, YieldOp)), [*self.results][:-1], "its yield")


class SwitchOp(NodeOp):
    name = "tf_executor.Switch"
    result_names = ("falseOutput", "trueOutput", "control")
    data_count = 2

    @classmethod
    def short_signature(cls, type_: Attribute, operand_count: int) -> _Signature:
        return [type_, _PREDICATE], [type_, type_, CONTROL]


class SwitchNOp(NodeOp):
    name = "tf_executor._SwitchN"
    result_names = ("outputs", "control")
    data_count = 2
    inherent = ("num_outs",)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, names = parser.pos, parse_names(parser)
        parser.parse_keyword("of")
        count = parser.parse_integer(allow_boolean=False, allow_negative=False)
        if count > 1 << 16:
            parser.raise_error("a _SwitchN may have at most 65536 outputs", start)
        controls = _parse_controls(parser)
        parser.parse_punctuation(":")
        type_ = parser.parse_type()
        return cls.create(
            operands=[*parser.resolve_operands(names, [type_, _INDEX], start), *controls],
            result_types=[*[type_] * count, CONTROL],
            properties={"num_outs": from_python(count)},
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        count, controls = f" of {len(self.results) - 1}", control_operands(self)
        waits = (" (", controls, ")") if controls else ()
        print_as(
            self, printer, " ", data_operands(self), count, *waits, " : ", self.results[0].type
        )


class MergeOp(NodeOp):
    name = "tf_executor.Merge"
    result_names = ("output", "value_index", "control")
    data_count = None

    @classmethod
    def short_signature(cls, type_: Attribute, operand_count: int) -> _Signature:
        return [type_] * min(2, operand_count), [type_, _INDEX, CONTROL]


class EnterOp(NodeOp):
    name = "tf_executor.Enter"
    inherent = ("frame_name", "is_constant", "parallel_iterations")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parse_names(parser)
        parser.parse_keyword("frame")
        frame = parser.parse_str_literal()
        parallel = parser.parse_optional_keyword("parallel_iterations")
        properties = {
            "frame_name": StringAttr(frame),
            "parallel_iterations": from_python(parser.parse_integer() if parallel else 10),
            "is_constant": from_python(bool(parser.parse_optional_keyword("constant"))),
        }
        return cls.parse_signature(parser, names, properties)

    def print(self, printer: Printer) -> None:
        settings = {name: to_python(attr) for name, attr in self.properties.items()}
        frame, options = self.properties["frame_name"], ""
        if settings.get("parallel_iterations", 10) != 10:
            options += f" parallel_iterations {settings['parallel_iterations']}"
        if settings.get("is_constant"):
            options += " constant "
        type_ = self.written_type()
        print_as(self, printer, " ", self.operands, " frame ", frame, options, " : ", type_)

    def verify_(self) -> None:
        super().verify_()
        if not isinstance(self.properties.get("frame_name"), StringAttr):
            raise VerifyException("requires a string attribute 'frame_name'")
        for name, kind in (("is_constant", bool), ("parallel_iterations", int)):
            if name in self.properties and type(to_python(self.properties[name])) is not kind:
                raise VerifyException(f"requires '{name}' to be of kind {kind.__name__}")


class ExitOp(NodeOp):
    name = "tf_executor.Exit"


class LoopCondOp(NodeOp):
    name = "tf_executor.LoopCond"


class SourceOp(NodeOp):
    name = "tf_executor.NextIteration.Source"
    result_names = ("output", "token", "control")
    data_count = 0

    @classmethod
    def short_signature(cls, type_: Attribute, operand_count: int) -> _Signature:
        return [], [type_, TOKEN, CONTROL]

    def print(self, printer: Printer) -> None:
        print_as(self, printer, " : ", self.written_type())

    def verify_(self) -> None:
        super().verify_()
        if not isinstance(self.results[1].get_user_of_unique_use(), SinkOp):
            raise VerifyException("expects a single NextIteration.Sink to use its token")


class SinkOp(NodeOp):
    name = "tf_executor.NextIteration.Sink"
    result_names = ()
    data_count = 2

    @classmethod
    def short_signature(cls, type_: Attribute, operand_count: int) -> _Signature:
        return [TOKEN, type_], []

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_square_brackets():
            token = parser.parse_unresolved_operand()
        return cls.parse_signature(parser, [token, *parse_names(parser)], {})

    def print(self, printer: Printer) -> None:
        token, *others = self.operands
        print_as(self, printer, "[", [token], "] ", others, " : ", others[0].type)

    def verify_(self) -> None:
        super().verify_()
        if not isinstance(ir.producer(self.operands[0]), SourceOp):
            raise VerifyException("expects a token from a NextIteration.Source")


class ControlTriggerOp(NodeOp):
    name = "tf_executor.ControlTrigger"
    result_names = ("control",)
    data_count = 0

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(
            operands=[parser.resolve_operand(name, CONTROL) for name in parse_names(parser)],
            result_types=[CONTROL],
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        print_as(self, printer, " ", self.operands)


OPS: tuple[type[Operation], ...] = (GraphOp, FetchOp, YieldOp, *NodeOp.__subclasses__())
TYPES: tuple[type[Attribute], ...] = (ControlType, TokenType)
