"""From a model file to a file that runs: what `tflower convert` and `tflower.convert` do."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from xdsl.dialects.builtin import ModuleOp

from tflower.cli.model_arguments import check_outputs
from tflower.cli.progress import step
from tflower.cli.watching.flags import as_step
from tflower.converter import artifacts
from tflower.converter.lowering import LowerModel
from tflower.converter.signatures import signature_text
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.engines.npz import save_npz
from tflower.engines.signature import find_entry
from tflower.engines.xla_engine import first_unlowered_op
from tflower.importers.api import LazyModel, import_model
from tflower.importers.stablehlo import import_stablehlo
from tflower.kernels.tensors import Array
from tflower.passes.infra.base import instrumented
from tflower.passes.infra.manager import run_pipeline
from tflower.text.files import BYTECODE_SUFFIX, replacing, text_writer
from tflower.text.printer import write_text


def convert(
    model: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    state: str | os.PathLike[str] | None = None,
    target_version: str | None = None,
    check: bool = False,
    max_elements: int | None = None,
    unique_indices: bool = False,
    locations: bool = True,
    **import_options: Any,
) -> str:
    """Lower a model to a file of StableHLO, and return a table of its arguments and results.

    An `output` that ends in `.mlirbc` is a portable artifact, and any other is text. The variables
    become constants, unless `state` names an `.npz` file for them. The other options are those
    of `import_saved_model`.
    """
    path, output, version = Path(model), os.fspath(output), None
    state = None if state is None else os.fspath(state)
    checkpoint = import_options.get("checkpoint")
    check_outputs(path, checkpoint and Path(checkpoint), output, state)
    if output.endswith(BYTECODE_SUFFIX):
        version = artifacts.checked_version(target_version)
    elif target_version is not None:
        raise TflowerError(f"--target-version is for an output that ends in {BYTECODE_SUFFIX}")

    with step("import"):
        module, values = _imported(path, import_options)
    imported = ir.clone(module, {}) if check else None
    if first_unlowered_op(module) is not None:
        with instrumented(as_step):
            weights = values if state is None else {}
            run_pipeline(module, LowerModel(max_elements, unique_indices, weights))
    signature = signature_text(find_entry(module, "main"))

    def write(stream: BinaryIO) -> None:
        with step("write"):
            if version is None:
                write_text(module, text_writer(stream), debug_info=locations)
            else:
                artifacts.write_artifact(module, stream, version, locations)

    with replacing(output) as stream:
        if imported is None:
            write(stream)
        else:
            write(content := io.BytesIO())
            with step("check"):
                written = module if version is None else import_stablehlo(content.getvalue())
                _check(path, import_options, imported, written, values)
            stream.write(content.getbuffer())
        if state is not None:
            stream.flush()  # a full disk has to show before the state is replaced
            with step("write the state"):
                save_npz(state, values)
    return signature


def _imported(path: Path, options: Mapping[str, Any]) -> LazyModel:
    try:
        return import_model(path, **options)
    except TflowerError as error:
        if "unregistered dialect" not in str(error):  # from jaxlib, which reads all MLIR here
            raise
        remedy = "lower it with `tflower-opt --tf-lower-to-stablehlo`, and convert the result"
        raise TflowerError(f"'{path}' is MLIR, but not StableHLO; {remedy}") from None


def _check(
    path: Path,
    options: Mapping[str, Any],
    imported: ModuleOp,
    written: ModuleOp,
    state: Mapping[str, Array],
) -> None:
    from tflower.converter.checking import check_conversion
    from tflower.converter.sessions import run_in_session

    run_model = partial(run_in_session, path, options, find_entry(imported, "main"))
    check_conversion(imported, written, state, options.get("example_inputs"), run_model)
