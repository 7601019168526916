"""Shape inference claims only what holds on every run, and does a linear amount of work."""

import re

import pytest

from tflower.analysis.shapes import steps
from tflower.analysis.shapes.inference import infer_shapes
from tflower.dialect.symbols import Symbols
from tflower.text.parser import parse
from tflower.text.printer import to_text


def inferred(text):
    """Each function's type. `<2xf32>` is short for a tensor type, `!x` for `!tf_type.x`."""
    text = re.sub(r"(?<![a-z])<", "tensor<", text).replace("!", "!tf_type.")
    module = parse(text)
    infer_shapes(module)
    assert not infer_shapes(module)
    symbols = Symbols(parse(to_text(module)))
    return lambda name="main": (
        str(symbols[name].function_type).replace("tensor<", "<").replace("tf_type.", "")
    )


def results(text):
    return inferred(text)().rpartition("-> ")[2]


HANDLE = "<!resource<<*xf32>>>"
VARIABLE = f'%v = "tf.VarHandleOp"() {{shared_name = "v"}} : () -> {HANDLE}'
READ = f'%read = "tf.ReadVariableOp"(%v) : ({HANDLE}) -> <*xf32>'


def assign(value, type_, handle="%v"):
    return f'"tf.AssignVariableOp"({handle}, {value}) : ({HANDLE}, {type_}) -> ()'


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([assign("%a", "<2x3xf32>"), READ], "<2x3xf32>"),
        ([assign("%a", "<2x3xf32>"), assign("%b", "<5x3xf32>"), READ], "<?x3xf32>"),
        ([READ, assign("%a", "<2x3xf32>")], "<*xf32>"),
        ([assign("%a", "<2x3xf32>"), f'"tf.Unknown"(%v) : ({HANDLE}) -> ()', READ], "<*xf32>"),
        (
            [
                VARIABLE.replace("%v", "%same"),
                assign("%a", "<2x3xf32>"),
                assign("%b", "<5x3xf32>", "%same"),
                READ,
            ],
            "<*xf32>",
        ),
        (
            [
                f'%same = "tf.VarHandleOp"() {{shared_name = ""}} : () -> {HANDLE} loc("v")',
                assign("%a", "<2x3xf32>"),
                assign("%b", "<5x3xf32>", "%same"),
                READ,
            ],
            "<*xf32>",
        ),
        (
            [
                '"tf.IfRegion"(%p) ({',
                assign("%a", "<2x3xf32>"),
                '"tf.Yield"() : () -> () }, { "tf.Yield"() : () -> ()',
                "}) {is_stateless = false} : (<i1>) -> ()",
                READ,
            ],
            "<*xf32>",
        ),
    ],
    ids=[
        *("one write", "two writes", "read first", "unknown user"),
        *("alias", "alias by the node's name", "write in a branch"),
    ],
)
def test_a_variable_holds_whatever_could_be_in_it(lines, expected):
    head = "func.func @main(%a: <2x3xf32>, %b: <5x3xf32>, %p: <i1>) -> <*xf32> {"
    assert results("\n".join([head, VARIABLE, *lines, "return %read : <*xf32> }"])) == expected


LIST = "<!variant<<*xf32>>>"


@pytest.mark.parametrize(
    ("middle", "asked", "expected"),
    [
        ("", "%any", "<2x3xf32>"),
        ("", "%other", "<?x3xf32>"),
        (f'"tf.Unknown"(%full) : ({LIST}) -> ()', "%any", "<*xf32>"),
        (
            f'%more = "tf.TensorListPushBack"(%full, %b) : ({LIST}, <5x3xf32>) -> {LIST}',
            "%any",
            "<?x3xf32>",
        ),
    ],
    ids=["one write", "zeros of another shape", "unknown user", "two writes"],
)
def test_a_list_holds_whatever_could_be_read_from_it(middle, asked, expected):
    asked_type = "<i32>" if asked == "%any" else "<2xi32>"
    text = f"""func.func @main(%a: <2x3xf32>, %b: <5x3xf32>, %i: <i32>) -> <*xf32> {{
      %any = "tf.Const"() {{value = dense<-1> : <i32>}} : () -> <i32>
      %other = "tf.Const"() {{value = dense<[9, 3]> : <2xi32>}} : () -> <2xi32>
      %new = "tf.TensorListReserve"(%any, %i) : (<i32>, <i32>) -> {LIST}
      %full = "tf.TensorListSetItem"(%new, %i, %a) : ({LIST}, <i32>, <2x3xf32>) -> {LIST}
      {middle}
      %got = "tf.TensorListGetItem"(%new, %i, {asked}) : ({LIST}, <i32>, {asked_type}) -> <*xf32>
      return %got : <*xf32> }}"""
    assert results(text) == expected


@pytest.mark.parametrize(("second", "expected"), [("2, 3", "<2x3xf32>"), ("4, 3", "<?x3xf32>")])
def test_a_pop_gives_what_all_pushes_have_in_common(second, expected):
    stack = "<2x!resource>"
    text = f"""func.func @main(%x: <f32>, %n: <i32>) -> <*xf32> {{
      %a = "tf.Const"() {{value = dense<[2, 3]> : <2xi32>}} : () -> <2xi32>
      %b = "tf.Const"() {{value = dense<[{second}]> : <2xi32>}} : () -> <2xi32>
      %s = "tf.StackV2"(%n) {{elem_type = i32}} : (<i32>) -> {stack}
      %0 = "tf.StackPushV2"(%s, %a) : ({stack}, <2xi32>) -> <2xi32>
      %1 = "tf.StackPushV2"(%s, %b) : ({stack}, <2xi32>) -> <2xi32>
      %shape = "tf.StackPopV2"(%s) : ({stack}) -> <*xi32>
      %y = "tf.Fill"(%shape, %x) : (<*xi32>, <f32>) -> <*xf32>
      return %y : <*xf32> }}"""
    assert results(text) == expected


