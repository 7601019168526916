"""Writes the reference tables in docs/reference/ from the registries of passes, rules and ops."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from tflower.cli.commands.describe import options_of
from tflower.cli.op_support import support_table
from tflower.dialect.opdefs import op_names
from tflower.passes.infra.registry import built_in_pass_names, find_pass
from tflower.rules.catalog import builtin_rules

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "<!-- Written by tools/generate_reference.py. -->"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return [line(header), "|" + "---|" * len(header), *map(line, rows)]


def passes() -> list[str]:
    def row(name: str) -> list[str]:
        cls = find_pass(name)
        paragraphs = inspect.cleandoc(cls.__doc__ or "").replace("<", "&lt;").split("\n\n")
        text = [paragraphs[0].replace("\n", " "), *"\n".join(paragraphs[1:]).splitlines()]
        options = [f"`{option}`" for option in options_of(cls)]
        return [f"`--{name}`", "<br>".join(text), "<br>".join(options)]

    return [
        "# Passes",
        "",
        "Options go after the flag, as in `--tf-gradients='func=loss wrt=0,1'`.",
        "",
        *table(["Pass", "What it does", "Options"], map(row, built_in_pass_names())),
    ]


def rules() -> list[str]:
    lines = [
        "# Rules",
        "",
        "`tflower describe RULE` prints a rule's source, and a program before and after it.",
    ]
    for module, family in groupby(
        sorted(builtin_rules(), key=lambda rule: rule.function.__module__),
        lambda rule: rule.function.__module__,
    ):
        rows = []
        for name, same in groupby(family, lambda rule: rule.name.partition(".")[0]):
            forms = list(same)
            roots = ", ".join(dict.fromkeys(rule.root.name for rule in forms))
            rows.append([f"`{name}`", roots, "yes" * forms[0].exact])
        title = module.removeprefix("tflower.").replace(".", "/")
        lines += ["", f"## {title}.py", "", *table(["Rule", "Replaces", "Exact"], rows)]
    return lines


def ops() -> list[str]:
    support, rows = support_table(), []
    for name in op_names():
        jobs = support[name][:-1]
        if any(jobs):
            rows.append([name, *("zero" if job == ["zero"] else "yes" * bool(job) for job in jobs)])
    return [
        "# Ops",
        "",
        f"Of the {len(op_names())} ops that tflower reads and verifies, it can do more with these",
        f"{len(rows)}. `tflower describe OP` prints an op's signature and names its rules.",
        "An op with no lowering of its own reaches StableHLO if the pipeline decomposes it first.",
        "Loops, branches and calls are differentiated and lowered by the passes themselves.",
        "",
        *table(["Op", "Kernel", "Shape rule", "Decomposition", "Gradient", "Lowering"], rows),
    ]


def pages() -> dict[Path, str]:
    return {
        FOLDER / f"{page.__name__}.md": "\n".join([NOTICE, *page(), ""])
        for page in (passes, rules, ops)
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, "utf-8")
