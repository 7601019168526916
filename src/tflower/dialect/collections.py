"""The role of each op on tensor arrays, stacks, tensor lists and optionals."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir


class Collection(Enum):
    ARRAY = "tensor array"
    STACK = "stack"
    LIST = "tensor list"
    OPTIONAL = "optional"

    @property
    def is_handle(self) -> bool:
        """Such a collection is changed in place. The others are values."""
        return self in (Collection.ARRAY, Collection.STACK)


class Action(Enum):
    EMPTY = auto()
    """Makes one without elements."""
    RESERVE = auto()
    """Makes one of elements that are not set."""
    WRITE = auto()
    PUSH = auto()
    UNSTACK = auto()
    SCATTER = auto()
    SPLIT = auto()
    READ = auto()
    POP = auto()
    GATHER = auto()
    STACK = auto()
    CONCAT = auto()
    LENGTH = auto()
    ELEMENT_SHAPE = auto()
    RESIZE = auto()
    JOIN = auto()
    """Appends one list to another."""
    GRADIENT = auto()
    """Gives the gradient array of an array."""
    CLOSE = auto()
    WRAP = auto()
    UNWRAP = auto()
    HAS_VALUE = auto()
    COMBINE = auto()
    """An op of any dtype that gives a list or an optional like those that it takes."""
    OTHER = auto()
    """One that tflower knows to belong to a collection, and no more."""


WRITES_ONE = frozenset({Action.WRITE, Action.PUSH})
WRITES_BATCH = frozenset({Action.UNSTACK, Action.SCATTER})
READS_ONE = frozenset({Action.READ, Action.POP})
"""The element is the last result."""
READS_BATCH = frozenset({Action.GATHER, Action.STACK})
READS = READS_ONE | READS_BATCH | {Action.CONCAT}
CHANGES_LENGTH = frozenset({Action.PUSH, Action.POP, Action.RESIZE, Action.JOIN})


class Role(NamedTuple):
    """Unless the op `makes` the collection, that is its first operand."""

    collection: Collection
    action: Action
    makes: bool = False
    value: int | None = None
    """The operand that it writes."""
    places: int | None = None
    """The operand with its index, its indices or its lengths."""


_ARRAY, _STACK, _LIST, _OPTIONAL = Collection

_OLD_ARRAY_OPS = (
    {"tf.TensorArray", "tf.TensorArrayPack", "tf.TensorArrayUnpack", "tf.TensorArrayV2"}
    | {"tf.TensorArrayGrad", "tf.TensorArrayGradV2", "tf.TensorArrayClose", "tf.TensorArrayCloseV2"}
    | {"tf.TensorArrayRead", "tf.TensorArrayReadV2", "tf.TensorArrayWrite", "tf.TensorArrayWriteV2"}
    | {"tf.TensorArrayGather", "tf.TensorArrayGatherV2", "tf.TensorArraySize"}
    | {"tf.TensorArrayScatter", "tf.TensorArrayScatterV2", "tf.TensorArraySizeV2"}
    | {"tf.TensorArrayConcat", "tf.TensorArrayConcatV2"}
    | {"tf.TensorArraySplit", "tf.TensorArraySplitV2"}
)

ROLES = {
    "tf.TensorArrayV3": Role(_ARRAY, Action.RESERVE, makes=True),
    "tf.TensorArrayWriteV3": Role(_ARRAY, Action.WRITE, value=2, places=1),
    "tf.TensorArrayScatterV3": Role(_ARRAY, Action.SCATTER, value=2, places=1),
    "tf.TensorArraySplitV3": Role(_ARRAY, Action.SPLIT, value=1, places=2),
    "tf.TensorArrayReadV3": Role(_ARRAY, Action.READ, places=1),
    "tf.TensorArrayGatherV3": Role(_ARRAY, Action.GATHER, places=1),
    "tf.TensorArrayConcatV3": Role(_ARRAY, Action.CONCAT),
    "tf.TensorArraySizeV3": Role(_ARRAY, Action.LENGTH),
    "tf.TensorArrayGradV3": Role(_ARRAY, Action.GRADIENT),
    "tf.TensorArrayGradWithShape": Role(_ARRAY, Action.GRADIENT),
    "tf.TensorArrayCloseV3": Role(_ARRAY, Action.CLOSE),
    **dict.fromkeys(_OLD_ARRAY_OPS, Role(_ARRAY, Action.OTHER)),
    "tf.StackV2": Role(_STACK, Action.EMPTY, makes=True),
    "tf.StackPushV2": Role(_STACK, Action.PUSH, value=1),
    "tf.StackPopV2": Role(_STACK, Action.POP),
    "tf.StackCloseV2": Role(_STACK, Action.CLOSE),
    "tf.EmptyTensorList": Role(_LIST, Action.EMPTY, makes=True),
    "tf.TensorListReserve": Role(_LIST, Action.RESERVE, makes=True),
    "tf.TensorListFromTensor": Role(_LIST, Action.UNSTACK, makes=True, value=0),
    "tf.TensorListScatter": Role(_LIST, Action.SCATTER, makes=True, value=0, places=1),
    "tf.TensorListScatterV2": Role(_LIST, Action.SCATTER, makes=True, value=0, places=1),
    "tf.TensorListSplit": Role(_LIST, Action.SPLIT, makes=True, value=0, places=2),
    "tf.TensorListScatterIntoExistingList": Role(_LIST, Action.SCATTER, value=1, places=2),
    "tf.TensorListSetItem": Role(_LIST, Action.WRITE, value=2, places=1),
    "tf.TensorListPushBack": Role(_LIST, Action.PUSH, value=1),
    "tf.TensorListPopBack": Role(_LIST, Action.POP),
    "tf.TensorListGetItem": Role(_LIST, Action.READ, places=1),
    "tf.TensorListGather": Role(_LIST, Action.GATHER, places=1),
    "tf.TensorListStack": Role(_LIST, Action.STACK),
    "tf.TensorListConcat": Role(_LIST, Action.CONCAT),
    "tf.TensorListConcatV2": Role(_LIST, Action.CONCAT),
    "tf.TensorListLength": Role(_LIST, Action.LENGTH),
    "tf.TensorListElementShape": Role(_LIST, Action.ELEMENT_SHAPE),
    "tf.TensorListResize": Role(_LIST, Action.RESIZE),
    "tf.TensorListConcatLists": Role(_LIST, Action.JOIN),
    "tf.TensorListPushBackBatch": Role(_LIST, Action.OTHER),
    "tf.OptionalNone": Role(_OPTIONAL, Action.EMPTY, makes=True),
    "tf.OptionalFromValue": Role(_OPTIONAL, Action.WRAP, makes=True),
    "tf.OptionalGetValue": Role(_OPTIONAL, Action.UNWRAP),
    "tf.OptionalHasValue": Role(_OPTIONAL, Action.HAS_VALUE),
}

COMBINERS = frozenset({"tf.AddN", "tf.ZerosLike", "tf.StopGradient"})

SCATTER_INTO_LIST = "tf.TensorListScatterIntoExistingList"
"""The one write that lengthens its list whatever its attributes say."""


def collection_of(op: Operation) -> Collection | None:
    role = ROLES.get(op.name)
    return None if role is None else role.collection


def action_of(op: Operation) -> Action | None:
    role = ROLES.get(op.name)
    if role is None:
        return Action.COMBINE if op.name in COMBINERS else None
    return role.action


def makes_collection(op: Operation) -> bool:
    return op.name in ROLES and ROLES[op.name].makes


def written_value(op: Operation) -> SSAValue | None:
    index = ROLES[op.name].value if op.name in ROLES else None
    return None if index is None else ir.operands(op)[index]


def places_of(op: Operation) -> SSAValue:
    index = ROLES[op.name].places
    assert index is not None
    return ir.operands(op)[index]
