"""The StableHLO that a `tf.XlaCallModule` holds, as JAX writes it into a SavedModel."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

from tflower.dialect import ir, stablehlo
from tflower.dialect.calls import XLA_CALL
from tflower.dialect.dense import DenseAttr
from tflower.dialect.errors import TflowerError, op_error
from tflower.dialect.functions import (
    arg_attrs,
    body_of,
    functions,
    make_private,
    modules,
    ops_within,
    set_arg_attrs,
    set_result_attrs,
    symbol_name,
    sync_signature,
)
from tflower.dialect.ops import attr_value, find_ops, make_op
from tflower.dialect.symbols import Symbols, rename_references
from tflower.dialect.types import Spec, compatible, spec_of, spec_of_type
from tflower.flow.entries import own_functions
from tflower.flow.inlining import splice
from tflower.text.stablehlo import NotRefined, read_refined, read_stablehlo

_MODULES_KEPT = 32
_PLATFORM = "CPU"
"""Of a module for several platforms, the part for this one is taken, or else the first."""


def held_module(op: Operation, operands: Sequence[Spec]) -> ModuleOp:
    """Its @main takes the op's operands, and is static if they are. Do not edit it."""
    if attr_value(op, "function_list") or attr_value(op, "has_token_input_output"):
        cause = "calls back into TensorFlow; export it without jax2tf.call_tf and other effects"
        raise op_error(op, cause)
    code = attr_value(op, "module").encode("utf-8", "surrogateescape")
    platforms = tuple(attr_value(op, "platforms"))
    try:
        module = _read(code, platforms)
        main = Symbols(module)["main"]
        _check_signature(main, operands, [spec_of(result) for result in op.results])
        is_open = any(spec_of(arg).static_shape is None for arg in main.args)
        if is_open and all(spec.static_shape is not None for spec in operands):
            return _refined(code, platforms, tuple(str(spec.type) for spec in operands))
    except NotRefined as error:
        raise op_error(op, f"cannot run its module: {error}") from None
    except TflowerError as error:
        raise op_error(op, f"cannot run its module: {error.diagnostics[0].message}") from None
    return module


@lru_cache(maxsize=_MODULES_KEPT)
def _read(code: bytes, platforms: tuple[str, ...]) -> ModuleOp:
    module = read_stablehlo("module", code)
    _drop_sharding(module)
    main = Symbols(module)["main"]
    if len(platforms) > 1 and main.args:
        _choose_platform(main, platforms.index(_PLATFORM) if _PLATFORM in platforms else 0)
    return module


@lru_cache(maxsize=_MODULES_KEPT)
def _refined(code: bytes, platforms: tuple[str, ...], types: tuple[str, ...]) -> ModuleOp:
    return read_refined(_read(code, platforms), types)


def _drop_sharding(module: ModuleOp) -> None:
    """On one device it says nothing."""
    counts = (attr_value(module, name) for name in ("mhlo.num_partitions", "mhlo.num_replicas"))
    if any(count not in (None, 1) for count in counts):
        raise TflowerError("it is for several devices; export it for one")
    for op in ir.walk(module):
        op.attributes.pop("sdy.sharding", None)
        if op.name in ("sdy.mesh", "sdy.sharding_constraint"):
            ir.replace(op, ir.operands(op))
    for function in functions(module):
        set_result_attrs(function, [{} for _ in function.function_type.outputs])
        kept = [
            {name: attr for name, attr in entry.items() if name == "jax.global_constant"}
            for entry in arg_attrs(function)
        ]
        set_arg_attrs(function, kept)


def _choose_platform(main: FuncOp, index: int) -> None:
    """The first argument is the platform's index."""
    block, entries = body_of(main), arg_attrs(main)
    first, *others = block.args
    value = DenseAttr.of(spec_of(first), [index])
    assert block.first_op is not None
    ir.replace_uses(first, _add("constant", [], first.type, block.first_op, value=value))
    ir.set_args(block, others)
    sync_signature(main)
    set_arg_attrs(main, entries[1:])


def _check_signature(main: FuncOp, operands: Sequence[Spec], results: Sequence[Spec]) -> None:
    signature = main.function_type
    sides = (("takes", signature.inputs, operands), ("returns", signature.outputs, results))
    for verb, types, given in sides:
        own = list(map(spec_of_type, types))
        if len(own) != len(given) or not all(map(compatible, own, given)):
            ours, theirs = (", ".join(str(x.closed) for x in specs) for specs in (own, given))
            raise TflowerError(f"it {verb} ({ours}), and not ({theirs})")


def inline_modules(module: Operation) -> None:
    """Put each @main in the place of its op, and the functions that it calls beside the caller."""
    for scope in modules(module):
        symbols = Symbols(scope)
        for function in own_functions(scope):
            for op in find_ops(function, [XLA_CALL]):
                _inline(op, symbols)


def _inline(op: Operation, symbols: Symbols) -> None:
    held = held_module(op, list(map(spec_of, ir.operands(op))))
    copies = {symbol_name(function): ir.clone(function, {}) for function in functions(held)}
    block = body_of(copies.pop("main"))
    for copy in copies.values():
        make_private(symbols.add(copy))
    for inner in (*ir.walk(block), *ops_within(copies.values())):
        inner.location = op.location
        rename_references(inner, lambda old: symbol_name(copies[old]) if old in copies else old)
    pairs = zip(ir.operands(op), block.args, strict=True)
    results = splice(block, op, [_retyped(value, arg.type, op) for value, arg in pairs])
    ir.replace(op, [_retyped(x, old.type, op) for x, old in zip(results, op.results, strict=True)])


def _retyped(value: SSAValue, type_: Attribute, before: Operation) -> SSAValue:
    """StableHLO has no cast of shapes, but a conversion may show or hide sizes."""
    return value if value.type == type_ else _add("convert", [value], type_, before)


def _add(
    name: str, inputs: list[SSAValue], type_: Attribute, before: Operation, **attrs: Attribute
) -> SSAValue:
    definition = stablehlo.find_op(f"stablehlo.{name}")
    assert definition is not None
    op = make_op(definition, inputs, [type_], before.location, attrs, before.parent, before)
    return op.results[0]
