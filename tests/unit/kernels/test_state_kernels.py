"""Every stateful kernel against TensorFlow's."""

from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from state_scripts import STATEFUL, drawn_scripts, log_of, written_scripts

from tflower.dialect.families import family_of
from tflower.engines import numpy_engine
from tflower.engines.errors import NoKernel
from tflower.kernels.tensors import dtype_name

TOLERANCES = {"f16": 1e-2, "bf16": 8e-2, "f64": 1e-12}


def compare(script):
    pytest.importorskip("tensorflow")
    from tflower.engines import tensorflow_kernels

    wanted = log_of(script, tensorflow_kernels.run_op)
    found = log_of(script, numpy_engine.run_op)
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


@pytest.mark.parametrize("name", written_scripts())
def test_a_script_agrees_with_tensorflow(name):
    compare(written_scripts()[name])


@pytest.mark.parametrize("op", STATEFUL)
def test_the_samples_agree_with_tensorflow(op):
    """An op that needs earlier ones on its handle has no sample, and must be in a script."""
    if family_of(op) == "lookups":  # TensorFlow runs the TF1 form of each only in a graph
        assert {op, f"{op}V2"} & scripted_ops()
        return
    compared = 0
    for script in drawn_scripts(op):
        with suppress(NoKernel):  # for this dtype
            compare(script)
            compared += 1
    assert compared if drawn_scripts(op) else op in scripted_ops()


@cache
def scripted_ops():
    logs = (log_of(script, numpy_engine.run_op) for script in written_scripts().values())
    return {op for log in logs for op, _ in log}
