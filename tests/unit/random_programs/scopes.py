"""The text of one block as it is written, and the values that it can see."""

from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

SHAPES = ((), (3,), (2, 3))
ANY = ("any",)
"""The shape of the values in a function that is called with several shapes."""
INT, BOOL, FLOAT = "tensor<i32>", "tensor<i1>", "tensor<f32>"


@dataclass(frozen=True)
class Value:
    """`shape` is the true one, of the value or of what it holds; `type` may say less.

    An "int" is 0, 1 or 2. Lists and stacks always have an element.
    """

    name: str
    type: str
    kind: str
    shape: tuple = ()
    facts: object = None

    @property
    def role(self):
        return self.kind, self.shape


def tensor_type(shape, dtype="f32"):
    dims = ["*"] if shape == ANY else ["?" if dim is None else str(dim) for dim in shape]
    return f"tensor<{'x'.join([*dims, dtype])}>"


@dataclass
class Program:
    random: object
    vagueness: float
    """How often a type leaves out a part of the shape."""
    actions: list
    forms: tuple
    functions: list = field(default_factory=list)
    callees: list = field(default_factory=list)
    inputs: dict = field(default_factory=dict)
    numbers: object = field(default_factory=count)

    def floats(self, shape):
        values = [self.random.randint(1, 15) / 8 for _ in range(int(np.prod(shape)))]
        return np.array(values, np.float32).reshape(shape)


class Scope:
    """`turn` differs each time that the block runs, and is less than `turns`."""

    def __init__(self, program, values, depth=0, turn=None, turns=1):
        self.program, self.random = program, program.random
        self.values, self.depth, self.turn, self.turns = list(values), depth, turn, turns
        self.lines, self.observed = [], []

    def chance(self, probability):
        return self.random.random() < probability

    def fresh(self, like):
        return replace(like, name=f"%v{next(self.program.numbers)}")

    def emit(self, op, operands, results, attrs="", regions=()):
        """One op, with a result like each of `results`."""
        made = [self.fresh(result) for result in results]
        text = f'"{op if "." in op else "tf." + op}"({names(operands)})'
        text += f" ({', '.join(regions)})" if regions else ""
        text += f" {{{attrs}}}" if attrs else ""
        self.lines.append((made, f"{text} : ({types(operands)}) -> ({types(made)})"))
        return made

    def op(self, op, operands, type_, attrs="", kind="other", shape=(), facts=None):
        return self.emit(op, operands, [Value("", type_, kind, shape, facts)], attrs)[0]

    def tensor(self, op, operands, shape, attrs=""):
        return self.op(op, operands, self.vague(shape), attrs, "tensor", shape)

    def vague(self, shape):
        if shape == ANY or not self.chance(self.program.vagueness):
            return tensor_type(shape)
        if self.chance(0.4):
            return tensor_type(ANY)
        return tensor_type([None if self.chance(0.6) else dim for dim in shape])

    def constant(self, value, dtype="i32"):
        array = np.array(value)
        type_ = tensor_type(array.shape, dtype)
        literal = str(array.tolist()).lower() if array.size else ""
        kind = "tensor" if dtype == "f32" else "other"
        return self.op("Const", [], type_, f"value = dense<{literal}> : {type_}", kind, array.shape)

    def keep(self, *values):
        self.values += values
        self.observed += [v for v in values if v.kind == "tensor" and self.chance(0.9)]

    def find(self, *kinds, shape=None):
        """A value that is in sight, more often a recent one; None if there is none."""
        found = [v for v in self.values if v.kind in kinds and shape in (None, v.shape)]
        return self.random.choice(found + found[-2:]) if found else None

    def shape(self):
        return ANY if self.find("tensor", shape=ANY) else self.random.choice(SHAPES)

    def some_tensor(self, shape):
        found = self.find("tensor", shape=shape)
        if found and (shape == ANY or self.chance(0.9)):
            return found
        return self.constant(self.program.floats(shape), "f32")

    def some_int(self):
        found = self.find("int")
        if found and self.chance(0.6):
            return found
        return replace(self.constant(self.random.randrange(3)), kind="int")

    def some_bool(self):
        test = self.random.choice(["Less", "Equal", "GreaterEqual", "NotEqual"])
        return self.op(test, [self.some_int(), self.some_int()], BOOL)

    def plus(self, value, number):
        return self.op("AddV2", [value, self.constant(number)], INT)

    def observe(self, value):
        """Make an integer, or a batch of any length, count towards the results."""
        if "xf32" not in value.type:
            value = self.op("Cast", [value], value.type.rpartition("i")[0] + "f32>")
        flat = self.op("Reshape", [value, self.constant([-1])], "tensor<?xf32>")
        self.observed.append(self.op("Cumsum", [flat, self.constant(0)], flat.type))

    def digest(self):
        """One number that depends on all that was observed."""
        total = self.constant(0.5, "f32")
        for value in self.observed:
            flat = self.op("Reshape", [value, self.constant([-1])], "tensor<?xf32>")
            part = self.op("Sum", [flat, self.constant(0)], FLOAT)
            total = self.op("Sub", [part, total], FLOAT)
        return self.op("Sin", [total], FLOAT, kind="tensor")

    def act(self, times):
        for _ in range(times):
            self.random.choice(self.program.actions)(self)

    def text(self, terminator, yielded):
        lines = [f"{names(made)} = {text}" if made else text for made, text in self.lines]
        return "\n".join([*lines, f'"{terminator}"({names(yielded)}) : ({types(yielded)}) -> ()'])


def names(values):
    return ", ".join(value.name for value in values)


def types(values):
    return ", ".join(value.type for value in values)


def declared(values):
    return ", ".join(f"{value.name}: {value.type}" for value in values)
