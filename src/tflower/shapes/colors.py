"""Shapes of ops that change the colors of an image."""

from __future__ import annotations

from tflower.shapes.elementwise import like_first
from tflower.shapes.table import shape_rule

shape_rule("AdjustHue", "AdjustSaturation", "RGBToHSV", "HSVToRGB")(like_first)
