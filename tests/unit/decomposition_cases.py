"""Small functions for each op that TensorFlow's `tf-device-decompose-resource-ops` rewrites."""

import itertools
from dataclasses import dataclass, field, replace

from tflower.dialect.opdefs import opdef
from tflower.dialect.types import Spec, resource_of

OPTIMIZERS = [
    "ResourceApplyAdagrad",
    "ResourceApplyAdagradV2",
    "ResourceApplyAdam",
    "ResourceApplyCenteredRMSProp",
    "ResourceApplyFtrl",
    "ResourceApplyFtrlV2",
    "ResourceApplyGradientDescent",
    "ResourceApplyKerasMomentum",
    "ResourceApplyMomentum",
    "ResourceApplyProximalAdagrad",
    "ResourceApplyRMSProp",
]
SCATTERS = ["ResourceScatterAdd", "ResourceScatterUpdate"]
OTHERS = ["AssignAddVariableOp", "AssignSubVariableOp", "ResourceGather", "VariableShape"]
OPS = [*OPTIMIZERS, *SCATTERS, *OTHERS, "RngReadAndSkip", "CollectiveReduceV2"]

PLACEMENT = {
    "_replication_info": '"step"',
    "_xla_compile_device_type": '"TPU"',
    "_xla_outside_compilation": '"0"',
    "device": '"/device:CPU:0"',
}
REAL_ONLY = [
    "ResourceApplyFtrl",
    "ResourceApplyFtrlV2",
    "ResourceApplyProximalAdagrad",
    "CollectiveReduceV2",
]


@dataclass(frozen=True)
class Case:
    op: str
    label: str = "static"
    dtype: str = "f32"
    variable: tuple | None = (4, 3)
    value: tuple | None = (4, 3)
    """The shape of a gradient, or of what else is as large as the variable."""
    scalar: tuple | None = ()
    indices: tuple | None = (2,)
    rows: tuple | None = (2, 3)
    """The shape of what is gathered or scattered."""
    index_dtype: str = "i32"
    has_subtype: bool = True
    has_named_variables: bool = False
    has_outer_operands: bool = False
    """Whether constants and handles are made in front of the cluster."""
    repeats: int = 1
    constants: dict = field(default_factory=dict)
    attrs: dict = field(default_factory=dict)

    def but(self, label, attrs=None, **changes):
        return replace(self, label=label, attrs=self.attrs | (attrs or {}), **changes)

    def operand_spec(self, arg):
        if arg.dtype == "resource":
            held = Spec(self.dtype, self.variable)
            return resource_of(held) if self.has_subtype else Spec("resource", None)
        if arg.name == "indices":
            return Spec(self.index_dtype, self.indices)
        if arg.dtype:
            return Spec(arg.dtype, self.scalar)
        shapes = dict.fromkeys(["grad", "delta", "value", "input"], self.value)
        return Spec(self.dtype, (shapes | {"updates": self.rows}).get(arg.name, self.scalar))

    def result_spec(self):
        rank = len(self.variable) if self.variable is not None else None
        return {
            "ResourceGather": Spec(self.dtype, self.rows),
            "VariableShape": Spec(self.index_dtype, (rank,)),
            "RngReadAndSkip": Spec("i64", (3,)),
            "CollectiveReduceV2": Spec(self.dtype, self.value),
        }.get(self.op)

    def function(self, name, in_cluster):
        specs = {arg.name: self.operand_spec(arg) for arg in opdef(self.op).inputs}
        arguments, made = [], []
        for key, spec in specs.items():
            if key in self.constants:
                value = f"dense<{self.constants[key]}> : {spec}"
                made.append(f'%{key} = "tf.Const"() {{value = {value}}} : () -> {spec}')
            elif spec.dtype == "resource" and self.has_named_variables:
                names = f'container = "", shared_name = "{key}"'
                made.append(f'%{key} = "tf.VarHandleOp"() {{{names}}} : () -> {spec}')
            else:
                arguments.append(f"%{key}: {spec}")

        result = self.result_spec() or ""
        define, returned = ("%r = ", f"%r : {result}") if result else ("", "")
        operands, types = ", ".join(f"%{key}" for key in specs), ", ".join(map(str, specs.values()))
        attrs = ", ".join(f"{key} = {value}" for key, value in self.attrs.items())
        op = f'{define}"tf.{self.op}"({operands}) {{{attrs}}} : ({types}) -> ({result})'
        outer, lines = (made, []) if self.has_outer_operands else ([], made)
        lines += [op] * self.repeats
        if in_cluster:
            start = f'{define}"tf_device.cluster"() ({{'
            lines = [start, *lines, f"tf_device.return {returned}", f"}}) : () -> ({result})"]
        header = f"func.func @{name}({', '.join(arguments)}) -> ({result}) {{"
        return "\n".join([header, *outer, *lines, f"return {returned}", "}"])


