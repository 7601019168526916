"""Ops on tensor arrays, stacks, lists and optionals, such that few programs fail when run."""

from dataclasses import dataclass, replace

from random_programs.scopes import ANY, BOOL, FLOAT, INT, Value, tensor_type

_HANDLE, _VARIANT = "tensor<2x!tf_type.resource>", "tensor<!tf_type.variant>"
_FLOW = Value("", FLOAT, "other")
_ARRAY_SIZE = 12


@dataclass
class _Room:
    """An index of an array can be written once, and not after it is read."""

    has_shape: bool
    grows: bool
    used: int = 1


def _batch_type(shape, count=None):
    return tensor_type(ANY if shape == ANY else (count, *shape))


def _two(scope, shape):
    return scope.op("Pack", [scope.some_tensor(shape) for _ in "ab"], _batch_type(shape, 2))


def _flow(scope):
    return scope.constant(0.0, "f32")


def new_array(scope):
    shape, grows = scope.shape(), scope.chance(0.3)
    room = _Room(shape != ANY and scope.chance(0.6), grows)
    size = scope.constant(0 if grows else _ARRAY_SIZE)
    if scope.chance(0.15):
        size = scope.op("AddV2", [size, scope.some_int()], INT)
    dims = "x".join(map(str, shape)) if room.has_shape else "*"
    attrs = f"dtype = f32, element_shape = #tf_type.shape<{dims}>, clear_after_read = false"
    attrs += f", dynamic_size = {str(grows).lower()}"
    results = [Value("", _HANDLE, "array", shape, room), _FLOW]
    array, flow = scope.emit("TensorArrayV3", [size], results, attrs)
    first = [array, scope.constant(0), scope.some_tensor(shape), flow]
    scope.emit("TensorArrayWriteV3", first, [_FLOW])
    scope.keep(array)


def write_array(scope):
    array = scope.find("array")
    if array is None or array.facts.used + 2 * scope.turns > _ARRAY_SIZE:
        return
    room, shape = array.facts, array.shape
    index = scope.plus(scope.turn, room.used) if scope.turn else scope.constant(room.used)
    room.used += scope.turns
    if scope.chance(0.7):
        operands = [array, index, scope.some_tensor(shape), _flow(scope)]
        flow = scope.op("TensorArrayWriteV3", operands, FLOAT)
    else:
        room.used += scope.turns
        indices = scope.op("Pack", [scope.plus(index, scope.turns), index], "tensor<2xi32>")
        operands = [array, indices, _two(scope, shape), _flow(scope)]
        flow = scope.op("TensorArrayScatterV3", operands, FLOAT)
    scope.keep(scope.tensor("TensorArrayReadV3", [array, index, flow], shape))


def read_array(scope):
    if (array := scope.find("array")) is None:
        return
    room = array.facts
    scope.keep(
        scope.tensor("TensorArrayReadV3", [array, scope.constant(0), _flow(scope)], array.shape)
    )
    size = scope.op("TensorArraySizeV3", [array, _flow(scope)], INT)
    scope.observe(size)
    if room.has_shape and scope.depth == 0:
        room.used = max(room.used, 2) if room.grows else _ARRAY_SIZE
        indices = scope.op("Range", [scope.constant(0), size, scope.constant(1)], "tensor<?xi32>")
        operands = [array, indices, _flow(scope)]
        attrs = "element_shape = #tf_type.shape<*>"
        scope.observe(scope.op("TensorArrayGatherV3", operands, _batch_type(array.shape), attrs))


def array_gradient(scope):
    array = scope.find("array")
    if array is None or array.facts.grows:
        return
    source = f'source = "{scope.random.choice("gh")}"'
    results = [replace(array, kind="other"), _FLOW]
    gradient, flow = scope.emit("TensorArrayGradV3", [array, _flow(scope)], results, source)
    index = scope.constant(0)
    flow = scope.op(
        "TensorArrayWriteV3", [gradient, index, scope.some_tensor(array.shape), flow], FLOAT
    )
    if scope.depth == 0 and scope.chance(0.5):
        scope.keep(scope.tensor("TensorArrayReadV3", [gradient, index, flow], array.shape))
        array.facts.grows, array.facts.used = True, _ARRAY_SIZE  # nothing more may be written


