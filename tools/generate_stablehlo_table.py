"""Write the table of StableHLO's and CHLO's ops, from the signatures of jaxlib's bindings."""

import inspect
import json

from jaxlib.mlir.dialects import chlo, stablehlo

from tflower.dialect.stablehlo import TABLE

# The first word that an attribute's annotation holds says its kind.
KINDS = {
    "DenseI64ArrayAttr": "array",
    "DenseBoolArrayAttr": "flags",
    "DenseIntElementsAttr": "pairs",
    "BoolAttr": "bool",
    "IntegerAttr": "int",
    "FloatAttr": "float",
    "StringAttr": "string",
    "FlatSymbolRefAttr": "func",
}
# The bindings do not tell these from any other attribute or integer.
KINDS_BY_NAME = {
    "dot_dimension_numbers": "dot",
    "scatter_dimension_numbers": "scatter",
    "exponent_bits": "int32",
    "mantissa_bits": "int32",
    "version": "int32",
}
# Ops that talk to other devices or to the host pass through without a definition.
COMMUNICATION = {"channel_handle", "replica_groups", "token"}
WITHOUT_TENSORS = {"after_all", "async_done", "async_start", "create_token"}
WITHOUT_TENSORS |= {"tuple", "get_tuple_element"}
MANY_RESULTS = {"case", "composite", "custom_call", "if", "reduce", "reduce_window", "scatter"}
MANY_RESULTS |= {"sort", "while"}


def kind_of(op, name, annotation):
    if name == "dimension_numbers":
        return "gather" if "gather" in op else "conv"
    found = (kind for word, kind in KINDS.items() if word in annotation)
    return KINDS_BY_NAME.get(name) or next(found, "attribute")


def row_of(cls):
    op = cls.OPERATION_NAME.partition(".")[2]
    row = {"inputs": [], "outputs": [], "attrs": [], "regions": []}
    fields = {n: p for n, p in vars(cls).items() if isinstance(p, property)}
    if op == "composite":  # jaxlib wraps its class
        fields = {n: p for n, p in vars(cls.__base__).items() if isinstance(p, property)}
    for name, field in fields.items():
        annotation = str(inspect.signature(field.fget).return_annotation)
        if "OpResult" in annotation:
            row["outputs"].append(name + "..." * ("List" in annotation))
        elif "OpOperandList" in annotation:
            row["inputs"].append(name.rstrip("_") + "...")
        elif "Value" in annotation:
            row["inputs"].append(name)
        elif "Region" in annotation:
            row["regions"].append(name + "..." * ("Sequence" in annotation))
        else:
            kind, required = kind_of(op, name, annotation), "Optional" not in annotation
            row["attrs"].append({"name": name, "kind": kind, "required": required})
    if not row["outputs"] and op != "return":
        row["outputs"] = ["results..." if op in MANY_RESULTS else "result"]
    is_left_out = op in WITHOUT_TENSORS or op.startswith(("_", "scan")) or COMMUNICATION & {*fields}
    return None if is_left_out else row


def table_text():
    classes = {
        cls.OPERATION_NAME: cls
        for module in (stablehlo, chlo)
        for name, cls in vars(module).items()
        if name.endswith("Op") and hasattr(cls, "OPERATION_NAME")
    }
    rows = {name: row_of(classes[name]) for name in sorted(classes)}
    return "".join(f"{json.dumps([name, row])}\n" for name, row in rows.items() if row)


if __name__ == "__main__":
    TABLE.write_text(table_text(), encoding="utf-8")
