"""Samples of the ops on TensorLists. A list is drawn as a tensor, whose rows are its elements."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples
from tflower.dialect.types import StaticShape


@samples("TensorListFromTensor", "TensorListStack", "TensorListPopBack", "TensorListLength")
@samples("TensorListElementShape")
def _rows(d: Draw) -> StaticShape:
    """Sets the first operand, and the op's `element_shape` if it has one."""
    shape = d.tensor(d.first, d.shape(1, 3)).shape
    if any(arg.name == "element_shape" for arg in d.definition.inputs):
        d.put("element_shape", shape[1:])
    return shape


@samples("EmptyTensorList", "TensorListReserve")
def unset(d: Draw) -> None:
    d.put("element_shape", d.shape(0, 2))
    d.put(d.definition.inputs[1].name, d.size())


@samples("TensorListGetItem")
def get_item(d: Draw) -> None:
    d.indices("index", (), _rows(d)[0])


@samples("TensorListGather")
def gather(d: Draw) -> None:
    d.indices("indices", [d.size()], _rows(d)[0])


@samples("TensorListPushBack")
def push_back(d: Draw) -> None:
    d.tensor("tensor", _rows(d)[1:])


@samples("TensorListSetItem")
def set_item(d: Draw) -> None:
    length, *element = _rows(d)
    d.indices("index", (), length + 2 * d.attr("resize_if_index_out_of_bounds"))
    d.tensor("item", element)


@samples("TensorListResize")
def resize(d: Draw) -> None:
    d.put("size", d.between(0, _rows(d)[0] + 2))


@samples("TensorListScatter", "TensorListScatterV2", "TensorListScatterIntoExistingList")
def scatter(d: Draw) -> None:
    length, *element = _rows(d)
    if d.name.endswith("List"):
        length = len(d.tensor("tensor", (d.size(), *element)))
    d.indices("indices", [length], length + 2)
    if d.name.endswith("V2"):
        d.put("num_elements", d.pick(length + 2, -1))


@samples("TensorListSplit")
def split(d: Draw) -> None:
    count, length = d.short_size(), d.short_size()
    shape = d.tensor("tensor", (count * length, *d.shape(0, 2))).shape
    d.put("element_shape", [-1, *shape[1:]])
    d.put("lengths", [length] * count)


@samples("TensorListConcat", "TensorListConcatV2")
def concat(d: Draw) -> None:
    shape = d.tensor("input_handle", d.shape(2, 3)).shape
    if d.name.endswith("V2"):
        d.put("element_shape", [-1, *shape[2:]])
        d.put("leading_dims", [])
    elif d.chance(0.5):
        d.attr("element_shape", [None, *shape[2:]])
