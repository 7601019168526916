"""What the tests of gradients share."""

from random import Random

import numpy as np

from tflower import parse, run, run_pipeline, to_text
from tflower.check.drawing.choices import Choices
from tflower.check.drawing.programs import Program
from tflower.check.rules.gradients import judge
from tflower.check.rules.search import Kind
from tflower.dialect import ir
from tflower.dialect.symbols import Symbols
from tflower.engines.random_inputs import random_inputs


def copy_after(module, *passes):
    """Through text, so that what a pass makes must also print and parse."""
    module = ir.clone(module, {})
    run_pipeline(module, passes)
    return parse(to_text(module))


def gradient_as_main(module, options=""):
    module = copy_after(module, f"tf-gradients{{{options}}}")
    symbols = Symbols(module)
    old, new = symbols["main"], symbols["main_grad"]
    new.properties["sym_name"] = old.sym_name
    ir.erase(old)
    return module


def results(module, inputs, entry="main"):
    return [v for key, v in run(module, inputs, entry=entry).items() if key.startswith("result")]


def gradients(module, *arguments, options=""):
    inputs = {f"arg{index}": value for index, value in enumerate(arguments)}
    return [g.tolist() for g in results(gradient_as_main(module, options), inputs)]


def assert_matches_differences(module, inputs=None, seed=0):
    inputs = random_inputs(module, "main", seed) if inputs is None else inputs
    inputs = {key: np.asarray(value) for key, value in inputs.items()}
    every_argument = {("wrt", 1): 0.999}
    trial = judge(Program(module, inputs, module), Choices(every_argument, Random(seed)))
    assert trial.kind is Kind.AGREED, f"{trial.detail}\n{trial.counterexample()}"


def op_names(module, function="main"):
    return [op.name.removeprefix("tf.") for op in ir.walk(Symbols(module)[function])]
