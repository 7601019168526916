"""Gradients against `tf.GradientTape`: of single ops, traced functions and a training run."""

import runpy

import numpy as np
import pytest
import tensorflow
from gradient_checks import gradient_as_main, results
from paths import ROOT
from samples import FAMILIES, family_samples
from samples.edges import GRID, edge_groups
from samples.making import spread

from tflower import build_module, constant, import_function
from tflower.dialect.opdefs import opdef
from tflower.kernels.tensors import spec_of_array, to_constant
from tflower.rewrite.emitter import current_emitter
from tflower.rewrite.gradients import find_gradient

_COMPARED = (np.float32, np.float64, np.complex64, np.complex128)
_SAMPLES_FOR_EACH_OP = 4
# docs/gradients.md says how each differs. Finite differences confirm ours.
_DIFFERENT = {"TensorScatterUpdate", "MatrixDiagV2", "MatrixDiagPartV2", "MatrixSetDiagV2"}
_DIFFERENT |= {"ScaleAndTranslate", "Betainc", "Polygamma", "Zeta"}
_DIFFERENT |= {"ClipByValue", "FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"}
_DIFFERENT |= {"SelfAdjointEigV2", "Svd"}  # only in their signs; see `test_losses_on_matrices`
_DIFFERENT |= {"ImageProjectiveTransformV2", "ImageProjectiveTransformV3"}
_DIFFERENT_IF_COMPLEX = {"MulNoNan", "Xdivy", "Xlogy", "Xlog1py"}
_DIFFERENT_IF_COMPLEX |= {"TridiagonalSolve", "MatrixSolveLs", "MatrixSquareRoot"}
_DIFFERENT_IF_COMPLEX |= {"LogMatrixDeterminant"}
_DIFFERENT_IF_COMPLEX |= {
    "Sign",
    "SquaredDifference",
    "Cumprod",
    "SegmentProd",
    "UnsortedSegmentProd",
}


def is_float(array):
    return array.dtype in _COMPARED


def ours(sample, seeds):
    def body(*arguments):
        rest = iter(arguments)

        def bind(x):
            return next(rest) if is_float(x) else constant(to_constant(x))

        inputs = [list(map(bind, x)) if isinstance(x, list) else bind(x) for x in sample.inputs]
        made = current_emitter().call(opdef(sample.op), inputs, dict(sample.attrs))
        return [made[index] for index in seeds]

    floats = list(filter(is_float, sample.flat_inputs))
    module = gradient_as_main(build_module(body, *map(spec_of_array, floats)), "seeded")
    return results(module, {f"arg{i}": x for i, x in enumerate([*floats, *seeds.values()])})


def theirs(sample, seeds):
    """None if TensorFlow has no gradient or no kernel for it."""
    definition, watched = opdef(sample.op), []

    def bind(x):
        tensor = tensorflow.constant(x)
        if is_float(x):
            tape.watch(tensor)
            watched.append(tensor)
        return tensor

    dtypes = {"f32": "float32", "f64": "float64", "i32": "int32", "i64": "int64"}
    dtypes |= {"complex<f32>": "complex64", "complex<f64>": "complex128"}
    attrs = {
        name: dtypes[value] if definition.attrs[name].kind == "type" else value
        for name, value in sample.attrs.items()
    }
    try:
        with tensorflow.GradientTape() as tape:
            inputs = [list(map(bind, x)) if isinstance(x, list) else bind(x) for x in sample.inputs]
            named = {arg.name: x for arg, x in zip(definition.inputs, inputs, strict=True)}
            made = tensorflow.nest.flatten(getattr(tensorflow.raw_ops, sample.op)(**named, **attrs))
        found = tape.gradient(
            [made[i] for i in seeds], watched, list(map(tensorflow.constant, seeds.values()))
        )
        return [None if g is None else tensorflow.convert_to_tensor(g).numpy() for g in found]
    except (
        LookupError,
        NotImplementedError,
        TypeError,
        ValueError,
        AttributeError,
        tensorflow.errors.OpError,
    ):
        return None