def split_array(scope):
    """Into pieces that may differ in length."""
    lengths = scope.random.choice([[1, 1, 1], [1, 2], [2, 0, 1], [3]])
    results = [Value("", _HANDLE, "other"), _FLOW]
    attrs = "dtype = f32, clear_after_read = false"
    array, flow = scope.emit("TensorArrayV3", [scope.constant(len(lengths))], results, attrs)
    operands = [array, scope.some_tensor((3,)), scope.constant(lengths, "i64"), flow]
    flow = scope.op("TensorArraySplitV3", operands, FLOAT)
    index = scope.constant(scope.random.randrange(len(lengths)))
    scope.observe(scope.op("TensorArrayReadV3", [array, index, flow], tensor_type(ANY)))
    results = [Value("", type_, "other") for type_ in (tensor_type(ANY), "tensor<?xi64>")]
    for result in scope.emit("TensorArrayConcatV3", [array, flow], results):
        scope.observe(result)


def _push(scope, stack):
    scope.tensor("StackPushV2", [stack, scope.some_tensor(stack.shape)], stack.shape)


def new_stack(scope):
    limit = scope.constant(scope.random.choice([-1, 40]))
    stack = scope.op("StackV2", [limit], _HANDLE, "elem_type = f32", "stack", scope.shape())
    for _ in range(scope.random.randint(1, 3)):
        _push(scope, stack)
    scope.keep(stack)


def use_stack(scope):
    if stack := scope.find("stack"):
        for step in scope.random.choice(["+", "+", "-+", "+-", "++-", "-"]):
            if step == "+":
                _push(scope, stack)
            else:
                scope.keep(scope.tensor("StackPopV2", [stack], stack.shape))


def _list(scope, op, operands, shape, attrs="", kind="list"):
    held = tensor_type(shape) if kind == "list" else _VARIANT
    held = tensor_type(ANY) if kind == "list" and scope.program.vagueness else held
    return scope.op(op, operands, f"tensor<!tf_type.variant<{held}>>", attrs, kind, shape)


def _element_shape(scope, shape):
    return scope.constant(-1 if shape == ANY else list(shape))


def new_list(scope):
    shape = scope.shape()
    hint = _element_shape(scope, ANY if scope.chance(0.4) else shape)
    way = scope.random.choice(["empty", "empty", "reserve", "tensor", "scatter"])
    if way == "tensor":
        made = _list(scope, "TensorListFromTensor", [_two(scope, shape), hint], shape)
    elif way == "scatter":
        operands = [_two(scope, shape), scope.constant([2, 0]), hint, scope.constant(-1)]
        made = _list(scope, "TensorListScatterV2", operands, shape)
    elif way == "reserve":
        made = _list(scope, "TensorListReserve", [hint, scope.plus(scope.some_int(), 1)], shape)
        operands = [made, scope.constant(0), scope.some_tensor(shape)]
        made = _list(scope, "TensorListSetItem", operands, shape)
    else:
        limit = scope.constant(scope.random.choice([-1, -1, 40]))
        made = _list(scope, "EmptyTensorList", [hint, limit], shape)
        made = _list(scope, "TensorListPushBack", [made, scope.some_tensor(shape)], shape)
    scope.keep(made)


def _place_in(scope, held):
    return scope.op("FloorMod", [scope.some_int(), scope.op("TensorListLength", [held], INT)], INT)


