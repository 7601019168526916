"""Gives an entry's arguments the shapes that the user states."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, SSAValue

from tflower.dialect.errors import TflowerError
from tflower.dialect.names import input_names
from tflower.dialect.open_sizes import set_size_names
from tflower.dialect.types import Spec, compatible, converts, refine, resource_of, spec_of

InputShape: TypeAlias = Sequence[int | str | None]
"""A string names a size that stays open. All axes of one name have one size."""

_UNKNOWN = ("?", "-1", "None")
"""Keras prints the last. As a name, it would promise that unrelated axes are equal."""


def parse_input_shape(text: str) -> tuple[str, InputShape]:
    """Of `NAME=8,?,length`. Sizes that are no names may also be joined by `x`."""
    name, _, shape = text.rpartition("=")
    is_joined = re.fullmatch(r"[-?0-9]+(x[-?0-9]+)+", shape)
    sizes = shape.split("x" if is_joined else ",") if shape else []
    if not name or not all(re.fullmatch(r"\?|-1|[0-9]{1,18}|[^\W\d]\w*", size) for size in sizes):
        raise TflowerError(f"expected a name and a shape, as x=batch,28,28, not '{text}'")
    return name, tuple(
        None if size in _UNKNOWN else int(size) if size.isdigit() else size for size in sizes
    )


class Inputs:
    """The arguments of a function, each by its name or as `arg<i>`."""

    def __init__(self, function: FuncOp) -> None:
        self._function, names = function, input_names(function)
        self.by_key: dict[str, BlockArgument] = {}
        for name, arg in zip(names, function.args, strict=True):
            self.by_key |= {name: arg, f"{name}:0": arg}
        self.by_key |= {f"arg{arg.index}": arg for arg in function.args}
        self.listed = ", ".join(f"'{name}' (arg{i})" for i, name in enumerate(names)) or "none"

    def refined(
        self, shapes: Mapping[str, InputShape], examples: Iterable[tuple[str, Spec]] = ()
    ) -> dict[SSAValue, Spec]:
        """The new type of each argument that is mentioned. The names of sizes are recorded."""
        found: dict[SSAValue, Spec] = {}
        for key, spec in (*map(self._stated, shapes.items()), *examples):
            arg = self.by_key[key]
            current = found.get(arg, spec_of(arg))
            if current.content and converts(spec.dtype, current.content.dtype):
                spec = spec._replace(dtype=current.content.dtype)
            wanted = resource_of(spec) if current.dtype == "resource" != spec.dtype else spec
            if not compatible(current, wanted):
                raise TflowerError(f"the input '{key}' is {current}, so it cannot be {wanted}")
            found[arg] = refine(current, wanted)
        return found

    def _stated(self, entry: tuple[str, InputShape]) -> tuple[str, Spec]:
        key, shape = entry
        if key not in self.by_key:
            raise TflowerError(f"there is no input '{key}'; the inputs are {self.listed}")
        spec = spec_of(arg := self.by_key[key])
        if any(names := [size if isinstance(size, str) else "" for size in shape]):
            set_size_names(self._function, arg.index, names)
        numbers = [None if isinstance(size, str) else size for size in shape]
        return key, (spec.content or spec).with_shape(numbers)
