"""Where the two commands start. It imports next to nothing, so Ctrl-C is quiet from the first."""

import gc
import signal
from importlib import import_module


def _start(command: str) -> None:
    # There is nothing to clean up yet, so Ctrl-C may end the process without unwinding.
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()  # imports make many objects and no garbage
    module = import_module(f"tflower.cli.{command}")
    signal.signal(signal.SIGINT, handler)
    module.run()


def tflower() -> None:
    _start("main")


def tflower_opt() -> None:
    _start("opt")
