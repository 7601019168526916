"""Programs of any size for the benchmarks, as MLIR text."""

import random
from itertools import cycle

F32, I32, HANDLE = "tensor<f32>", "tensor<i32>", "tensor<!tf_type.resource>"


class Function:
    """Collects one-line ops. A value is a pair of its name and its type."""

    def __init__(self, name, private=False):
        self.head = f"func.func {'private ' * private}@{name}"
        self.args, self.lines = [], []

    def arg(self, type_, attrs=""):
        name = f"%arg{len(self.args)}"
        self.args.append(f"{name}: {type_} {{{attrs}}}" if attrs else f"{name}: {type_}")
        return name, type_

    def ops(self, name, operands, types, attrs=""):
        stem = f"%{len(self.lines)}"
        binding = {0: "", 1: f"{stem} = "}.get(len(types), f"{stem}:{len(types)} = ")
        outputs = types[0] if len(types) == 1 else f"({', '.join(types)})"
        call = f'"tf.{name}"({joined(operands, 0)}){attrs and f" {{{attrs}}}"}'
        self.lines.append(f"  {binding}{call} : ({joined(operands, 1)}) -> {outputs}\n")
        return [(stem + f"#{i}" * (len(types) > 1), type_) for i, type_ in enumerate(types)]

    def op(self, name, operands, type_, attrs=""):
        return self.ops(name, operands, [type_], attrs)[0]

    def const(self, literal, type_):
        return self.op("Const", [], type_, f"value = dense<{literal}> : {type_}")

    def variable(self, name, type_):
        handle = f"tensor<!tf_type.resource<{type_}>>"
        return self.op("VarHandleOp", [], handle, f'container = "", shared_name = "{name}"')

    def call(self, callee, operands, type_):
        attrs = f'config = "", config_proto = "", executor_type = "", f = @{callee}'
        return self.op("StatefulPartitionedCall", operands, type_, attrs)

    def returning(self, *values):
        args = ", ".join(self.args)
        end = f"  return {joined(values, 0)} : {joined(values, 1)}\n}}\n"
        return f"{self.head}({args}) -> ({joined(values, 1)}) {{\n{''.join(self.lines)}{end}"


def joined(values, field):
    return ", ".join(value[field] for value in values)


def optimizers(count):
    """One training step with `count` updates, of four optimizers on 48 shapes."""
    main = Function("main")
    lr, power, scale = (main.arg(F32) for _ in range(3))
    decay, epsilon = main.const(0.9, F32), main.const("1.0e-7", F32)
    forms = [
        ("Adam", 3, [power, power, lr, decay, decay, epsilon], []),
        ("AdagradV2", 2, [lr, epsilon], []),
        ("RMSProp", 3, [lr, decay, decay, epsilon], []),
        ("Momentum", 2, [lr], [decay]),
    ]
    for index, (name, slots, before, after) in zip(range(count), cycle(forms)):
        type_ = f"tensor<{64 * (1 + index // 4 % 16)}x{(1, 64, 256)[index % 3]}xf32>"
        state = [main.variable(f"layer_{index}/{slot}", type_) for slot in range(slots)]
        weights = main.op("ReadVariableOp", state[:1], type_)
        penalty = main.op("Mul", [weights, main.const(f"0.00{1 + index % 50}", F32)], type_)
        grad = main.op(
            "AddV2", [main.op("RealDiv", [main.arg(type_), scale], type_), penalty], type_
        )
        main.ops(f"ResourceApply{name}", [*state, *before, grad, *after], [])
    return main.returning(lr)


def writing_loop(name, type_):
    """The condition and the body. TensorFlow's pass fails unless the body takes the gradient."""
    cond, body = (Function(f"{name}_{part}", private=True) for part in ("cond", "body"))
    step, *_ = map(cond.arg, (I32, HANDLE, F32, type_))
    goes_on = cond.op("Less", [step, cond.const(4, I32)], "tensor<i1>")
    step, array, flow, value = map(body.arg, (I32, HANDLE, F32, type_))
    grad, flow = body.ops("TensorArrayGradV3", [array, flow], [HANDLE, F32], 'source = "g"')
    for target in (array, grad):
        flow = body.op("TensorArrayWriteV3", [target, step, value, flow], F32)
    following = body.op("AddV2", [step, body.const(1, I32)], I32)
    return [cond.returning(goes_on), body.returning(following, array, flow, value)]


def arrays(count):
    """`count` functions that each write, read and gather a TensorArray and its gradient.

    Every third one writes in a loop.
    """
    main, texts, values = Function("main"), [], {}
    for index in range(count):
        width, function = 16 * (1 + index % 8), Function(f"f{index}", private=True)
        type_ = f"tensor<{width}xf32>"
        value, zero = function.arg(type_), function.const(0, I32)
        attrs = f"clear_after_read = false, dtype = f32, element_shape = #tf_type.shape<{width}>"
        size = function.const(4 + index % 5, I32)
        array, flow = function.ops("TensorArrayV3", [size], [HANDLE, F32], attrs)
        if index % 3 == 0:
            carried = [zero, array, flow, value]
            texts += writing_loop(f"f{index}", type_)
            attrs = f"body = @f{index}_body, cond = @f{index}_cond, is_stateless = false"
            _, array, flow, _ = function.ops("While", carried, [x[1] for x in carried], attrs)
        else:
            for position in (zero, function.const(2, I32)):
                flow = function.op("TensorArrayWriteV3", [array, position, value, flow], F32)
        read = function.op("TensorArrayReadV3", [array, zero, flow], type_)
        grad, flow = function.ops("TensorArrayGradV3", [array, flow], [HANDLE, F32], 'source = "g"')
        flow = function.op("TensorArrayWriteV3", [grad, zero, read, flow], F32)
        picks = function.const([0, 2], "tensor<2xi32>")
        rows = function.op("TensorArrayGatherV3", [grad, picks, flow], f"tensor<2x{width}xf32>")
        texts.append(function.returning(function.op("Sum", [rows, zero], type_)))
        values[type_] = main.call(f"f{index}", [values.get(type_) or main.arg(type_)], type_)
    return "".join(texts) + main.returning(*values.values())


def weights(mebibytes):
    """32 layers whose constants hold `mebibytes` of f32 data."""
    main, generator, layers = Function("main"), random.Random(0), 32
    side = int((mebibytes * 2**20 / layers / 4) ** 0.5)
    value = main.arg(f"tensor<8x{side}xf32>")
    for _ in range(layers):
        data = generator.randbytes(4 * side * side).hex().upper()
        kernel = main.const(f'"0x{data}"', f"tensor<{side}x{side}xf32>")
        value = main.op("Relu", [main.op("MatMul", [value, kernel], value[1])], value[1])
    return main.returning(value)
