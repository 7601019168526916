"""Samples of ops that change the colors of an image."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples


@samples("RGBToHSV", "HSVToRGB")
def convert(d: Draw) -> None:
    d.tensor("images", (*d.shape(0, 3), 3), d.pick((0, 1), (0, 1), (-1, 2)))


@samples("AdjustHue", "AdjustSaturation")
def adjust(d: Draw) -> None:
    d.tensor("images", (*d.shape(2, 3), 3), d.pick((0, 1), (0, 1), (-1, 2)))
    d.tensor(d.definition.inputs[1].name, (), (-1, 2))
