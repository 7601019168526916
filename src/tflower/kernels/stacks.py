"""Stacks, which carry a TF1 loop's values to its gradient."""

from __future__ import annotations

from dataclasses import dataclass, field

from tflower.kernels.checks import as_int, check
from tflower.kernels.handles import Handle, as_handle, check_dtype
from tflower.kernels.table import KernelError, kernel
from tflower.kernels.tensors import Array


@dataclass(eq=False)
class Stack(Handle):
    shape = (2,)
    noun = "stack"

    element_dtype: str
    max_size: int
    """Negative for no limit."""
    elements: list[Array] = field(default_factory=list)
    closed: bool = False


def _open(handle: object) -> Stack:
    stack = as_handle(handle, Stack)
    check(not stack.closed, "the stack has been closed")
    return stack


@kernel("StackV2")
def new_stack(max_size: Array, *, elem_type: str) -> Stack:
    return Stack(elem_type, as_int(max_size, "max_size"))


@kernel("StackPushV2")
def push(handle: Stack, elem: Array) -> Array:
    stack = _open(handle)
    check_dtype(elem, stack.element_dtype, stack.noun)
    if len(stack.elements) == stack.max_size:
        raise KernelError(f"the stack is full: its max_size is {stack.max_size}")
    stack.elements.append(elem)
    return elem


@kernel("StackPopV2")
def pop(handle: Stack) -> Array:
    stack = _open(handle)
    check(stack.elements, "the stack is empty")
    return stack.elements.pop()


@kernel("StackCloseV2")
def close(handle: Stack) -> None:
    as_handle(handle, Stack).closed = True
