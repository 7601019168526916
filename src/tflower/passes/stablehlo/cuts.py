"""Finds where to cut a model so that the rest of it lowers.

The search starts next to the ops on strings. It lowers what the cut leaves, moves the cut past
each op that is refused, and tries again.
"""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.effects import is_removable
from tflower.dialect.errors import Diagnostic, TflowerError, collecting_warnings
from tflower.dialect.functions import (
    arg_attrs,
    body_of,
    functions,
    make_function,
    make_return,
    set_arg_attrs,
    terminator_of,
)
from tflower.dialect.locations import node_name
from tflower.dialect.names import input_names, output_names
from tflower.dialect.ops import CONSTANT_OPS
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import REPORTING, forwards, is_state
from tflower.dialect.traversal import breadth_first
from tflower.dialect.types import Spec, spec_of, spec_of_type, was_type_made
from tflower.passes.infra.base import run_pass, uninstrumented
from tflower.passes.infra.gradient_functions import drop_custom_gradients
from tflower.passes.pipelines import flatten
from tflower.passes.simplify.shape_inference import ShapeInference
from tflower.rules.primitives.static import DTYPES

_MAX_TRIALS = 12
_NEEDS_SHAPE = "--input-shape"
"""An error that has this remedy is no reason to cut."""


@dataclass(frozen=True)
class Cut:
    """The tensors by name. `inputs` or `outputs` is empty if the model's own ones stay."""

    inputs: dict[str, Spec]
    outputs: dict[str, Spec]
    inner: frozenset[str]
    """Those of the inputs that are not the model's own."""
    has_work: bool
    """Whether any op is left between them."""
    lowers: bool = False

    def advice(self) -> Diagnostic:
        ends = {"inputs": self.inputs, "outputs": self.outputs}
        flags = [f"--{end}={','.join(tensors)}" for end, tensors in ends.items() if tensors]
        for name, spec in self.inputs.items():
            if name in self.inner and spec.shape is not None:  # the importer may not know it
                sizes = ",".join("?" if size is None else str(size) for size in spec.shape)
                flags.append(f"--input-shape={name}={sizes}")
        outcome = "the rest lowers" if self.lowers else "the rest may need --input-shape"
        if not self.has_work:
            outcome = "no numeric work is left then"
        notes = tuple(
            Diagnostic(f"'{name}' is {spec}", severity="note")
            for name, spec in (self.inputs | self.outputs).items()
        )
        return Diagnostic(f"cut the model with `{shlex.join(flags)}`; {outcome}", notes=notes)


def computes_strings(module: ModuleOp) -> bool:
    """The constant messages of assertions do not count."""
    if not was_type_made(lambda element: element.dtype == "string"):
        return False
    given = [type_ for function in functions(module) for type_ in ir.types(function.args)]
    made = ir.result_types([op for op in ir.walk(module) if op.name not in CONSTANT_OPS])
    return any(spec_of_type(type_).dtype == "string" for type_ in (*given, *made))


def find_cut(
    module: ModuleOp, errors: Sequence[Diagnostic], lower: Callable[[ModuleOp], None]
) -> Cut | None:
    """`errors` are those of lowering a copy of the module. The module itself is used up."""
    with uninstrumented(), collecting_warnings(), suppress(TflowerError):
        return _Search(module).run(errors, lower)
    return None


def _is_string(value: SSAValue) -> bool:
    return spec_of(value).dtype == "string"


def _gives_rank(op: Operation) -> bool:
    return op.name == "tf.Reshape" and spec_of(op.results[0]).rank is not None


def _works_on_strings(op: Operation) -> bool:
    if op.name in REPORTING or op.name in CONSTANT_OPS:
        return False
    if op.regions:  # which may only assert something
        return any(map(_is_string, op.results))
    return any(map(_is_string, (*ir.operands(op), *op.results)))


