"""A custom gradient is used or refused, whatever passes have run before `--tf-gradients`."""

import re
from itertools import product

import numpy as np
import pytest
from gradient_checks import copy_after, gradient_as_main, gradients, results

from tflower import TflowerError, add_gradients, parse, run, run_pipeline, to_text
from tflower.dialect import ir
from tflower.dialect.symbols import Symbols
from tflower.passes.infra.registry import built_in_pass_names

X = np.array([0.75, -1.5], np.float32)
VARIABLE = "tensor<!tf_type.resource<T>>"
CALL = '<{config = "", config_proto = "", executor_type = "", f = @f}>'
REVERSAL = """
func.func private @f(%x: T) -> T attributes {tf.gradient = @g} {
  return %x : T
}
func.func private @g(%x: T, %dy: T) -> T {
  %same = func.call @f(%dy) : (T) -> T
  %0 = "tf.Neg"(%same) : (T) -> T
  return %0 : T
}
"""
WITH_FUNCTION = """
  tflower.gradient = @negate, tflower.gradient_arguments = ["dy0"],
  tflower.gradient_results = ["dx1"], _gradient_op_type = "Reversal"
"""
NEGATE = """
func.func private @negate(%dy: T) -> T {
  %0 = "tf.Neg"(%dy) : (T) -> T
  return %0 : T
}
"""
NAMED = '{_gradient_op_type = "Mine"}'


def program(body, functions=""):
    text = f"func.func @main(%x: T) -> T {{\n{body}\n  return %y : T\n}}\n{functions}"
    for short, type_ in (("T", "2xf32"), ("I", "i32"), ("B", "i1")):
        text = re.sub(rf"\b{short}\b", f"tensor<{type_}>", text)
    return parse(text)


def integer(name, value):
    return f'%{name} = "tf.Const"() <{{value = dense<{value}> : I}}> : () -> I\n'


def loop(step):
    """Three steps, each from `%a` to `%b`."""
    return f"""{integer("zero", 0)}{integer("one", 1)}{integer("three", 3)}
    %n, %y = "tf.WhileRegion"(%zero, %x) <{{is_stateless = true}}> ({{
    ^bb0(%i: I, %a: T):
      %more = "tf.Less"(%i, %three) : (I, I) -> B
      "tf.Yield"(%more) : (B) -> ()
    }}, {{
    ^bb0(%i: I, %a: T):
      %j = "tf.AddV2"(%i, %one) : (I, I) -> I
      {step}
      "tf.Yield"(%j, %b) : (I, T) -> ()
    }}) : (I, T) -> (I, T)"""


CHOICE = f"""{integer("axis", 0)}
  %zeros = "tf.ZerosLike"(%x) : (T) -> T
  %signs = "tf.Greater"(%x, %zeros) : (T, T) -> tensor<2xi1>
  %c = "tf.Any"(%signs, %axis) : (tensor<2xi1>, I) -> B
"""
STORE = f"""
  %v = "tf.VarHandleOp"() <{{container = "", shared_name = "v"}}> : () -> {VARIABLE}
  "tf.AssignVariableOp"(%v, %x) : ({VARIABLE}, T) -> ()
"""
LIST = "tensor<!tf_type.variant<tensor<f32>>>"
TO_LIST = f"""
  %shape = "tf.Const"() <{{value = dense<> : tensor<0xi32>}}> : () -> tensor<0xi32>
  %list = "tf.TensorListFromTensor"(%x, %shape) MARK : (T, tensor<0xi32>) -> {LIST}
  %y = "tf.TensorListStack"(%list, %shape) : ({LIST}, tensor<0xi32>) -> T
"""

