"""The `tf_device` dialect: regions that run on one device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, OpTraits
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from tflower.dialect import ir
from tflower.dialect.effects import Effect

if TYPE_CHECKING:
    from xdsl.parser import Parser
    from xdsl.printer import Printer


class ValueTerminator(ir.LightOp):
    """A terminator written as `name %a, %b : type, type`."""

    traits = OpTraits(lambda: (IsTerminator(),))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parser.parse_optional_undelimited_comma_separated_list(
            parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
        )
        values = []
        if names:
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
