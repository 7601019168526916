"""Branches, loops, calls and clusters, with functions or regions as their bodies."""

from dataclasses import replace

from random_programs.scopes import ANY, BOOL, INT, SHAPES, Scope, Value, declared, types
from random_programs.variables import counter

_DEEPEST = 3
_STATE = ("tensor", "vector", "int", "list", "lists", "optional")
_HANDLES = ("var", "growing", "array", "stack")
_STATEFUL = "is_stateless = false"


def _some(scope, kinds, most):
    found = (scope.find(scope.random.choice(kinds)) for _ in range(most))
    return [value for value in found if value]


def _inputs(scope):
    """What a function is given. One handle may be there twice."""
    present = sorted({value.kind for value in scope.values} - {"ref", "counter"})
    values = [*_some(scope, present, 5), scope.some_tensor(scope.shape()), scope.some_int()]
    scope.random.shuffle(values)
    return values + [scope.turn] * bool(scope.turn)


def _inner(scope, inputs, is_region):
    args = [scope.fresh(value) for value in inputs]
    seen = [value for value in args if value.kind != "other"]
    turn = scope.turn if is_region or not scope.turn else args[-1]
    inner = Scope(
        scope.program, scope.values * is_region + seen, scope.depth + 1, turn, scope.turns
    )
    return inner, args


def _as(scope, value, like):
    return value if value.type == like.type else scope.emit("Cast", [value], [like])[0]


def _latest(scope, like):
    return _as(scope, scope.find(like.kind, shape=like.shape), like)


def _function(scope, args, yielded):
    name = f"@f{next(scope.program.numbers)}"
    body = scope.text("func.return", yielded)
    scope.program.functions.append(
        f"func.func private {name}({declared(args)}) -> ({types(yielded)}) {{\n{body}\n}}"
    )
    return name


def _region(scope, args, yielded, terminator="tf.Yield"):
    label = f"^bb0({declared(args)}):\n" if args else ""
    return f"{{\n{label}{scope.text(terminator, yielded)}\n}}"


def _wants_regions(scope):
    return scope.random.choice(scope.program.forms) == "regions"


def branch(scope):
    if scope.depth == _DEEPEST:
        return
    is_region, is_case = _wants_regions(scope), scope.chance(0.3)
    inputs = _inputs(scope)
    picks = [i for i, v in enumerate(inputs) if v.kind != "other" and scope.chance(0.5)]
    scope.values += [inputs[i] for i in picks]
    bodies = []
    for _ in range(scope.random.randint(1, 3) if is_case else 2):
        inner, args = _inner(scope, [] if is_region else inputs, is_region)
        inner.act(scope.random.randint(0, 4))
        given = [(inputs if is_region else args)[i] for i in picks]
        yielded = [v if v.kind in _HANDLES else _latest(inner, v) for v in given] + [inner.digest()]
        bodies.append((_region if is_region else _function)(inner, args, yielded))
    op, selector = ("Case", scope.some_int()) if is_case else ("If", scope.some_bool())
    if is_region:
        return scope.keep(*scope.emit(f"{op}Region", [selector], yielded, _STATEFUL, bodies))
    attrs = f"branches = [{', '.join(bodies)}]"
    if not is_case:
        attrs = f"then_branch = {bodies[0]}, else_branch = {bodies[1]}"
    scope.keep(*scope.emit(op, [selector, *inputs], yielded, f"{attrs}, {_STATEFUL}"))


