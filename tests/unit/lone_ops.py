"""Any op of the table in a function of its own, to find out what TensorFlow's passes do with it."""

import runpy

from paths import ROOT

TABLE_TOOL = runpy.run_path(str(ROOT / "tools" / "generate_op_table.py"))


def function_of(definition, returned, known=False):
    """A function with two copies of an op. Many ops do not verify in it, for their attributes.

    If `known`, variables and results have three elements, and integer operands are the constant 1.
    """

    def tensor(arg):
        preferred = "i64" if known or arg.name == "shape" else "f32"
        dtypes = [arg.dtype] if arg.dtype else [preferred, *TABLE_TOOL["DTYPES"]]
        dtype = next((d for d in dtypes if arg.dtypes is None or d in arg.dtypes), "f32")
        prefix = "!tf_type." if dtype in TABLE_TOOL["DIALECT"] else ""
        content = "<tensor<3xi64>>" if known else "<tensor<*xf32>>"
        held = content if dtype in ("resource", "variant") else ""
        return f"tensor<*x{prefix}{dtype}{held}>"

    def value(attr):
        return f'"{attr.choices[0]}"' if attr.choices else TABLE_TOOL["PLAUSIBLE"].get(attr.kind)

    inputs, outputs = list(map(tensor, definition.inputs)), list(map(tensor, definition.outputs))
    if known:
        outputs = [type_.replace("*x", "3x", 1) for type_ in outputs]
    args = [f"%a{index}" for index in range(len(inputs))]
    signature, lines = [], []
    for index, (arg, type_) in enumerate(zip(args, inputs, strict=True)):
        if known and type_ in ("tensor<*xi32>", "tensor<*xi64>", "tensor<*xui64>"):
            inputs[index] = scalar = type_.replace("*x", "")
            lines.append(f'{arg} = "tf.Const"() {{value = dense<1> : {scalar}}} : () -> {scalar}')
        else:
            signature.append(f"{arg}: {type_}")
    attrs = [f"{a.name} = {value(a) or '[]'}" for a in definition.attrs.values() if a.required]
    op = f'"tf.{definition.name}"({", ".join(args)}) {{{", ".join(attrs)}}}'
    op += f" : ({', '.join(inputs)}) -> ({', '.join(outputs)})"
    lines += [f"%{name}:{len(outputs)} = {op}" if outputs else op for name in "xy"]
    types = ", ".join(outputs[:1] * 2) if returned else ""
    lines.append(f"return %x#0, %y#0 : {types}" if types else "return")
    return f"func.func @f({', '.join(signature)}) -> ({types}) {{\n" + "\n".join(lines) + "\n}"
