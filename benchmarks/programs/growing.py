"""Programs that repeat one kind of work, and grow along one axis, as MLIR text.

A `Topic` is the work, a subclass of `Function` is how it is written down, and a function in
`GROWTHS` arranges any number of steps.
"""

import itertools

from benchmarks.programs.large import F32, HANDLE, I32, Function, joined

X, BOOL = "tensor<2x2xf32>", "tensor<i1>"
VARIANT, REF = f"tensor<!tf_type.variant<{X}>>", "tensor<2x2x!tf_type.f32ref>"


class Wrapped(Function):
    """Its ops are in the region of one op."""

    def wrap(self, opening, terminator, closing, values):
        head = f"%all:{len(values)} = {opening}\n"
        end = f"{terminator} {joined(values, 0)} : {joined(values, 1)}\n{closing}\n"
        self.lines = [head, *self.lines, end]
        return super().returning(*((f"%all#{i}", type_) for i, (_, type_) in enumerate(values)))


class Cluster(Wrapped):
    def returning(self, *values):
        closing = f"}}) : () -> ({joined(values, 1)})"
        return self.wrap('"tf_device.cluster"() ({', "tf_device.return", closing, values)


class Graph(Wrapped):
    """Each op is an island of a `tf_executor.graph`."""

    def node(self, text, types):
        stem = f"%{len(self.lines)}"
        self.lines.append(f"  {stem}:{len(types) + 1} = tf_executor.{text}\n")
        return [(f"{stem}#{index}", type_) for index, type_ in enumerate(types)]

    def ops(self, name, operands, types, attrs=""):
        call = f'"tf.{name}"({joined(operands, 0)}) {{{attrs}}}'
        signature = f"({joined(operands, 1)}) -> ({', '.join(types)})"
        return self.node(f"island wraps {call} : {signature}", types)

    def returning(self, *values):
        text = self.wrap("tf_executor.graph {", "tf_executor.fetch", "}", values)
        # Without this mark, a @main is taken to have no fetches, and is not pruned.
        mark = "attributes {tf.entry_function = {}} " * self.head.endswith("@main")
        return text.replace("{\n", mark + "{\n", 1)


class Topic:
    """`start` makes some state, and `step` works on it and on a value of type X."""

    def __init__(self):
        self.functions, self.numbers = [], itertools.count()

    def start(self, f, x, index, steps):
        return [f.op("Cos", [x], X)]

    def define(self, types, body, form=Function):
        name = f"body{next(self.numbers)}"
        f = form(name, private=True)
        self.functions.append(f.returning(*body(f, *map(f.arg, types))))
        return f"@{name}"

    def loop(self, f, values, body, form=Function):
        types = [type_ for _, type_ in values]
        condition = self.define(types, lambda f, x, *_: [is_small(f, x)])
        attrs = f"cond = {condition}, body = {self.define(types, body, form)}, is_stateless = false"
        return f.ops("While", values, types, attrs)


def is_small(f, x):
    total = f.op("Sum", [x, f.const([0, 1], "tensor<2xi32>")], F32)
    return f.op("Less", [total, f.const(9.0, F32)], BOOL)


class Arithmetic(Topic):
    def step(self, f, x, state):
        one = f.op("Exp", [f.const(0.0, F32)], F32)
        vague = f.op("Identity", [f.op("Mul", [x, one], "tensor<*xf32>")], "tensor<*xf32>")
        twins = [f.op("SquaredDifference", [vague, state[0]], X) for _ in range(2)]
        return f.op("AddN", twins, X), state


class Products(Topic):
    def step(self, f, x, state):
        bias = f.const([1.0, 2.0], "tensor<2xf32>")
        x = f.op("Relu", [f.op("BiasAdd", [f.op("MatMul", [x, state[0]], X), bias], X)], X)
        x = f.op("Einsum", [x, state[0]], X, 'equation = "ab,cb->ac"')
        return f.op("BatchMatMulV2", [x, state[0]], X), state


class Composites(Topic):
    """Needs a composite named Gate."""

    def step(self, f, x, state):
        return f.op("Gate", [x, state[0]], X), state


class Assertions(Topic):
    def step(self, f, x, state):
        f.ops("Assert", [is_small(f, x), state[0]], [])
        return f.op("CheckNumerics", [x], X, 'message = "x"'), state


