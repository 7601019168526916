"""The engine that compiles a module of StableHLO with XLA, which comes with jax."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, diagnose
from tflower.dialect.functions import functions, is_public, make_function, make_return, symbol_name
from tflower.dialect.ops import attr_value
from tflower.dialect.stablehlo import PREFIXES
from tflower.dialect.symbols import referenced_symbols
from tflower.dialect.types import spec_of
from tflower.engines.errors import CannotRunError, TypeMismatchError
from tflower.engines.table import Job
from tflower.flow.xla_modules import held_module
from tflower.kernels.tensors import spec_of_array
from tflower.text.printer import to_text
from tflower.text.stablehlo import NotRefined, static_bytecode

_DIALECTS = (*PREFIXES, "sdy.", "func.")
_PROGRAMS_KEPT = 64
_MAX_MESSAGE_CHARACTERS = 600


def first_unlowered_op(module: Operation) -> Operation | None:
    return next((op for op in ir.walk(module) if not op.name.startswith(_DIALECTS)), None)


def is_stablehlo(module: Operation) -> bool:
    """Whether the module has been lowered, so that only this engine can run it."""
    return first_unlowered_op(module) is None and any(
        not op.name.startswith("func.") for op in ir.walk(module)
    )


def execute(job: Job) -> list[Any]:
    return Program.of(job.module, job.function).run(job.arguments)


def run_on_xla(op: Operation, values: Mapping[SSAValue, Any], module: ModuleOp) -> list[Any]:
    """The results of one op of StableHLO, in a program that has other ops too."""
    inner = [op, *ir.walk(op)]
    given = list(dict.fromkeys(x for user in inner for x in ir.operands(user) if x in values))
    block = Block(arg_types=[spec_of_array(values[x]).type for x in given])
    copy = ir.clone(op, dict(zip(given, block.args, strict=True)), block)
    make_return(block, copy.results, op.location)
    called = functions(module) if any(map(referenced_symbols, inner)) else ()
    callees = [ir.clone(function, {}) for function in called if not is_public(function)]
    main = make_function("main", block, op.location, private=False)
    try:
        return Program(ModuleOp([main, *callees]), op).run([values[x] for x in given])
    except TypeMismatchError as error:
        if all(spec_of(result).static_shape is not None for result in op.results):
            raise
        remedy = "this engine compiles each op of StableHLO alone; open sizes need the engine xla"
        raise TypeMismatchError(*error.diagnostics, Diagnostic(remedy, severity="note")) from None


def run_held_module(op: Operation, arguments: Sequence[Any]) -> list[Any]:
    """The results of a `tf.XlaCallModule`."""
    return Program(held_module(op, list(map(spec_of_array, arguments))), op).run(arguments)


class Program:
    """A module's @main, which XLA compiles once for each set of shapes."""

    def __init__(self, module: ModuleOp, blamed: Operation) -> None:
        ops = ir.walk(module)
        for op in (op for op in ops if op.name == "stablehlo.custom_call"):
            if "_python_" in attr_value(op, "call_target_name"):
                cause = "calls back into the Python process that traced it; trace without callbacks"
                raise CannotRunError(diagnose(op, cause))  # XLA would crash
        try:
            import jax  # noqa: F401
        except ImportError:
            raise CannotRunError("the xla engine needs jax: pip install 'tflower[xla]'") from None
        self._text, self._blamed = to_text(module), blamed
        self._is_open = any(spec_of(value).static_shape is None for value in ir.defined_by(ops))

    @staticmethod
    def of(module: ModuleOp, entry: FuncOp) -> Program:
        if (op := first_unlowered_op(module)) is not None:
            cause = "is not StableHLO; run --tf-lower-to-stablehlo first"
            raise CannotRunError(diagnose(op, cause))
        return Program(_with_entry(module, entry), entry)

    def _static_form(self, arguments: Sequence[Any]) -> str | bytes:
        """XLA takes only static shapes. StableHLO's own passes make them of the arguments."""
        if not self._is_open:
            return self._text
        return static_bytecode(self._text, tuple(str(spec_of_array(x)) for x in arguments))

    def run(self, arguments: Sequence[Any]) -> list[Any]:
        return [np.asarray(result) for result in self.run_on_device(on_device(arguments))]

    def run_on_device(self, arguments: Sequence[Any]) -> list[Any]:
        """An argument that a result aliases is used up."""
        import jax

        compiled = None
        try:
            compiled = compile_text(self._static_form(arguments))
            results: list[Any] = jax.block_until_ready(compiled.execute(arguments))
            return results
        except (jax.errors.JaxRuntimeError, NotRefined) as error:
            cause = str(error).strip()[:_MAX_MESSAGE_CHARACTERS]
        if "RESOURCE_EXHAUSTED" in cause or "Out of memory" in cause:
            problem = "needs more memory than XLA can get; use smaller inputs"
            raise CannotRunError(diagnose(self._blamed, f"{problem} ({cause})"))
        if compiled is None:
            raise TypeMismatchError(diagnose(self._blamed, f"is refused by XLA: {cause}"))
        raise CannotRunError(diagnose(self._blamed, f"failed in XLA: {cause}"))


def _with_entry(module: ModuleOp, entry: FuncOp) -> ModuleOp:
    """XLA runs @main, so another entry takes that name."""
    if symbol_name(entry) == "main":
        return module
    main = ir.clone(entry, {})
    main.properties["sym_name"] = StringAttr("main")
    others = [f for f in functions(module) if symbol_name(f) != "main"]
    if any("main" in referenced_symbols(op) for op in ir.walk(module)):
        raise CannotRunError(diagnose(entry, "cannot be XLA's entry while @main is called"))
    return ModuleOp([main, *(ir.clone(function, {}) for function in others)])


@lru_cache(maxsize=_PROGRAMS_KEPT)
def compile_text(text: str | bytes) -> Any:
    """The latest programs are kept, so that a training loop compiles its step once."""
    import jax.extend
    from jaxlib import lapack, xla_client

    if b"lapack_" in (text if isinstance(text, bytes) else text.encode()):
        # JAX loads LAPACK when it emits a call of it. Without that, the call crashes the process.
        lapack.prepare_lapack_call("potrf_ffi", np.float32)
    backend = jax.extend.backend.get_backend("cpu")
    devices = xla_client.DeviceList((backend.devices()[0],))
    return backend.compile_and_load(text, devices, xla_client.CompileOptions())


def on_device(arrays: Sequence[Any]) -> list[Any]:
    """Copies, since XLA may overwrite an argument that a result aliases."""
    import jax

    with jax.enable_x64():
        return [jax.device_put(np.array(array), jax.devices("cpu")[0]) for array in arrays]
