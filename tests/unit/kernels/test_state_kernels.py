"""Every stateful kernel against TensorFlow's."""

import numpy as np
import pytest
from samples_state import OPTIMIZERS, SAMPLES
from state_scripts import log_of

from tflower.engines import numpy_engine
from tflower.kernels.table import KERNELS
from tflower.kernels.tensors import dtype_name

FAMILIES = ("variables", "optimizers", "arrays", "stacks", "lists", "optionals")
TOLERANCES = {"f16": 1e-2, "bf16": 8e-2, "f64": 1e-12}


@pytest.mark.parametrize("name", SAMPLES)
def test_agrees_with_tensorflow(name):
    pytest.importorskip("tensorflow")
    from tflower.engines import tensorflow_engine

    wanted = log_of(SAMPLES[name], tensorflow_engine.run_op)
    found = log_of(SAMPLES[name], numpy_engine.run_op)
    for step, ((op, got), (_, want)) in enumerate(zip(found, wanted, strict=True)):
        where = f"{op}, entry {step} of the log"
        if want is None or want.dtype.kind in "Obiu":
            np.testing.assert_array_equal(got, want, err_msg=where, strict=True)
            continue
        assert (got.dtype, got.shape) == (want.dtype, want.shape), where
        tolerance = TOLERANCES.get(dtype_name(want.dtype), 2e-5)
        wide = np.complex128 if want.dtype.kind == "c" else np.float64
        np.testing.assert_allclose(
            got.astype(wide), want.astype(wide), tolerance, tolerance, err_msg=where
        )


def test_every_stateful_kernel_has_a_sample():
    sampled = {op for script in SAMPLES.values() for op, _ in log_of(script, numpy_engine.run_op)}
    stateful = {
        name
        for name in KERNELS.names()
        if KERNELS.find(name).function.__module__.rpartition(".")[2] in FAMILIES
    }
    assert len(OPTIMIZERS) == 57
    assert set(OPTIMIZERS) <= stateful
    assert stateful - sampled == set()
