import numpy as np

from samples.making import ASSORTED, rand, rejected, sample
from tflower.kernels.tensors import to_constant


def samples():
    for dtype in ASSORTED:
        yield sample("Identity", rand(2, dtype=dtype))
        yield sample("Const", value=to_constant(rand(2, 3, dtype=dtype)), dtype=dtype)
    for dtype in ("f32", "i64", "i1", "string"):
        for shape in ((), (0,), (1,)):
            yield sample("ToBool", rand(*shape, dtype=dtype))
    yield sample("HostConst", value=to_constant(np.ones((2, 2), np.int32)), dtype="i32")
    for op in (
        "Snapshot",
        "DeepCopy",
        "StopGradient",
        "PreventGradient",
        "GuaranteeConst",
        "RefIdentity",
        "XlaClusterOutput",
        "DebugGradientIdentity",
        "DebugGradientRefIdentity",
    ):
        yield sample(op, rand(2, 3))
    yield sample("XlaSharding", rand(2), needs_xla=True)
    yield sample("IdentityN", [rand(2), rand(dtype="i32")])
    yield sample("PlaceholderWithDefault", rand(2), shape=(None,))
    yield sample("Print", rand(2), [rand(dtype="i32")], first_n=0)
    yield sample("NoOp")
    yield sample("ToBool", 0.0)
    yield sample("ToBool", np.array(b"", object))
    yield sample("FakeParam", dtype="f32", shape=(None, 2))
    for shape in (None, (None, 3), (2, 3)):
        yield sample("EnsureShape", rand(2, 3), shape=shape)
    yield rejected("EnsureShape", rand(2, 3), shape=(None, 4))
    for op in ("CheckNumerics", "CheckNumericsV2"):
        yield sample(op, rand(3), message="fine")
        yield rejected(op, [1.0, np.inf], message="infinite")
        yield rejected(op, [np.nan], message="not a number")
    yield sample("Assert", True, [rand(2)])
    yield rejected("Assert", False, [rand(dtype="string"), rand(5)], summarize=2)