def is_wrong_in_tensorflow(sample):
    x = sample.flat_inputs[0]
    if sample.op in ("IRFFT", "IRFFT2D"):  # for an input that is cropped
        *lengths, last = sample.inputs[1]
        return x.shape[-len(lengths) - 1 :] != (*lengths, last // 2 + 1)
    if sample.op in ("RFFT", "RFFT2D"):
        return x.shape[-len(sample.inputs[1]) :] != tuple(sample.inputs[1])
    if sample.op == "LogMatrixDeterminant":
        return (np.linalg.cond(x.astype(complex)) > 1e5).any()
    return sample.op == "RGBToHSV" and (x <= 0).any()


def comparable(family, most=_SAMPLES_FOR_EACH_OP):
    by_op = {}
    for sample in family_samples(family):
        rule = find_gradient(sample.op)
        if rule is None or sample.rejected or sample.needs_xla or sample.op in _DIFFERENT:
            continue
        if sample.op in _DIFFERENT_IF_COMPLEX and sample.flat_inputs[0].dtype.kind == "c":
            continue
        if sample.op.endswith("RefIdentity") or sample.attrs.get("method") == "nearest":
            continue
        floats = [x for x in sample.flat_inputs if x.dtype.kind in "fcV"]
        if floats and all(is_float(x) and x.size and np.isfinite(x).all() for x in floats):
            if is_wrong_in_tensorflow(sample):
                continue
            by_op.setdefault(sample.op, []).append(sample)
    return [s for found in by_op.values() for s in spread(found, most)]


def compare(sample, is_strict=False):
    """Returns whether there was anything to compare.

    `is_strict` also demands that ours is not finite where TensorFlow's is not.
    """
    random, made = np.random.default_rng(0), sample.run()
    used = made[:1] if sample.op.startswith(("FusedBatchNorm", "SoftmaxCross", "CTC")) else made
    seeds = {
        index: (random.normal(size=(*y.shape, 2)) @ [1, 1j if y.dtype.kind == "c" else 0]).astype(
            y.dtype
        )
        for index, y in enumerate(used)
        if is_float(y)
    }
    expected = theirs(sample, seeds) if seeds else None
    if expected is None or all(want is None for want in expected):
        return False
    operands = filter(is_float, sample.flat_inputs)
    for x, got, want in zip(operands, ours(sample, seeds), expected, strict=True):
        assert got.shape == x.shape, str(sample)
        if want is not None and want.shape == x.shape:  # a few of TensorFlow's ignore broadcasting
            finite = np.isfinite(want)
            assert not (is_strict and np.isfinite(got[~finite]).any()), str(sample)
            np.testing.assert_allclose(got[finite], want[finite], 2e-3, 2e-4, err_msg=str(sample))
    return True


WITHOUT_GRADIENT_RULES = ("fused", "sampling", "layouts", "warping", "suppression")
_TESTED_APART = ("recurrent",)  # in test_lstm_gradients.py


@pytest.mark.parametrize(
    "family", [f for f in FAMILIES if f not in WITHOUT_GRADIENT_RULES + _TESTED_APART]
)
def test_single_ops(family):
    assert sum(map(compare, comparable(family)))


_DIFFERENT_AT_SINGULAR_POINTS = {"Xdivy", "LogMatrixDeterminant"}


def singular_points(family):
    """Grids of zeros, ones and poles, and samples with ties."""
    for sample in (sample for group in edge_groups(family) for sample in group):
        dtype, op = sample.flat_inputs[0].dtype, sample.op
        if op in _DIFFERENT | _DIFFERENT_AT_SINGULAR_POINTS or find_gradient(op) is None:
            continue
        if dtype != np.float32 and (dtype != np.complex64 or op in _DIFFERENT_IF_COMPLEX):
            continue
        if sample.edge == GRID:
            is_moderate = np.all(
                [(abs(x) < 10) & ~(abs(x) < 0.1) | (x == 0) for x in sample.inputs], 0
            )
            yield sample._replace(inputs=tuple(x[is_moderate] for x in sample.inputs))
        elif sample.edge in ("ties", "zeros") and not (sample.rejected or sample.needs_xla):
            yield sample


@pytest.mark.parametrize("family", ["elementwise", "special", "nn", "reductions", "linalg"])
def test_single_ops_at_singular_points(family):
    assert sum(compare(sample, is_strict=sample.edge == GRID) for sample in singular_points(family))


def by_eigenvectors(x):
    values, vectors = tensorflow.linalg.eigh(x[:3] + tensorflow.transpose(x[:3]) * 0.5)
    return vectors**2 * values


def by_singular_vectors(x):
    s, u, v = tensorflow.linalg.svd(x)
    return tensorflow.matmul(u * s**2, v, transpose_b=True)


def by_warping(x):
    return tensorflow.raw_ops.ImageProjectiveTransformV3(
        images=x[None, ..., None],
        transforms=[[0.9, 0.2, -0.3, -0.1, 1.1, 0.4, 0.01, 0]],
        output_shape=[3, 4],
        fill_value=0.5,
        interpolation="BILINEAR",
    )


def by_gradient_of_batch_norm(x):
    with tensorflow.GradientTape() as tape:
        tape.watch(x)
        y = tensorflow.compat.v1.nn.fused_batch_norm(x[None, None], x[0], x[1])[0] ** 3
    return tape.gradient(y, x)


@pytest.mark.parametrize(
    "function", [by_eigenvectors, by_singular_vectors, by_warping, by_gradient_of_batch_norm]
)
def test_losses_on_matrices(function):
    x = tensorflow.constant(np.random.default_rng(0).normal(size=(4, 3)), "float32")
    with tensorflow.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    module, _ = import_function(function, tensorflow.TensorSpec(x.shape))
    (actual,) = results(gradient_as_main(module), {"arg0": x.numpy()})
    np.testing.assert_allclose(actual, tape.gradient(y, x), 2e-3, 2e-4)


def recurrent(x, w):
    outputs = tensorflow.TensorArray(x.dtype, size=x.shape[0])
    h = tensorflow.zeros_like(x[0])
    for step in tensorflow.range(x.shape[0]):
        h = tensorflow.tanh(x[step] + h @ w)
        if tensorflow.reduce_sum(h) > 0:
            h = h * tensorflow.sigmoid(h)
        outputs = outputs.write(step, h)
    return tensorflow.square(outputs.stack())


def switched(x, w):
    branches = [lambda: x @ w, lambda: tensorflow.sin(x) * w[0], lambda: x]
    index = tensorflow.cast(tensorflow.argmax(w[0]), "int32")
    return tensorflow.map_fn(tensorflow.nn.softmax, tensorflow.switch_case(index, branches)) ** 2


def attention(x, w):
    scores = tensorflow.einsum("...id,...jd->...ij", x @ w, x)
    mixed = tensorflow.nn.softmax(scores) @ x
    mean, variance = tensorflow.nn.moments(mixed, [-1], keepdims=True)
    return tensorflow.nn.gelu((mixed - mean) * tensorflow.math.rsqrt(variance + 1e-3))


def penalised(x, w):
    with tensorflow.GradientTape() as tape:
        tape.watch(x)
        y = tensorflow.nn.softplus(tensorflow.nn.elu(x @ w)[:, 1:])
    return tensorflow.square(tape.gradient(y, x))


@pytest.mark.parametrize("function", [recurrent, switched, attention, penalised])
def test_traced_functions_twice(function):
    random = np.random.default_rng(1)
    x, w = arguments = [tensorflow.constant(random.normal(size=s)) for s in ((4, 2, 3), (3, 3))]
    with tensorflow.GradientTape() as outer:
        outer.watch(arguments)
        with tensorflow.GradientTape() as inner:
            inner.watch(arguments)
            y = function(x, w)
        first = inner.gradient(y, arguments, unconnected_gradients="zero")
    second = outer.gradient(first, arguments, unconnected_gradients="zero")

    module = import_function(tensorflow.function(function).get_concrete_function(x, w)).module
    for expected in (first, second):
        module = gradient_as_main(module)
        found = results(module, {"arg0": x.numpy(), "arg1": w.numpy()})
        for got, want in zip(found, expected, strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-7, atol=1e-9)


def test_the_example_model_learns_as_in_tensorflow():
    example = runpy.run_path(str(ROOT / "examples" / "train_adadelta.py"))
    inputs, names = example["first_inputs"](), example["SHAPES"]
    state = {k[4:]: tensorflow.Variable(v) for k, v in inputs.items() if k.startswith("var.")}
    expected = []
    for _ in range(12):
        with tensorflow.GradientTape() as tape:
            hidden = tensorflow.tanh(inputs["arg0"] @ state["hidden"] + state["bias"])
            loss = tensorflow.reduce_mean((hidden @ state["output"] - inputs["arg1"]) ** 2)
        expected.append(float(loss))
        for name, gradient in tape.gradient(loss, {name: state[name] for name in names}).items():
            tensorflow.raw_ops.ResourceApplyAdadelta(
                var=state[name].handle,
                accum=state[f"{name}/accum"].handle,
                accum_update=state[f"{name}/update"].handle,
                lr=example["RATE"],
                rho=example["DECAY"],
                epsilon=example["EPSILON"],
                grad=gradient,
            )
    losses = example["train"](12)
    np.testing.assert_allclose(losses, expected, rtol=1e-4)
    assert losses[-1] < losses[0] / 2
