"""Runs a model's own file in a session of TensorFlow, so that `--check` covers the import too."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.dialects.func import FuncOp

from tflower.check.numerics.comparing import Values
from tflower.dialect.names import input_names, output_names
from tflower.engines.signature import argument_keys
from tflower.engines.tensorflow_import import load_tensorflow
from tflower.importers.formats import Format, checkpoint_prefix, graph_file, model_format
from tflower.importers.protos import GraphDef, read_proto
from tflower.importers.signatures import choose_signature, read_meta_graph, signature_defs


def run_in_session(
    path: Path, options: Mapping[str, Any], main: FuncOp, inputs: Values
) -> Values | None:
    """The results of the imported function `main`. `options` are those of the import.

    None if a session cannot give them, as for a tensor inside a function or an unset variable.
    """
    tf = load_tensorflow("--check")
    tf.get_logger().setLevel("ERROR")
    outputs = output_names(main)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        try:
            fed, fetched = _load(tf, session, path, options)
            keys = zip(input_names(main), argument_keys(main), strict=True)
            feeds = {_tensor(name, fed): inputs[key] for name, key in keys}
            for name, value in (options.get("input_values") or {}).items():
                tensor = session.graph.get_tensor_by_name(_tensor(name, fed))
                is_text = isinstance(value, str) and tensor.dtype != tf.string
                value = json.loads(value.lower()) if is_text else value
                is_known = tensor.shape.is_fully_defined()
                feeds[tensor.name] = np.broadcast_to(value, tensor.shape) if is_known else value
            fetches = [_tensor(name, fetched) for name in outputs.values()]
            results = session.run([fetches, options.get("targets") or []], feeds)[0]
        except (tf.errors.OpError, OSError, KeyError, ValueError, TypeError, RuntimeError):
            return None
    return {f"result{i}": np.asarray(x) for i, x in zip(outputs, results, strict=True)} or None


def _load(tf: Any, session: Any, path: Path, options: Mapping[str, Any]) -> tuple[Any, Any]:
    """Returns the inputs and the outputs of the signature."""
    if model_format(path) is Format.GRAPH_DEF:
        graph = tf.compat.v1.GraphDef.FromString(read_proto(path, GraphDef).SerializeToString())
        tf.import_graph_def(graph, name="")
        return {}, {}
    file, checkpoint = graph_file(path), options.get("checkpoint")
    meta_graph = read_meta_graph(file, options.get("tags") or ())
    if model_format(path) is Format.SAVED_MODEL and checkpoint is None:
        tf.compat.v1.saved_model.load(session, meta_graph.meta_info_def.tags, str(file.parent))
    else:
        theirs = tf.compat.v1.MetaGraphDef.FromString(meta_graph.SerializeToString())
        if saver := tf.compat.v1.train.import_meta_graph(theirs, clear_devices=True):
            saver.restore(session, str(checkpoint_prefix(file, checkpoint and Path(checkpoint))))
    signatures = signature_defs(meta_graph)
    name = choose_signature(signatures, options.get("signature"))
    return ({}, {}) if name is None else (signatures[name].inputs, signatures[name].outputs)


def _tensor(name: str, signature: Any) -> str:
    if name in signature:
        return str(signature[name].name)
    return name if ":" in name else f"{name}:0"
