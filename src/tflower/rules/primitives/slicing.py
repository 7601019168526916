"""The ops that overwrite rows."""

from __future__ import annotations

from tflower.rules import in_place
from tflower.rules.primitives.static import reusing

update_rows = reusing(in_place.update_rows)