class DataDependentSizes(Topic):
    def step(self, f, x, state):
        ids = f.op("ArgMax", [x, f.const(0, I32)], "tensor<2xi32>")
        rows, _ = f.ops("Unique", [ids], ["tensor<?xi32>", "tensor<2xi32>"])
        picked = f.op("GatherV2", [state[0], rows, f.const(0, I32)], "tensor<?x2xf32>")
        return f.op("Mul", [x, f.op("Sum", [picked, f.const(0, I32)], "tensor<2xf32>")], X), state


class Variables(Topic):
    def start(self, f, x, index, steps):
        return [f.variable(f"v{index}", X)]

    def step(self, f, x, state):
        f.ops("ResourceApplyGradientDescent", [*state, f.const(0.1, F32), x], [])
        return f.op("ReadVariableOp", state, X), state


class Queries(Variables):
    def step(self, f, x, state):
        is_set = f.op("VarIsInitializedOp", state, BOOL)
        return f.op("SelectV2", [is_set, x, x], X), state


class Weights(Variables):
    def step(self, f, x, state):
        return f.op("Mul", [x, f.op("ReadVariableOp", state, X)], X), state


class Globals(Weights):
    """The variables of a SavedModel, which are bound to arguments."""

    def start(self, f, x, index, steps):
        name = f"g{next(self.numbers)}"
        attrs = f'is_mutable, sym_name = "{name}", type = {X}, value = dense<0.5> : {X}'
        self.functions.append(f'"tf_saved_model.global_tensor"() {{{attrs}}} : () -> ()\n')
        return [f.arg(f"tensor<!tf_type.resource<{X}>>", f"tf_saved_model.bound_input = @{name}")]


class Signatures(Globals):
    """Each step also adds an entry function with a variable of its own."""

    def step(self, f, x, state):
        entry = Function(f"serve{next(self.numbers)}")
        y = entry.arg(X)
        y, _ = super().step(entry, y, self.start(entry, y, 0, 1))
        self.functions.append(entry.returning(y))
        return super().step(f, x, state)


class OpenArguments(Products):
    def start(self, f, x, index, steps):
        return [f.op("Cos", [f.arg("tensor<?x2xf32>")], X)]


class Draws(Topic):
    def step(self, f, x, state):
        noise = f.op("RandomUniform", [f.const([2, 2], "tensor<2xi32>")], X)
        return f.op("Mul", [x, noise], X), state


class OldOps(Topic):
    def step(self, f, x, state):
        rows = f.const([0, 1], "tensor<2xi32>")
        return f.op("InplaceAdd", [f.op("Sin", [x], X), rows, state[0]], X), state


class SymbolicGradients(Topic):
    def step(self, f, x, state):
        forward = self.define([X], lambda f, x: [f.op("Sin", [x], X)])
        return f.op("SymbolicGradient", [x, state[0]], X, f"f = {forward}"), state


class Tables(Topic):
    def start(self, f, x, index, steps):
        attrs = f'shared_name = "t{index}", key_dtype = i32, value_dtype = f32'
        table = f.op("HashTableV2", [], "tensor<!tf_type.resource>", attrs)
        contents = [f.const([0, 1], "tensor<2xi32>"), f.const([1.0, 2.0], "tensor<2xf32>")]
        f.ops("LookupTableImportV2", [table, *contents], [])
        return [table]

    def step(self, f, x, state):
        keys = f.op("Cast", [x], "tensor<2x2xi32>")
        return f.op("LookupTableFindV2", [*state, keys, f.const(0.0, F32)], X), state


class Refs(Topic):
    def start(self, f, x, index, steps):
        attrs = f'container = "", shape = #tf_type.shape<2x2>, shared_name = "{self.name(index)}"'
        return [f.op("VariableV2", [], REF, attrs)]

    def name(self, index):
        return f"v{index}"

    def step(self, f, x, state):
        return f.op("Neg", [f.op("Assign", [*state, x], REF)], X), state


class NamelessVariables(Refs):
    def name(self, index):
        return ""


