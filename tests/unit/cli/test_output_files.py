"""Outputs that are not plain files."""

import io
import os
import sys

import numpy as np
import pytest

from tflower.dialect.errors import TflowerError
from tflower.engines.npz import save_npz
from tflower.text.files import replacing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev and links")


def write(path):
    with replacing(path) as stream:
        stream.write(b"new")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_stays_a_link_and_changes_only_on_success(tmp_path, link):
    file, name = tmp_path / "file", tmp_path / "link"
    file.write_text("old and longer")
    link(file, name)
    with pytest.raises(ZeroDivisionError), replacing(name) as stream:
        stream.write(b"half")
        stream.write(1 / 0)
    assert file.read_text() == "old and longer"
    write(name)
    assert file.read_text() == "new" and name.samefile(file)


@pytest.mark.parametrize("name", ["loop", "missing/", "."])
def test_what_cannot_be_a_file_is_an_error(tmp_path, name):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(TflowerError, match="cannot write"):
        write(f"{tmp_path}/{name}")
    assert os.listdir(tmp_path) == ["loop"]


def test_arrays_reach_a_descriptor_that_appends_and_a_pipe(tmp_path):
    arrays = {"a": np.arange(3), "b": np.ones(2)}
    save_npz(tmp_path / "plain.npz", arrays)
    expected = (tmp_path / "plain.npz").read_bytes()
    assert np.load(io.BytesIO(expected))["a"].tolist() == [0, 1, 2]

    with open(tmp_path / "appended", "ab") as file:
        (tmp_path / "link").symlink_to(f"/dev/fd/{file.fileno()}")
        save_npz(tmp_path / "link", arrays)
    assert (tmp_path / "appended").read_bytes() == expected

    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        save_npz(tmp_path / "pipe", arrays)
        assert pipe.read() == expected
