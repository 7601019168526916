"""Write `dialect/op_table.jsonl` from the installed TensorFlow.

    python tools/generate_op_table.py && python tools/generate_op_stub.py

Signatures come from the OpDef registry. What TensorFlow's MLIR adds to them (which ops it
defines, which attributes are properties, which element types it accepts) is found by
giving its parser one-op programs and reading the verdicts.
"""

import json
import re
from pathlib import Path

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla  # noqa: F401  (registers the Xla* ops)
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session

TABLE = Path(__file__).resolve().parents[1] / "src/tflower/dialect/op_table.jsonl"

BUILTIN = {
    "float32": "f32",
    "float64": "f64",
    "float16": "f16",
    "bfloat16": "bf16",
    "bool": "i1",
    "complex64": "complex<f32>",
    "complex128": "complex<f64>",
    "float8_e4m3fn": "f8E4M3FN",
    "float8_e5m2": "f8E5M2",
    **{f"int{bits}": f"i{bits}" for bits in (32, 64, 16, 8, 4)},
    **{f"uint{bits}": f"ui{bits}" for bits in (32, 64, 16, 8, 4)},
}
DIALECT = ["string", "resource", "variant", "qint8", "quint8", "qint16", "quint16", "qint32"]
DTYPES = [*BUILTIN.values(), *DIALECT]
NO_DTYPE = "i7"
NO_ATTRIBUTE = "affine_map<() -> ()>"
PLAUSIBLE = {
    "int": "1",
    "float": "1.0 : f32",
    "bool": "false",
    "string": '""',
    "type": "f32",
    "shape": "#tf_type.shape<*>",
    "func": "@f",
    "tensor": "dense<0.0> : tensor<f32>",
    "list(int)": "[1, 1, 1, 1, 1]",
    "list(type)": "[f32]",
    "list(shape)": "[#tf_type.shape<*>]",
}


def dtype_name(enum):
    name = tf.as_dtype(enum).base_dtype.name
    return BUILTIN.get(name, name)


def dtype_names(enums):
    return [name for name in map(dtype_name, enums) if name in DTYPES]


def plain_value(kind, value):
    """An AttrValue as JSON; None for an unknown shape, a function or a tensor."""

    def shape(proto):
        return None if proto.unknown_rank else [None if d.size < 0 else d.size for d in proto.dim]

    readers = {
        "int": ("i", int),
        "float": ("f", lambda x: float(f"{x:.7g}")),
        "bool": ("b", bool),
        "string": ("s", bytes.decode),
        "type": ("type", lambda enum: dtype_name(enum) if enum else None),
        "shape": ("shape", shape),
    }
    item = kind.removeprefix("list(").removesuffix(")")
    if item not in readers:
        return None
    field, read = readers[item]
    if item == kind:
        return read(getattr(value, field))
    return [read(x) for x in getattr(value.list, field)]


def verdict(name, inputs=(), outputs=(), attrs=None, regions=""):
    """What TensorFlow's parser says to one op: its error, or "" if it has none."""

    def tensors(dtypes):
        return [f"tensor<*x{'!tf_type.' * (d in DIALECT)}{d}>" for d in dtypes]

    args = ", ".join(f"%{i}: {t}" for i, t in enumerate(tensors(inputs)))
    operands = ", ".join(f"%{i}" for i in range(len(inputs)))
    entries = ", ".join(f"{key} = {value}" for key, value in (attrs or {}).items())
    signature = f"({', '.join(tensors(inputs))}) -> ({', '.join(tensors(outputs))})"
    op = f'"tf.{name}"({operands}) {regions} {{{entries}}} : {signature}'
    try:
        tf.mlir.experimental.run_pass_pipeline(f"func.func @f({args}) {{\n{op}\nreturn }}", "")
    except tf.errors.OpError as error:
        return error.message
    return ""


def properties_in(message):
    printed = re.search(r"see current operation:.*?<\{(.*?)\}> \(", message, re.S)
    return re.findall(r"(\w+) = ", printed[1]) if printed else []