class ControlFlow(Variables):
    """A branch that writes a variable, and a loop that reads it."""

    def step(self, f, x, state):
        def write(f, x, v):
            f.ops("AssignVariableOp", [v, x], [])
            return [f.op("Sin", [x], X)]

        def grow(f, x, v):
            return f.op("AddV2", [x, f.op("ReadVariableOp", [v], X)], X), v

        types = [X, state[0][1]]
        then, other = self.define(types, write), self.define(types, lambda f, x, v: [x])
        attrs = f"then_branch = {then}, else_branch = {other}, is_stateless = false"
        x = f.op("If", [is_small(f, x), x, *state], X, attrs)
        return self.loop(f, [x, *state], grow)[0], state


class Branches(Topic):
    """Control flow without state."""

    def step(self, f, x, state):
        then, other = (
            self.define([X, X], lambda f, x, y, name=name: [f.op(name, [x, y], X)])
            for name in ("Mul", "Sub")
        )
        attrs = f"then_branch = {then}, else_branch = {other}, is_stateless = true"
        return f.op("If", [is_small(f, x), x, *state], X, attrs), state


class DeadCode(Topic):
    def step(self, f, x, state):
        self.define([X], lambda f, x: [x])
        f.op("Neg", [x], X)
        return f.op("Mul", [x, *state], X), state


class SharedCallee(Topic):
    def __init__(self):
        super().__init__()
        self.callee = self.define([X, X], lambda f, x, y: [f.op("Mul", [x, y], X)])[1:]

    def step(self, f, x, state):
        return f.call(self.callee, [x, *state], X), state


class V1ControlFlow(Topic):
    """A conditional and a loop of TensorFlow 1. It needs a `Graph`."""

    def step(self, f, x, state):
        no, yes = f.node(f"Switch {x[0]}, {is_small(f, state[0])[0]} : {X}", [X, X])
        x, _ = f.node(f"Merge {no[0]}, {f.op('Sin', [yes], X)[0]} : {X}", [X, I32])
        (x,) = f.node(f'Enter {x[0]} frame "{len(f.lines)}" : {X}', [X])
        again, token = f.node(f"NextIteration.Source : {X}", [X, None])
        x, _ = f.node(f"Merge {x[0]}, {again[0]} : {X}", [X, I32])
        (go,) = f.node(f"LoopCond {f.op('ToBool', [x], BOOL)[0]} : {BOOL}", [BOOL])
        no, yes = f.node(f"Switch {x[0]}, {go[0]} : {X}", [X, X])
        x = f.op("Sin", [f.op("Neg", [yes], "tensor<*xf32>")], X)
        f.lines.append(f"  tf_executor.NextIteration.Sink[{token[0]}] {x[0]} : {X}\n")
        return f.node(f"Exit {no[0]} : {X}", [X])[0], state


class Arrays(Topic):
    def start(self, f, x, index, steps):
        attrs = "dtype = f32, element_shape = #tf_type.shape<*>"
        return f.ops("TensorArrayV3", [f.const(steps, I32)], [HANDLE, F32], attrs)

    def step(self, f, x, state):
        (array, flow), position = state, f.const(0, I32)
        flow = f.op("TensorArrayWriteV3", [array, position, x, flow], F32)
        return f.op("TensorArrayReadV3", [array, position, flow], X), [array, flow]


class Stacks(Topic):
    def start(self, f, x, index, steps):
        return [f.op("StackV2", [f.const(-1, I32)], HANDLE, "elem_type = f32")]

    def step(self, f, x, state):
        f.op("StackPushV2", [*state, x], X)
        return f.op("StackPopV2", state, X), state


class Lists(Topic):
    def start(self, f, x, index, steps):
        shape = f.const(2, "tensor<2xi32>")
        return [f.op("EmptyTensorList", [shape, f.const(-1, I32)], VARIANT)]

    def step(self, f, x, state):
        longer = f.op("TensorListPushBack", [*state, x], VARIANT)
        first, shape = f.const(0, I32), f.const(2, "tensor<2xi32>")
        return f.op("TensorListGetItem", [longer, first, shape], X), [longer]


class Optionals(Topic):
    def start(self, f, x, index, steps):
        return [f.op("OptionalFromValue", [x], VARIANT)]

    def step(self, f, x, state):
        x = f.op("Mul", [x, f.op("OptionalGetValue", state, X)], X)
        return x, [f.op("OptionalFromValue", [x], VARIANT)]


