"""A whole module, and inputs for it."""

from random import Random

import numpy as np

from random_programs import containers, control, variables
from random_programs.scopes import (
    INT,
    SHAPES,
    Program,
    Scope,
    Value,
    declared,
    names,
    tensor_type,
    types,
)

_FAMILIES = variables.FAMILIES | containers.FAMILIES


def random_program(seed):
    """Its text and its inputs. All are well typed, but a few fail when run."""
    random = Random(seed)
    families = random.sample(sorted(_FAMILIES), random.randint(1, 3))
    actions = [action for family in families for action in _FAMILIES[family]]
    actions = actions * (20 // len(actions) or 1) + variables.BASICS + control.ACTIONS
    forms = random.choice([("functions",), ("regions",), ("functions", "regions")])
    program = Program(random, random.choice([0, 0, 0.3, 0.7]), actions, forms)

    scope = Scope(program, [])
    # The elements of a collection need static shapes.
    type_of = scope.vague if containers.FAMILIES.keys().isdisjoint(families) else tensor_type
    likes = [Value("", INT, "int")] * 2 + [Value("", type_of(s), "tensor", s) for s in SHAPES]
    for shape in random.choices(SHAPES, k=2 * ("resources" in families)):
        likes.append(Value("", variables.handle_type(type_of(shape)), "var", shape))
    scope.values = list(args := [scope.fresh(like) for like in likes])
    for index, arg in enumerate(args):
        is_int = arg.kind == "int"
        value = np.int32(random.randrange(3)) if is_int else program.floats(arg.shape)
        program.inputs[f"arg{index}"] = value
    for family in families:
        _FAMILIES[family][0](scope)
    scope.act(random.randint(4, 10))
    for family in families:
        for action in random.sample(_FAMILIES[family], 2):
            action(scope)

    results = [scope.digest(), *scope.observed[-4:] * random.randrange(2)]
    body = _graph(scope, results) if scope.chance(0.15) else scope.text("func.return", results)
    main = f"func.func @main({declared(args)}) -> ({types(results)}) {{\n{body}\n}}"
    return "\n".join([main, *program.functions, ""]), program.inputs


def _graph(scope, results):
    """An island for each op, with control edges that keep their order."""
    lines, before = [], ""
    for index, (made, text) in enumerate(scope.lines):
        inner = [scope.fresh(value) for value in made]
        control_ = f"%c{index}"
        lines += [
            f"{', '.join([*(v.name for v in made), control_])} = tf_executor.island{before} {{",
            f"{names(inner)} = {text}" if made else text,
            f"tf_executor.yield {names(inner)} : {types(inner)}" if made else "tf_executor.yield",
            "}",
        ]
        before = f"({control_})"
    fetched = [scope.fresh(value) for value in results]
    fetch = (
        f"tf_executor.fetch {names(results)}, {control_} : {types(results)}, !tf_executor.control"
    )
    return "\n".join(
        [
            f"{names(fetched)} = tf_executor.graph {{",
            *lines,
            fetch,
            "}",
            f"return {names(fetched)} : {types(fetched)}",
        ]
    )
