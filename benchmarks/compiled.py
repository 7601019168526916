"""One Python function, compiled by tflower and by TensorFlow. Operands stay on the device."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import tensorflow as tf

import tflower
from benchmarks.timing import cpu_seconds
from tflower.engines.running import fresh_random_states
from tflower.engines.signature import argument_keys, find_entry, result_keys
from tflower.engines.xla_engine import compile_text, on_device


class Compiled(NamedTuple):
    run: Callable
    """Returns the first result."""
    compiler: str
    compile_seconds: float
    """The CPU time that XLA took."""


def by_tflower(function, operands):
    """Each call's new state is the next one's argument."""
    module, state = tflower.import_function(function, *operands)
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    main, text = find_entry(module, "main"), tflower.to_text(module)
    arguments, results = argument_keys(main), result_keys(main)
    given = fresh_random_states(main, {}, seed=0) | state
    given |= {f"arg{index}": operand for index, operand in enumerate(operands)}
    values = dict(zip(given, on_device(list(given.values())), strict=True))
    seconds = cpu_seconds(lambda: compile_text(text))
    program = compile_text(text)  # which has been kept

    def run():
        outputs = program.execute([values[key] for key in arguments])
        values.update(zip(results, jax.block_until_ready(outputs), strict=True))
        return values["result0"]

    return Compiled(run, "tflower", seconds)


def by_tensorflow(function, operands):
    """With `jit_compile=True`, or on TensorFlow's kernels where that does not compile."""
    tensors = list(map(tf.constant, operands))
    compiler, traced = "jit_compile", tf.function(function, jit_compile=True, autograph=False)
    variables = traced.get_concrete_function(*tensors).variables
    state = [variable.numpy() for variable in variables]

    def run():
        return tf.nest.flatten(traced(*tensors))[0]

    try:
        seconds = max(cpu_seconds(run) - cpu_seconds(run), 0)  # only the first call compiles
    except (tf.errors.OpError, ValueError):
        compiler, traced, seconds = "kernels", tf.function(function, autograph=False), 0
    for variable, value in zip(variables, state, strict=True):
        variable.assign(value)
    return Compiled(run, compiler, seconds)
