"""The options of `tflower import` and of the lowering, for the commands that do both."""

from __future__ import annotations

import argparse

from tflower.cli.arguments import whole_number
from tflower.cli.commands import import_


def add_model_arguments(parser: argparse.ArgumentParser, *without: str) -> None:
    import_.add_arguments(parser, without)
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
