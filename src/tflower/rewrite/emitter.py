"""Turns calls of `tf.X(...)`, or of another dialect's ops, into ops with inferred result types."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple, Self, TypeVar

from xdsl.dialects.builtin import LocationAttr, StringAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.analysis.integers import Axis, Element
from tflower.dialect import ir, traits
from tflower.dialect.attributes import from_python
from tflower.dialect.context import TFContext, find_dialect_op, open_op_class
from tflower.dialect.dense import DenseAttr
from tflower.dialect.dims import (
    Dim,
    Dims,
    Expr,
    OpenSize,
    evaluate,
    is_sized,
    numbers,
    origins,
    variable,
)
from tflower.dialect.errors import ShapeError
from tflower.dialect.opdefs import ArgDef, OpDef, opdef, ungroup
from tflower.dialect.open_sizes import DimsAttr, SizesOp
from tflower.dialect.ops import derive_attrs, make_op
from tflower.dialect.scalars import integer_range
from tflower.dialect.stablehlo import PREFIXES
from tflower.dialect.stablehlo.inference import ELEMENTWISE, region_args
from tflower.dialect.types import HANDLES, INEXACT, Spec
from tflower.rewrite import stablehlo
from tflower.rewrite.dynamic_ops import dynamic_form
from tflower.rewrite.values import TRACER, Operand, RuleError, Val, current_tracer
from tflower.shapes.table import infer_results

_Answer = TypeVar("_Answer", bound=Hashable)
_PYTHON_DTYPES = {bool: "i1", int: "i32", float: "f32", complex: "complex<f32>", bytes: "string"}
_HLO_SIZES = """index start_indices limit_indices scatter_indices strides slice_sizes padding
    output_shape output_dimensions edge_padding_low edge_padding_high interior_padding"""
_HLO_DTYPES = {"pred": "i1"} | dict.fromkeys(_HLO_SIZES.split(), "i32")
_CONTENT_ATTRS = ("dtype", "element_dtype")
_NO_DEVICE = StringAttr("")
_INHERITED_PREFIXES = ("_xla_", "_tpu_", "_replication_info")


def inherited_attrs(op: Operation) -> dict[str, Attribute]:
    """The attributes that say where an op runs, which the ops that replace it take over."""
    return {
        name: attr
        for name, attr in op.attributes.items()
        if name.startswith(_INHERITED_PREFIXES) or (name == "device" and attr != _NO_DEVICE)
    }


@cache
def _foreign_class(name: str) -> type[Operation]:
    """`arith` ops are xDSL's own, as when they are parsed; they print in their own syntax."""
    return TFContext().get_op(name) if name.startswith("arith.") else open_op_class(name)


class _Call(NamedTuple):
    """What was worked out for an op, for the next one like it."""

    results: list[Spec]
    attrs: dict[str, Any]
    operand_types: Sequence[Attribute]
    """Held, so that their ids last."""


def _is_typed_by_types(definition: OpDef) -> bool:
    return definition.full_name in traits.ELEMENTWISE and not definition.has_variadic_input