def change_list(scope):
    if (held := scope.find("list")) is None:
        return new_list(scope)
    shape, item, attrs = held.shape, scope.some_tensor(held.shape), ""
    way = scope.random.choice(["push", "push", "pop", "set", "grow", "resize", "scatter", "sum"])
    if way == "pop":
        results = [held, Value("", scope.vague(shape), "tensor", shape)]
        held, last = scope.emit("TensorListPopBack", [held, _element_shape(scope, shape)], results)
        scope.keep(last)
        way = scope.random.choice(["push", "grow"])
    if way == "push":
        op, operands = "TensorListPushBack", [held, item]
    elif way == "set":
        op, operands = "TensorListSetItem", [held, _place_in(scope, held), item]
    elif way == "grow":
        op, operands = "TensorListSetItem", [held, scope.plus(scope.some_int(), 1), item]
        attrs = "resize_if_index_out_of_bounds = true"
    elif way == "resize":
        op, operands = "TensorListResize", [held, scope.plus(scope.some_int(), 1)]
    elif way == "scatter":
        indices = scope.op("Pack", [scope.constant(3), scope.some_int()], "tensor<2xi32>")
        op, operands = "TensorListScatterIntoExistingList", [held, _two(scope, shape), indices]
    else:
        op, operands = "AddN", [held, _list(scope, "ZerosLike", [held], shape), held]
    scope.keep(_list(scope, op, operands, shape, attrs))


def read_list(scope):
    if (held := scope.find("list")) is None:
        return
    hint = _element_shape(scope, held.shape)
    if scope.chance(0.4):
        operands = [held, _place_in(scope, held), hint]
        scope.keep(scope.tensor("TensorListGetItem", operands, held.shape))
    elif scope.chance(0.3):
        places = scope.op("Pack", [_place_in(scope, held), scope.constant(0)], "tensor<2xi32>")
        scope.observe(scope.op("TensorListGather", [held, places, hint], _batch_type(held.shape)))
    elif scope.chance(0.3) and held.shape not in ((), ANY):
        results = [Value("", type_, "other") for type_ in (tensor_type(ANY), "tensor<?xi64>")]
        no_lengths = scope.constant([], "i64")
        for result in scope.emit("TensorListConcatV2", [held, hint, no_lengths], results):
            scope.observe(result)
    else:
        scope.observe(scope.op("TensorListStack", [held, hint], _batch_type(held.shape)))
    scope.observe(scope.op("TensorListLength", [held], INT))


def nest_lists(scope):
    if (inner := scope.find("list")) is None:
        return
    shape, outer = inner.shape, scope.find("lists", shape=inner.shape)
    if outer is None:
        operands = [scope.constant([]), scope.constant(-1)]
        outer = _list(scope, "EmptyTensorList", operands, shape, kind="lists")
    elif scope.chance(0.6):
        operands = [outer, _place_in(scope, outer), scope.constant([])]
        return scope.keep(_list(scope, "TensorListGetItem", operands, shape))
    scope.keep(_list(scope, "TensorListPushBack", [outer, inner], shape, kind="lists"))


def new_optional(scope):
    shape = scope.shape()
    operands = [scope.some_tensor(shape), scope.some_int()]
    scope.keep(scope.op("OptionalFromValue", operands, _VARIANT, "", "optional", shape))
    if scope.chance(0.4):
        scope.keep(scope.op("OptionalNone", [], _VARIANT, "", "optional", shape))


def read_optional(scope):
    if (optional := scope.find("optional")) is None:
        return
    there = scope.op("OptionalHasValue", [optional], BOOL)
    results = [Value("", scope.vague(optional.shape), "tensor", optional.shape)]
    results.append(Value("", INT, "int"))
    taken, spared = (type(scope)(scope.program, scope.values) for _ in "ab")
    unpacked = taken.emit("OptionalGetValue", [optional], results)
    item = spared.some_tensor(optional.shape)
    others = [*spared.emit("Cast", [item], results[:1]), spared.some_int()]
    regions = [f"{{\n{s.text('tf.Yield', v)}\n}}" for s, v in ((taken, unpacked), (spared, others))]
    scope.keep(*scope.emit("IfRegion", [there], results, "is_stateless = false", regions))


FAMILIES = {
    "arrays": [new_array, write_array, write_array, read_array, array_gradient, split_array],
    "stacks": [new_stack, use_stack, use_stack, use_stack],
    "lists": [new_list, change_list, change_list, change_list, read_list, read_list],
    "nested lists": [change_list, change_list, nest_lists, nest_lists, read_list],
    "optionals": [new_optional, read_optional],
}
