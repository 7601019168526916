"""Gives huge splats to ops of each sort, in every pass. As a script, it has 1 GB to do so."""

import resource

import fuzzing

from tflower.passes.infra.registry import built_in_pass_names

_BIG = "100000x100000x"
_CONSTANTS = {
    "x": ("0.0", f"{_BIG}f32"),
    "y": ("2.0", f"{_BIG}f32"),
    "mask": ("true", f"{_BIG}i1"),
    "ints": ("1", f"{_BIG}i32"),
    "line": ("1.0", "2000000000xf32"),
    "list": ("0", "2000000000xi32"),
    "image": ("1.0", f"1x{_BIG}1xf32"),
    "pixel": ("1.0", "1x1x1x1xf32"),
    "real": ("1.0", "f32"),
    "zero": ("0", "i32"),
    "one": ("1", "i32"),
    "many": ("2000000000", "i32"),
    "shape": ("100000", "2xi32"),
    "vast": ("2000000000", "2xi32"),
    "origin": ("0", "2xi32"),
    "step": ("1", "2xi32"),
    "pads": ("50000", "2x2xi32"),
}
USES = (
    "ScatterNd list real shape",
    "AddV2 x y", "RealDiv x y", "Mul y real", "Pow y y", "Maximum x x", "MatMul x y",
    "BatchMatMulV2 image image", "SelectV2 mask x y", "Softmax x", "AddN x y y", "Pack x y",
    "Sum x zero", "Sum real list", "Mean x list", "Cumsum x one", "Transpose x list",
    "Reshape x list", "Fill shape real", "Fill list real", "BroadcastTo real shape",
    "Tile x shape", "Tile x list", "ConcatV2 x y zero", "Pad x pads", "Slice x origin shape",
    "StridedSlice x origin shape step", "ReverseV2 x list", "GatherV2 line ints zero",
    "GatherNd real list", "GatherNd x ints", "DynamicStitch list line", "Diag line",
    "UnsortedSegmentSum line list many", "SegmentSum line list", "OneHot list many real real",
    "MatrixBandPart x zero one", "ResizeBilinear pixel vast", "LinSpace real real many",
    "InvertPermutation:i32 list", "Range:i32 zero many one", "Where:i64 mask", "Cast:i32 x",
)  # fmt: skip


def _constant(name):
    value, type_ = _CONSTANTS[name]
    type_ = f"tensor<{type_}>"
    return f'%{name} = "tf.Const"() {{value = dense<{value}> : {type_}}} : () -> {type_}\n'


def _function(name, constants, body, result):
    head = f"func.func @{name}() -> {result} {{\n{''.join(map(_constant, constants))}"
    return f"{head}{body}\nreturn %r : {result}\n}}\n"


def _use(index, use):
    head, *names = use.split()
    op, _, dtype = head.partition(":")
    result = f"tensor<*x{dtype or 'f32'}>"
    operands = ", ".join(f"%{name}" for name in names)
    types = ", ".join(f"tensor<{_CONSTANTS[name][1]}>" for name in names)
    body = f'%r = "tf.{op}"({operands}) : ({types}) -> {result}'
    return _function(f"f{index}", dict.fromkeys(names), body, result)


def _state():
    big, handle = f"tensor<{_BIG}f32>", "tensor<2x!tf_type.resource>"
    variable = f"tensor<!tf_type.resource<{big}>>"
    body = f"""
      %h, %flow = "tf.TensorArrayV3"(%many) {{dtype = f32, element_shape = #tf_type.shape<*>}}
        : (tensor<i32>) -> ({handle}, tensor<f32>)
      %next = "tf.TensorArrayWriteV3"(%h, %one, %y, %flow)
        : ({handle}, tensor<i32>, {big}, tensor<f32>) -> tensor<f32>
      %r = "tf.TensorArrayReadV3"(%h, %one, %next) : ({handle}, tensor<i32>, tensor<f32>) -> {big}
      %v = "tf.VarHandleOp"() {{shared_name = "v"}} : () -> {variable}
      "tf.ResourceApplyGradientDescent"(%v, %real, %y) : ({variable}, tensor<f32>, {big}) -> ()"""
    return _function("main", ("many", "one", "y", "real"), body, big)


def main():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    programs = [_state(), *(_use(index, use) for index, use in enumerate(USES))]
    for name in built_in_pass_names():
        if name not in fuzzing.NEED_OPTIONS:
            fuzzing.check_pass("".join(programs), name)
    # Together, one op's refusal would hide what becomes of the others.
    for program in programs:
        fuzzing.check_pass(program, "tf-lower-to-stablehlo")


if __name__ == "__main__":
    main()
