"""On XLA, every lowered op gives what its kernel gives at NaN, infinities, ties and extremes.

Compiling is slow, so only some dtypes run. TFLOWER_ALL_SAMPLES=1 runs them all.
"""

import os

import pytest
from backends import lowered, program_of, run_on
from edge_checks import XLA, comparable_groups, edge_faults
from samples import FAMILIES

from tflower.passes.stablehlo.tables import has_lowering

GROUPS_IN_A_PROGRAM = 60
DTYPES = None if os.environ.get("TFLOWER_ALL_SAMPLES") else ("float32", "int32")


def is_run(case):
    if case.rejected or not has_lowering(f"tf.{case.op}"):
        return False
    has_static_size = case.all_attrs.get("pad_to_max_output_size", True)
    return has_static_size and (DTYPES is None or case.flat_inputs[0].dtype.name in DTYPES)


def faults_of(groups):
    """The variants of a group have one type, so one compiled program runs them all."""
    module = lowered(program_of([group[0] for group in groups])[0])
    for index in range(max(map(len, groups))):
        cases = [group[min(index, len(group) - 1)] for group in groups]
        outputs = iter(run_on("xla", module, program_of(cases)[1]).values())
        for case, group in zip(cases, groups, strict=True):
            expected = case.run()
            actual = [next(outputs) for _ in expected]
            if index < len(group):
                yield from edge_faults(case, actual, expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_xla_gives_what_the_kernels_give_at_the_edges(family):
    groups = [list(filter(is_run, group)) for group in comparable_groups(family, XLA)]
    groups = [group for group in groups if group]
    starts = range(0, len(groups), GROUPS_IN_A_PROGRAM)
    faults = [f for i in starts for f in faults_of(groups[i : i + GROUPS_IN_A_PROGRAM])]
    assert not faults, "\n".join(faults)
