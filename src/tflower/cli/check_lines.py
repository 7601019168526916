"""From a command's output to the FileCheck lines that match it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*"'
_VALUE = r"%[\w$.-]+"
FUNCTION = re.compile(rf"\s*func\.func (?:\w+ )?@({_STRING}|[\w$.-]+)\(")
_RESULTS = re.compile(rf'(?:{_VALUE}(?::\d+)?(?:, )?)+ = "?([\w.]+)')
_NOT_WORTH_CHECKING = re.compile(r"|module \{|\}|#loc\d* = .*")
# What FileCheck would take for a pattern, and what it, lit or tflower-opt would take for an order.
_SPECIAL = re.compile(r"[\[{]{2,}|(?<=[A-Z]{3})[:.]|(?<=expected)-(?=[a-z])|(?<=// )-(?=----)")
_ANYTHING = "{{[^)]*}}"  # `.*` would run on to the location of a later argument


class Section(NamedTuple):
    function: str | None
    """None for lines outside of functions."""
    checks: list[tuple[str, str]]
    """The suffix of each directive, such as "-NEXT", and its pattern."""


def sections_of(output: str, unstable: re.Pattern[str]) -> list[Section]:
    """Text that fits `unstable` may be anything."""
    sections: list[Section] = []
    lines, names, follows = iter(output.split("\n")), _Captures(unstable), False
    for line in lines:
        if header := FUNCTION.match(line):
            names, follows = _Captures(unstable), False
            checks = _header_checks(line, header.end(), names)
            if line.endswith("{"):
                checks += _body_checks(lines, _indent(line), names)
            sections.append(Section(header[1], checks))
        elif _NOT_WORTH_CHECKING.fullmatch(line.strip()):
            follows = False
        else:
            if not sections or sections[-1].function is not None:
                sections.append(Section(None, []))
            sections[-1].checks.append(("-NEXT" if follows else "", names.pattern(line)))
            follows = True
    return sections


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _header_checks(line: str, end_of_label: int, names: _Captures) -> list[tuple[str, str]]:
    """A label cannot capture, so each argument gets a line of its own."""
    rest = line[end_of_label:]
    tokens = re.finditer(rf"{_STRING}|{_VALUE}", rest)
    starts = sorted({0, *(token.start() for token in tokens if token[0].startswith("%"))})
    parts = [rest[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    return [
        ("-LABEL", names.literal(line[:end_of_label].strip())),
        *(("-SAME", "    " + names.pattern(part.strip(), is_header=True)) for part in parts),
    ]


def _body_checks(lines: Iterator[str], indent: int, names: _Captures) -> Iterator[tuple[str, str]]:
    """Takes `lines` up to the end of a function."""
    after_blank = False
    for line in lines:
        if line.strip():
            yield "" if after_blank else "-NEXT", names.pattern(line[indent:])
        after_blank = not line.strip()
        if _indent(line) == indent and line.lstrip().startswith("}"):
            return


def _stem(op_name: str) -> str:
    """`READ_VARIABLE` for `tf.ReadVariableOp`."""
    bare = re.sub(r"(?<=.)(Op|V\d)$", "", op_name.rpartition(".")[2]).strip("_")
    stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", bare).upper()
    return stem if re.fullmatch(r"[A-Z][A-Z0-9_]*", stem) else "VALUE"


class _Captures:
    """The FileCheck variables of one function, by the names of the values that they hold."""

    def __init__(self, unstable: re.Pattern[str]) -> None:
        self._unstable = unstable
        self._variables: dict[str, tuple[str, int]] = {}
        self._counts: Counter[str] = Counter()
        self._depth = 0

    def literal(self, text: str) -> str:
        return _ANYTHING.join(
            _SPECIAL.sub(lambda found: "{{" + re.escape(found[0]).replace(r"\-", "-") + "}}", piece)
            for piece in self._unstable.split(text)
        )

    def pattern(self, line: str, is_header: bool = False) -> str:
        text, depth = line.strip(), _indent(line)
        if depth < self._depth:  # sibling regions reuse names
            self._variables = {k: v for k, v in self._variables.items() if v[1] <= depth}
        self._depth = depth
        results = _RESULTS.match(text)
        lists_arguments = is_header or text.startswith("^")
        pieces, offset = [], 0
        for token in re.finditer(rf"{_STRING}|{_VALUE}", text):
            if token[0].startswith('"'):
                continue
            pieces.append(self.literal(text[offset : token.start()]))
            offset = token.end()
            if results and offset < results.end():
                pieces.append(self._define(token[0], _result_stem(token[0], results), ".*"))
            elif lists_arguments:
                pieces.append(self._define(token[0], _stem(token[0][1:]), "[^:]*"))
            elif token[0] in self._variables:
                pieces.append(f"%[[{self._variables[token[0]][0]}]]")
            else:
                pieces.append("%{{[^ ,:)]*}}")
        return " " * depth + "".join(pieces) + self.literal(text[offset:])

    def _define(self, value: str, stem: str, regex: str) -> str:
        variable = stem
        while self._counts[variable]:
            variable = f"{stem}_{self._counts[stem]}"
            self._counts[stem] += 1
        self._counts[variable] += 1
        self._variables[value] = variable, self._depth
        return f"%[[{variable}:{regex}]]"


def _result_stem(value: str, results: re.Match[str]) -> str:
    """The name that the printer gave the value, or else that of its op."""
    printed = re.sub(r"_\d+$", "", value[1:])
    if not printed.isdigit():
        return _stem(printed)
    shared = re.search(r'shared_name = "([A-Za-z]\w*)"', results.string)
    return _stem(shared[1] if shared else results[1])
