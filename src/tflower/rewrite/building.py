"""Makes a module from a Python function that is written in the rule language."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr
from xdsl.ir import Block

from tflower.dialect.functions import make_function, make_return
from tflower.dialect.types import Spec
from tflower.dialect.verifier import verify
from tflower.rewrite.diagnostics import blaming
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.values import RuleError, Val


def build_module(body: Callable[..., Any], *arguments: Spec, name: str = "main") -> ModuleOp:
    """A module with one function, which does what `body` does with a `Val` for each argument.

    `body` returns nothing, one value, or a tuple of them.
    """
    if not hasattr(body, "__code__"):  # such as an op, or a partial
        return build_module(lambda *values: body(*values), *arguments, name=name)
    code = body.__code__
    location = FileLineColLoc(
        StringAttr(code.co_filename), IntAttr(code.co_firstlineno), IntAttr(1)
    )
    with blaming(body):
        if not all(isinstance(spec, Spec) for spec in arguments):
            raise RuleError('each argument must be given as a Spec, such as Spec("f32", (2, 3))')
        block = Block(arg_types=[spec.with_shape(spec.shape).type for spec in arguments])
        with Emitter(block, location) as emitter:
            returned = body(*map(Val, block.args))
            if not isinstance(returned, tuple | list):
                returned = () if returned is None else (returned,)
            results = [emitter.as_val(result).value for result in returned]
    make_return(block, results, location)
    module = ModuleOp([make_function(name, block, location, private=False)])
    verify(module)
    return module
