"""Programs that are long, deep or wide, by a size."""

T = "tensor<2xf32>"
HANDLE = f"tensor<!tf_type.resource<{T}>>"


def _function(name, lines, result, arguments=f"%v0: {T}"):
    visibility = "" if name == "main" else "private "
    head = f"func.func {visibility}@{name}({arguments}) -> {T} {{"
    return "\n".join([head, *lines, f"return {result} : {T}", "}\n"])


def chain(size, op="Tanh", type_=T):
    types = [T, *[type_] * (size - 1), T]
    lines = [f'%v{i + 1} = "tf.{op}"(%v{i}) : ({types[i]}) -> {types[i + 1]}' for i in range(size)]
    return _function("main", lines, f"%v{size}")


def unranked_identities(size):
    return chain(size, "Identity", "tensor<*xf32>")


def integer_chain(size):
    shape = "tensor<1xi32>"
    lines = [f'%s0 = "tf.Shape"(%x) : (tensor<?xf32>) -> {shape}']
    lines += [
        f'%s{i + 1} = "tf.Maximum"(%s{i}, %s{i}) : ({shape}, {shape}) -> {shape}'
        for i in range(size)
    ]
    lines += [f'%r = "tf.Reshape"(%v0, %s{size}) : ({T}, {shape}) -> {T}']
    return _function("main", lines, "%r", f"%v0: {T}, %x: tensor<?xf32>")


def updates(size):
    lines = [f'"tf.AssignAddVariableOp"(%h, %v0) : ({HANDLE}, {T}) -> ()'] * (size // 3)
    return _function("main", lines, "%v0", f"%v0: {T}, %h: {HANDLE}")


def islands(size):
    count = size // 3
    lines = [
        f'%v{i + 1}, %c{i} = tf_executor.island wraps "tf.Tanh"(%v{i}) : ({T}) -> {T}'
        for i in range(count)
    ]
    graph = ["%r = tf_executor.graph {", *lines, f"tf_executor.fetch %v{count} : {T}", "}"]
    return _function("main", graph, "%r")


def _caller(name, callee):
    call = f'%r = "tf.LegacyCall"(%v0, %h) {{f = @{callee}}} : ({T}, {HANDLE}) -> {T}'
    lines = [call, f'%t = "tf.Tanh"(%r) : ({T}) -> {T}']
    return _function(name, lines, "%t", f"%v0: {T}, %h: {HANDLE}")


def calls(size):
    names = ["main", *(f"f{i}" for i in range(size // 3))]
    read = [f'%r = "tf.ReadVariableOp"(%h) : ({HANDLE}) -> {T}']
    last = _function(names[-1], read, "%r", f"%v0: {T}, %h: {HANDLE}")
    return "".join(map(_caller, names, names[1:])) + last


def recursion(size):
    return _caller("main", "a") + _caller("a", "b") + _caller("b", "a")


def recursive_entry(size):
    return _caller("main", "main")


def doubling_calls(size):
    """Inlined, it would have 2 ** 40 ops."""

    def twice(name, callee):
        lines = [f"%v{i + 1} = call @{callee}(%v{i}) : ({T}) -> {T}" for i in range(2)]
        return _function(name, lines, "%v2")

    names = ["main", *(f"f{i}" for i in range(40))]
    last = _function(names[-1], [f'%r = "tf.Tanh"(%v0) : ({T}) -> {T}'], "%r")
    return "".join(map(twice, names, names[1:])) + last


def nested_branches(size):
    depth = min(size // 12, 990)
    otherwise = f'}}, {{\n"tf.Yield"(%v0) : ({T}) -> ()\n}}) {{is_stateless = true}}'
    lines = [f'%r{i} = "tf.IfRegion"(%p) ({{' for i in range(depth)]
    lines += [f'%r{depth} = "tf.Tanh"(%v0) : ({T}) -> {T}']
    lines += [
        f'"tf.Yield"(%r{i}) : ({T}) -> ()\n{otherwise} : (tensor<i1>) -> {T}'
        for i in range(depth, 0, -1)
    ]
    return _function("main", lines, "%r0", f"%v0: {T}, %p: tensor<i1>")


def blocks(size):
    lines = [f"cf.br ^b{i}\n^b{i}:" for i in range(size // 3)]
    return _function("main", lines, "%v0")


def wide_sum(size):
    names, types = ", ".join(["%v0"] * size), ", ".join([T] * size)
    return _function("main", [f'%r = "tf.AddN"({names}) : ({types}) -> {T}'], "%r")


PROGRAMS = (
    chain, unranked_identities, integer_chain, updates, islands, calls, recursion,
    recursive_entry, doubling_calls, nested_branches, blocks, wide_sum,
)  # fmt: skip