class Prober:
    """Fills in, for an op that TensorFlow's MLIR defines, what its OpDef does not say."""

    def __init__(self):
        self.accepted = {}  # a constraint's description -> the dtypes that satisfy it

    def probe(self, name, row):
        too_many_regions = "({}, {}, {}, {}, {})"
        bare = verdict(name, regions=too_many_regions)
        if not bare:
            return
        row["native"] = True
        for attr in row["attrs"]:
            message = verdict(name, attrs={attr["name"]: NO_ATTRIBUTE}, regions=too_many_regions)
            if f"attribute '{attr['name']}'" in message or attr["name"] in properties_in(message):
                attr["inherent"] = True
            if attr["name"] in properties_in(bare):
                attr["filled"] = True
        self.probe_types(name, row)

    def probe_types(self, name, row):
        args, split = row["inputs"] + row["outputs"], len(row["inputs"])
        by_name = {attr["name"]: attr for attr in row["attrs"]}
        base = [a.get("dtype") or (a.get("dtypes") or ["f32"])[0] for a in args]
        attrs = {}

        def attempt(index=0, dtype=None):
            dtypes = [dtype if dtype and i == index else d for i, d in enumerate(base)]
            return verdict(name, dtypes[:split], dtypes[split:], attrs).partition("\n")[0]

        while (missing := re.search(r"requires attribute '(\w+)'", attempt())) is not None:
            attr = by_name.get(missing[1], {"kind": "bool"})
            if missing[1] in attrs:
                break
            attr["required"] = True
            choice = attr.get("choices")
            attrs[missing[1]] = f'"{choice[0]}"' if choice else PLAUSIBLE.get(attr["kind"], "[]")

        outcome = attempt()
        for index, arg in enumerate(args):
            accepted = self.accepted_dtypes(index, attempt)
            known = arg.pop("dtypes", [arg["dtype"]] if "dtype" in arg else DTYPES)
            arg["dtypes"] = [d for d in DTYPES if d in accepted or d in known]
            others = [d for d in known if d != base[index] and d in accepted]
            if "type_attr" in arg and (not others or attempt(index, others[0]) == outcome):
                arg["untied"] = True

    def accepted_dtypes(self, index, attempt):
        refusal = re.search(
            r"#\d+ must be (?:variadic of )?(.*), but got.*i7", attempt(index, NO_DTYPE)
        )
        if refusal is None:
            return DTYPES
        wanted = refusal[1]
        if wanted not in self.accepted:
            self.accepted[wanted] = [
                d for d in DTYPES if f"{d}>'" not in attempt(index, d).partition(wanted)[2]
            ]
        return self.accepted[wanted]


def describe(op):
    allowed = {a.name: dtype_names(a.allowed_values.list.type) for a in op.attr}

    def arg_row(arg):
        row = {
            "name": arg.name,
            "dtype": arg.type and dtype_name(arg.type),
            "type_attr": arg.type_attr,
            "count_attr": arg.number_attr,
            "list_attr": arg.type_list_attr,
            "ref": arg.is_ref,
            "dtypes": allowed.get(arg.type_attr or arg.type_list_attr),
        }
        return {key: value for key, value in row.items() if value}

    def attr_row(attr):
        row = {"name": attr.name, "kind": attr.type}
        if attr.HasField("default_value"):
            row["default"] = plain_value(attr.type, attr.default_value)
        if attr.type == "string" and attr.allowed_values.list.s:
            row["choices"] = [choice.decode() for choice in attr.allowed_values.list.s]
        if attr.has_minimum and attr.minimum:
            row["minimum"] = attr.minimum
        return row

    flags = {"stateful": op.is_stateful}
    return {
        "inputs": [arg_row(arg) for arg in op.input_arg],
        "outputs": [arg_row(arg) for arg in op.output_arg],
        "attrs": [attr_row(attr) for attr in op.attr],
        **{key: True for key, value in flags.items() if value},
    }


def main():
    buffer = pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())
    prober, dtype_sets, lines = Prober(), {}, []
    for op in sorted(op_def_pb2.OpList.FromString(buffer).op, key=lambda op: op.name):
        row = describe(op)
        prober.probe(op.name, row)
        for arg in row["inputs"] + row["outputs"]:
            if (dtypes := tuple(arg.pop("dtypes", DTYPES))) != tuple(DTYPES):
                arg["dtypes"] = dtype_sets.setdefault(dtypes, len(dtype_sets))
        lines.append([op.name, row])
    header = {"tensorflow": tf.__version__, "dtype_sets": [" ".join(s) for s in dtype_sets]}
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in [header, *lines])
    TABLE.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
