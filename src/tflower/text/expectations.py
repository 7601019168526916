"""The parts of a split test file, and the messages that its `expected-*` comments ask for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from tflower.dialect.errors import Diagnostic, TflowerError
from tflower.dialect.locations import Source, SourceLoc

SPLIT_MARKER = "// -----"
_SPLIT = re.compile(rf"{SPLIT_MARKER}(?!-)")
_EXPECTED = re.compile(
    r"expected-(error|warning|remark|note)(-re)? *(?:@(?:([+-]\d+)|(above|below|unknown)))? *"
    r"\{\{(.*)\}\}[ \t]*$"
)


def split_source(source: Source) -> list[Source]:
    parts, line = [], source.first_line
    for text in _SPLIT.split(source.text):
        parts.append(Source(source.name, text, line))
        line += text.count("\n")
    return parts


@dataclass
class _Expectation:
    severity: str
    line: int | None
    text: str
    pattern: re.Pattern[str]
    offset: int
    met: bool = False


def _expectations(source: Source) -> list[_Expectation]:
    lines, offset, found = source.text.split("\n"), 0, []
    matches = [_EXPECTED.search(line) if "expected-" in line else None for line in lines]
    for index, match in enumerate(matches):
        if match:
            severity, is_regex, relative, direction, text = match.groups()
            target = index + int(relative or 0)
            while direction in ("above", "below") and 0 <= target < len(lines) and matches[target]:
                target += 1 if direction == "below" else -1
            pieces = re.split(r"\{\{(.*?)\}\}", text) if is_regex else [text]
            pattern = "".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(pieces))
            line = None if direction == "unknown" else source.first_line + target
            start = offset + match.start()
            try:
                found.append(_Expectation(severity, line, text, re.compile(pattern), start))
            except re.error as error:
                location = SourceLoc.at(source, start)
                raise TflowerError(Diagnostic(f"invalid regex: {error}", location)) from None
        offset += len(lines[index]) + 1
    return found


def unmet_expectations(source: Source, produced: Iterable[Diagnostic]) -> list[Diagnostic]:
    """An error for each message that was not expected, and for each that did not come."""
    expectations, faults = _expectations(source), []

    def meets(diagnostic: Diagnostic) -> bool:
        line = diagnostic.position.line if diagnostic.position else None
        candidates = [
            e
            for e in expectations
            if (e.severity, e.line) == (diagnostic.severity, line)
            and e.pattern.search(diagnostic.message)
        ]
        for expectation in sorted(candidates, key=lambda e: e.met)[:1]:
            expectation.met = True
        return bool(candidates)

    for diagnostic in produced:
        # Our notes hold remedies, which tests written for tf-opt cannot know of.
        for note in diagnostic.notes:
            meets(note)
        if not meets(diagnostic):
            message = f"unexpected {diagnostic.severity}: {diagnostic.message}"
            faults.append(Diagnostic(message, diagnostic.location))
    return faults + [
        Diagnostic(
            f'expected {e.severity} "{e.text}" was not produced', SourceLoc.at(source, e.offset)
        )
        for e in expectations
        if not e.met
    ]
