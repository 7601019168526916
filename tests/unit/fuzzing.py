"""Mutates the project's own MLIR files, and says what is wrong with how tflower takes them.

The tests try a few hundred seeded mutants. A longer search, guided by coverage, needs atheris.
It keeps its corpus and its findings in FOLDER; `--parser` leaves out the passes:

    python tests/unit/fuzzing.py SECONDS FOLDER [--parser]
"""

import random
import re
import signal
import sys
import traceback
from functools import cache
from pathlib import Path

from paths import ROOT

from tflower import TflowerError, parse, run_pipeline, to_text
from tflower.dialect.errors import collecting_warnings
from tflower.dialect.locations import Source
from tflower.passes.infra.registry import built_in_pass_names, find_pass
from tflower.text.parser import parse_source

PIPELINES = ("tf-decompose", "tf-lower-to-pure", "canonicalize", "tf-lower-to-stablehlo")
NEED_OPTIONS = ("tf-set-input-types", "tf-set-input-shape", "tf-gradients")

_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|->|::|[%@#!^]?[\w$.]+(?:[-+]\d+)?(?:#\d+)?|\S')
_TYPE = re.compile(r"tensor<(?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)*>")
_VALUE = re.compile(r"%\w+(?:#\d+)?")
_OP_NAME = re.compile(r'"tf\.\w+"')
_ATTRIBUTE = re.compile(r"\w+ = ((?:dense<[^>]*> : )?(?:\[[^\]]*\]|[^,}\n])+)(?:, )?")
_NUMBER = re.compile(r"(?<![%\w#.])-?\d+(?![\d.])|(?<=x)\d+(?=x)")

LAYOUTS = (" ", "  ", "\t", "\n", "\n\n  ", ' // a "comment ) } > loc(\n', " //\n")
_SCRAPS = (
    *'(){}[]<>,:=%@#!^"?*-+.x\\/\0\f\ré٣',
    "->", "::", "0x", "1e999", "9" * 30, "loc(", " loc(unknown)", ' loc("a":1:2)', "#loc", "{-#",
    '"}) : ("', '"\\""', '" loc("', '"\\FF"', "^bb0:", "[^bb1]", "({})", "<{}>", "{a}", "() ",
)  # fmt: skip
_TYPES = (
    "f32", "i1", "index", "none", "tuple<>", "() -> ()", "memref<2xf32>", "vector<2xi32>",
    "!tf_executor.control", "!tf_type.string", "tensor<2xi7>", "tensor<2xindex>", "tensor<2xf80>",
    "tensor<*xf32>", "tensor<*xi32>", "tensor<?xi32>", "tensor<0xf32>", "tensor<0xi32>",
    "tensor<f32>", "tensor<i32>", "tensor<2x2xi32>", "tensor<1x?x3xf32>", "tensor<2xi1>",
    "tensor<!tf_type.resource>", "tensor<*x!tf_type.variant>", "tensor<2x!tf_type.f32ref>",
    "tensor<2x!tf_type.resource<tensor<f32>, tensor<i32>>>",
)  # fmt: skip
_ATTRIBUTES = (
    "0", "-1", "7", "1.5", "true", "unit", "[]", "[1]", "[[1], 2]", '["a"]', "{}", "{a = 1}",
    '""', '"a}>, \\"b"', "@main", "@a::@b", "f32", "tensor<f32>", "array<i32: 1, -1>", "array<i1>",
    "#tf_type.shape<*>", "#tf_type.shape<?x2>", "#tf_type.func<@f, {}>", "affine_map<(a) -> (a)>",
    "dense<-1> : tensor<i32>", "dense<> : tensor<0xi32>", "dense<[[1, 0]]> : tensor<1x2xi32>",
    "dense<0x7FC00000> : tensor<f32>", 'dense<"a"> : tensor<!tf_type.string>', "1 : i1",
    "sparse<[[0]], [1]> : tensor<2xi32>",
)  # fmt: skip


@cache
def originals():
    """Small programs: each function that stands alone, and the rest of each file together."""
    found = []
    for file in sorted([*ROOT.glob("tests/lit/**/*.mlir"), *ROOT.glob("examples/**/*.mlir")]):
        for part in file.read_text().split("// -----"):
            text = re.sub(r"(?m)^\s*//.*\n", "", part)
            linked = []
            for function in re.split(r"(?m)^(?=func\.func )", text):
                names = re.findall(r"@\w+", function)
                alone = len(names) == 1 and len(re.findall(rf"{names[0]}\b", text)) == 1
                (found if alone else linked).append(function)
            found.append("".join(linked))
    return [text for text in found if text.strip() and len(text) < 2500]


@cache
def _seen(pattern):
    return sorted({match[0] for text in originals() for match in pattern.finditer(text)})


def _replace_one(text, rng, pattern, choices, group=0):
    matches = list(pattern.finditer(text))
    if not matches:
        return text
    start, end = rng.choice(matches).span(group)
    return text[:start] + rng.choice(choices) + text[end:]


def _replace_all(text, rng, pattern, choices):
    """Changing every mention alike keeps the text consistent, so it reaches the passes."""
    old, new = rng.choice(pattern.findall(text) or [""]), rng.choice(choices)
    return pattern.sub(lambda match: new if match[0] == old else match[0], text)


def _shuffle_lines(text, rng):
    lines = text.split("\n")
    taken = rng.randrange(len(lines))
    line = lines.pop(taken) if rng.random() < 0.7 else lines[taken]
    lines.insert(rng.randint(0, len(lines)), line * (rng.random() < 0.6))
    return "\n".join(lines)


def _splice(text, rng):
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice(("", *_SCRAPS)) + text[at + rng.choice((0, 0, 1, 5, 40, 9999)) :]


def _drop_operand(text, rng):
    edit = (r'("\()%[\w#]+(?:, )?(.*: \()' + _TYPE.pattern + "(?:, )?", r"\1\2")
    lines = text.split("\n")
    at = rng.randrange(len(lines))
    lines[at] = re.sub(*edit, lines[at], count=1)
    return "\n".join(lines)


def _generic(text, rng):
    try:
        return to_text(parse(text), generic=rng.random() < 0.8, debug_info=rng.random() < 0.3)
    except TflowerError:
        return text


def relayout(text, rng):
    """The same tokens with other space between them."""
    share = rng.choice((0.02, 0.1, 0.5))

    def respace(match):
        return rng.choice(LAYOUTS) if match[0].isspace() and rng.random() < share else match[0]

    return re.sub(r'"(?:[^"\\\n]|\\.)*"|//.*\n|(?<!,) (?!to )|(?<=,) |\n', respace, text)


_MUTATIONS = (
    _splice,
    _shuffle_lines,
    _drop_operand,
    relayout,
    lambda text, rng: _replace_one(text, rng, _TOKEN, ["", rng.choice(_seen(_TOKEN))]),
    lambda text, rng: _replace_one(text, rng, _TOKEN, _SCRAPS),
    lambda text, rng: _replace_one(text, rng, _VALUE, _VALUE.findall(text)),
    lambda text, rng: _replace_one(text, rng, _OP_NAME, _seen(_OP_NAME)),
    lambda text, rng: _replace_one(text, rng, _ATTRIBUTE, _ATTRIBUTES, 1),
    lambda text, rng: _replace_one(text, rng, _ATTRIBUTE, ["", rng.choice(_seen(_ATTRIBUTE))]),
    lambda text, rng: _replace_one(text, rng, _NUMBER, ["0", "1", "-1", "-7", "3", "2147483647"]),
    lambda text, rng: _replace_all(text, rng, _TYPE, _TYPES),
    lambda text, rng: _replace_all(text, rng, _TYPE, _TYPE.findall(text) or _TYPES),
    lambda text, rng: _replace_all(
        text, rng, re.compile(r"(?<=[<x])\d+x"), ["", "?x", "0x", "1x3x"]
    ),
    lambda text, rng: _replace_all(
        text, rng, re.compile(r"@\w+"), re.findall(r"@\w+", text + "@f")
    ),
)


def mutant(seed):
    rng = random.Random(seed)
    text = rng.choice(originals())
    if rng.random() < 0.15:
        text = _generic(text, rng)
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        text = rng.choice(_MUTATIONS)(text, rng)
    return text


def _check_error(error):
    assert all(diagnostic.position for diagnostic in error.diagnostics), f"no location: {error}"
    assert not any(d.position.file.endswith(".py") for d in error.diagnostics), f"a rule: {error}"
    assert "found in the output of" not in str(error), f"invalid output: {error}"


def _read(text, **options):
    """The module as text with every position, or the error."""
    try:
        return to_text(parse_source(Source("in.mlir", text), **options), debug_info=True), None
    except TflowerError as error:
        assert all(diagnostic.position for diagnostic in error.diagnostics), f"no location: {error}"
        return None, str(error)


def check_reading(text):
    """Whether the text is a valid module. Fails unless both parsers and the printer agree."""
    (module, error), general = _read(text, fast=True), _read(text, fast=False)
    assert (module, error) == general, f"the parsers disagree: {error} / {general[1]}"
    assert _read(text, fast=True, merge_islands=True)[1] == error, "merging changes the verdict"
    if module is not None:
        parsed = parse_source(Source("in.mlir", text))
        generic = to_text(parsed, generic=True)
        for form in (to_text(parsed), generic, module):
            assert to_text(parse(form), generic=True) == generic, (
                "what is printed reads back otherwise"
            )
    return module is not None


def check_pass(text, name):
    module = parse_source(Source("in.mlir", text))
    try:
        with collecting_warnings():
            run_pipeline(module, name)
    except TflowerError as error:
        _check_error(error)
    else:
        parse(to_text(module))


def passes_for(seed):
    others = [name for name in built_in_pass_names() if name not in NEED_OPTIONS]
    return (*PIPELINES, *random.Random(seed).sample(others, 3))


def _hang(*_):
    raise KeyboardInterrupt("no end after 10 s of processor time")


def search(seconds, folder, with_passes):
    """Write the shortest mutant for each place at which something fails."""
    import atheris

    signal.signal(signal.SIGVTALRM, _hang)
    (corpus := folder / "corpus").mkdir(parents=True, exist_ok=True)
    for index, text in enumerate(originals()):
        (corpus / str(index)).write_text(text)
    shortest = {}

    def attempt(check, text, *arguments):
        signal.setitimer(signal.ITIMER_VIRTUAL, 10)
        try:
            return check(text, *arguments)
        except (Exception, KeyboardInterrupt) as error:
            place = _place(error)
            if len(text) < shortest.get(place, sys.maxsize):
                shortest[place] = len(text)
                (folder / f"{place}.mlir").write_text(text)
                (folder / f"{place}.txt").write_text(f"{arguments}\n{traceback.format_exc()}")
            return None

    def try_one(data):
        text = data.decode(errors="replace")
        if attempt(check_reading, text) and with_passes:
            for name in passes_for(len(text)):
                attempt(check_pass, text, name)

    def mutate(data, most_bytes, seed):
        rng = random.Random(seed)
        if rng.random() < 0.2:
            return atheris.Mutate(data, most_bytes)
        return rng.choice((*_MUTATIONS, _generic))(data.decode(errors="replace"), rng).encode()

    if with_passes:
        for name in built_in_pass_names():
            find_pass(name)  # only code that is loaded by now is followed
    atheris.instrument_all()
    flags = [f"-max_total_time={seconds}", "-max_len=4096", "-print_final_stats=1", str(corpus)]
    atheris.Setup([sys.argv[0], *flags], try_one, custom_mutator=lambda *a: mutate(*a)[: a[1]])
    atheris.Fuzz()


def _place(error):
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "tflower" in frame.filename] or frames
    place = f"{Path(own[-1].filename).stem}-{own[-1].lineno}-{type(error).__name__}"
    if isinstance(error, AssertionError | TflowerError):
        place += re.sub(r"\W+", "-", re.sub(r"in.mlir\S*|\d", "", str(error)))[:60]
    return place


if __name__ == "__main__":
    search(int(sys.argv[1]), Path(sys.argv[2]), "--parser" not in sys.argv)
