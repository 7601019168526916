"""Writes StableHLO as a portable artifact, with jaxlib."""

from __future__ import annotations

import os
import re
from typing import Any, BinaryIO

import numpy as np
from xdsl.dialects.builtin import ModuleOp, StringAttr

from tflower.dialect import ir
from tflower.dialect.context import find_dialect_op
from tflower.dialect.dense import DenseAttr
from tflower.dialect.errors import TflowerError
from tflower.dialect.ops import make_op
from tflower.text.files import BYTECODE_MAGIC, BYTECODE_SUFFIX
from tflower.text.printer import to_text

_MIN_WEIGHT_BYTES = 1 << 10
_STAND_IN = "tflower.weight."
_MAX_MESSAGE_CHARACTERS = 300


def checked_version(version: str | None) -> str:
    """By default, the newest version that is twelve weeks old."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # XLA reads it once, when it is loaded
    try:
        from jaxlib.mlir.dialects import stablehlo
    except ImportError:
        remedy = f"pip install 'tflower[xla]', or write text by a name without {BYTECODE_SUFFIX}"
        raise TflowerError(f"a portable artifact needs jaxlib: {remedy}") from None
    if version is None:
        age = stablehlo.StablehloCompatibilityRequirement.WEEK_12
        return str(stablehlo.get_version_from_compatibility_requirement(age))
    oldest, newest = stablehlo.get_minimum_version(), stablehlo.get_current_version()
    is_version = re.fullmatch(r"[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}", version)
    if not is_version or not _numbers(oldest) <= _numbers(version) <= _numbers(newest):
        known = f"jaxlib writes the versions {oldest} to {newest} of StableHLO"
        raise TflowerError(f"'{version}' cannot be the target version; {known}")
    return version


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def write_artifact(module: ModuleOp, stream: BinaryIO, version: str, debug_info: bool) -> None:
    """The module loses its weights, so that jaxlib's copies of them can take their memory."""
    # These are what `jax.extend.mlir` offers, without the time that it takes to import jax.
    from jaxlib import _jax
    from jaxlib.mlir import ir as mlir
    from jaxlib.mlir.dialects import stablehlo
    from jaxlib.mlir.passmanager import PassManager

    weights = _take_weights(module)
    try:
        # XLA's own writer states each `chlo` op in StableHLO. Those that XLA has a quicker form
        # of become composites, by which it knows them again.
        outline = _jax.mlir.serialize_portable_artifact(
            to_text(module, debug_info=debug_info), version
        )
        if not weights:
            stream.write(outline)
            return
        stablehlo.register_stablehlo_passes()
        with mlir.Context() as context:
            stablehlo.register_dialect(context)
            whole = stablehlo.deserialize_portable_artifact(context, outline)
            _put_weights(whole, weights)
            # The steps of `serialize_portable_artifact`, which would copy the weights twice more.
            passes = f"stablehlo-legalize-to-vhlo,vhlo-to-version{{target={version}}}"
            PassManager.parse(f"builtin.module({passes})").run(whole.operation)
            writer = _WithHeaderOf(outline, stream)
            whole.operation.write_bytecode(writer, desired_version=writer.bytecode_version)
            writer.raise_failure()
    except (_jax.JaxRuntimeError, mlir.MLIRError, ValueError) as error:
        cause = " ".join(str(error).split())[:_MAX_MESSAGE_CHARACTERS]
        remedy = "try a later --target-version, or write text"
        raise TflowerError(f"cannot write StableHLO {version}; {remedy} ({cause})") from None


class _WithHeaderOf:
    """Passes bytecode on with the header of an artifact, which names the version of StableHLO.

    A header is the magic number, a byte for the version of the format, and a name up to a zero.
    """

    def __init__(self, artifact: bytes, stream: BinaryIO) -> None:
        self.bytecode_version = artifact[len(BYTECODE_MAGIC)] >> 1
        self._stream, self._is_past_header = stream, False
        self._failure: BaseException | None = None
        stream.write(artifact[: artifact.index(b"\0") + 1])

    def write(self, data: bytes) -> None:
        if not self._is_past_header:
            _, zero, data = data.partition(b"\0")
            self._is_past_header = bool(zero)
        try:
            if self._failure is None:
                self._stream.write(data)
        except BaseException as failure:  # it must not unwind through MLIR's writer
            self._failure = failure

    def raise_failure(self) -> None:
        if self._failure is not None:
            raise self._failure


def _take_weights(module: ModuleOp) -> dict[str, bytes]:
    """Put a call in place of each large constant. As text, it would be copied many times."""
    call, weights = find_dialect_op("stablehlo.custom_call"), dict[str, bytes]()
    assert call is not None
    for op in ir.walk(module):
        value = op.properties.get("value") if op.name == "stablehlo.constant" else None
        # MLIR has changed how it stores bools, so they stay in the text.
        if not isinstance(value, DenseAttr) or value.spec.dtype == "i1":
            continue
        if isinstance(value.storage, bytes) and len(value.storage) >= _MIN_WEIGHT_BYTES:
            name = f"{_STAND_IN}{len(weights)}"
            weights[name], attrs = value.storage, {"call_target_name": StringAttr(name)}
            new = make_op(call, (), op.result_types, op.location, attrs, op.parent, op)
            ir.replace(op, new.results)
            op.properties.clear()
    return weights


def _put_weights(module: Any, weights: dict[str, bytes]) -> None:
    from jaxlib.mlir import ir as mlir

    calls = []

    def note(op: Any) -> Any:
        if op.name == "stablehlo.custom_call":
            calls.append(op)
        return mlir.WalkResult.ADVANCE

    module.operation.walk(note)
    values: dict[str, Any] = {}
    for call in calls:
        name = call.attributes["call_target_name"].value
        if name in weights:
            data = np.frombuffer(weights.pop(name), np.uint8)
            values[name] = mlir.DenseElementsAttr.get(data, type=call.result.type)
            del data
        if name in values:
            constant = mlir.Operation.create(
                "stablehlo.constant",
                results=[call.result.type],
                attributes={"value": values[name]},
                loc=call.location,
                ip=mlir.InsertionPoint(call),
            )
            call.result.replace_all_uses_with(constant.result)
            call.erase()
