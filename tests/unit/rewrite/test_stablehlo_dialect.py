"""StableHLO as a dialect of the rule language."""

import re
import runpy

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from paths import ROOT
from user_code import user as user

import tflower
from tflower import (
    Rewrite,
    Spec,
    TflowerError,
    Val,
    build_module,
    rule,
    run,
    stablehlo,
    tf,
    to_text,
)
from tflower.dialect.ops import attr_values
from tflower.dialect.stablehlo import TABLE

MATRIX = Spec("f32", (2, 3))
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def from_jax(function, *arguments):
    return tflower.import_stablehlo(jax.jit(function).lower(*arguments).as_text())


def test_the_generated_files_are_current():
    assert TABLE.read_text("utf-8") == generated("generate_stablehlo_table.py", "table_text")
    stub = (ROOT / "src/tflower/rewrite/stablehlo.pyi").read_text("utf-8")
    assert stub == generated("generate_op_stub.py", "stablehlo_stub_text")


def generated(tool, function):
    return runpy.run_path(str(ROOT / "tools" / tool))[function]()


def many_ops(x):
    image = jnp.tile(x, (3, 2))[None, :, :, None]
    convolved = jax.lax.conv(image, jnp.ones((2, 6, 2, 1)), (2, 1), "SAME")
    pooled = jax.lax.reduce_window(image, 0.0, jax.lax.add, (1, 2, 3, 1), (1, 2, 1, 1), "SAME")
    order = jnp.argsort(-x[0])
    looped = jax.lax.fori_loop(0, 3, lambda i, y: y.at[i % 2].add(x[0] * i), x)
    return (
        convolved.sum() + pooled.max() + jax.lax.top_k(x, 2)[0].sum(),
        jnp.einsum("ab,cb->ac", x[:, order], looped).astype(jnp.bfloat16),
        jax.lax.pad(x[::-1, 1::2], 0.0, [(1, -1, 1), (0, 2, 0)]),
        jax.lax.switch(order[0], [jnp.sin, jax.scipy.special.erf], jnp.concatenate([x, x])),
        jnp.abs(jnp.fft.rfft(x)) + jax.lax.reduce_precision(x[:, :2], 5, 4),
    )


def test_what_jax_prints_verifies_and_its_attributes_are_plain_values():
    module = from_jax(many_ops, X)
    by_name = {op.name: attr_values(op) for op in module.walk()}
    assert by_name["stablehlo.dot_general"]["rhs_contracting_dimensions"] == (1,)
    assert by_name["stablehlo.dot_general"]["precision_config"] == ("DEFAULT", "DEFAULT")
    assert by_name["stablehlo.reduce_window"]["padding"] == ((0, 0), (0, 0), (1, 1), (0, 0))
    assert by_name["stablehlo.reduce_window"]["body"] == "stablehlo.add"
    assert by_name["stablehlo.gather"]["start_index_map"] == (1,)
    assert by_name["stablehlo.fft"]["fft_type"] == "RFFT"
    assert by_name["stablehlo.sort"]["comparator"] is None


def test_each_op_is_emitted_again_from_its_plain_attributes():
    module = from_jax(many_ops, X)
    expected, rebuilt = run(module, {"arg0": X}, engine="xla"), set()
    for op in [op for op in module.walk() if op.name.startswith("stablehlo.") and op.results]:
        builder, attrs = getattr(stablehlo, op.name.partition(".")[2]), attr_values(op)
        definition = builder.definition
        if any(
            attr.kind == "region" and not attrs[name] for name, attr in definition.attrs.items()
        ):
            continue
        if definition.regions is None:
            continue
        operands = tflower.dialect.ops.group_operands(op, list(map(Val, op.operands)))
        attrs = {name: value for name, value in attrs.items() if value is not None}
        with tflower.build_before(op):
            made = builder(*operands, **attrs, result_spec=[Val(r).spec for r in op.results])
        for old, new in zip(op.results, made if isinstance(made, list) else [made], strict=True):
            old.replace_all_uses_with(new.value)
        rebuilt.add(definition.name)
    tflower.run_pipeline(module, "canonicalize")
    assert len(rebuilt) > 20
    for key, value in run(module, {"arg0": X}, engine="xla").items():
        assert value.tobytes() == expected[key].tobytes()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(%arg0, %arg0) : (tensor<2x3xf32>, ", "(%arg0) : (", "expected 2 operands"),
        ("array<i64: 1, 0>", "array<i64: 1, 1>", "names the axes [1, 1]"),
        ("array<i64: 1, 0>", "array<i64: 0, 1>", "gives tensor<2x3xf32>, but its result is typed"),
        ("array<i64: 1, 0>", '"up"', "malformed attribute 'permutation'"),
        (" <{permutation = array<i64: 1, 0>}>", "", "requires attribute 'permutation'"),
        ("direction LT", "direction LESS", "malformed attribute 'comparison_direction'"),
        ("stablehlo.add", "stablehlo.xor", "does not take f32"),
    ],
)
def test_ops_are_verified(old, new, message):
    def body(x):
        turned = stablehlo.transpose(stablehlo.add(x, x), permutation=[1, 0])
        return stablehlo.compare(turned, 2.0, comparison_direction="LT")

    text = to_text(build_module(body, MATRIX))
    assert old in text
    with pytest.raises(TflowerError, match=re.escape(message)):
        tflower.parse(text.replace(old, new))


