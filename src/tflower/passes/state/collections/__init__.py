"""Turns tensor arrays, stacks, lists and optionals into plain tensors and local variables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tflower.analysis.collections.aliases import CollectionAliases
from tflower.dialect.collections import Collection
from tflower.dialect.errors import TflowerError, raise_if_any
from tflower.dialect.functions import make_private, modules
from tflower.dialect.symbols import Symbols
from tflower.flow.entries import entry_functions
from tflower.passes.infra.base import Pass
from tflower.passes.state.collections.planning import Planner
from tflower.passes.state.collections.refining import Guesses, refine_reads
from tflower.passes.state.collections.rewriting import Rewriter
from tflower.passes.state.collections.unsharing import unshare_empty_collections
from tflower.rewrite.open_sizes import follow_again, following_sizes

_ALL: tuple[Collection, ...] = tuple(Collection)


class NoLayoutError(TflowerError):
    """It is raised before any collection is rewritten."""


def _analyses(
    module: Operation, kinds: Sequence[Collection], suffix: str
) -> Iterator[CollectionAliases]:
    if not all(kind.is_handle for kind in kinds):
        unshare_empty_collections(module)
    for scope in modules(module):
        yield CollectionAliases(Symbols(scope), entry_functions(scope), kinds, suffix)


@dataclass(frozen=True)
class _Decompose(Pass):
    kinds: ClassVar[tuple[Collection, ...]]
    suffix: ClassVar[str]
    max_elements: int | None = None

    def run(self, module: ModuleOp) -> None:
        as_tf_opt = self.kinds != _ALL
        for aliases in _analyses(module, self.kinds, self.suffix):
            planner = Planner(aliases, self.max_elements, tight=not as_tf_opt)
            for group in aliases.all():
                planner.layout(group)
            if faults := [*aliases.faults, *planner.faults]:
                raise NoLayoutError(*faults)
            rewriter = Rewriter(planner, tensor_casts=as_tf_opt)
            rewriter.run()
            raise_if_any(rewriter.faults)
            if self.kinds == (Collection.ARRAY,):
                # As in `tf-opt`, a function that the program calls ends up private.
                for function in aliases.called.difference(aliases.entries):
                    make_private(function)


class DecomposeTensorArrays(_Decompose):
    """Turn each TensorArray, and each of its gradient arrays, into a local variable.

    max-elements: the capacity of an array whose size depends on data.
    """

    name = "tf-tensor-array-ops-decomposition"
    kinds = (Collection.ARRAY,)
    suffix = "_tensorarray_decomposed"


class DecomposeStacks(_Decompose):
    """Turn each stack into two local variables, a buffer and a size.

    max-elements: the capacity of a stack whose depth depends on data.
    """

    name = "tf-stack-ops-decomposition"
    kinds = (Collection.STACK,)
    suffix = "_stack_decomposed"


class DecomposeTensorLists(_Decompose):
    """Turn each tensor list into two tensors, a buffer and a size.

    max-elements: the capacity of a list whose length depends on data.
    """

    name = "tf-tensor-list-ops-decomposition"
    kinds = (Collection.LIST,)
    suffix = "_tensorlist_decomposed"


@dataclass(frozen=True)
class DecomposeOptionals(_Decompose):
    """Turn each optional into the tensors that it holds."""

    name = "tf-decompose-optionals"
    kinds = (Collection.OPTIONAL,)
    suffix = "_optional_decomposed"
    max_elements: int | None = field(default=None, init=False)


class DecomposeCollections(_Decompose):
    """Decompose arrays, stacks, lists and optionals together, nested ones too, in tight buffers.

    max-elements: the capacity of a collection whose size depends on data.
    """

    name = "tf-decompose-collections"
    kinds = _ALL
    suffix = "_decomposed"

    def run(self, module: ModuleOp) -> None:
        with following_sizes(module) as opened:
            guesses: Guesses = {}
            while opened and refine_collections(module, guesses):
                follow_again(module)
            super().run(module)


def refine_collections(module: Operation, guesses: Guesses) -> bool:
    """Give reads the shapes, and sizes the values, that writes imply. Whether anything changed."""
    changed = False
    for aliases in _analyses(module, _ALL, ""):
        if aliases.faults:  # ops that were not followed may write to any collection
            continue
        # Given any bound, a planner assumes nothing of scatters at unknown places.
        changed |= refine_reads(Planner(aliases, bound=0, tight=True), guesses)
    return changed
