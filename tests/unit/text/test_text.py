"""Text is read and printed as TensorFlow's own parser and printer do."""

import numpy as np
import pytest
import tensorflow as tf
from xdsl.ir import Block

import tflower
from tflower.dialect import ir
from tflower.dialect.locations import Source
from tflower.dialect.types import Spec
from tflower.text.parser import parse_source

ATTRIBUTES = [
    "dense<0xFF800000> : tensor<f32>",
    "dense<[0x7FC00001, 0xFFC00000]> : tensor<2xf32>",
    "dense<[0x7C00, 0.1, 6.0e-8]> : tensor<3xf16>",
    "dense<[0xFF80, 3.14159]> : tensor<2xbf16>",
    "dense<[0x7FF8000000000000, 1234567.125, 1.0e22]> : tensor<3xf64>",
    "dense<[0.0, -0.0]> : tensor<2xf32>",
    "dense<[1.0e39, 1.0e-46, 1234567.0]> : tensor<3xf32>",
    "dense<[[1, 1], [1, 1]]> : tensor<2x2xi64>",
    "dense<[255, -128]> : tensor<2xi8>",
    "dense<18446744073709551615> : tensor<ui64>",
    "dense<[(1.0, -2.0), (0.1, 0.0)]> : tensor<2xcomplex<f32>>",
    "dense<[true, false]> : tensor<2xi1>",
    "dense<[[], []]> : tensor<2x0xi32>",
    'dense<"0x0100000002000000"> : tensor<2xi32>',
    f"dense<{list(range(101))}> : tensor<101xi16>",
    'dense<["a>", "\\22\\FF\\n"]> : tensor<2x!tf_type.string>',
    "dense<0.0> : tensor<100000x100000xf32>",
    "sparse<[[0, 1]], 2.000000e+00> : tensor<2x2xf32>",
    '#tf_type<tensor_proto : "0x41"> : tensor<2x!tf_type.qint8>',
    '[1, 2.0, 3.0 : f32, 255 : i8, true, 0x7FF0000000000000 : f64, "é } > ]"]',
    "[#tf_type.shape<>, #tf_type.shape<*>, #tf_type.shape<?x0x3>]",
    '#tf_type.func<@"a b", {z = 1, y}>',
    '#tf_type.func<"", {}>',
    "array<i32: 1, 2>",
    "[array<f32: 0x7F800000, -0.0, 0.1>, array<f64: 0xFFF0000000000000>, array<bf16: 0.1>]",
    "[5.000000e-01 : tf32, 1.000000e+00 : f80, dense<(1,2)> : tensor<2xcomplex<i32>>]",
    'dense<[1, 2]> : tensor<2xi32, "encoded">',
    "tensor<2xf32, {a = dense<0xFF800000> : tensor<f32>}>",
    "tensor<!tf_type.resource<tensor<?xf32, #stablehlo.bounds<4>>>>",
    "(tensor<2x!tf_type.float8e5m2fnuzref>, tensor<!tf_type.uint2ref>) -> !shape.shape",
    "tensor<*x!tf_type.resource<tensor<?x!tf_type.variant<tensor<f32>, tensor<2xi1>>>>>",
    "(tensor<2x!tf_type.int64ref>) -> tensor<!tf_type.quint8>",
]

MODULES = {
    "empty": "",
    "declaration": 'func.func private @d(i32 {tf.a = 1}) -> (i32 {tf.b = "x"})',
    "nested module": "module @a attributes {tf.x} { module { func.func @f() { return } } }",
    "names": """
func.func @f(%c: tensor<i1>, %x: tensor<2xf32>) -> tensor<2xf32> {
  %k = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %u:2 = "tf.Unique"(%x) : (tensor<2xf32>) -> (tensor<?xf32>, tensor<2xi32>)
  %s:2 = "tf.Split"(%k, %x) : (tensor<i32>, tensor<2xf32>) -> (tensor<1xf32>, tensor<1xf32>)
  %r = "tf.IfRegion"(%c) ({
    %a = arith.constant dense<1.0> : tensor<2xf32>
    %b = func.call @f(%c, %a) : (tensor<i1>, tensor<2xf32>) -> tensor<2xf32>
    "tf.Yield"(%b) : (tensor<2xf32>) -> ()
  }, {
    %a, %b = "tf.Unique"(%s#1)
        : (tensor<1xf32>) -> (tensor<?xf32>, tensor<1xi32>)  // over two lines
    %d = builtin.unrealized_conversion_cast %a : tensor<?xf32> to tensor<2xf32>
    "tf.Yield"(%d) : (tensor<2xf32>) -> ()
  }) {is_stateless = true, device = ""} : (tensor<i1>) -> tensor<2xf32>
  %n:2 = "tf.NotAnOp"(%r) {b = 1, a} : (tensor<2xf32>) -> (tensor<f32>, tensor<f32>)
  cf.br ^next(%r : tensor<2xf32>)
^next(%y: tensor<2xf32>):
  func.return %y : tensor<2xf32>
}
""",
    "graph": """
func.func @f(%x: tensor<*xf32>, %p: tensor<i1>, %i: tensor<i32>) -> tensor<*xf32> {
  %g = tf_executor.graph {
    %src:3 = tf_executor.NextIteration.Source : tensor<*xf32> {T = f32}
    %t = tf_executor.ControlTrigger {device = ""}
    %e:2 = tf_executor.Enter %x, %t frame "a" parallel_iterations 3 constant : tensor<*xf32>
    %m:3 = tf_executor.Merge %e#0, %src#0 : tensor<*xf32>
    %l:2 = tf_executor.LoopCond %p : tensor<i1>
    %s:3 = tf_executor.Switch %m#0, %l#0 : tensor<*xf32>
    %n:3 = tf_executor._SwitchN %x, %i of 2 (%t) : tensor<*xf32>
    %w:2 = tf_executor.island(%t) wraps "tf.Neg"(%s#1) : (tensor<*xf32>) -> tensor<*xf32>
    %v:2 = tf_executor.island {
      %0 = "tf.Neg"(%w#0) : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.yield %0 : tensor<*xf32>
    }
    tf_executor.NextIteration.Sink[%src#1] %v#0, %w#1 : tensor<*xf32>
    %o:2 = tf_executor.Exit %s#0 : tensor<*xf32>
    tf_executor.fetch %o#0, %t : tensor<*xf32>, !tf_executor.control
  }
  return %g : tensor<*xf32>
}
""",
    "locations": """
#a = loc("first")
module {
  func.func @f(%x: tensor<f32> loc("x")) {
    %0 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32> loc(fused["Neg:", #a])
    %1 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32> loc(callsite(#a at "g"("m.py":1:2 to :5)))
    %2 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
       loc(unknown)
    %3 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    return loc(#b)
  } loc(#a)
} loc(unknown)
#b = loc("defined later")
""",
}


