import shutil
import subprocess
import sys

from paths import ROOT


def test_the_reference_tables_are_current(tmp_path):
    # In a process of its own, as other tests add rules and ops.
    (tmp_path / "tools").mkdir()
    (tmp_path / "docs").mkdir()
    script = shutil.copy(ROOT / "tools" / "generate_reference.py", tmp_path / "tools")
    subprocess.run([sys.executable, script], check=True)
    fresh, kept = (
        {page.name: page.read_text("utf-8") for page in (root / "docs" / "reference").iterdir()}
        for root in (tmp_path, ROOT)
    )
    assert fresh, "the script wrote nothing"
    stale = sorted(name for name in fresh | kept if fresh.get(name) != kept.get(name))
    assert not stale, "run `python tools/generate_reference.py`"
