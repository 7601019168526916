from samples.making import positive, rand, rejected, sample


def convolution(args, **attrs):
    made = sample("_FusedConv2D", rand(1, 4, 4, 2), rand(2, 2, 2, 3), args, **attrs)
    geometry = {"strides": (1, 1, 2, 1), "padding": "SAME"}
    return made._replace(
        inputs=(*made.inputs, []), attrs=attrs | geometry | {"num_args": len(args)}
    )


def cases():
    a, b = rand(2, 4), rand(4, 3)
    yield rejected("_UnaryOpsComposition", a, op_names=("Mul",))
    for activation in ((), ("Relu",), ("Relu6",), ("Elu",), ("LeakyRelu",)):
        attrs = {"fused_ops": ("BiasAdd", *activation), "leakyrelu_alpha": 0.25}
        yield sample("_FusedMatMul", a, b, [rand(3)], **attrs)
        yield convolution([rand(3)], **attrs)
    for activation in ("Tanh", "Sigmoid"):
        yield sample("_FusedMatMul", a, b, [rand(3)], fused_ops=("BiasAdd", activation))
    statistics = [rand(3), rand(3), rand(3), positive(3)]
    yield convolution(statistics, fused_ops=("FusedBatchNorm", "Relu"), epsilon=0.125)
    yield rejected("_FusedMatMul", a, b, [rand(3)], fused_ops=("BiasAdd", "Sin"))
