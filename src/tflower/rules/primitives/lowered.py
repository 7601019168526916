"""The formulas of `-tf-lower-tf` that lead to the primitives too, for static shapes."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.precision import Formula, widened
from tflower.rewrite.rules import RuleSet
from tflower.rewrite.values import Val
from tflower.rules.lower_tf import arrays, elementwise, gathering, nn, quantization, reshaping
from tflower.rules.primitives.static import in_primitives


def _with_plain_products(formula: Formula) -> Formula:
    """The kernel does not skip the classes whose label is zero."""

    @wraps(formula)
    def plain(features: Val, labels: Val) -> Any:
        return formula(features=features, labels=labels, weigh=tf.Mul)

    return widened(plain)


def _taken_over(*tables: RuleSet, change: Callable[[Formula], Formula] = lambda f: f) -> RuleSet:
    return RuleSet(
        in_primitives(*(getattr(tf, rule.root.name) for rule in table))(
            change(next(iter(table)).function)
        )
        for table in tables
    )


AS_THEY_ARE = _taken_over(
    *(arrays.lower_fill, arrays.lower_zeros_like, arrays.lower_ones_like, arrays.lower_pad),
    arrays.lower_band_part,
    *(arrays.lower_sparse_matmul, elementwise.lower_add_n, elementwise.lower_square),
    *(elementwise.lower_squared_difference, elementwise.lower_reciprocal),
    *(elementwise.lower_truncate_div, elementwise.lower_div_no_nan, elementwise.lower_mul_no_nan),
    *(elementwise.lower_is_nan, elementwise.lower_is_inf, elementwise.lower_composition),
    *(gathering.lower_scatter_nd, gathering.lower_invert_permutation, nn.lower_bias_add_grad),
    *(reshaping.lower_pack, reshaping.lower_space_to_batch, reshaping.lower_batch_to_space),
    *(quantization.lower_fake_quant_args, quantization.lower_fake_quant_vars),
)
ROUNDED_ONCE = _taken_over(
    *(elementwise.lower_xdivy, elementwise.lower_xlogy, elementwise.lower_xlog1py),
    *(elementwise.lower_tanh_grad, elementwise.lower_sqrt_grad, elementwise.lower_rsqrt_grad),
    *(nn.lower_softmax, nn.lower_log_softmax, nn.lower_l2_loss, nn.lower_selu, nn.lower_selu_grad),
    nn.lower_sparse_cross_entropy,
    change=widened,
)
AS_THE_KERNEL = _taken_over(nn.lower_cross_entropy, change=_with_plain_products)