def call(result, callee, value, type_="<*xf32>"):
    return f'{result} = "tf.PartitionedCall"({value}) {{f = @{callee}}} : ({type_}) -> <*xf32>\n'


def function(name, body, result="%x"):
    head = f"func.func private @{name}(%x: <*xf32>) -> <*xf32>"
    return f"{head} {{ {body} return {result} : <*xf32> }}\n"


def main_calling(callee, attrs=""):
    body = call("%y", callee, "%x", "<2xf32>")
    return f"func.func @main(%x: <2xf32>) -> <*xf32> {attrs} {{ {body} return %y : <*xf32> }}\n"


def test_recursion_that_changes_the_rank_ends():
    deeper = '%p = "tf.Pack"(%x) : (<*xf32>) -> <*xf32>\n' + call("%y", "f", "%p")
    assert inferred(main_calling("f") + function("f", deeper, "%y"))("f") == "(<*xf32>) -> <*xf32>"


def test_recursion_that_keeps_the_shape_keeps_it():
    text = main_calling("f") + function("f", call("%y", "f", "%x"))
    assert inferred(text)("f") == "(<2xf32>) -> <2xf32>"


def test_a_function_with_a_caller_out_of_sight_keeps_its_arguments():
    text = main_calling("f", "attributes {tf.gradient = @f}") + function("f", "")
    assert inferred(text)("f") == "(<*xf32>) -> <*xf32>"


def test_an_op_that_would_fail_is_left_as_it_is():
    text = """func.func @main(%a: <2xf32>, %b: <3xf32>) -> <*xf32> {
      %vague = "tf.Identity"(%a) : (<2xf32>) -> <*xf32>
      %sum = "tf.AddV2"(%vague, %b) : (<*xf32>, <3xf32>) -> <*xf32>
      return %sum : <*xf32> }"""
    assert results(text) == "<*xf32>"


def test_a_plain_call_keeps_exactly_the_types_of_its_callee():
    text = """func.func @main(%a: <2xf32>, %b: <3xf32>) -> (<*xf32>, <*xf32>) {
      %0:2 = "tf.IdentityN"(%a, %b) : (<2xf32>, <3xf32>) -> (<*xf32>, <*xf32>)
      %1 = func.call @f(%0#0) : (<*xf32>) -> <*xf32>
      %2 = func.call @f(%0#1) : (<*xf32>) -> <*xf32>
      return %1, %2 : <*xf32>, <*xf32> }"""
    assert results(text + function("f", "")) == "(<?xf32>, <?xf32>)"


def test_a_function_with_two_returns_keeps_its_results():
    text = """func.func @main(%a: <2xf32>, %b: <3xf32>, %p: i1) -> <*xf32> {
      %0:2 = "tf.IdentityN"(%a, %b) : (<2xf32>, <3xf32>) -> (<*xf32>, <*xf32>)
      cf.cond_br %p, ^left(%0#0 : <*xf32>), ^right
    ^left(%x: <*xf32>):
      return %x : <*xf32>
    ^right:
      return %0#1 : <*xf32> }"""
    assert results(text) == "<*xf32>"


def test_each_op_of_a_long_chain_of_calls_is_inferred_once(monkeypatch):
    count, real, seen = 300, steps._remembered, []
    monkeypatch.setattr(steps, "_remembered", lambda *args: seen.append(1) or real(*args))
    negate = '%n = "tf.Neg"(%x) : (<*xf32>) -> <*xf32>\n'
    chain = [function(f"f{i}", negate + call("%y", f"f{i + 1}", "%n"), "%y") for i in range(count)]
    text = function(f"f{count}", "") + "".join(reversed(chain)) + main_calling("f0")
    assert results(text) == "<2xf32>"
    assert len(seen) == count


def test_a_wide_op_is_not_inferred_once_for_each_operand(monkeypatch):
    """Each turn of this loop makes one more carried value vague."""
    count, real, seen = 100, steps.infer_results, []
    monkeypatch.setattr(steps, "infer_results", lambda *a: seen.append(a[0].name) or real(*a))

    def listed(pattern):
        return ", ".join(pattern.format(i) for i in range(count))

    entry, types = f"^bb0({listed('%a{}: <*xf32>')}):", listed("<*xf32>")
    shifts = [f'%n{i - 1} = "tf.Neg"(%a{i}) : (<*xf32>) -> <*xf32>' for i in range(1, count)]
    text = f"""func.func @main(%x: <2xf32>, %go: <i1>) -> <*xf32> {{
      %r:{count} = "tf.WhileRegion"({listed("%x")}) ({{
        {entry} "tf.Yield"(%go) : (<i1>) -> () }}, {{
        {entry} {" ".join(shifts)}
        %n{count - 1} = "tf.Unknown"() : () -> <*xf32>
        %sum = "tf.AddN"({listed("%a{}")}) : ({types}) -> <*xf32>
        "tf.Yield"({listed("%n{}")}) : ({types}) -> ()
      }}) {{is_stateless = false}} : ({listed("<2xf32>")}) -> ({types})
      return %r#0 : <*xf32> }}"""
    assert results(text) == "<*xf32>"
    assert 0 < seen.count("AddN") <= 4