class Emitter:
    """Inside `with Emitter(...)`, each `tf.X(...)` adds an op to `block`, in front of `before`.

    Python literals become constants ahead of all that is emitted, one for each value.
    Attributes left at their default are written out if `defaults` is set.
    """

    def __init__(
        self,
        block: Block,
        location: LocationAttr,
        before: Operation | None = None,
        inherited: Mapping[str, Attribute] | None = None,
        defaults: bool = True,
    ) -> None:
        self.block, self.before = block, before
        self.location = location
        self.inherited = inherited or {}
        self.defaults = defaults
        self._outer_block, self._outer_before = block, before
        self._first: Operation | None = None
        self._literals: dict[DenseAttr, Val] = {}
        self._calls: dict[Hashable, _Call] = {}
        self._unpacked: dict[tuple[Block, type, SSAValue], list[Val]] = {}

    @classmethod
    def at(cls, op: Operation, defaults: bool = True) -> Emitter:
        """Emits in front of an op, with its location and device."""
        assert op.parent is not None
        return Emitter(op.parent, op.location, op, inherited_attrs(op), defaults)

    @classmethod
    def after(cls, op: Operation) -> Emitter:
        assert op.parent is not None
        return Emitter(op.parent, op.location, op.next_op)

    def __enter__(self) -> Self:
        self._token = TRACER.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        TRACER.reset(self._token)

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        """Emit at the end of the block of a region for a while."""
        outer = self.block, self.before
        self.block, self.before = block, None
        yield
        self.block, self.before = outer

    def ask(self, value: SSAValue, question: Callable[[SSAValue], _Answer]) -> _Answer:
        return question(value)

    def add(
        self,
        name: str | OpDef,
        operands: Sequence[Val],
        specs: Sequence[Spec],
        attrs: Mapping[str, Any] | None = None,
        regions: Sequence[Block] = (),
    ) -> list[Val]:
        """Emit an op of any dialect, by its full name or its definition, exactly as given."""
        inputs, types = [val.value for val in operands], [spec.type for spec in specs]
        if isinstance(name, str):
            name = find_dialect_op(name) or name
        if isinstance(name, OpDef) or name.startswith("tf."):
            which = name if isinstance(name, OpDef) else name.removeprefix("tf.")
            op = make_op(which, inputs, types, self.location, dict(attrs or {}))
            if op.name.startswith("tf.") and op.name != "tf.Yield":
                op.attributes = {**self.inherited, **op.attributes}
        else:
            properties = {key: from_python(value) for key, value in (attrs or {}).items()}
            op = ir.create(_foreign_class(name), inputs, types, properties, {}, self.location)
        ir.add_regions(op, regions)
        return self._placed(op)

    def sizes(self, elements: Dims, spec: Spec) -> Val:
        """A tensor of numbers and open sizes, which are given flat."""
        if (known := numbers(elements)) is not None:
            return self.add("tf.Const", (), [spec], {"value": DenseAttr.of(spec, known)})[0]
        if spec.dtype not in ("i32", "i64"):
            return self._cast(self.sizes(elements, spec._replace(dtype="i32")), spec.dtype)
        value: dict[str, Attribute] = {"value": DimsAttr(elements)}
        return self._placed(ir.create(SizesOp, (), [spec.type], value, {}, self.location))[0]

    def _placed(self, op: Operation) -> list[Val]:
        ir.move(op, self.block, self.before)
        if self._first is None and self.block is self._outer_block:
            self._first = op
        return [Val(result) for result in op.results]

    def region(self, body: Callable[..., Any], specs: Sequence[Spec], end: str) -> Block:
        """A block in which `body` has run, and whose last op, `end`, takes what it returned."""
        block = Block(arg_types=[spec.type for spec in specs])
        with self.inside(block):
            returned = body(*map(Val, block.args))
            listed = [returned] if isinstance(returned, Val) else returned or ()
            self.add(end, [self.as_val(result) for result in listed], ())
        return block

    def call(self, definition: OpDef, inputs: list[Any], attrs: dict[str, Any]) -> list[Val]:
        given: Spec | Sequence[Spec] | None = attrs.pop("result_spec", None)
        if not all(isinstance(x, Val) for x in inputs) or definition.has_variadic_input:
            inputs = self._as_vals(definition, inputs, attrs)
        key = None
        if not attrs and given is None and _is_typed_by_types(definition):
            key = definition, *[id(x.value.type) for x in inputs]
            if known := self._calls.get(key):
                return self.add(definition, inputs, known.results, known.attrs)
        flat = ungroup(inputs)
        specs = [[v.spec for v in x] if isinstance(x, list) else x.spec for x in inputs]
        declared = definition.attrs
        attrs = {n: tuple(v) if isinstance(v, list | range) else v for n, v in attrs.items()}
        if definition.name == "stablehlo.constant" and "value" in attrs:
            attrs["value"] = to_dense(attrs["value"], None)
        values = definition.defaults | attrs | derive_attrs(definition.inputs, specs)
        if definition.foreign:
            values = {name: None for name in declared if not declared[name].required} | values
        held = next((x.spec.subtypes for x in inputs if isinstance(x, Val) and x.spec.subtypes), ())
        for name in _CONTENT_ATTRS if held else ():
            if name in declared:
                values.setdefault(name, held[0].dtype)
        results = _result_specs(definition, inputs, values, given)
        if definition.foreign:
            if (made := dynamic_form(definition.name, inputs, attrs, results)) is not None:
                return made
            names = [name for name in declared if declared[name].kind == "region"]
            regions = [self._stablehlo_region(definition, n, attrs.get(n), flat) for n in names]
            return self.add(definition, flat, results, attrs, regions)
        written = {
            name: value
            for name, value in values.items()
            if name not in declared
            or not definition.native
            or (declared[name].inherent and (name in attrs or self.defaults))
        }
        if key is not None:
            self._calls[key] = _Call(results, written, ir.types(x.value for x in flat))
        return self.add(definition, flat, results, written)

    def _stablehlo_region(self, owner: OpDef, name: str, body: Any, operands: list[Val]) -> Block:
        """`body` is a function, or the name of the one op that the region applies."""
        if isinstance(body, str) and (applied := find_dialect_op(body)) is not None:
            body = lambda *args: self.call(applied, list(args), {})  # noqa: E731
        if not callable(body):
            raise RuleError(f"{owner.name} needs a function as `{name}=`, such as stablehlo.add")
        specs = region_args(owner.name, [operand.spec for operand in operands])
        return self.region(body, specs, "stablehlo.return")

    def _as_vals(self, definition: OpDef, inputs: list[Any], attrs: dict[str, Any]) -> list[Any]:
        dtypes = {name: value for name, value in attrs.items() if isinstance(value, str)}
        pairs = list(zip(definition.inputs, inputs, strict=True))
        for arg, operand in pairs:
            if arg.type_attr and (val := _first_val(operand)) is not None:
                dtypes.setdefault(arg.type_attr, val.dtype)

        def convert(arg: ArgDef, operand: Any) -> Val:
            if isinstance(operand, Val) or "." not in definition.name:
                return self.as_val(operand, arg.dtype or dtypes.get(arg.type_attr or ""))
            # Other dialects do not say which operands share a type, so a literal is like the first.
            peers = [x for other, x in pairs if other.name not in _HLO_DTYPES]
            model = _first_val(peers)
            dtype = arg.dtype or _literal_dtype(peers)
            if not definition.name.startswith(PREFIXES):
                return self.as_val(operand, dtype)
            dtype = _HLO_DTYPES.get(arg.name, dtype)
            if _is_computed(operand):
                return self.as_val(operand, dtype)
            value = to_dense(operand, dtype)
            if model is None or definition.name not in ELEMENTWISE or value.spec.shape:
                return self.add("stablehlo.constant", (), [value.spec], {"value": value})[0]
            return self.filled(value, model.spec.sized_dims or ())

        for arg, operand in pairs:
            if arg.variadic and isinstance(operand, Val):
                raise RuleError(f"{definition.full_name} takes a list as '{arg.name}'")
        return [[convert(a, m) for m in x] if a.variadic else convert(a, x) for a, x in pairs]

    def filled(self, value: DenseAttr, shape: Dims) -> Val:
        """A tensor of one number, in StableHLO's ops."""
        static = numbers(shape)
        splat = DenseAttr.from_storage(value.spec.with_shape(static or ()), value.storage)
        made = self.add("stablehlo.constant", (), [splat.spec], {"value": splat})[0]
        if static is not None:
            return made
        spec = made.spec.with_shape(shape)
        return stablehlo.broadcast_in_dim(made, broadcast_dimensions=(), result_spec=spec)

    def as_val(self, operand: Any, dtype: str | None = None) -> Val:
        """A Val as it is; a literal as a constant; a `Dim` computed; a list packed."""
        if isinstance(operand, Val):
            return operand
        if _is_computed(operand):
            if (found := _sizes_and_shape(operand)) is not None:
                return self.sizes(found[0], Spec(dtype or "i32", found[1]))
            if isinstance(operand, Expr):
                return self._computed(operand, dtype or "i32")
            dtype = first.dtype if (first := _first_val(operand)) is not None else dtype
            items = [self.as_val(x, dtype) if _is_computed(x) else x for x in operand]
            return self._op("Pack", items)
        value = to_dense(operand, dtype)
        if value not in self._literals:
            # Taking gradients may have replaced the first op.
            start = self._first if self._first and self._first.parent else None
            block, before = self._outer_block, start or self._outer_before
            attrs = {"value": value, **self.inherited}
            op = make_op("Const", (), [value.spec.type], self.location, attrs, block, before)
            self._literals[value] = Val(op.results[0])
        return self._literals[value]

    def _op(self, name: str, *inputs: Any, **attrs: Any) -> Val:
        return self.call(opdef(name), list(inputs), attrs)[0]

    def _cast(self, x: Val, dtype: str) -> Val:
        return x if x.dtype == dtype else self._op("Cast", x, DstT=dtype)

    def computed(self, dim: Expr, value_of: Callable[[Any], Val]) -> Val:
        """`value_of` gives a scalar for each origin, all of one dtype."""

        def broadcast(a: Val, b: Val) -> Val:
            vectors = [self._op("Reshape", size, [1]) for size in (a, b)]
            return self._op("Reshape", self._op("BroadcastArgs", *vectors), [])

        def least(*pair: Val | int) -> Val:
            """A bound that the dtype cannot hold would wrap around."""
            top = min(integer_range(x.dtype)[1] for x in pair if isinstance(x, Val))
            return self._op("Minimum", *(x if isinstance(x, Val) else min(x, top) for x in pair))

        most = partial(self._op, "Maximum")
        made: Val = evaluate(dim, value_of, {"min": least, "max": most, "broadcast": broadcast})
        return made

    def _computed(self, dim: Expr, dtype: str) -> Val:
        is_wide = any(isinstance(x, Element) and Val(x.value).dtype == "i64" for x in origins(dim))
        return self._cast(
            self.computed(dim, partial(self._size, "i64" if is_wide else "i32")), dtype
        )

    def _size(self, dtype: str, origin: Any) -> Val:
        """One of those that a `Dim` is an expression in, as a scalar."""
        if isinstance(origin, OpenSize):
            return self.sizes((variable(origin),), Spec(dtype))
        key = (self.block, type(origin), origin.value)
        if key not in self._unpacked:
            x = Val(origin.value)
            self._unpacked[key] = self._scalars(self._op("Shape", x) if type(origin) is Axis else x)
        index = origin.axis if isinstance(origin, Axis) else origin.position
        return self._cast(self._unpacked[key][index], dtype)

    def _scalars(self, x: Val) -> list[Val]:
        if x.shape == ():
            return [x]
        flat = x if x.rank == 1 else self._op("Reshape", x, [-1])
        return self.call(opdef("Unpack"), [flat], {"num": x.spec.size})


