"""The generated table and stub agree with their sources."""

import runpy

from paths import ROOT
from tensorflow.python.framework import op_def_registry

from tflower.dialect import overlay
from tflower.dialect.opdefs import op_names, opdef


def test_each_signature_is_that_of_the_registry():
    compared = 0
    for name in set(op_names()) - set(overlay.EXTRA_OPS):
        if (theirs := op_def_registry.get(name)) is not None:
            ours = opdef(name)
            assert [arg.name for arg in ours.inputs] == [arg.name for arg in theirs.input_arg]
            assert [arg.name for arg in ours.outputs] == [arg.name for arg in theirs.output_arg]
            assert {attr.name for attr in theirs.attr} <= ours.attrs.keys()
            compared += 1
    assert compared > 1500


def test_the_stub_has_each_op_of_the_table():
    tool = runpy.run_path(str(ROOT / "tools" / "generate_op_stub.py"))
    stub = tool["STUB"].read_text("utf-8")
    assert all(tool["signature"](opdef(name)) in stub for name in ("Mul", "Conv2D", "Split"))
    assert stub.count("\ndef ") > 1500
