"""What `xdsl-opt` finds through the entry point `xdsl.universe`."""

from __future__ import annotations

from functools import partial

from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.transforms import get_all_passes
from xdsl.universe import Universe

from tflower.passes.registry import built_in_pass_names, find_pass


def _tf() -> Dialect:
    from tflower.dialect.opdefs import op_names
    from tflower.dialect.ops import op_class

    return Dialect("tf", list(map(op_class, op_names())))


def _tf_type() -> Dialect:
    from tflower.dialect.attributes import ATTRIBUTE_CLASSES
    from tflower.dialect.types import TYPE_NAMES, type_class

    return Dialect("tf_type", [], [*ATTRIBUTE_CLASSES, *map(type_class, TYPE_NAMES)])


def _tf_executor() -> Dialect:
    from tflower.dialect import executor

    return Dialect("tf_executor", list(executor.OPS), list(executor.TYPES))


def _tf_device() -> Dialect:
    from tflower.dialect import device

    return Dialect("tf_device", list(device.OPS))


def _named(name: str, alias: str) -> type[ModulePass]:
    cls = find_pass(name)
    return cls if alias == name else type(cls.__name__, (cls,), {"name": alias})


_THEIRS = get_all_passes()
_ALIASES = {name: f"tflower-{name}" if name in _THEIRS else name for name in built_in_pass_names()}

UNIVERSE = Universe(
    all_dialects={
        "tf": _tf,
        "tf_type": _tf_type,
        "tf_executor": _tf_executor,
        "tf_device": _tf_device,
    },
    all_passes={alias: partial(_named, name, alias) for name, alias in _ALIASES.items()},
)