# The gradient of each is -1, and the derivative of its code is not.
REVERSED = {
    "func.call": ("%y = func.call @f(%x) : (T) -> T", REVERSAL),
    "PartitionedCall": (f'%y = "tf.PartitionedCall"(%x) {CALL} : (T) -> T', REVERSAL),
    "graph": (
        """%y = tf_executor.graph {
          %0, %done = tf_executor.island wraps "tf.LegacyCall"(%x) <{f = @f}> : (T) -> T
          tf_executor.fetch %0 : T
        }""",
        REVERSAL,
    ),
    "loop": (loop("%b = func.call @f(%a) : (T) -> T"), REVERSAL),
    "body of a branch": (
        CHOICE + '%y = "tf.If"(%c, %x) <{then_branch = @f, else_branch = @f, is_stateless = true}>'
        " : (B, T) -> T",
        REVERSAL,
    ),
    "constant result": (
        f"""%0 = "tf.Const"() <{{value = dense<2.0> : T}}> : () -> T
        %y, %1 = "tf.IdentityN"(%0, %x) {{{WITH_FUNCTION}}} : (T, T) -> (T, T)""",
        NEGATE,
    ),
    "equal but for the mark": (
        f"""%plain, %0 = "tf.IdentityN"(%x, %x) : (T, T) -> (T, T)
        %marked, %1 = "tf.IdentityN"(%x, %x) {{{WITH_FUNCTION}}} : (T, T) -> (T, T)
        %2 = "tf.AddV2"(%plain, %marked) : (T, T) -> T
        %y = "tf.AddV2"(%2, %marked) : (T, T) -> T""",
        NEGATE,
    ),
    "variable": (
        STORE + f"%y = func.call @f(%v) : ({VARIABLE}) -> T",
        f"""func.func private @f(%v: {VARIABLE}) -> T attributes {{tf.gradient = @g}} {{
          %0 = "tf.ReadVariableOp"(%v) : ({VARIABLE}) -> T
          return %0 : T
        }}
        func.func private @g(%v: {VARIABLE}, %dy: T) -> T {{
          %0 = "tf.Neg"(%dy) : (T) -> T
          return %0 : T
        }}""",
    ),
}
# The derivative of each is 1.
REFUSED = {
    "IdentityN": (f'%y, %0 = "tf.IdentityN"(%x, %x) {NAMED} : (T, T) -> (T, T)',),
    "Identity in a loop": (loop(f'%b = "tf.Identity"(%a) {NAMED} : (T) -> T'),),
    "op that a pattern removes": (
        f'%0 = "tf.Neg"(%x) {NAMED} : (T) -> T\n%y = "tf.Neg"(%0) : (T) -> T',
    ),
    "op without a derivative": (
        f'%0 = "tf.ZerosLike"(%x) {NAMED} : (T) -> T\n%y = "tf.AddV2"(%0, %x) : (T, T) -> T',
    ),
    "island": (
        f"""%y = tf_executor.graph {{
          %0, %done = tf_executor.island wraps "tf.Identity"(%x) {NAMED} : (T) -> T
          tf_executor.fetch %0 : T
        }}""",
    ),
    "read": (STORE + f'%y = "tf.ReadVariableOp"(%v) {NAMED} : ({VARIABLE}) -> T',),
    "list": (TO_LIST.replace("MARK", NAMED),),
    "call": (
        f'%y = "tf.PartitionedCall"(%x) {CALL} {NAMED} : (T) -> T',
        "func.func private @f(%x: T) -> T { return %x : T }",
    ),
    "function that writes a variable": (
        STORE + f"%y = func.call @f(%v, %x) : ({VARIABLE}, T) -> T",
        f"""func.func private @f(%v: {VARIABLE}, %x: T) -> T attributes {{tf.gradient = @f}} {{
          "tf.AssignVariableOp"(%v, %x) : ({VARIABLE}, T) -> ()
          return %x : T
        }}""",
    ),
    "function of the wrong type": (
        "%y = func.call @f(%x) : (T) -> T",
        "func.func private @f(%x: T) -> T attributes {tf.gradient = @f} { return %x : T }",
    ),
}
TO_STABLEHLO = {"tf-lower-to-stablehlo", "tf-convert-to-stablehlo"}
PASSES = [
    *(name for name in built_in_pass_names() if name not in TO_STABLEHLO),
    "inline{all}",
    "tf-standard-pipeline{enable-inliner}",
]


def after_each_pass(module):
    """Alone, and on code that is inlined and has regions. A pass may refuse a program."""
    start = ["tf-leave-executor", "tf-functional-control-flow-to-regions", "inline"]
    seen = set()
    for source, name in product([module, copy_after(module, *start)], PASSES):
        output = ir.clone(source, {})
        try:
            run_pipeline(output, name)
        except TflowerError:
            continue
        if (text := to_text(output)) not in seen and "@main_grad" not in text:
            seen.add(text)
            yield name, parse(text)


