"""The rules, and the pass that applies them."""

from fma_backend.ops import fma
from tflower import Rewrite, Val, decomposition, is_float, one_use, rule, rule_pass, tf


@decomposition(tf.Rsqrt, exact=False)
def rsqrt_by_division(x: Val) -> Val:
    return 1 / tf.Sqrt(x)


@rule(exact=False)
def fuse_multiply_add(a: Val, b: Val, c: Val) -> Rewrite:
    product = a * b
    return Rewrite(product + c, to=lambda: fma(a, b, c), where=[is_float(a), one_use(product)])


rule_pass("lower-to-fma", rsqrt_by_division, fuse_multiply_add, removes=[tf.Rsqrt])
