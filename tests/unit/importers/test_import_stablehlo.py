"""StableHLO as JAX writes it: the import must compute what JAX does."""

import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from user_code import user as user

import tflower

jax = pytest.importorskip("jax")
jnp, lax = jax.numpy, jax.lax

X = np.float32([0.5, -1.5, 2.0, -0.25])
WEIGHTS = np.random.default_rng(0).normal(size=(4, 600)).astype(np.float32)
ADD = """\
// größe
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.add %x, %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}
"""


def regions(x):
    _, grown = lax.while_loop(lambda c: c[0] < 3, lambda c: (c[0] + 1, c[1] * x), (0, x))
    chosen = lax.switch(jnp.argmax(x), [jnp.sin, jnp.cos, jnp.tanh], x)
    return grown, chosen, jnp.sort(x), jnp.cumsum(x), x.at[jnp.array([1, 1])].add(1.0)


def constants(x):
    edges = np.float32([np.nan, -0.0, 0.0, -np.inf])
    narrow = [WEIGHTS[0].astype(dtype) for dtype in (jnp.bfloat16, jnp.float8_e4m3fn, np.int8)]
    return (
        x @ WEIGHTS,
        jnp.where(x > 0, x, -0.0),
        jnp.asarray(edges),
        jnp.where(WEIGHTS[0] > 0, x[0], x[1]),
        x * np.complex64(1 - 2j),
        *(x[0] * jnp.asarray(array).astype(np.float32) for array in narrow),
    )


@partial(lax.composite, name="my.scale")
def scale(x, *, by):
    return x * by


def other_dialects(x):
    mesh = jax.sharding.Mesh(jax.devices()[:1], ("a",))
    x = lax.with_sharding_constraint(x, jax.NamedSharding(mesh, jax.P("a")))
    return *lax.top_k(lax.erf(x), 2), jnp.sinh(x), scale(x, by=3.0)


FORMS = {
    "text": lambda f: f.lower(X).as_text(),
    "locations": lambda f: f.lower(X).as_text(debug_info=True),
    "artifact": lambda f: jax.export.export(f)(X).mlir_module_serialized,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("function", [regions, constants, other_dialects])
def test_the_import_computes_what_jax_does(user, function, form):
    program = FORMS[form](jax.jit(function))
    (user.folder / "model").write_bytes(program if form == "artifact" else program.encode())
    np.savez("in.npz", arg0=X)
    assert user.tflower("import", "model", "-o", "m.mlir") == (0, "", "")
    assert user.opt("m.mlir", "-o", "n.mlir") == (0, "", "")
    assert user.tflower("run", "n.mlir", "--inputs=in.npz", "-o", "out.npz") == (0, "", "")
    with np.load("out.npz") as results:
        for index, expected in enumerate(jax.jit(function)(X)):
            actual = results[f"result{index}"]
            assert (actual.dtype, actual.tobytes()) == (expected.dtype, expected.tobytes()), index
    assert (
        tflower.to_text(tflower.import_stablehlo(program)) == (user.folder / "n.mlir").read_text()
    )


def test_a_call_of_lapack_runs_in_a_process_that_has_traced_nothing(tmp_path):
    matrix = np.float32([[4, 0], [0, 9]])
    (tmp_path / "m.mlir").write_text(jax.jit(jnp.linalg.cholesky).lower(matrix).as_text())
    script = (
        "import tflower; module = tflower.import_stablehlo('m.mlir');"
        f"results = tflower.run(module, {{'arg0': {matrix.tolist()}}}, engine='xla');"
        "print(results['result0'].tolist())"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout == b"[[2.0, 0.0], [0.0, 3.0]]\n", done.stderr


def test_a_python_callback_is_refused_by_the_engine():
    module = tflower.import_stablehlo(
        jax.jit(lambda x: jax.debug.print("{}", x)).lower(X).as_text()
    )
    with pytest.raises(tflower.TflowerError, match="calls back into the Python process"):
        tflower.run(module, {"arg0": X}, engine="xla")


def test_a_crash_of_jaxlib_is_an_error(monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(tflower.TflowerError, match="jaxlib crashed on it"):
        tflower.import_stablehlo(b"ML\xefR")


def test_a_graph_def_whose_first_node_is_named_module_is_not_taken_for_mlir(user):
    (user.folder / "graph").write_bytes(b"\n#\n\tmodule/in\x12\x0bPlaceholder")
    assert "read as a GraphDef" in user.tflower("import", "graph", "--signature=a")[2]


def test_a_file_as_windows_saves_it(user):
    (user.folder / "größe 1.txt").write_bytes(ADD.replace("\n", "\r\n").encode("utf-8-sig"))
    clean = tflower.to_text(tflower.import_stablehlo(ADD))
    assert user.tflower("import", "größe 1.txt", "--no-locations") == (0, clean, "")
    assert '1.txt":3:8)' in user.tflower("import", "größe 1.txt")[1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ADD.replace("%x, %x", "%x, %y"), r"m.mlir:3:26: error: use of undeclared.*\n  %0 = "),
        (ADD.replace("stablehlo.add", "stablehlo.and"), "m.mlir:3:8: error: 'stablehlo.and' op"),
        (
            ADD.replace("add %x, %x : tensor<4xf32>", 'and %x, %x : tensor<4xf32> loc("f.py":7:2)'),
            "f.py:7:2: error: cannot import 'm.mlir': 'stablehlo.and' op",
        ),
        (
            ADD.replace("add %x, %x", "constant dense_resource<__elided__>"),
            "m.mlir:3:27: error: a constant was left out",
        ),
        (ADD[:-3], r"m.mlir:\d+:\d+: error: "),
        (ADD.replace("stablehlo.add %x, %x", r'"stablehlo.\FF"()'), r"m.mlir:3:\d+: error: "),
        ("", "error: .* it has no function"),
        (ADD.encode("utf-16"), "error: .* neither UTF-8 text nor a portable artifact"),
        (b"ML\xefR\x0d", "error: cannot import 'm.mlir': "),
        (b"ML\xefR\rStableHLO_v1.15.0\0\x01", "error: cannot import 'm.mlir': "),
    ],
)
def test_bad_input_is_a_located_error_and_keeps_the_output(user, content, message):
    (user.folder / "m.mlir").write_bytes(content.encode() if isinstance(content, str) else content)
    user.write("out.mlir", "old")
    status, _, errors = user.tflower("import", "m.mlir", "-o", "out.mlir")
    assert (status, (user.folder / "out.mlir").read_text()) == (1, "old")
    assert re.match(message, errors), errors


def test_errors_name_their_remedy(user, monkeypatch):
    user.write("m.mlir", ADD)
    (user.folder / "m.bc").write_bytes(b"ML\xefR\x0d")
    assert "`tflower import`" in user.opt("m.mlir")[2]
    assert "`tflower import`" in user.opt("m.bc")[2]
    assert "read as StableHLO" in user.tflower("import", "m.mlir", "--input-shape=arg0=4")[2]
    assert "would destroy an input" in user.tflower("import", "m.mlir", "-o", "m.mlir")[2]
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "jaxlib.mlir", None)
        assert "tflower[xla]" in user.tflower("import", "m.mlir")[2]