def loop(scope):
    """Two steps at most. The count is a value, or a variable that the body or the test raises."""
    if scope.depth == _DEEPEST:
        return
    is_region = _wants_regions(scope)
    counted_in = scope.random.choice(["value"] * 6 + ["body", "test"])
    start = replace(scope.constant(0), kind="int") if counted_in == "value" else counter(scope)
    inputs = [replace(start, kind="other"), replace(scope.some_int(), kind="other")]
    inputs += [replace(scope.constant(0.5, "f32"), kind="other"), *_inputs(scope)]
    finish = _region if is_region else _function

    test, args = _inner(scope, inputs, is_region)
    step = args[0] if counted_in == "value" else test.op("ReadVariableOp", args[:1], INT)
    if counted_in == "test":
        test.emit("AssignVariableOp", [args[0], test.plus(step, 1)], [])
    bodies = [finish(test, args, [test.op("Less", [step, args[1]], BOOL)])]

    body, args = _inner(scope, inputs, is_region)
    step = args[0] if counted_in == "value" else body.op("ReadVariableOp", args[:1], INT)
    step = body.plus(step, -1) if counted_in == "test" else step
    body.values.append(replace(step, kind="int"))
    earlier = [body.turn] * 2 if body.turn else []
    body.turn, body.turns = body.op("AddN", [step, *earlier], INT), 2 * body.turns
    body.observed.append(args[2])
    body.act(scope.random.randint(1, 5))
    if counted_in == "body":
        body.emit("AssignAddVariableOp", [args[0], body.constant(1)], [])
    yielded = [body.plus(step, 1) if counted_in == "value" else args[0], args[1], body.digest()]
    yielded += [_latest(body, v) if v.kind in _STATE else v for v in args[3:]]
    bodies.append(finish(body, args, yielded))

    attrs = _STATEFUL + ", shape_invariant" * scope.chance(0.2)
    if is_region:
        results = scope.emit("WhileRegion", inputs, inputs, attrs, bodies)
    else:
        results = scope.emit(
            "While", inputs, inputs, f"cond = {bodies[0]}, body = {bodies[1]}, {attrs}"
        )
    scope.observed.append(results[2])
    scope.keep(*(value for value in results if value.kind != "other"))


def _call(scope, name, inputs, results):
    if scope.chance(0.3):
        return scope.emit("func.call", inputs, results, f"callee = {name}")
    attrs = f'f = {name}, config = "", config_proto = "", executor_type = ""'
    return scope.emit("StatefulPartitionedCall", inputs, results, attrs)


def call(scope):
    """The callee may return handles, its own too."""
    if scope.depth == _DEEPEST:
        return
    inputs = _inputs(scope)
    inner, args = _inner(scope, inputs, is_region=False)
    inner.act(scope.random.randint(1, 5))
    yielded = [*_some(inner, _STATE + _HANDLES, 5), inner.digest()]
    name = _function(inner, args, yielded)
    scope.keep(*_call(scope, name, inputs, yielded))
    if not any(v.kind in ("array", "other") or v.shape == ANY for v in inputs + yielded):
        scope.program.callees.append((name, inputs, yielded))


def call_again(scope):
    if scope.program.callees:
        name, wanted, results = scope.random.choice(scope.program.callees)
        found = [scope.find(like.kind, shape=like.shape) for like in wanted]
        pairs = list(zip(found, wanted, strict=True))
        if all(v and (v.type == like.type or v.kind == "tensor") for v, like in pairs):
            scope.keep(*_call(scope, name, [_as(scope, *pair) for pair in pairs], results))


def call_with_two_shapes(scope):
    if scope.depth:
        return
    like = Value("", "tensor<*xf32>", "tensor", ANY)
    inner, args = _inner(scope, [like, scope.some_int()], is_region=False)
    inner.act(scope.random.randint(2, 5))
    name = _function(inner, args, results := [_latest(inner, like), inner.digest()])
    for shape in scope.random.sample(SHAPES, 2):
        inputs = [_as(scope, scope.some_tensor(shape), like), scope.some_int()]
        scope.keep(*_call(scope, name, inputs, [replace(like, shape=shape), results[1]]))


def cluster(scope):
    if scope.depth < _DEEPEST and _wants_regions(scope):
        inner, _ = _inner(scope, [], is_region=True)
        inner.act(scope.random.randint(1, 5))
        yielded = [*_some(inner, _STATE, 2), inner.digest()]
        region = _region(inner, [], yielded, "tf_device.return")
        scope.keep(*scope.emit("tf_device.cluster", [], yielded, "", [region]))


ACTIONS = [branch, branch, loop, loop, call, call_again, call_again, call_with_two_shapes, cluster]
