import numpy as np
from fma_backend import rules

import tflower
from tflower import Spec, tf


def test_each_rule_keeps_the_values():
    tflower.check_rules(rules)


def test_a_training_step_keeps_its_values():
    def step(weights, mean_square, momentum, grad):
        tf.ResourceApplyRMSProp(weights, mean_square, momentum, 0.1, 0.9, 0.5, 1e-6, grad)

    vector = Spec("f32", (3,))
    variable = Spec("resource", subtypes=(vector,))
    module = tflower.build_module(step, variable, variable, variable, vector)
    inputs = {f"arg{i}": np.float32([1, 2, 3]) + i for i in range(4)}
    expected = tflower.run(module, inputs)

    tflower.run_pipeline(module, "tf-lower-to-pure,lower-to-fma")

    assert "tf.FusedMultiplyAdd" in tflower.to_text(module)
    for key, value in tflower.run(module, inputs).items():
        np.testing.assert_allclose(value, expected[key], rtol=1e-5)
