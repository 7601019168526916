"""The state of a random op that keeps it inside, as a named variable.

It holds two numbers: how many blocks of Philox the op has used up, and the seed of the run,
which only an op without a seed of its own looks at. Zeros are a fresh start.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from xdsl.ir import Operation

from tflower.dialect.locations import node_name
from tflower.dialect.ops import attr_value
from tflower.dialect.traits import DRAWS
from tflower.dialect.types import Spec
from tflower.dialect.variables import variable_name

STATE = Spec("i64", (2,))
STATE_PREFIX = "random/"
STATE_NAME = "_random_state"
"""The attribute that names an op's variable, so that copies of the op go on sharing it."""


def usual_state_name(op: Operation) -> str:
    """The name of an op's variable, unless an earlier op has taken it."""
    own = node_name(op.location) or op.name.removeprefix("tf.")
    return str(attr_value(op, STATE_NAME) or STATE_PREFIX + own)


def state_names(ops: Sequence[Operation]) -> dict[Operation, str]:
    """Of each op that draws, among all the ops of a module."""
    draws = [op for op in ops if op.name in DRAWS]
    if not draws:
        return {}
    names = {op: name for op in draws if (name := attr_value(op, STATE_NAME))}
    taken = {*names.values(), *(found[1] for found in map(variable_name, ops) if found)}
    suffixes: dict[str, itertools.count[int]] = {}
    for op in draws:
        if op not in names:
            name = usual = usual_state_name(op)
            while name in taken:
                name = f"{usual}_{next(suffixes.setdefault(usual, itertools.count(1)))}"
            names[op] = name
            taken.add(name)
    return names


def own_seed(state_name: str) -> int:
    """An op without a seed flips these bits of the run's, so that no two such ops draw alike."""
    from hashlib import sha256

    return int.from_bytes(sha256(ascii(state_name).encode()).digest()[:8], "little", signed=True)
