"""Verifies a module in time linear in its size, and reports each fault at its op."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, ModuleOp, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import DiagnosticException, VerifyException

from tflower.dialect import ir
from tflower.dialect.calls import FORMS, Kind, callee_names
from tflower.dialect.dense import DenseAttr
from tflower.dialect.device import ValueTerminator
from tflower.dialect.dominance import dominator_tree
from tflower.dialect.errors import Diagnostic, diagnose, raise_if_any
from tflower.dialect.functions import symbol_name
from tflower.dialect.irdl_ops import complete
from tflower.dialect.ops import OpenOp, TFOp, attr_value, definition_of, result_fault
from tflower.dialect.signatures import attribute_fault, depends_on_attributes, type_fault
from tflower.dialect.stablehlo import PREFIXES
from tflower.dialect.symbols import Symbols
from tflower.dialect.types import spec_of_type

if TYPE_CHECKING:
    from tflower.dialect.executor import IslandOp

_MAX_FAULTS = 20
_MAX_REMEMBERED = 8192
_VISIBILITIES = ("public", "private", "nested")


def verify(module: Operation) -> None:
    """Raise a `TflowerError` that lists what is wrong with a module, if anything is."""
    verifier = _Verifier()
    with ir.bulk_work():
        verifier.module(module)
    raise_if_any(verifier.faults[:_MAX_FAULTS])


class _Verifier:
    def __init__(self) -> None:
        self.faults: list[Diagnostic] = []
        self._symbols: Symbols
        self._visible: set[SSAValue] = set()
        # Types and attributes are shared, so most ops repeat an earlier one's identities.
        self._sound_signatures: set[Hashable] = set()
        self._sound_types: set[Hashable] = set()

    def _fault(self, op: Operation, message: str) -> None:
        self.faults.append(diagnose(op, message))

    def module(self, module: Operation) -> None:
        if len(module.regions) != 1 or len(module.regions[0].blocks) != 1:
            return self._fault(module, "requires one region with one block")
        if module.regions[0].block.args:
            return self._fault(module, "requires a block without arguments")
        block, symbols, names = module.regions[0].block, Symbols(module), set()
        ops = ir.ops_in(block)
        # A module's ops are in no order.
        values: set[SSAValue] = {result for op in ops for result in op.results}
        for op in ops:
            if (name := symbol_name(op)) and name in names:
                self._fault(op, f"redefinition of symbol named '{name}'")
            names.add(name)
            self._symbols, self._visible = symbols, values
            self._ops([op])

    def _region(self, region: Region) -> None:
        blocks = ir.blocks_in(region)
        if blocks and blocks[0].first_use is not None and region.parent is not None:
            self._fault(region.parent, "has a branch to the entry block of its region")
        if len(blocks) == 1:
            self._block(blocks[0])
            if not isinstance(region.parent, FuncOp):
                self._visible.difference_update(_defined_in(blocks[0]))
        elif blocks:
            self._branching_blocks(blocks)

    def _block(self, block: Block) -> None:
        self._visible.update(block.args)
        self._ops(ir.ops_in(block))

    def _branching_blocks(self, blocks: list[Block]) -> None:
        dominated = dominator_tree(blocks[0])
        pending = [(blocks[0], True)]
        while pending:
            block, entering = pending.pop()
            if entering:
                self._block(block)
                pending += [(block, False), *((inner, True) for inner in dominated[block])]
            else:
                self._visible.difference_update(_defined_in(block))
        # A block that is never reached may use any value.
        defined = [value for block in blocks for value in _defined_in(block)]
        self._visible.update(defined)
        for block in blocks:
            if block not in dominated:
                self._block(block)
        self._visible.difference_update(defined)

    def _ops(self, ops: list[Operation]) -> None:
        visible, sound = self._visible, self._sound_signatures
        operands_of, likeness = ir.operands, ir.likeness
        holder = ops[0].parent_op() if ops else None
        is_graph = holder is not None and holder.name == "tf_executor.graph"
        for op in ops:
            defined = op.results
            if is_graph and op.name == "tf_executor.island":
                inner = cast("IslandOp", op).soundly_wrapped()
                if inner is not None and visible.issuperset(operands_of(op)):
                    op = inner
            operands = operands_of(op)
            if not visible.issuperset(operands):
                index = next(i for i, value in enumerate(operands) if value not in visible)
                self._fault(op, f"operand #{index} does not dominate this use")
            if (key := likeness(op)) not in sound or op.regions:
                self._check(op, key)
            visible.update(defined)

    def _check(self, op: Operation, key: Hashable) -> None:
        if type(op) in (ModuleOp, FuncOp):
            outer = self._symbols, self._visible
            self._visible = set()
            if fault := _symbol_fault(op):
                self._fault(op, fault)
            self._function(op) if isinstance(op, FuncOp) else self.module(op)
            self._symbols, self._visible = outer
            return
        is_tf = TFOp in type(op).__mro__  # `isinstance` is slow on xDSL's abstract classes
        fault = self._tf_fault(cast("TFOp", op)) if is_tf else self._other_fault(op, key)
        if fault is None and op.name in FORMS:
            fault = self._control_flow_fault(op)
        elif fault is None and op.name == "tf.Yield":
            fault = "must be the last operation in the parent block" if op.next_op else None
        elif fault is None and (is_tf or (definition_of(op) and not op.has_trait(IsTerminator))):
            if len(self._sound_signatures) > _MAX_REMEMBERED:  # names make many keys unique
                self._sound_signatures.clear()
            self._sound_signatures.add(key)
        if fault is not None:
            self._fault(op, fault)
        for region in op.regions:
            self._region(region)

    def _other_fault(self, op: Operation, key: Hashable) -> str | None:
        """StableHLO's checks see no more of an op's regions and place than this."""
        if not op.name.startswith(PREFIXES):
            return foreign_fault(op)
        key = key, len(op.regions), op.next_op is None
        fault = None if key in self._sound_signatures else foreign_fault(op)
        if fault is None:
            self._sound_signatures.add(key)
        return fault

    def _tf_fault(self, op: TFOp) -> str | None:
        types = op.name, *map(id, ir.types((*ir.operands(op), *op.results))), len(op.results)
        fault = attribute_fault(op, op.definition)
        if fault is None and types not in self._sound_types:
            fault = type_fault(op, op.definition)
            if fault is None and not (op.definition and depends_on_attributes(op.definition)):
                self._sound_types.add(types)
        return fault or (result_fault(op, op.definition) if op.definition else None)

    def _function(self, function: FuncOp) -> None:
        try:
            signature, (body,) = function.function_type, function.regions
            inputs, name = signature.inputs.data, function.sym_name.data
        except (KeyError, AttributeError, ValueError):
            return self._fault(function, "requires a 'sym_name', a 'function_type' and one region")
        blocks = ir.blocks_in(body)
        if not symbol_name(function):
            self._fault(function, "requires a name")
        if blocks and ir.types(blocks[0].args) != inputs:
            self._fault(function, "entry block arguments do not match the function's type")
        for block in blocks:
            last = block.last_op
            if isinstance(last, ReturnOp):
                returned = ir.types(ir.operands(last))
                if fault := _type_mismatch("returned", returned, signature.outputs.data, True):
                    self._fault(last, f"{fault} in the signature of @{name}")
            elif last is None or not _may_terminate(last):
                self._fault(last or function, f"ends a block of @{name}, which needs a 'return'")
        self._region(body)

    def _control_flow_fault(self, op: Operation) -> str | None:
        kind = FORMS[op.name].kind
        signatures: list[tuple[str, Sequence[Attribute], Sequence[Attribute]]] = []
        for name in callee_names(op):
            callee = self._symbols.find(name) if isinstance(name, str) else None
            signature = callee.properties.get("function_type") if callee else None
            if not isinstance(signature, FunctionType):
                return f"refers to an undefined function @{name}"
            signatures.append((f"@{name}", signature.inputs.data, signature.outputs.data))
        for index, region in enumerate(op.regions if op.name.startswith("tf.") else ()):
            last = region.block.last_op if len(region.blocks) == 1 else None
            if last is None or last.name != "tf.Yield":
                return f"expects region #{index} to be one block that ends in 'tf.Yield'"
            signatures.append((f"region #{index}", region.block.arg_types, last.operand_types))
        if kind is Kind.BRANCH and not signatures:
            return "expects at least one branch"
        passed, results = ir.types(ir.operands(op))[kind is Kind.BRANCH :], ir.types(op.results)
        exact = type(op) is CallOp
        for index, (name, inputs, outputs) in enumerate(signatures):
            fault = _type_mismatch("passed", passed, inputs, exact)
            if kind is Kind.LOOP and index == 0:
                if len(outputs) not in (1, 1 + len(inputs) * bool(op.regions)):
                    return f"requires its condition {name} to have exactly one result"
            else:
                fault = fault or _type_mismatch("result", results, outputs, exact)
            if fault:
                return f"{fault} in {name}"
        if kind is Kind.LOOP and (fault := _type_mismatch("result", results, passed, False)):
            return f"{fault} among its operands"
        return None


def _defined_in(block: Block) -> list[SSAValue]:
    return [*block.args, *(result for op in ir.ops_in(block) for result in op.results)]


def _may_terminate(op: Operation) -> bool:
    unknown = isinstance(op, OpenOp) or (isinstance(op, TFOp) and op.definition is None)
    return unknown or op.has_trait(IsTerminator)


def _type_mismatch(
    role: str, given: Sequence[Attribute], wanted: Sequence[Attribute], exact: bool
) -> str | None:
    if len(given) != len(wanted):
        return f"has {len(given)} {role} values, but there are {len(wanted)}"
    for index, a in enumerate(given):
        if a is not (b := wanted[index]):
            x, y = spec_of_type(a), spec_of_type(b)
            if x != y if exact else x.dtype != y.dtype:
                return f"{role} value #{index} has type '{a}', but it is '{b}'"
    return None


def _symbol_fault(op: Operation) -> str | None:
    """For a function or a module, of which the generic form can say anything."""
    if ir.operands(op) or op.results:
        return "takes no operands and has no results"
    if "sym_visibility" in op.properties and attr_value(op, "sym_visibility") not in _VISIBILITIES:
        return f"expects its visibility to be one of {', '.join(_VISIBILITIES)}"
    for key in ("arg_attrs", "res_attrs"):
        if (listed := op.properties.get(key)) is not None and not (
            isinstance(listed, ArrayAttr) and all(type(a) is DictionaryAttr for a in listed.data)
        ):
            return f"requires '{key}' to be a list of dictionaries"
    return None


def foreign_fault(op: Operation) -> str | None:
    kinds = type(op).__mro__
    ends = ReturnOp in kinds or ValueTerminator in kinds
    if op.regions and (ends or CallOp in kinds):
        return "requires zero regions"
    if ends and op.results:
        return "requires zero results"
    if op.next_op is not None and op.has_trait(IsTerminator):
        return "must be the last operation in the parent block"
    if ReturnOp in kinds:
        return None if isinstance(op.parent_op(), FuncOp) else "expects parent op 'func.func'"
    if CallOp in kinds:  # xDSL looks up each callee by a scan of the module
        return None if type(op.properties.get("callee")) is SymbolRefAttr else "requires a callee"
    if op.name == "arith.constant" and isinstance(value := op.properties.get("value"), DenseAttr):
        matches = [spec_of_type(type_) for type_ in op.result_types] == [value.spec]
        return None if matches else "requires its value and its result to have one type"
    try:
        if IRDLOperation in kinds:
            complete(cast("IRDLOperation", op))
        op.verify_()
    except VerifyException as error:
        return str(error).strip().partition("\n")[0]
    except (AssertionError, LookupError, AttributeError, ValueError, DiagnosticException):
        return "is malformed"  # xDSL's verifiers take much for granted
    return None
