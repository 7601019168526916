"""Loads TensorFlow, without its start-up messages."""

from __future__ import annotations

import os
from typing import Any

from tflower.engines.errors import CannotRunError


def load_tensorflow(user: str) -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    try:
        import tensorflow
    except ImportError as missing:
        raise CannotRunError(
            f"{user} needs TensorFlow; install it with: pip install 'tflower[tensorflow]'"
        ) from missing
    return tensorflow
