"""Isotonic regression, which pools each element in turn with the runs before it."""

from __future__ import annotations

from tflower.dialect.dims import product
from tflower.rewrite import tf
from tflower.rewrite.control import while_loop
from tflower.rewrite.tensors import cast, count_to, full_like, reshape, row_at, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.pooled_runs import run_means
from tflower.rules.primitives.static import in_primitives


def _added(table: Val, wanted: Val, places: Val, values: Val) -> Val:
    places = tf.ExpandDims(tf.SelectV2(wanted, places, 0), 1)
    return tf.TensorScatterAdd(table, places, tf.SelectV2(wanted, values, 0))


@in_primitives(tf.IsotonicRegression)
def isotonic(input: Val, output_dtype: str) -> list[Val]:
    """A loop, since the order of pooling decides the runs around an infinity or a NaN."""
    *batch, size = sized_shape(input)
    count = product(batch)
    x, starts = reshape(cast(input, "f64"), [count * size]), count_to(count) * size

    def pool(first: Val, last: Val, total: Val, totals: Val, firsts: Val, gone: Val) -> list[Val]:
        """The current run of each row joins the one before it, or is stored at its last place.

        `gone` marks the places at which no run starts any more.
        """
        is_active = last < starts + size
        before = tf.Maximum(first - 1, 0)
        earlier_first, earlier_total = row_at(firsts, before), row_at(totals, before)
        earlier_mean = earlier_total / cast(first - earlier_first, "f64")
        joins = (
            is_active & (first > starts) & (earlier_mean < total / cast(last - first + 1, "f64"))
        )
        ends = is_active & ~joins
        following = last + cast(ends, "i32")
        return [
            tf.SelectV2(joins, earlier_first, following),
            following,
            tf.SelectV2(
                joins, total + earlier_total, row_at(x, tf.Minimum(following, count * size - 1))
            ),
            _added(totals, ends, last, total),
            _added(firsts, ends, last, first),
            _added(gone, joins, first, full_like(first, 1)),
        ]

    def goes_on(_first: Val, last: Val, *_: Val) -> Val:
        return tf.Any(last < starts + size, 0)

    tables = [full_like(x, 0), full_like(x, 0, "i32"), full_like(x, 0, "i32")]
    gone = while_loop(goes_on, pool, [starts, starts, row_at(x, starts), *tables])[-1]
    runs = tf.Cumsum(1 - reshape(gone, sized_shape(input)), -1) - 1
    return [cast(run_means(cast(input, "f64"), runs), output_dtype), runs]
