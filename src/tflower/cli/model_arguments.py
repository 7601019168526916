"""The options of `tflower import` and of the lowering, for the commands that do both."""

from __future__ import annotations

import argparse
from typing import Any

from tflower.cli.arguments import whole_number
from tflower.cli.commands import import_


class _Forwarder(argparse.ArgumentParser):
    """Hands the arguments that it is given on to another parser, but for some."""

    def __init__(self, parser: argparse.ArgumentParser, skipped: tuple[str, ...]) -> None:
        super().__init__(add_help=False)
        self._parser, self._skipped = parser, skipped

    def add_argument(self, *flags: str, **options: Any) -> Any:
        return None if flags[0] in self._skipped else self._parser.add_argument(*flags, **options)


def add_model_arguments(parser: argparse.ArgumentParser, *without: str) -> None:
    import_.add_arguments(_Forwarder(parser, without))
    parser.add_argument(
        "--max-elements",
        type=whole_number,
        metavar="N",
        help="the capacity of an array, stack or list whose size depends on data",
    )
    parser.add_argument(
        "--unique-indices",
        action="store_true",
        help="promise that no sparse update repeats an index, so that none needs a loop",
    )


def model_options(arguments: argparse.Namespace, load_examples: bool = False) -> dict[str, Any]:
    """The keyword arguments of `import_model`. By default the examples are only shapes."""
    from tflower.engines.npz import load_npz_shapes

    if load_examples or not arguments.example_inputs:
        return import_.import_options(arguments)
    others = argparse.Namespace(**vars(arguments) | {"example_inputs": None})
    return import_.import_options(others) | {
        "example_inputs": load_npz_shapes(arguments.example_inputs)
    }