def _result_specs(
    definition: OpDef, inputs: list[Any], attrs: dict[str, Any], given: Spec | Sequence[Spec] | None
) -> list[Spec]:
    if given is not None:
        return [given] if isinstance(given, Spec) else list(given)
    try:
        results = infer_results(definition, inputs, attrs)
    except KeyError as missing:
        problem = f"{definition.full_name} needs the attribute {missing}"
        handles = [x.spec for x in inputs if isinstance(x, Val) and x.dtype in HANDLES]
        if missing.args[0] in _CONTENT_ATTRS and any(not spec.subtypes for spec in handles):
            # The program is to blame and not the rule, which then does not apply.
            raise ShapeError(f"{problem}, as its handle does not say what it holds") from None
        raise RuleError(problem) from None
    except ShapeError as error:
        if definition.infer is None:
            raise
        raise ShapeError(f"{definition.full_name} {error}") from error
    if not all(spec.dtype for spec in results):
        raise RuleError(f"{definition.full_name} needs `result_spec=`, the type of its result")
    return results


def _is_computed(operand: Any) -> bool:
    if isinstance(operand, list | tuple):
        return any(map(_is_computed, operand))
    return isinstance(operand, Val | Expr)


def _sizes_and_shape(operand: Any) -> tuple[Dims, tuple[int, ...]] | None:
    """Of an open size, or of lists that hold only those and numbers."""
    shape, flat = _flattened(operand)
    is_sizes = all(isinstance(item, int | Expr) and is_sized(item) for item in flat)
    return (tuple(flat), shape) if is_sizes else None


