"""Arithmetic, and ops on variables."""

from random_programs.scopes import ANY, BOOL, INT, SHAPES, Value, tensor_type

_SCATTERS = ("Add", "Sub", "Update", "Max", "Min")


def handle_type(content):
    return f"tensor<!tf_type.resource<{content}>>"


def arithmetic(scope):
    shape = scope.shape()
    operands = [scope.some_tensor(shape), scope.some_tensor(scope.random.choice([shape, ()]))]
    if scope.chance(0.5) and (ref := scope.find("ref", shape=shape)):
        operands[0] = ref
    if scope.chance(0.15):
        operands[1] = scope.constant(scope.random.choice([0.0, 1.0]), "f32")
    scope.random.shuffle(operands)
    op = scope.random.choice(["AddV2", "Sub", "Mul", "Maximum", "SquaredDifference", "SelectV2"])
    if op == "SelectV2":
        operands.insert(0, scope.some_bool())
    result = scope.tensor(op, operands, shape)
    scope.keep(scope.tensor(scope.random.choice(["Sin", "Tanh", "Softsign"]), [result], shape))


def integers(scope):
    total = scope.op(scope.random.choice(["AddV2", "Mul"]), [scope.some_int()] * 2, INT)
    scope.keep(scope.op("FloorMod", [total, scope.constant(3)], INT, kind="int"))


def forward(scope):
    value = scope.random.choice([value for value in scope.values if value.kind != "ref"])
    if scope.chance(0.7):
        scope.keep(*scope.emit("Identity", [value], [value]))
    else:
        both = [value, scope.some_int()]
        scope.keep(*scope.emit("IdentityN", both, both))


def named_variable(scope):
    shape = scope.random.choice(SHAPES)
    name = f"{scope.random.choice('uw')}{len(shape)}"
    scope.program.inputs.setdefault(f"var.{name}", scope.program.floats(shape))
    attrs = f'container = "", shared_name = "{name}"'
    scope.keep(scope.op("VarHandleOp", [], handle_type(tensor_type(shape)), attrs, "var", shape))


def ref_variable(scope):
    shape = scope.random.choice(SHAPES)
    name = f"r{len(shape)}"
    scope.program.inputs.setdefault(f"var.{name}", scope.program.floats(shape))
    dims = "x".join(map(str, shape))
    attrs = f'container = "", shared_name = "{name}", shape = #tf_type.shape<{dims}>'
    scope.keep(
        scope.op("VariableV2", [], tensor_type(shape, "!tf_type.f32ref"), attrs, "ref", shape)
    )


def local_variable(scope):
    shape = scope.shape()
    handle = scope.op("MlirLocalVarOp", [], handle_type(scope.vague(shape)), "", "var", shape)
    scope.emit("AssignVariableOp", [handle, scope.some_tensor(shape)], [])
    scope.keep(handle)


def read(scope):
    if variable := scope.find("var", "ref"):
        op = "ReadVariableOp" if variable.kind == "var" else "Identity"
        scope.keep(scope.tensor(op, [variable], variable.shape))


def _update(scope, variable, on_resource, on_ref, operands):
    if variable.kind == "var":
        scope.emit(on_resource, [variable, *operands], [])
    else:
        scope.keep(*scope.emit(on_ref, [variable, *operands], [variable]))


def assign(scope):
    if variable := scope.find("var", "ref"):
        op = scope.random.choice(["Assign", "Assign", "AssignAdd", "AssignSub"])
        ref = scope.find("ref", shape=variable.shape) if scope.chance(0.2) else None
        _update(scope, variable, f"{op}VariableOp", op, [ref or scope.some_tensor(variable.shape)])


def _rows(scope, variable):
    """Indices, which may repeat, and a row for each."""
    indices = scope.op("Pack", [scope.some_int(), scope.some_int()], "tensor<2xi32>")
    indices = scope.op("FloorMod", [indices, scope.constant(variable.shape[0])], indices.type)
    return indices, scope.some_tensor((2, *variable.shape[1:]))


def scatter(scope):
    variable = scope.find("var", "ref")
    if variable and variable.shape not in ((), ANY):
        op = "Scatter" + scope.random.choice(_SCATTERS)
        indices, rows = _rows(scope, variable)
        _update(scope, variable, f"Resource{op}", op, [indices, rows])
        if variable.kind == "var":
            scope.observed.append(scope.tensor("ResourceGather", [variable, indices], rows.shape))


def optimize(scope):
    variable = scope.find("var", "ref")
    if variable is None:
        return
    rate, gradient = scope.constant(0.25, "f32"), scope.some_tensor(variable.shape)
    op, operands = "ApplyGradientDescent", [rate, gradient]
    if variable.kind == "var" and scope.chance(0.7):
        slot = scope.op("MlirLocalVarOp", [], variable.type, "", "var", variable.shape)
        scope.emit("AssignVariableOp", [slot, scope.some_tensor(variable.shape)], [])
        scope.keep(slot)
        op, operands = "ApplyMomentum", [slot, rate, gradient, rate]
        if variable.shape not in ((), ANY) and scope.chance(0.5):
            indices, rows = _rows(scope, variable)
            op, operands = "SparseApplyMomentum", [slot, rate, rows, indices, rate]
    _update(scope, variable, f"Resource{op}", op, operands)


def growing_variable(scope):
    """A variable whose length changes."""
    vector = "tensor<?xf32>"
    variable = scope.find("growing")
    if variable is None:
        variable = scope.op("MlirLocalVarOp", [], handle_type(vector), kind="growing")
        scope.emit("AssignVariableOp", [variable, scope.some_tensor((3,))], [])
        return scope.keep(variable)
    parts = [scope.op("ReadVariableOp", [variable], vector), scope.some_tensor((3,))]
    scope.observe(scope.op("Shape", parts[:1], "tensor<1xi32>"))
    longer = scope.op("ConcatV2", [*parts, scope.constant(0)], vector)
    scope.emit("AssignVariableOp", [variable, longer], [])


def growing_vector(scope):
    """A value whose length may differ from branch to branch, and from step to step."""
    parts = [scope.find("vector") or scope.some_tensor((3,)), scope.some_tensor((3,))]
    longer = scope.op("ConcatV2", [*parts, scope.constant(0)], "tensor<?xf32>", kind="vector")
    scope.observe(scope.op("Size", [longer], INT))
    scope.observe(longer)
    scope.keep(longer)


def is_initialized(scope):
    if variable := scope.find("var"):
        scope.observe(scope.op("VarIsInitializedOp", [variable], BOOL))


def counter(scope):
    """A new variable that holds the integer 0."""
    [handle] = scope.emit("MlirLocalVarOp", [], [Value("", handle_type(INT), "counter")])
    scope.emit("AssignVariableOp", [handle, scope.constant(0)], [])
    return handle


BASICS = [arithmetic, arithmetic, integers, forward, growing_vector]
_USES = [read, read, assign, assign, scatter, optimize]
FAMILIES = {
    "resources": [*_USES, local_variable, growing_variable, is_initialized],
    "named": [*_USES, named_variable, named_variable],
    "refs": [*_USES, ref_variable, ref_variable],
}
