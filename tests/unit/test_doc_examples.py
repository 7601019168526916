import shutil
import subprocess
import sys

import doc_examples
import pytest
from paths import ROOT

PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if doc_examples.OPT_IN in page.read_text("utf-8").splitlines()
]


def run_page(page, folder):
    command = [sys.executable, doc_examples.__file__, str(page)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_do_what_the_page_says(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    done = run_page(page, tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_tutorial_is_run_in_full():
    tutorial = ROOT / "docs" / "tutorial.md"
    assert tutorial in PAGES
    assert "<!-- not run" not in tutorial.read_text("utf-8")


@pytest.mark.parametrize(
    ("example", "holds"),
    [
        ("```text\n# file: a.txt\none two\n```\n```console\n$ cat a.txt\n... two\n```", True),
        ("<!-- not run: fails -->\n```sh\nfalse\n```\n```sh\ntrue\n```", True),
        ("```python\nx = 1\n```\n```pycon\n>>> x\n1\n```", True),
        ("```console\n$ echo one\ntwo\n```", False),
        ("```console\n$ echo error: x\nerror: x\n```", False),
        ("```sh\nfalse\ntrue\n```", False),
        ("```pycon\n>>> 1\n2\n```", False),
        ("no examples", False),
    ],
)
def test_a_stale_example_is_noticed(example, holds, tmp_path):
    (tmp_path / "page.md").write_text(example + "\n")
    assert (run_page(tmp_path / "page.md", tmp_path).returncode == 0) == holds
