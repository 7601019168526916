"""One Python function, compiled by tflower and by TensorFlow. Operands stay on the device."""

import time
from collections.abc import Callable
from typing import NamedTuple

import jax
import tensorflow as tf

import tflower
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
    start = time.process_time()
    program = compile_text(text)
    seconds = time.process_time() - start

    def run():
        outputs = program.execute([values[key] for key in arguments])
        values.update(zip(results, jax.block_until_ready(outputs), strict=True))
        return values["result0"]

    return Compiled(run, "tflower", seconds)


def by_tensorflow(function, operands):
    """With `jit_compile=True`, or on TensorFlow's kernels where that does not compile."""
    tensors = list(map(tf.constant, operands))
    compiler, traced = "jit_compile", tf.function(function, jit_compile=True, autograph=False)
    traced.get_concrete_function(*tensors)
    start = time.process_time()
    try:
        traced.experimental_get_compiler_ir(*tensors)("optimized_hlo")
    except (tf.errors.OpError, ValueError):
        compiler, traced = "kernels", tf.function(function, autograph=False)
    seconds = time.process_time() - start
    return Compiled(lambda: tf.nest.flatten(traced(*tensors))[0], compiler, seconds)