def test_equal_ops_are_merged_and_dead_ones_deleted():
    def body(x):
        def total(combine):
            return stablehlo.reduce([stablehlo.abs(x)], [0.0], dimensions=[1], body=combine)[0]

        stablehlo.sine(x)
        stablehlo.custom_call([x], call_target_name="log", result_spec=[MATRIX])
        return total(stablehlo.add), total(stablehlo.add), total(stablehlo.maximum)

    module = build_module(body, MATRIX)
    tflower.run_pipeline(module, "cse")
    counts = {
        name: to_text(module).count(f"stablehlo.{name}") for name in ("abs", "reduce", "sine")
    }
    assert counts == {"abs": 1, "reduce": 2, "sine": 0}
    assert "custom_call" in to_text(module)


def test_a_rule_rewrites_what_jax_prints(user):
    @rule(exact=False)
    def absorb_transpose(a: Val, b: Val, *, left: tuple) -> Rewrite:
        def product(other, axis):
            axes = {"lhs_contracting_dimensions": left, "rhs_contracting_dimensions": (axis,)}
            return stablehlo.dot_general(a, other, **axes, lhs_batching_dimensions=())

        turned = stablehlo.transpose(b, permutation=(1, 0))
        return Rewrite(stablehlo.multiply(product(turned, 0), 1.0), to=lambda: product(b, 1))

    module = from_jax(lambda x: 1.0 * (x @ x.T), X)
    tflower.run_pipeline(module, tflower.rule_pass("mine", absorb_transpose)())
    assert re.findall(r"stablehlo\.(\w+)\"", to_text(module)) == ["dot_general"]
    assert run(module, {"arg0": X}, engine="xla")["result0"].tolist() == (X @ X.T).tolist()


def test_a_module_of_both_dialects_runs():
    module = build_module(lambda x: tf.Neg(stablehlo.maximum(x + 1, 3.0)), MATRIX)
    assert run(module, {"arg0": X})["result0"].tolist() == (-np.maximum(X + 1, 3)).tolist()


def lowered(body):
    module = build_module(body, MATRIX)
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    return re.findall(r'"(?:stablehlo|chlo)\.(\w+)"', to_text(module))


def test_a_user_adds_and_replaces_lowerings(user):
    with pytest.raises(TflowerError, match="@lowering"):
        lowered(lambda x: tf.MatrixExponential(x, result_spec=x.spec))

    @tflower.composite("Twice")
    def twice(x: Val) -> Val:
        return x + x

    @tflower.lowering(tf.MatrixExponential, tf.Softplus, tf.Tanh, twice)
    def by_a_call(x: Val, /, op_name: str) -> Val:
        tflower.require(x.rank == 2)
        return stablehlo.custom_call([x], call_target_name=op_name, result_spec=[x.spec])[0]

    assert (
        lowered(lambda x: twice(tf.Tanh(tf.Softplus(tf.MatrixExponential(x, result_spec=x.spec)))))
        == ["custom_call"] * 4
    )
    assert lowered(lambda x: tf.Tanh(tf.Reshape(x, [6]))) == ["reshape", "tanh"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x: stablehlo.reshape(x), "needs `result_spec=`"),
        (lambda x: stablehlo.transpose(x), "needs the attribute 'permutation'"),
        (lambda x: stablehlo.compare(x, x, comparison_direction="<"), "or 'LT', not '<'"),
        (lambda x: stablehlo.reduce(x, [0.0], dimensions=[0]), "takes a list as 'inputs'"),
        (lambda x: stablehlo.reduce([x], [0.0], dimensions=[0]), "needs a function as `body=`"),
        (lambda x: stablehlo.add(x, [1.0, 2.0]), "neither broadcasts nor converts"),
        (lambda x: stablehlo.exp(x), "did you mean"),
    ],
)
def test_a_mistake_is_reported_at_its_line(body, message):
    with pytest.raises(TflowerError, match=rf"dialect.py:\d+:\d+: error: .*{message}"):
        build_module(body, MATRIX)
