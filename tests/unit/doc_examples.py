"""Runs the examples of one Markdown page, in order, in the current folder.

docs/contributing.md has the conventions. As a script: `python doc_examples.py PAGE.md`.
"""

import doctest
import os
import re
import subprocess
import sys
import types
from pathlib import Path
from typing import NamedTuple

from tflower.cli.lit_suites import search_path

OPT_IN = "<!-- examples are run -->"

_BLOCK = re.compile(
    r"(?P<skip><!-- not run\b[^\n]*-->\s*)?^```(?P<language>\w*)\n(?P<text>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)
_FILE = re.compile(r"(?:#|//) file: ([\w./-]+)\n")
_FAILURE = re.compile(r"\berror:|^FAIL", re.MULTILINE)
_LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


class Block(NamedTuple):
    language: str
    text: str
    line: int


class Stale(Exception):
    """An example does not do what its page says."""


def blocks_of(page):
    return [
        Block(found["language"], found["text"], page.count("\n", 0, found.start("text")) + 1)
        for found in _BLOCK.finditer(page)
        if not found["skip"]
    ]


def run_page(path):
    """Returns how many blocks were run."""
    module = sys.modules["page"] = types.ModuleType("page")
    sys.path.insert(0, os.getcwd())
    count = 0
    for block in blocks_of(path.read_text("utf-8")):
        where = f"{path}:{block.line}"
        if named := _FILE.match(block.text):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(block.text, "utf-8")
            continue
        if block.language == "python":
            exec(compile("\n" * (block.line - 1) + block.text, path, "exec"), vars(module))
        elif block.language == "pycon":
            _run_session(block, vars(module), path)
        elif block.language == "sh":
            _run_command(block.text, "", where)
        elif block.language == "console":
            for entry in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
                command, shown = re.split(r"(?<!\\)\n", entry, maxsplit=1)
                _run_command(command, shown, where)
        else:
            continue
        count += 1
    return count


def _run_session(block, names, path):
    session = doctest.DocTestParser().get_doctest(block.text, names, "", str(path), block.line - 1)
    report = []
    runner = doctest.DocTestRunner(optionflags=_LOOSELY)
    if runner.run(session, out=report.append, clear_globs=False).failed:
        raise Stale("".join(report))
    names.update(session.globs)


def _run_command(command, shown, where):
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", command],
        env=os.environ | {"PATH": search_path()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if bool(done.returncode) != bool(_FAILURE.search(shown)):
        raise Stale(f"{where}: `{command}` gave status {done.returncode}:\n{done.stdout}")
    if shown.strip() and not _fits(shown, done.stdout):
        raise Stale(f"{where}: `{command}` printed:\n{done.stdout}\nbut the page shows:\n{shown}")


def _fits(shown, printed):
    """`...` stands for any text, and the amount of white space does not matter."""
    pieces = [re.escape(" ".join(piece.split())) for piece in shown.split("...")]
    return re.fullmatch(".*".join(pieces), " ".join(printed.split())) is not None


if __name__ == "__main__":
    try:
        if not run_page(Path(sys.argv[1])):
            sys.exit("the page has no example to run")
    except Stale as stale:
        sys.exit(str(stale))