def _flattened(literal: Any) -> tuple[tuple[int, ...], list[Any]]:
    shape, flat = [], [literal]
    while flat and all(isinstance(row, list | tuple | range) for row in flat):
        shape.append(len(flat[0]))
        if any(len(row) != shape[-1] for row in flat):
            raise RuleError(f"the rows of {literal} differ in length")
        flat = [item for row in flat for item in row]
    return tuple(shape), flat


def _first_val(operand: Any) -> Val | None:
    if isinstance(operand, list | tuple):
        return next((v for item in operand if (v := _first_val(item)) is not None), None)
    return operand if isinstance(operand, Val) else None


def _literal_dtype(operands: Sequence[Any]) -> str | None:
    """That of the first tensor, or else of what the first handle holds."""
    specs = [val.spec for val in map(_first_val, operands) if val is not None]
    tensors = [spec for spec in specs if spec.dtype not in HANDLES]
    held = [subtype for spec in specs for subtype in spec.subtypes]
    return next((spec.dtype for spec in (*tensors, *held)), None)


def to_dense(literal: Any, dtype: str | None) -> DenseAttr:
    if isinstance(literal, DenseAttr):
        return literal
    if hasattr(literal, "tobytes"):
        import numpy as np

        from tflower.kernels.tensors import numpy_dtype, to_constant

        return to_constant(np.asarray(literal, numpy_dtype(dtype) if dtype else None))
    shape, flat = _flattened(literal)
    if not all(isinstance(item, tuple(_PYTHON_DTYPES)) or hasattr(item, "dtype") for item in flat):
        raise RuleError(f"{literal!r} is neither a Val nor a number, nor a list of them")
    dtype = dtype or (_PYTHON_DTYPES.get(type(flat[0]), "i32") if flat else "i32")
    if dtype not in INEXACT and any(isinstance(x, float) and x % 1 for x in flat):
        raise RuleError(f"{literal} is not a value of {dtype}; guard the rule with is_float")
    return DenseAttr.of(Spec(dtype, shape), flat)


