"""Where factors are not unique, those of the kernel and of XLA have the defining properties."""

import numpy as np
import pytest
from backends import lowered

import tflower
from tflower import tf
from tflower.kernels.tensors import spec_of_array

pytest.importorskip("jax")
each_engine = pytest.mark.parametrize("engine", ["numpy", "xla"])


def hard_matrices(rows, columns, is_complex):
    random = np.random.default_rng(0)
    real, imag = random.normal(size=(2, rows, columns))
    x, count = real + 1j * imag if is_complex else real, min(rows, columns)
    u, _, v = np.linalg.svd(x, full_matrices=False)
    spectra = [np.ones(count), np.arange(count) // 3, 10.0 ** -np.arange(count)]
    special = [x * 0, np.ones_like(x), np.eye(rows, columns)[::-1], x * 1e200, x * 1e-200]
    return np.array([x, *special, *(u * values @ v for values in spectra)])


def run(engine, body, x):
    module = tflower.build_module(lambda x: body(x), spec_of_array(x))
    if engine == "xla":
        module = lowered(module)
    outputs = tflower.run(module, {"arg0": x}, engine=engine)
    return [value for key, value in outputs.items() if key.startswith("result")]


def assert_close(actual, matrices, tolerance=1e-11):
    scale = np.abs(matrices).max((-2, -1), keepdims=True)
    assert (np.abs(actual - matrices) <= tolerance * scale).all()


def assert_orthonormal(*bases):
    for columns in bases:
        assert_close(columns.conj().mT @ columns, np.eye(columns.shape[-1]))


@each_engine
@pytest.mark.parametrize(("shape", "is_complex"), [((21, 14), False), ((5, 8), True)])
def test_qr_and_singular_values(engine, shape, is_complex):
    x, count = hard_matrices(*shape, is_complex), min(shape)
    q, r, s, u, v = run(
        engine, lambda x: [*tf.Qr(x, full_matrices=True), *tf.Svd(x, full_matrices=True)], x
    )
    assert_orthonormal(q, u, v)
    assert_close(q @ np.triu(r), x)
    assert_close(u[..., :count] * s[:, None] @ v[..., :count].conj().mT, x)
    assert (np.diff(s.real, append=0) <= 0).all()


@each_engine
@pytest.mark.parametrize(("size", "is_complex"), [(21, False), (6, True)])
def test_eigenvectors(engine, size, is_complex):
    x = hard_matrices(size, size, is_complex)
    projection = x[-3, :, :3] @ x[-3, :, :3].conj().T
    x = np.array([*(x + x.conj().mT), projection, np.eye(size) - 2 * projection])
    values, vectors = run(engine, tf.SelfAdjointEigV2, x)
    assert_orthonormal(vectors)
    assert_close(vectors * values[:, None] @ vectors.conj().mT, x)
    assert (np.diff(values.real) >= 0).all()


@each_engine
def test_roots_of_products_of_covariances(engine):
    factors = np.random.default_rng(0).normal(size=(2, 12, 12)) * 3.0 ** -np.arange(12)
    first, second = factors @ factors.mT
    x = np.array([first, first @ (second + np.eye(12)), first * 1e30, np.diag(np.arange(12.0))])
    (root,) = run(engine, tf.MatrixSquareRoot, x)
    assert_close(root @ root, x, 1e-9)