def assert_same_as_tensorflow(text, debug_info=False):
    expected = tf.mlir.experimental.run_pass_pipeline(text, "", debug_info)
    for fast in (True, False):
        module = parse_source(Source("-", text), fast=fast)
        assert tflower.to_text(module, debug_info=debug_info) == expected
    return expected


@pytest.mark.parametrize("attribute", ATTRIBUTES, ids=lambda text: text[:30])
def test_attribute(attribute):
    assert_same_as_tensorflow(
        f'func.func @f() {{\n"tf.X"() {{a = {attribute}}} : () -> ()\nreturn }}'
    )


@pytest.mark.parametrize(("dtype", "bits"), [("f16", 16), ("bf16", 16), ("f32", 32), ("f64", 64)])
def test_floats_of_every_magnitude(dtype, bits):
    patterns = np.random.default_rng(0).integers(0, 1 << bits, (12, 100), dtype=np.uint64)
    rows = [", ".join(f"0x{bits:X}" for bits in row) for row in patterns.tolist()]
    attrs = ", ".join(f"a{i} = dense<[{row}]> : tensor<100x{dtype}>" for i, row in enumerate(rows))
    printed = assert_same_as_tensorflow(f'"tf.X"() {{{attrs}}} : () -> ()')
    assert tflower.to_text(tflower.parse(printed)) == printed


@pytest.mark.parametrize("name", MODULES)
def test_module(name):
    printed = assert_same_as_tensorflow(MODULES[name])
    assert_same_as_tensorflow(printed)
    generic = tflower.to_text(tflower.parse(printed), generic=True)
    assert tflower.to_text(tflower.parse(generic), generic=True) == generic
    assert "func.func @" not in generic
    tf.mlir.experimental.run_pass_pipeline(generic, "")


@pytest.mark.parametrize(
    "type_",
    [
        "tensor<2x!quant.uniform<i8:f32, 5.000000e-01>>",
        "tensor<*x!quant.any<i8:f32>>",
        "tensor<?xf32, #stablehlo.bounds<4>>",
        'tensor<2x!tf_type.string, "encoded">',
    ],
)
def test_a_type_is_kept_through_passes(type_):
    text = """
      func.func private @declared(T) -> T
      func.func private @same(%x: T) -> T {
        return %x : T
      }
      func.func @main(%x: T) -> T {
        %0 = call @same(%x) : (T) -> T
        return %0 : T
      }""".replace("T", type_)
    assert_same_as_tensorflow(text)
    for pipeline in ("tf-standard-pipeline", "tf-lower-to-pure"):
        tflower.run_pipeline(module := tflower.parse(text), pipeline)
        assert f"@main(%arg0: {type_}) -> {type_} {{" in tflower.to_text(module)


def test_locations_are_kept():
    assert_same_as_tensorflow(MODULES["locations"], debug_info=True)


def test_a_huge_splat_keeps_one_element():
    module = tflower.parse('"tf.X"() {a = dense<1.0> : tensor<1000000x1000000xf64>} : () -> ()')
    assert len(ir.walk(module)[0].attributes["a"].storage) == 8


def test_an_error_has_its_place_a_caret_and_the_node():
    text = 'func.func @f(%x: tensor<f32>) {\n  "tf.Neg"(%x) : (tensor<f32>) -> () loc("n")\n'
    text += "return }"
    with pytest.raises(tflower.TflowerError) as raised:
        tflower.parse(text, "f.mlir")
    assert str(raised.value).splitlines() == [
        "f.mlir:2:3: error: 'tf.Neg' op expected 1 results (y), but found 0 (node 'n')",
        '  "tf.Neg"(%x) : (tensor<f32>) -> () loc("n")',
        "  ^",
    ]


def test_deep_nesting_is_read_up_to_its_limit():
    def nested(depth):
        return '"tf.X"() ({' * depth + "}) : () -> ()" * depth

    assert tflower.to_text(tflower.parse(nested(300))).count("tf.X") == 300
    with pytest.raises(tflower.TflowerError, match="nested more than 1000 deep"):
        tflower.parse(nested(1001))


def test_a_value_that_is_gone_prints_as_unknown():
    module = tflower.parse(
        "func.func @f(%x: tensor<f32>) -> tensor<f32> {\n return %x : tensor<f32>\n}"
    )
    ir.set_operand(ir.walk(module)[-1], 0, Block(arg_types=[Spec("f32").type]).args[0])
    assert "return <<UNKNOWN SSA VALUE>>" in tflower.to_text(module)
