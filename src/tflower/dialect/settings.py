"""What the attributes of some ops come to, where kernels, shapes and rules all need it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

PHILOX = 1
"""Its number in an `alg` operand."""

COUNTS_PER_NUMBER = 256
"""How far a random generator skips for each number that is asked of it."""


def plain_convolution(attrs: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The op and attributes that do the work of `Conv` once its batch axes are one."""
    rank = len(attrs["strides"])
    spatial = "DHW" if rank == 5 else "HW"
    is_last = attrs["data_format"] == "CHANNELS_LAST"
    plain = {
        "strides": attrs["strides"],
        "padding": attrs["padding"],
        "dilations": attrs["dilations"] or (1,) * rank,
        "data_format": f"N{spatial}C" if is_last else f"NC{spatial}",
    }
    if rank == 5:
        return "Conv3D", plain
    return "Conv2D", plain | {"explicit_paddings": attrs["explicit_paddings"]}


def candidate_count(size: int, rank: int, attrs: Mapping[str, Any]) -> int:
    """How many of `size` elements `ApproxTopK` gives without `aggregate_to_topk`.

    It halves the number of tiles for as long as enough bins are left to reach the recall.
    """
    tile, k, recall = 1024 if rank == 1 else 128, attrs["k"], attrs["recall_target"]
    if size <= tile or k == 1:
        return min(size, tile)
    if recall == 1:
        return size
    bins = min(max(int((1 - k) / math.log(recall)), tile), size)
    whole = max(size, attrs["reduction_input_size_override"])
    halvings = (whole // bins).bit_length() - 1
    if halvings == 0:
        return size
    halvings = min(halvings, (size // tile - 1).bit_length())
    return -(-size // (tile << halvings)) * tile


def format_order(source: str, target: str, spatial_only: bool = False) -> list[int] | None:
    """Where each axis of the `target` format is in `source`. None if they are no such pair."""
    if len(source) not in (4, 5) or sorted(source) != sorted(target):
        return None
    if spatial_only:
        kept = "DHW" if len(source) == 5 else "HW"
        source, target = ("".join(c for c in axes if c in kept) for axes in (source, target))
        if len(source) != len(kept):
            return None
    return [source.index(axis) for axis in target] if len(set(source)) == len(source) else None


def device_index(names: tuple[str, ...]) -> int:
    """What `DeviceIndex` gives on a CPU."""
    return names.index("CPU") if "CPU" in names else len(names)