class _Search:
    """On the ops directly in @main, once all calls are inlined."""

    def __init__(self, module: ModuleOp) -> None:
        nodes = {(id(op.location), op.name): op.location for op in ir.walk(module)}
        drop_custom_gradients(module)
        flatten(module)
        run_pass(ShapeInference(thorough=True), module)
        self._module, self._main = module, Symbols(module)["main"]
        self._block = body_of(self._main)
        self._ops = [op for op in ir.ops_in(self._block)[:-1] if op.name not in REPORTING]
        self._returned = list(ir.operands(terminator_of(self._block)))
        self._taken = {
            op: [x for x in ir.operands_within(op) if ir.block_of(x) is self._block]
            for op in self._ops
        }
        self._users: dict[Operation, list[Operation]] = {op: [] for op in self._ops}
        for op in self._ops:
            for source in self._sources(op):
                self._users[source].append(op)
        self._names = self._tensor_names(
            op for op in self._ops if (id(op.location), op.name) in nodes and not op.regions
        )

    def _tensor_names(self, ops: Iterable[Operation]) -> dict[SSAValue, str]:
        """A node of a function that is called twice stands for two tensors, and so for none."""
        nodes = {op: name for op in ops if (name := node_name(op.location))}
        counts = Counter(nodes.values())
        names: dict[SSAValue, str] = {
            result: f"{name}:{result.index}"
            for op, name in nodes.items()
            for result in op.results
            if counts[name] == 1
        }
        return names | dict(zip(self._block.args, input_names(self._main), strict=True))

    def _sources(self, op: Operation) -> list[Operation]:
        return self._makers(self._taken[op])

    def _makers(self, values: Iterable[SSAValue]) -> list[Operation]:
        return [op for op in map(ir.producer, values) if op in self._taken]

    def _can_be_cut(self, value: SSAValue) -> bool:
        spec = spec_of(value)
        if spec.rank is None and all(map(_gives_rank, ir.users(value))):
            return False  # the next tensor does as well, and needs no --input-shape
        return spec.dtype in DTYPES and not is_state(value) and value in self._names

    def run(self, errors: Sequence[Diagnostic], lower: Callable[[ModuleOp], None]) -> Cut | None:
        refused = set(filter(_works_on_strings, self._ops)) or self._blamed(errors)
        cut = None
        for _ in range(_MAX_TRIALS):
            fed, kept, returned = self._without(refused)
            if (cut := self._named(fed, kept, returned)) is None:
                return None
            try:
                lower(self._rest(fed, kept, returned))
            except TflowerError as error:
                more = self._blamed(error.diagnostics).intersection(kept)
                if not more:
                    return cut
                refused |= more
            else:
                return replace(cut, lowers=True)
        return cut

    def _blamed(self, errors: Sequence[Diagnostic]) -> set[Operation]:
        places = {id(error.location) for error in errors if _NEEDS_SHAPE not in error.message}
        return {
            op
            for op in self._ops
            if any(id(inner.location) in places for inner in (op, *ir.walk(op)))
        }

    def _without(
        self, refused: set[Operation]
    ) -> tuple[list[SSAValue], list[Operation], list[SSAValue]]:
        """The values that are fed, the ops that are kept, and the values that are returned."""
        before = set(breadth_first(self._makers(self._returned), self._sources))
        late = [op for op in self._ops if op in refused and op in before and self._is_late(op)]
        head, tail = set(refused), set(breadth_first(late, self._users.__getitem__))
        for op in self._ops:  # one that takes a tensor which cannot be fed has to go too
            if any(ir.producer(x) in head and not self._can_be_cut(x) for x in self._taken[op]):
                head.add(op)
        returned = [x for x in self._returned if ir.producer(x) not in tail]
        computed = set(breadth_first(self._fed_ops(), self._users.__getitem__)) - head - tail
        returned += dict.fromkeys(
            x
            for op in self._ops
            if op in tail and op in before
            for x in self._taken[op]
            if ir.producer(x) in computed
        )
        gone = head | tail

        def needs(op: Operation) -> list[Operation]:
            return [source for source in self._sources(op) if source not in gone]

        effects = [op for op in self._ops if not is_removable(op) and self._writes_state(op)]
        roots = [op for op in (*self._makers(returned), *effects) if op not in gone]
        needed = set(breadth_first(roots, needs))
        kept = [op for op in self._ops if op in needed]
        used = [*(x for op in kept for x in self._taken[op]), *returned]
        fed = [x for x in dict.fromkeys(used) if ir.producer(x) not in needed]
        return fed, kept, returned

    def _fed_ops(self) -> list[Operation]:
        return [op for op in self._ops if any(ir.producer(x) is None for x in self._taken[op])]

    def _writes_state(self, op: Operation) -> bool:
        return ir.is_unused(op) and any(map(is_state, self._taken[op]))

    def _is_late(self, op: Operation) -> bool:
        """Whether more numeric work leads to an op than follows it."""
        earlier = breadth_first([op], self._sources)
        later = breadth_first([op], self._users.__getitem__)
        return _count_work(earlier) > _count_work(later)

    def _named(
        self, fed: list[SSAValue], kept: list[Operation], returned: list[SSAValue]
    ) -> Cut | None:
        inputs = fed if any(map(ir.producer, fed)) else []
        outputs = returned if returned != self._returned else []
        own = {self._returned[index]: name for index, name in output_names(self._main).items()}
        names = own | self._names
        if not (inputs or outputs) or not all(x in names for x in (*inputs, *outputs)):
            return None
        ends = [{names[x]: spec_of(x) for x in values} for values in (inputs, outputs)]
        inner = frozenset(names[x] for x in inputs if ir.producer(x))
        return Cut(ends[0], ends[1], inner, _count_work(kept) > 0)

    def _rest(
        self, fed: list[SSAValue], kept: list[Operation], returned: list[SSAValue]
    ) -> ModuleOp:
        block = Block(arg_types=ir.types(fed))
        copies: dict[SSAValue, SSAValue] = dict(zip(fed, block.args, strict=True))
        for op in kept:
            ir.clone(op, copies, block)
        make_return(block, [copies[x] for x in returned], self._main.location)
        main = make_function("main", block, self._main.location, private=False)
        attrs: dict[SSAValue, dict[str, Attribute]]
        attrs = dict(zip(self._block.args, arg_attrs(self._main), strict=True))
        set_arg_attrs(main, [attrs.get(x, {}) for x in fed])
        others = [f for f in functions(self._module) if f is not self._main]
        return ModuleOp([main, *(ir.clone(function, {}) for function in others)])


def _count_work(ops: Iterable[Operation]) -> int:
    return sum(
        bool(ir.operands(op)) and not forwards(op) and not _works_on_strings(op) for op in ops
    )
