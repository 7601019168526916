"""What the OpDef registry does not say, in the row format of the generated table."""

from typing import Any

_Row = dict[str, Any]


def _inherent(name: str, kind: str, **rest: Any) -> _Row:
    return {"name": name, "kind": kind, "inherent": True, **rest}


def _variadic(name: str, list_attr: str) -> _Row:
    return {"name": name, "list_attr": list_attr}


_IS_STATELESS = _inherent("is_stateless", "bool", required=True)
_SHAPE_INVARIANT = _inherent("shape_invariant", "unit")
_INPUT, _OUTPUT = _variadic("input", "Tin"), _variadic("output", "Tout")

_EXTRA_OPS: dict[str, _Row] = {
    "IfRegion": {
        "inputs": [{"name": "cond", "dtype": "i1"}],
        "outputs": [_OUTPUT],
        "attrs": [
            _IS_STATELESS,
            _inherent("_then_func_name", "string"),
            _inherent("_else_func_name", "string"),
        ],
        "regions": 2,
    },
    "CaseRegion": {
        "inputs": [{"name": "branch_index", "dtype": "i32"}],
        "outputs": [_OUTPUT],
        "attrs": [_IS_STATELESS],
        "regions": None,
    },
    "WhileRegion": {
        "inputs": [_INPUT],
        "outputs": [_OUTPUT],
        "attrs": [
            _IS_STATELESS,
            _SHAPE_INVARIANT,
            _inherent("parallel_iterations", "int", default=10),
        ],
        "regions": 2,
    },
    "Yield": {"inputs": [_INPUT]},
    "MlirLocalVarOp": {
        "outputs": [{"name": "resource", "dtype": "resource"}],
        "stateful": True,
    },
    "LegacyCall": {
        "inputs": [_variadic("args", "Tin")],
        "outputs": [_OUTPUT],
        "attrs": [
            _inherent("f", "func", required=True),
            _inherent("_disable_call_shape_inference", "bool", default=False),
        ],
        "stateful": True,
    },
}
EXTRA_OPS = {name: {"native": True, **row} for name, row in _EXTRA_OPS.items()}
"""Ops that exist only in TensorFlow's MLIR."""

EXTRA_ATTRS: dict[str, list[_Row]] = {
    "If": [_IS_STATELESS],
    "Case": [_IS_STATELESS],
    "While": [_IS_STATELESS, _SHAPE_INVARIANT],
}