def plain_cases(op):
    """One for each setting of the flags that choose the formula."""
    if op == "RngReadAndSkip":
        return [Case(op, dtype="i64", variable=(3,), constants={"alg": 1})]
    if op == "CollectiveReduceV2":
        return [Case(op, attrs={"merge_op": '"Add"', "final_op": '"Id"'})]
    flags = [n for n, attr in opdef(op).attrs.items() if attr.kind == "bool" and n != "use_locking"]
    settings = itertools.product(["false", "true"], repeat=len(flags))
    return [Case(op, attrs=dict(zip(flags, setting, strict=True))) for setting in settings]


def dtypes_of(op):
    """Besides f32, some of those for which TensorFlow has a kernel."""
    yield from ["f16", "bf16", "f64"]
    if op not in REAL_ONLY:
        yield "complex<f32>"
    if op not in OPTIMIZERS:
        yield from ["i32", "i64"]


def of_every_op(case):
    yield case
    yield case.but("no subtype", has_subtype=False)
    yield case.but("named variables", has_named_variables=True)
    yield case.but("placed", PLACEMENT)
    yield case.but("other attributes", {"device": '""', "_class": '["loc:@w"]', "note": 1})
    if case.op == "RngReadAndSkip":
        return
    yield case.but("unranked", variable=None, value=None, scalar=None, indices=None, rows=None)
    yield case.but("unranked variable", variable=None)
    yield case.but("unranked value", value=None, rows=None)
    yield case.but("unranked scalars", scalar=None, indices=None)
    yield case.but("open sizes", variable=(None, 3), value=(4, None), indices=(None,))
    for dtype in dtypes_of(case.op):
        yield case.but(dtype, dtype=dtype)


def of_optimizer(case):
    yield case.but("locking", {"use_locking": "true"})
    yield case.but("scalar variable", variable=(), value=())
    names = [arg.name for arg in opdef(case.op).inputs if arg.dtype != "resource"]
    scalars = [name for name in names if name not in ("grad", "delta")]
    distinct = {name: 0.9 - 0.07 * place for place, name in enumerate(names)}
    usual = case.but("constant scalars", constants={name: distinct[name] for name in scalars})
    yield usual
    yield usual.but("outer operands", has_outer_operands=True, has_named_variables=True)
    yield usual.but("placed constants", PLACEMENT)
    yield usual.but("two steps", repeats=2)
    yield case.but("all constant", constants=distinct)
    yield case.but("constant rate", constants={scalars[0]: 0.25})
    yield case.but("ones", constants=dict.fromkeys(scalars, 1.0))
    yield case.but("zeros", constants=dict.fromkeys(scalars[1:], 0.0))


def of_indexed(case):
    yield case.but("i64 indices", index_dtype="i64")
    yield case.but("constant indices", constants={"indices": [3, 0]})
    yield case.but("matrix of indices", indices=(4, 2), rows=(4, 2, 3))
    yield case.but("scalar index", indices=(), rows=(3,))
    if case.op in SCATTERS:
        yield case.but("scalar update", rows=())
        yield case.but("constant update", constants={"updates": 0.5})
    else:
        yield case.but("batched", {"batch_dims": 1}, indices=(4, 2), rows=(4, 2))
        yield case.but("batched from the end", {"batch_dims": -1}, indices=(4, 2), rows=(4, 2))


def of_generator(case):
    yield case.but("ThreeFry", variable=(2,), constants={"alg": 2})
    yield case.but("automatic algorithm", constants={"alg": 3})
    yield case.but("open algorithm", constants={})
    yield case.but("constant step", constants={"alg": 1, "delta": 10})
    yield case.but("long state", variable=(4,))
    yield case.but("unranked state", variable=None)
    yield case.but("short state", variable=(2,))


def cases_of(op):
    for case in plain_cases(op):
        yield from of_every_op(case)
        if op in OPTIMIZERS:
            yield from of_optimizer(case)
        elif op in (*SCATTERS, "ResourceGather"):
            yield from of_indexed(case)
        elif op == "RngReadAndSkip":
            yield from of_generator(case)
        elif op == "VariableShape":
            yield case.but("i64 shape", index_dtype="i64")
            yield case.but("scalar variable", variable=())
        elif op in ("AssignAddVariableOp", "AssignSubVariableOp"):
            yield case.but("constant value", constants={"value": 0.5})
            yield case.but("zeros", constants={"value": 0.0})
