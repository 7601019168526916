"""StableHLO in its custom syntax or as bytecode. jaxlib reads it and prints the generic form."""

from __future__ import annotations

import io
import os
import pickle
import re
import subprocess
import sys
from functools import lru_cache
from typing import Any

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, LocationAttr, ModuleOp, StringAttr

from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, Severity, TflowerError
from tflower.dialect.functions import functions
from tflower.dialect.literals import quote, unquote_text
from tflower.dialect.locations import Source, SourceLoc, as_written
from tflower.text.files import BYTECODE_MAGIC
from tflower.text.parser import parse_source
from tflower.text.printer import to_text

_POSITION = re.compile(r'("(?:[^"\\]|\\.)*"):(\d+):(\d+)')
_UNNAMED = '"-"'
"""The file in the locations that jaxlib gives to text from memory."""
_ELIDED = "dense_resource<__elided__>"
_MAX_MESSAGE_CHARACTERS = 600
_PROGRAMS_KEPT = 64


def read_stablehlo(name: str, content: bytes) -> ModuleOp:
    """`name` is what messages call the text or the portable artifact."""
    if content.startswith(BYTECODE_MAGIC):
        return _parsed(name, _generic_form_of_bytecode(content, name))
    source = Source(name, _decoded(content, name))
    return _parsed(name, _generic_form(source.text, source))


def _parsed(name: str, generic: str) -> ModuleOp:
    module = parse_source(Source(f"<{name} in the generic form>", generic))
    if not functions(module):
        raise TflowerError(f"cannot import '{name}': it has no function")
    # No user sees the generic text, so messages must not point into it.
    for op in (module, *ir.walk(module)):
        for owner in (op, *(arg for block in ir.blocks_of(op) for arg in block.args)):
            owner.location = as_written(owner.location)  # type: ignore[attr-defined]
    return module


class NotRefined(Exception):
    pass


@lru_cache(maxsize=_PROGRAMS_KEPT)
def static_bytecode(text: str, types: tuple[str, ...]) -> bytes:
    """Bytecode with the static shapes that follow from `types`, those of @main's arguments.

    Shape assertions are checked and removed.
    """
    from jax.errors import JaxRuntimeError
    from jax.extend.mlir import refine_polymorphic_shapes
    from jax.interpreters.mlir import make_ir_context
    from jaxlib.mlir import ir as mlir
    from jaxlib.mlir.dialects import stablehlo
    from jaxlib.mlir.passmanager import PassManager

    stablehlo.register_stablehlo_passes()
    try:
        with make_ir_context():
            module, code = mlir.Module.parse(text), io.BytesIO()
            if types:
                refine = f"stablehlo-refine-arguments{{types='{','.join(types)}'}}"
                PassManager.parse(f"builtin.module({refine})").run(module.operation)
            module.operation.write_bytecode(code)
            return bytes(refine_polymorphic_shapes(code.getvalue()))
    except (mlir.MLIRError, ValueError, JaxRuntimeError) as error:
        cause = str(error).partition("\n-:")[0][:_MAX_MESSAGE_CHARACTERS]
        raise NotRefined(f"the sizes of its inputs do not fit: {cause}") from None


def read_refined(module: ModuleOp, types: tuple[str, ...]) -> ModuleOp:
    source = Source("<refined module>", "")
    return _parsed(source.name, _generic_form(static_bytecode(to_text(module), types), source))


def _decoded(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise TflowerError(
            f"cannot import '{name}': it is neither UTF-8 text nor a portable artifact, "
            "such as the `mlir_module_serialized` of `jax.export`"
        ) from None


def _generic_form_of_bytecode(content: bytes, name: str) -> str:
    """In a process of its own, since damaged bytecode can crash jaxlib."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__, name],
        input=content,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    if done.returncode:
        raise TflowerError(f"cannot import '{name}': jaxlib crashed on it; it may be damaged")
    answer: str | TflowerError = pickle.loads(done.stdout)
    if isinstance(answer, TflowerError):
        raise answer
    return answer


def _answer_parent(name: str) -> None:
    try:
        answer: object = _generic_form(sys.stdin.buffer.read(), Source(name, ""))
    except TflowerError as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)


def _generic_form(content: str | bytes, source: Source) -> str:
    try:
        from jax.interpreters.mlir import make_ir_context
        from jaxlib.mlir import ir as mlir
        from jaxlib.mlir.dialects import stablehlo
    except ImportError:
        raise TflowerError("importing StableHLO needs jaxlib: pip install 'tflower[xla]'") from None
    errors: list[Diagnostic] = []

    def collect(diagnostic: Any) -> bool:
        if diagnostic.severity == mlir.DiagnosticSeverity.ERROR:
            errors.append(_translated(diagnostic, source))
        return True

    with make_ir_context() as context, context.attach_diagnostic_handler(collect):
        try:
            if isinstance(content, bytes) and b"StableHLO_v" in content[:32]:
                module = stablehlo.deserialize_portable_artifact(context, content)
            else:
                module = mlir.Module.parse(content)
        except (mlir.MLIRError, ValueError) as error:
            errors += [_translated(d, source) for d in getattr(error, "error_diagnostics", ())]
            unexplained = Diagnostic(f"cannot import '{source.name}': {error}")
            raise TflowerError(*errors or [unexplained]) from None
        text: str = module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)
    if _ELIDED in text:
        cause = "a constant was left out when this was printed; print it with all of its values"
        at = source.text.find(_ELIDED)
        raise TflowerError(Diagnostic(cause, SourceLoc.at(source, at) if at >= 0 else None))
    return text.replace(f"loc({_UNNAMED}:", f"loc({quote(source.name)}:")


def _translated(diagnostic: Any, source: Source, severity: Severity = "error") -> Diagnostic:
    location = _location(str(diagnostic.location), source)
    try:
        message = diagnostic.message.strip().partition("\n")[0][:_MAX_MESSAGE_CHARACTERS]
    except (RuntimeError, UnicodeError):  # it quotes bytes that are not UTF-8
        message = "jaxlib cannot read this"
    if severity == "error" and not isinstance(location, SourceLoc):
        message = f"cannot import '{source.name}': {message}"
    notes = tuple(_translated(note, source, "note") for note in diagnostic.notes)
    return Diagnostic(message, location, severity, notes)


def _location(printed: str, source: Source) -> LocationAttr | None:
    """The first position that a location holds. With debug locations, it is in Python code."""
    found = _POSITION.search(printed)
    if found is None or not (line := int(found[2])):
        return None
    column = int(found[3])
    if found[1] != _UNNAMED or not source.text:
        return FileLineColLoc(StringAttr(unquote_text(found[1])), IntAttr(line), IntAttr(column))
    *above, last = source.text.split("\n", line)[:line]
    before = last.encode()[: max(column - 1, 0)].decode(errors="ignore")  # MLIR counts bytes
    return SourceLoc.at(source, sum(map(len, above)) + len(above) + len(before))


if __name__ == "__main__":
    _answer_parent(sys.argv[1])
