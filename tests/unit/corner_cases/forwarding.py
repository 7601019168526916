import numpy as np
from samples.making import rand, rejected, sample

from tflower.kernels.tensors import to_constant


def cases():
    yield sample("Const", value=to_constant(rand(2, 3, dtype="string")), dtype="string")
    for dtype in ("f32", "i64", "i1", "string"):
        for shape in ((), (0,), (1,)):
            yield sample("ToBool", rand(*shape, dtype=dtype))
    yield sample("IdentityN", [rand(2), rand(dtype="i32")])
    yield sample("ToBool", 0.0)
    yield sample("ToBool", np.array(b"", object))
    yield sample("FakeParam", dtype="f32", shape=(None, 2))
    yield sample("EnsureShape", rand(2, 3), shape=None)
    yield rejected("EnsureShape", rand(2, 3), shape=(None, 4))
    for op in ("CheckNumerics", "CheckNumericsV2"):
        yield rejected(op, [1.0, np.inf], message="infinite")
        yield rejected(op, [np.nan], message="not a number")
    yield rejected("Assert", False, [rand(dtype="string"), rand(5)], summarize=2)
