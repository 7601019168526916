"""The table of valid operands.

An entry takes a `Draw`, and asks it for every operand of the op and for the attributes that
depend on them. It may be wrong now and then, since an instance that a kernel rejects is dropped.
It should often give the cases that rules look for, such as a slice that takes everything.
"""

from __future__ import annotations

from functools import cache

from tflower.dialect.families import Entry, OpTable

OPERANDS = OpTable("table of operands", "tflower.check.samples.operands")
operands = OPERANDS.register


@cache
def operand_entries() -> dict[str, Entry]:
    """These files are not named after the families, so all are loaded."""
    return OPERANDS.entries()