def current_emitter() -> Emitter:
    tracer = current_tracer()
    if not isinstance(tracer, Emitter):
        raise RuleError("a pattern may hold only ops and literals; move this into `to=`")
    return tracer


def constant(
    value: Operand | DenseAttr, dtype: str | None = None, shape: Sequence[Dim] | None = None
) -> Val:
    """A constant at this point of the rule. With `shape`, one number fills it."""
    emitter = current_emitter()
    if _is_computed(value):
        made = emitter.as_val(value, dtype)
    elif shape is not None and numbers(shape) is None:
        made = constant(value, dtype, ())
    else:
        dense = to_dense(value, dtype)
        if shape is not None:
            dense = DenseAttr.from_storage(dense.spec.with_shape(shape), dense.storage)
        return emitter.add("tf.Const", (), [dense.spec], {"value": dense})[0]
    return emitter.call(opdef("BroadcastTo"), [made, list(shape)], {})[0] if shape else made


def build_before(op: Operation) -> Emitter:
    """In `with build_before(op):`, each op that is called goes in front of `op`, at its location.

    `Val(value)` makes an operand of one of xDSL's values, and `.value` gives a result back as one.
    """
    if not isinstance(op, Operation) or op.parent is None:
        raise RuleError("build_before takes an op that is in a block")
    return Emitter.at(op)
