"""Writes `dialect/families.txt` from the files in which kernels, shapes and samples stand."""

from tflower.check.drawing.instances import SAMPLES
from tflower.dialect.families import FAMILIES_FILE
from tflower.kernels.table import KERNELS
from tflower.shapes.table import SHAPES


def text() -> str:
    entries = SAMPLES.entries() | SHAPES.entries() | KERNELS.entries()
    own = {name: entry.module for name, entry in entries.items() if entry.module}
    return "".join(f"{name} {own[name].rpartition('.')[2]}\n" for name in sorted(own))


if __name__ == "__main__":
    FAMILIES_FILE.write_text(text(), encoding="utf-8")
