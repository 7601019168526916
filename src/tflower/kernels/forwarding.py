"""Constants, and ops that hand their operand on, some after checking it."""

from __future__ import annotations

from typing import Any

import numpy as np

from tflower.dialect.dense import DenseAttr
from tflower.dialect.types import Shape, shapes_compatible
from tflower.kernels.checks import check, check_scalar, show
from tflower.kernels.table import KernelError, kernel
from tflower.kernels.tensors import Array, has_numpy_dtype, numpy_dtype, to_array, zeros


@kernel("Const", "HostConst")
def constant(*, value: Any) -> Array:
    check(isinstance(value, DenseAttr), "the constant is not written as dense<...>")
    check(has_numpy_dtype(value.spec.dtype), f"NumPy has no dtype for {value.spec.dtype}")
    return to_array(value)


@kernel("Identity", "IdentityN", "RefIdentity", "Snapshot", "DeepCopy", "PlaceholderWithDefault")
@kernel("StopGradient", "PreventGradient", "GuaranteeConst", "XlaClusterOutput", "XlaSharding")
@kernel("DebugGradientIdentity", "DebugGradientRefIdentity", "Print")
def identity(x: Any, *_data: list[Array]) -> Any:
    """`Print` prints nothing."""
    return x


@kernel("NoOp")
def no_op() -> None:
    """It only carries control dependencies."""


@kernel("EnsureShape")
def ensure_shape(x: Array, *, shape: Shape) -> Array:
    if not shapes_compatible(x.shape, shape):
        raise KernelError(f"shape {list(x.shape)} does not fit the ensured shape {show(shape)}")
    return x


@kernel("CheckNumerics", "CheckNumericsV2")
def check_numerics(x: Array, *, message: str) -> Array:
    check(np.isfinite(x).all(), f"{message}: the tensor has NaN or infinite values")
    return x


@kernel("Assert")
def assert_true(condition: Array, data: list[Array], *, summarize: int) -> None:
    check_scalar(condition, "the condition")
    if not condition:
        shown = slice(None if summarize < 0 else summarize)
        details = " ".join(str(item.ravel()[shown].tolist()) for item in data)
        raise KernelError(f"assertion failed: {details}")


@kernel("ToBool")
def to_bool(x: Array) -> np.bool_:
    return np.bool_(bool(x.item()) if x.ndim == 0 else x.size > 0)


@kernel("FakeParam")
def fake_param(*, dtype: str, shape: Shape) -> Array:
    """Stands for a value that the branch not taken would have made; nothing reads it."""
    sizes = tuple(size or 0 for size in shape or ())
    return zeros(sizes, numpy_dtype(dtype if has_numpy_dtype(dtype) else "f32"))
