"""The `tf_device` dialect: regions that run on one device."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Operation, OpTraits, Region, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from tflower.dialect import ir
from tflower.dialect.effects import Effect

if TYPE_CHECKING:
    from xdsl.parser import Parser, UnresolvedOperand
    from xdsl.printer import Printer

_Piece = str | Attribute | Region | Iterable[SSAValue]


def parse_names(parser: Parser) -> list[UnresolvedOperand]:
    names = parser.parse_optional_undelimited_comma_separated_list(
        parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
    )
    return names or []


def print_as(op: Operation, printer: Printer, *pieces: _Piece) -> None:
    """Print the pieces of an op's custom form, and then its attributes."""
    for piece in pieces:
        if isinstance(piece, str):
            printer.print_string(piece)
        elif isinstance(piece, Attribute):
            printer.print_attribute(piece)
        elif isinstance(piece, Region):
            printer.print_region(piece)
        else:
            printer.print_list(piece, printer.print_ssa_value)
    printer.print_op_attributes(op.attributes)


class ValueTerminator(ir.LightOp):
    """A terminator written as `name %a, %b : type, type`."""

    traits = OpTraits(lambda: (IsTerminator(),))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        values = []
        if names := parse_names(parser):
            parser.parse_punctuation(":")
            start = parser.pos
            types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
            values = list(parser.resolve_operands(names, types, start))
        return cls.create(operands=values, attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        if self.operands:
            printer.print_string(" ")
            printer.print_list(self.operands, printer.print_ssa_value)
            printer.print_string(" : ")
            printer.print_list(self.operand_types, printer.print_attribute)
        printer.print_op_attributes(self.attributes)


class ReturnOp(ValueTerminator):
    name = "tf_device.return"


class ClusterOp(ir.LightOp):
    name = "tf_device.cluster"
    traits = OpTraits(tuple)
    effect = Effect.NESTED
    inherent: tuple[str, ...] = ("policy",)

    def verify_(self) -> None:
        if self.operands or len(self.regions) != 1 or len(self.regions[0].blocks) != 1:
            raise VerifyException("takes no operands and one region with one block")
        last = self.regions[0].block.last_op
        if not isinstance(last, ReturnOp):
            raise VerifyException("expects its region to end with 'tf_device.return'")
        if len(ir.operands(last)) != len(self.results):
            raise VerifyException(
                f"has {len(self.results)} results, but its region returns {len(last.operands)}"
            )


class LaunchOp(ClusterOp):
    name = "tf_device.launch"
    inherent = ("device",)

    def verify_(self) -> None:
        if not isinstance(self.get_attr_or_prop("device"), StringAttr):
            raise VerifyException("requires a string attribute 'device'")
        super().verify_()


OPS: tuple[type[Operation], ...] = (ClusterOp, LaunchOp, ReturnOp)
