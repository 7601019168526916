"""Passes from text: `name{key=value ...}`, and pipelines of them, nested as in `tf-opt`."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec, parse_spec
from xdsl.utils.exceptions import ArgSpecParseError

from tflower.dialect.errors import TflowerError, suggestion
from tflower.passes.infra.nesting import ANCHORS, nest
from tflower.passes.infra.registry import find_pass, is_xdsl_pass

_GROUPED = r"""(?:"[^"]*"|'[^']*'|\{(?:[^{}]|\{[^{}]*\})*\})"""
_OPTION = re.compile(rf"\s*([\w-]+)(?:=((?:{_GROUPED}|[^\s\"'{{}}])*))?(?=\s|$)")
_ELEMENT = re.compile(rf"\s*([\w.-]+)\s*(?:(\()|\{{((?:{_GROUPED}|[^{{}}\"'])*)\}})?\s*")
_BOOLS = {"true": True, "1": True, "": True, "false": False, "0": False}


def option_fields(cls: type[ModulePass]) -> dict[str, dataclasses.Field[Any]]:
    return {field.name.replace("_", "-"): field for field in dataclasses.fields(cls) if field.init}


def make_pass(name: str, options: str = "") -> ModulePass:
    """A pass from its name and its options, such as `func=main wrt=0,1`."""
    cls, values, offset = find_pass(name), {}, 0
    fields, options = option_fields(cls), options.strip()
    if is_xdsl_pass(name):
        return _made_by_xdsl(cls, options)
    while offset < len(options):
        match = _OPTION.match(options, offset)
        if match is None:
            raise TflowerError(f"cannot read the options '{options}' of {name}; write key=value")
        key, text, offset = match[1].replace("_", "-"), match[2] or "", match.end()
        if key not in fields:
            listed = f"its options are {', '.join(fields)}" if fields else "it takes none"
            raise TflowerError(
                f"{name} has no option '{key}'{suggestion(key, fields) or '; ' + listed}"
            )
        if re.fullmatch(_GROUPED, text):
            text = text[1:-1]
        elif any(f",{other}=" in text for other in fields):
            raise TflowerError(f"separate the options '{options}' of {name} by spaces, not commas")
        values[fields[key].name] = _convert(text, fields[key].type, f"the option '{key}' of {name}")
    for key, field in fields.items():
        defaults = (field.default, field.default_factory)
        if field.name not in values and all(d is dataclasses.MISSING for d in defaults):
            raise TflowerError(f"{name} needs the option '{key}'")
    return cls(**values)


def _made_by_xdsl(cls: type[ModulePass], options: str) -> ModulePass:
    """The options mean what they do in `xdsl-opt`, which has more types of them."""
    try:
        given = parse_spec(f"p{{{options}}}").normalize_parameter_names().parameters
        switches = {f.name for f in dataclasses.fields(cls) if f.type in (bool, "bool")}
        given |= {key: (True,) for key in switches if given.get(key) == ()}
        return cls.from_spec(ArgSpec(cls.name, given))
    except (ArgSpecParseError, ValueError) as error:
        cause = getattr(error, "msg", error)
        raise TflowerError(f"cannot use the options '{options}' of {cls.name}: {cause}") from None


def _convert(text: str, annotation: Any, what: str) -> Any:
    kind = annotation.__name__ if type(annotation) is type else str(annotation)
    kind = kind.removesuffix(" | None")
    if item := re.fullmatch(r"tuple\[(.*), \.\.\.\]", kind):
        return tuple(_convert(part.strip(), item[1], what) for part in text.split(",") if text)
    if choices := re.fullmatch(r"(?:typing\.)?Literal\[(.*)\]", kind):
        if text not in re.findall(r"[\"']([^\"']*)[\"']", choices[1]):
            raise TflowerError(f"{what} must be one of {choices[1]}, not '{text}'")
        return text
    try:
        return (
            _BOOLS[text.lower()]
            if kind == "bool"
            else {"int": int, "float": float}.get(kind, str)(text)
        )
    except (KeyError, ValueError):
        wanted = {"bool": "true or false", "int": "an integer"}.get(kind, "a number")
        raise TflowerError(f"{what} must be {wanted}, not '{text}'") from None


def parse_pipeline(text: str) -> list[ModulePass]:
    """The passes to run on a module. An outermost `builtin.module` or `any` is that module."""
    passes: list[ModulePass] = []
    anchors: list[str] = []
    offset = 0
    while offset < len(text.rstrip()):
        match = _ELEMENT.match(text, offset)
        if match is not None and match[2]:
            if match[1] not in ANCHORS:
                raise TflowerError(
                    f"cannot nest passes on '{match[1]}'; use builtin.module or func.func"
                )
            anchors.append(match[1])
            offset = match.end()
            continue
        if match is not None:
            inside = anchors if anchors[:1] == ["func.func"] else anchors[1:]
            passes += nest(make_pass(match[1], match[3] or ""), inside)
            offset = match.end()
        closing = re.compile(r"[\s)]*").match(text, offset)
        assert closing is not None
        offset, depth = closing.end(), len(anchors) - closing[0].count(")")
        if depth < 0 or not (match or ")" in closing[0]) or text[offset : offset + 1] not in ",":
            raise TflowerError(f"cannot read the pass pipeline '{text}' at character {offset + 1}")
        del anchors[depth:]
        offset += 1
    if anchors:
        raise TflowerError(f"the pass pipeline '{text}' has an unclosed parenthesis")
    return passes
