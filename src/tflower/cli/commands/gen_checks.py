"""`tflower gen-checks`: write the CHECK lines of a lit test from what its RUN lines print."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tflower.cli.check_lines import FUNCTION, Section, sections_of
from tflower.cli.lit_suites import ALIASES, VARIABLE_SETTING, as_word, search_path
from tflower.dialect.errors import Diagnostic, TflowerError
from tflower.dialect.locations import Source, SourceLoc
from tflower.text.expectations import SPLIT_MARKER
from tflower.text.files import read_source, replacing, text_writer

_RUN = re.compile(r"^[ \t]*//[ \t]*RUN:(.*)", re.MULTILINE)
_CHECKER = re.compile(rf"\|\s*(?:env\s+)?{VARIABLE_SETTING}*(?:FileCheck|filecheck)\b([^|]*)$")
_DIRECTIVES = r"(?:-(?:NEXT|SAME|LABEL|DAG|NOT|EMPTY|COUNT-\d+))?(?:\{LITERAL\})?:"
_SHELL = ("bash", "-o", "pipefail", "-c")
_PRELUDE = 'not() { ! "$@"; }; '


class _Run(NamedTuple):
    command: str
    prefixes: list[str]
    """Those of the FileCheck that reads the command's output; none if there is no FileCheck."""
    offset: int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tests", nargs="+", metavar="TEST.mlir", help="changed in place; its RUN lines are run"
    )


def main(arguments: argparse.Namespace) -> None:
    for path in arguments.tests:
        if path == "-":
            raise TflowerError("gen-checks changes a file in place, so it needs the file's name")
        source = read_source(path)
        text = with_fresh_checks(source)
        if text != source.text:
            with replacing(path) as stream:
                text_writer(stream)(text)
        print(f"{path}: {'unchanged' if text == source.text else 'updated'}")


def with_fresh_checks(source: Source) -> str:
    runs = list(_runs(source))
    while runs and not runs[-1].prefixes:
        runs.pop()
    if not runs:
        raise TflowerError(
            f"{source.name} has no RUN line that ends in FileCheck; "
            "add one such as `// RUN: tflower-opt %s --canonicalize | FileCheck %s`"
        )
    lines = _without_checks(source.text, {prefix for run in runs for prefix in run.prefixes})
    above: dict[int, list[str]] = {}
    for prefix, outputs in _outputs(source, runs).items():
        for index, section in _placed(outputs, lines):
            above.setdefault(index, []).extend(
                f"// {f'{prefix}{suffix}:':{len(prefix) + 7}} {pattern}"
                for suffix, pattern in section.checks
            )
    merged = [new for index, line in enumerate(lines) for new in (*above.get(index, ()), line)]
    return "\n".join([*merged, *above.get(len(lines), ())]) + "\n"


def _runs(source: Source) -> Iterator[_Run]:
    command = ""
    for line in _RUN.finditer(source.text):
        command += line[1].rstrip().removesuffix("\\")
        if line[1].rstrip().endswith("\\"):
            continue
        prefixes = []
        if checker := _CHECKER.search(command):
            given = re.findall(r"-check-prefix(?:es)?[= ]['\"]?([\w,-]+)", checker[1])
            prefixes = ",".join(given or ["CHECK"]).split(",")
            command = command[: checker.start()]
        yield _Run(command, prefixes, line.start())
        command = ""


def _outputs(source: Source, runs: list[_Run]) -> dict[str, list[list[Section]]]:
    """For each prefix, the sections of each part of a split output."""
    path = Path(source.name).absolute()
    unstable = re.compile(rf'"?{re.escape(str(path))}"?(?::\d+:\d+)?')
    outputs: dict[str, list[list[Section]]] = {}
    with TemporaryDirectory() as scratch:
        for run in runs:
            printed = _execute(source, run, path, Path(scratch))
            if not run.prefixes:
                continue
            parts = [sections_of(part, unstable) for part in printed.split(f"{SPLIT_MARKER}\n")]
            if not any(parts):
                raise _error_at(source, run, "this command prints nothing to check")
            prefix = min(run.prefixes, key=lambda p: sum(p in other.prefixes for other in runs))
            if outputs.setdefault(prefix, parts) != parts:
                problem = f"this command and an earlier one share {prefix} but print other text"
                raise _error_at(source, run, f"{problem}; give one a --check-prefix")
    for run in runs:
        if len(written := [prefix for prefix in run.prefixes if prefix in outputs]) > 1:
            raise _error_at(source, run, f"cannot write both {' and '.join(written)}; keep one")
    return outputs


def _execute(source: Source, run: _Run, test: Path, scratch: Path) -> str:
    paths = {"s": test, "S": test.parent, "p": test.parent, "t": scratch / "tmp"}

    def substitute(found: re.Match[str]) -> str:
        if found[1] == "%":
            return "%"
        path = str(paths[found[1]])
        return path if shlex.quote(path) == path else f'"${{LIT_{found[1]}}}"'

    command = run.command
    for tool, program in ALIASES.items():
        command = re.sub(as_word(tool), program, command)
    done = subprocess.run(
        [*_SHELL, _PRELUDE + re.sub(r"%([sSpt%])", substitute, command)],
        env=os.environ | {"PATH": search_path()} | {f"LIT_{k}": str(v) for k, v in paths.items()},
        cwd=scratch,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )
    if done.returncode:
        said = done.stderr.strip() or done.stdout.strip()
        raise _error_at(source, run, f"this command failed with status {done.returncode}", said)
    return done.stdout


def _error_at(source: Source, run: _Run, message: str, said: str = "") -> TflowerError:
    notes = (Diagnostic(f"it said:\n{said}", severity="note"),) if said else ()
    return TflowerError(Diagnostic(message, SourceLoc.at(source, run.offset), notes=notes))


def _without_checks(text: str, prefixes: set[str]) -> list[str]:
    any_prefix = "|".join(map(re.escape, sorted(prefixes)))
    check = re.compile(rf'("(?:[^"\\]|\\.)*")|\s*//\s*(?:{any_prefix}){_DIRECTIVES}.*')
    pairs = [(line, check.sub(lambda found: found[1] or "", line)) for line in text.split("\n")]
    lines = [rest for line, rest in pairs if rest or not line]
    while lines and not lines[-1].strip():
        lines.pop()
    return lines


def _placed(outputs: list[list[Section]], lines: list[str]) -> Iterator[tuple[int, Section]]:
    """Each section goes above its function, as far as that keeps the order of the output."""
    markers = [index for index, line in enumerate(lines) if line.strip() == SPLIT_MARKER]
    if len(markers) + 1 != len(outputs):
        markers, outputs = [], [[section for part in outputs for section in part]]
    for sections, start, end in zip(outputs, [0, *markers], [*markers, len(lines)], strict=True):
        homes = {found[1]: i for i in range(start, end) if (found := FUNCTION.match(lines[i]))}
        places, place = [], end
        for section in reversed(sections):
            place = min(place, homes.get(section.function or "", end))
            # `expected-error @+1` counts lines, so nothing may come between it and its op.
            while place > start and re.match(r"\s*//\s*expected-", lines[place - 1]):
                place -= 1
            places.append(place)
        yield from zip(reversed(places), sections, strict=True)