class SharedOptionals(Topic):
    """Two branches save values of different shapes in one optional, as a gradient does."""

    def step(self, f, x, state):
        optional, chosen = "tensor<!tf_type.variant>", is_small(f, x)

        def branch(operand, result, then, otherwise):
            then, otherwise = (self.define([operand[1]], body) for body in (then, otherwise))
            attrs = f"then_branch = {then}, else_branch = {otherwise}, is_stateless = true"
            return f.op("If", [chosen, operand], result, attrs)

        saved = branch(
            x,
            optional,
            lambda g, y: [g.op("OptionalFromValue", [y], optional)],
            lambda g, _: [g.op("OptionalFromValue", [g.const(1.0, F32)], optional)],
        )
        read = branch(
            saved,
            X,
            lambda g, held: [g.op("OptionalGetValue", [held], X)],
            lambda g, held: [
                g.op("Mul", [g.op("OptionalGetValue", [held], F32), g.const(2.0, X)], X)
            ],
        )
        return read, state


def _main(form):
    main = form("main")
    return main, main.arg(X)


def _callee(form, name, values):
    f = form(name, private=True)
    return f, *(f.arg(type_) for _, type_ in values)


def ops(topic, form, count):
    """One function, in which every step works on the same state."""
    main, x = _main(form)
    state = topic.start(main, x, 0, count)
    for _ in range(count):
        x, state = topic.step(main, x, state)
    return [main.returning(x)]


def variables(topic, form, count):
    """One function, in which every step has state of its own."""
    main, x = _main(form)
    for state in [topic.start(main, x, index, 1) for index in range(count)]:
        x, _ = topic.step(main, x, state)
    return [main.returning(x)]


def functions(topic, form, count):
    """A function for each step, called one after the other."""
    (main, x), texts = _main(form), []
    state = topic.start(main, x, 0, count)
    for index in range(count):
        f, y, *given = _callee(form, f"f{index}", [x, *state])
        texts.append(f.returning(topic.step(f, y, given)[0]))
        x = main.call(f"f{index}", [x, *state], X)
    return [*texts, main.returning(x)]


def operands(topic, form, count):
    """One call takes the state of every step, and ops as wide take their results."""
    main, x = _main(form)
    states = [topic.start(main, x, index, 1) for index in range(count)]
    f, y = _callee(form, "wide", [x])
    results = [topic.step(f, y, [f.arg(type_) for _, type_ in state])[0] for state in states]
    x = main.call("wide", [x, *(value for state in states for value in state)], X)
    return [f.returning(_through_wide_ops(f, results)), main.returning(x)]


def _through_wide_ops(f, values):
    count, zero = len(values), f.const(0, I32)
    values = f.ops("IdentityN", values, [X] * count)
    stacked = f.op("Pack", values, f"tensor<{count}x2x2xf32>")
    values = f.ops("Unpack", [f.op("Tanh", [stacked], stacked[1])], [X] * count)
    rows = f.op("ConcatV2", [*values, zero], f"tensor<{2 * count}x2xf32>")
    values = f.ops("Split", [zero, f.op("Tanh", [rows], rows[1])], [X] * count)
    return f.op("AddN", values, X)


def carried(topic, form, count):
    """One loop carries the state of every step."""
    main, x = _main(form)
    states = [topic.start(main, x, index, 1) for index in range(count)]
    values = [x, *(value for state in states for value in state)]

    def body(f, y, *given):
        width = len(states[0])
        for index in range(0, len(given), width):
            y, _ = topic.step(f, y, given[index : index + width])
        return y, *given

    return [main.returning(topic.loop(main, values, body, form)[0])]


def depth(topic, form, count):
    """A function for each step, which calls the next."""
    (f, x), texts = _main(form), []
    state = topic.start(f, x, 0, count)
    for index in range(count):
        x, state = topic.step(f, x, state)
        texts.append(f.returning(f.call(f"f{index}", [x, *state], X)))
        f, x, *state = _callee(form, f"f{index}", [x, *state])
    return [*texts, f.returning(f.op("Neg", [x], X))]


GROWTHS = (ops, functions, variables, operands, carried, depth)


def program(topic_class, form, growth, count):
    topic = topic_class()
    return "".join(growth(topic, form, count) + topic.functions)