@pytest.mark.parametrize("name", REVERSED)
def test_every_pass_keeps_a_gradient_function(name):
    for pass_, module in after_each_pass(program(*REVERSED[name])):
        if pass_ == "tf-rewrite-to-primitives":
            with pytest.raises(TflowerError, match="custom"):
                gradient_as_main(module)
        else:
            inputs = {"arg0": X, "var.v": X} if "variable" in name else {"arg0": X}
            got = results(gradient_as_main(module, "wrt=0"), inputs)[0]
            assert got.tolist() == [-1, -1], pass_


@pytest.mark.parametrize("name", REFUSED)
def test_every_pass_keeps_a_name(name):
    assert gradients(program(*REFUSED[name]), X, options="ignore-missing-custom") == [[1, 1]]
    for _, module in after_each_pass(program(*REFUSED[name])):
        with pytest.raises(TflowerError, match="custom"):
            gradient_as_main(module, "wrt=0")


@pytest.mark.parametrize("name", [*REVERSED, *REFUSED])
def test_a_lowering_takes_every_mark_and_stablehlo_has_none(name):
    module = program(*(REVERSED | REFUSED)[name])
    wanted = run(module, {"arg0": X})["result0"]
    pure = copy_after(module, "tf-lower-to-pure")
    np.testing.assert_array_equal(run(pure, {"arg0": X})["result0"], wanted)
    for source in (module, pure):
        text = to_text(copy_after(source, "tf-lower-to-stablehlo"))
        assert (text.count("func.func"), "gradient" in text) == (1, False)


@pytest.mark.parametrize("name", ["PartitionedCall-123", "PartitionedCallUnused"])
def test_the_name_that_tensorflow_gives_a_call_is_no_custom_gradient(name):
    body, function = REFUSED["call"]
    assert gradients(program(body.replace("Mine", name), function), X) == [[1, 1]]


def test_a_name_is_refused_only_where_a_gradient_needs_it():
    module = program(
        f"""%0 = "tf.Const"() <{{value = dense<2.0> : T}}> : () -> T
        %constant = "tf.Identity"(%0) {NAMED} : (T) -> T
        %1 = "tf.Identity"(%x) {NAMED} : (T) -> T
        %stopped = "tf.StopGradient"(%1) : (T) -> T
        %2 = "tf.Mul"(%constant, %x) : (T, T) -> T
        %y = "tf.AddV2"(%2, %stopped) : (T, T) -> T"""
    )
    assert gradients(module, X) == [[2, 2]]


def test_the_option_does_not_pass_over_a_function():
    module = program(*REVERSED["loop"])
    assert gradients(module, X, options="ignore-missing-custom") == [[-1, -1]]


def test_a_function_that_a_lowering_cannot_keep_is_refused_afterwards():
    counting = f"""func.func private @negate(%dy: T) -> T {{
      {STORE.replace("%x", "%dy")}
      %0 = "tf.Neg"(%dy) : (T) -> T
      return %0 : T
    }}"""
    module = program(REVERSED["constant result"][0], counting)
    assert gradients(module, X) == [[-1, -1]]
    with pytest.raises(TflowerError, match=r"custom gradient.*changes a variable.*before"):
        gradient_as_main(copy_after(module, "tf-lower-to-pure"))


@pytest.mark.parametrize("written", ['["dy2"]', '["z0"]', "[0]", '"dy0"'])
def test_a_malformed_mark_is_an_error(written):
    body, function = REVERSED["constant result"]
    with pytest.raises(TflowerError, match="needs a list as its attribute"):
        gradient_as_main(program(body.replace('["dy0"]', written), function))


def with_gradient_returned(module, **options):
    main = Symbols(module)["main"]
    end = main.body.block.last_op
    (gradient,) = add_gradients(end.operands[0], [main.args[0]], **options)
    ir.set_operand(end, 0, gradient.value)
    return run(module, {"arg0": X})["result0"].tolist()


def test_add_gradients_does_as_the_pass_does():
    assert with_gradient_returned(program(*REVERSED["loop"])) == [-1, -1]
    with pytest.raises(TflowerError, match="custom gradient 'Mine'"):
        with_gradient_returned(program(*REFUSED["call"]))
    assert with_gradient_returned(program(*REFUSED["call"]), ignore_missing_custom=True) == [1, 1]
