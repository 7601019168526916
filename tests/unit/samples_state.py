"""Scripts of stateful ops. Each runs on both engines, which must agree on all that they show.

`tf.Op(...)` runs one op and records its results. `tf.rejects.Op(...)` is one that must fail.
"""

import itertools
import re
import zlib
from functools import partial

import ml_dtypes
import numpy as np

from tflower.dialect.opdefs import op_names, opdef

SAMPLES = {}
BF16 = ml_dtypes.bfloat16
F32 = {"element_dtype": "f32"}


def sample(script, name=None, **settings):
    suffix = "".join(f"-{key}={getattr(v, '__name__', v)}" for key, v in settings.items())
    SAMPLES[(name or script.__name__) + suffix] = partial(script, **settings)
    return script


def for_each(**choices):
    def register(script):
        for values in itertools.product(*choices.values()):
            sample(script, **dict(zip(choices, values, strict=True)))
        return script

    return register


def values(shape, dtype=np.float32, key="", low=-2.0, high=2.0):
    generator = np.random.default_rng(zlib.crc32(f"{key}{shape}".encode()))
    if np.dtype(dtype).kind == "i":
        return np.asarray(generator.choice([-90, -7, -3, -2, 2, 3, 5, 77], shape)).astype(dtype)
    drawn = generator.uniform(low, high, shape)
    if np.dtype(dtype).kind == "c":
        drawn = drawn + 0.3j * generator.uniform(low, high, shape)
    return np.asarray(drawn).astype(dtype)


def i64(value):
    return np.array(value, np.int64)


# Optimizers

OPTIMIZERS = [
    name
    for name in op_names()
    if name.removeprefix("Resource").removeprefix("Sparse").startswith("Apply")
]
_RANGES = {
    "var": (-2, 2),
    "grad": (-1, 1),
    "delta": (-1, 1),
    "linear": (-1, 1),
    "m": (-1, 1),
    "gradient_accumulator": (-2, 2),
    "mg": (-0.2, 0.2),
    "ms": (0.7, 1),
    "l1": (0.1, 0.3),
    "lr_power": (-0.9, -0.6),
}


def optimizer(
    tf, op, dtype=np.float32, shape=(4, 3), indices=(2, 0, 2, 3, 2), fails=False, **given
):
    """Two steps. `given` has attributes, and the values of some operands."""
    definition, inputs = opdef(op), []
    for arg in definition.inputs:
        draw = partial(values, dtype=dtype, key=arg.name)
        draw = partial(
            draw, **dict(zip(("low", "high"), _RANGES.get(arg.name, (0.2, 0.8)), strict=True))
        )
        is_slot = arg.ref or arg.dtype == "resource"
        if arg.name == "indices":
            value = np.array(indices, np.int64 if dtype == np.float64 else np.int32)
        elif arg.name == "global_step":
            value = i64(3)
        elif arg.name in ("grad", "delta"):
            value = draw((len(indices), *shape[1:]) if "Sparse" in op else shape)
        else:
            value = draw(shape if is_slot else ())
        if arg.name in given:
            value = np.full_like(value, given.pop(arg.name))
        inputs.append(tf.variable(value, arg.ref) if is_slot else value)
    for _ in range(2):
        getattr(tf.rejects if fails else tf, op)(*inputs, **given)


def _add_optimizer_samples(op):
    add = partial(sample, partial(optimizer, op=op), op)
    definition = opdef(op)
    operands = {arg.name for arg in definition.inputs}
    flags = [n for n, a in definition.attrs.items() if a.kind == "bool" and n != "use_locking"]
    flipped = {name: not definition.attrs[name].default for name in flags}
    add()
    if flipped:
        add(**flipped)
    if not op.startswith("Resource"):  # a ref op costs a session, and shares the rest
        return
    add(dtype=np.float64, use_locking=True)
    gradient = "grad" if "grad" in operands else "delta"
    add(**{gradient: 0})
    if not re.search("AdaMax|Amsgrad", op):  # TensorFlow's running maximum skips a NaN
        add(**{gradient: np.inf})
        add(**{gradient: np.nan})
    # TensorFlow has no CPU kernels for the other dtypes.
    if not re.search("Proximal|DA", op):
        add(dtype=np.float16)
    if not re.search("Proximal|DA|AdaMax|Sparse.*RMS", op):
        add(dtype=BF16)
    if not re.search("Ftrl|Proximal|DA|Amsgrad|AdaMax|Sign", op):
        add(dtype=np.complex64)
    for attrs in [{}, flipped] if flipped else [{}]:
        add(shape=(4,), **attrs)
        if "l1" in operands:
            add(l1=0, **attrs)
        if "lr_power" in operands:
            add(lr_power=-0.5, **attrs)
            add(lr_power=0, **attrs)
            add(accum=0, grad=0, l2=0, linear=0, **attrs)
            add(accum=0, grad=0, l2=0, linear=0, shape=(4,), **attrs)
    if "Sparse" in op:
        add(indices=())
        add(shape=(4, 2, 2))
        add(indices=(0, 4), fails=True)
        add(indices=(-1,), fails=True)
    else:
        add(shape=())
        add(shape=(0, 2))
    if "global_step" in operands:
        add(global_step=0)
        add(global_step=0, l1=0)
    if "Ftrl" in op or "ProximalAdagrad" in op:
        checked = "Sparse" in op or "Proximal" in op
        for name in sorted(operands & {"lr", "l1", "l2", "l2_shrinkage"}):
            add(fails=checked, **{name: -1})
        add(fails=checked, lr=0)
    if "Ftrl" in op:
        add(fails="Sparse" in op, lr_power=1)
        add(lr=0, multiply_linear_by_lr=True)


for _op in OPTIMIZERS:
    _add_optimizer_samples(_op)


@sample
def one_variable_for_two_slots(tf):
    both = tf.variable(values((3,), low=0.5))
    tf.ResourceApplyAdagrad(both, both, 0.5, values((3,)))
    tf.ResourceApplyMomentum(both, both, 0.5, values((3,)), 0.25)
    tf.ResourceSparseApplyMomentum(both, both, 0.5, values((2,)), [1, 1], 0.25)
    ref = tf.variable(values((3,), low=0.5), ref=True)
    tf.ApplyAdagrad(ref, ref, 0.5, values((3,)))


@sample
def optimizer_operands_of_wrong_shapes(tf):
    var, accum = tf.variable(values((3,))), tf.variable(values((3,), low=1))
    tf.rejects.ResourceApplyAdagrad(var, accum, 0.5, values((1,)))
    tf.rejects.ResourceApplyAdagrad(var, accum, [0.5], values((3,)))
    tf.rejects.ResourceApplyAdagrad(var, tf.variable(values((2,))), 0.5, values((3,)))
    tf.rejects.ResourceSparseApplyAdagrad(var, accum, 0.5, values((2,)), [0])


# Variables


@for_each(dtype=[np.float16, BF16, np.float32, np.float64, np.int32, np.int64, np.complex64])
def assignments(tf, dtype):
    first, second = values((2, 3), dtype), values((2, 3), dtype, "second")
    variable, ref = tf.variable(first), tf.variable(first, ref=True)
    tf.AssignAddVariableOp(variable, second)
    tf.ReadVariableOp(variable, dtype=tf.dtype(dtype))
    tf.AssignSubVariableOp(variable, first)
    tf.AssignAdd(ref, second)
    tf.AssignSub(ref, first)


@sample
def life_of_a_variable(tf):
    for variable in (tf.VarHandleOp(dtype="f32", shape=None), tf.MlirLocalVarOp()):
        tf.VarIsInitializedOp(variable)
        tf.rejects.ReadVariableOp(variable, dtype="f32")
        tf.AssignVariableOp(variable, [1.0, 2.0])
        tf.VarIsInitializedOp(variable)
        tf.rejects.ReadVariableOp(variable, dtype="i32")
        tf.rejects.AssignVariableOp(variable, [1, 2])
        tf.rejects.AssignAddVariableOp(variable, 1.0)
        tf.rejects.AssignSubVariableOp(variable, [1.0])
        tf.rejects.AssignVariableOp(variable, [1.0], validate_shape=True)
        tf.AssignVariableOp(variable, [[1.0]])
        tf.VariableShape(variable)
        tf.VariableShape(variable, out_type="i64")
        tf.DestroyResourceOp(variable)
        tf.VarIsInitializedOp(variable)
    words = tf.variable(np.array([b"a", b"b"], object))
    tf.ResourceScatterUpdate(words, [1], np.array([b"c\0"], object))


@for_each(op=["VariableV2", "Variable", "TemporaryVariable"])
def life_of_a_ref(tf, op):
    ref = getattr(tf, op)(dtype="f32", shape=(2,))
    tf.IsVariableInitialized(ref, dtype="f32")
    tf.rejects.AssignAdd(ref, [1.0, 2.0])
    tf.rejects.Assign(ref, [1.0])
    tf.Assign(ref, [1.0, 2.0])
    tf.IsVariableInitialized(ref, dtype="f32")
    tf.rejects.Assign(ref, [1.0])
    tf.Assign(ref, [1.0], validate_shape=False)
    assert tf.DestroyTemporaryVariable(ref, var_name="t") == [1.0]


@for_each(op=["CountUpTo", "ResourceCountUpTo"])
def counting(tf, op):
    count = tf.variable(i64(1), ref=op == "CountUpTo")
    getattr(tf, op)(count, limit=3, T="i64")
    getattr(tf, op)(count, limit=3, T="i64")
    getattr(tf.rejects, op)(count, limit=3, T="i64")


@sample
def random_state(tf):
    for state in ([1, 2, 3], [-5, 2, 3], [-5, -1, 7], [1, 2, 3, 4]):
        variable = tf.variable(i64(state))
        tf.RngReadAndSkip(variable, 1, np.array(3, np.uint64))
        tf.RngReadAndSkip(variable, 1, np.array(2**60 + 1, np.uint64))
        tf.RngSkip(variable, i64(1), i64(2))
    tf.rejects.RngReadAndSkip(tf.variable(i64([1, 2])), 1, np.array(3, np.uint64))


@sample
def gathers(tf):
    table = tf.variable(values((2, 3, 4)))
    for indices in (1, [1, 0, 1], [[0], [1]], np.zeros(0, np.int64)):
        tf.ResourceGather(table, indices, dtype="f32")
    tf.ResourceGather(table, [2, 0], dtype="f32", batch_dims=1)
    tf.ResourceGather(table, [[2, 0], [1, 1]], dtype="f32", batch_dims=1)
    tf.ResourceGather(table, np.ones((2, 3, 2), np.int32), dtype="f32", batch_dims=2)
    for indices in ([1], [[1, 2]], [[[0, 1, 3]], [[1, 0, 0]]]):
        tf.ResourceGatherNd(table, indices, dtype="f32")
    tf.rejects.ResourceGather(table, [2], dtype="f32")
    tf.rejects.ResourceGather(table, [-1], dtype="f32")
    tf.rejects.ResourceGatherNd(table, [[0, 3]], dtype="f32")


@for_each(
    kind=["Update", "Add", "Sub", "Mul", "Div", "Min", "Max"],
    form=["ResourceScatter", "Scatter"],
    dtype=[np.float32, np.int32],
)
def scatters(tf, kind, form, dtype):
    op, start = form + kind, values((4, 2), dtype) * 100
    cases = [([3, 0, 3], (3, 2)), ([[1, 1], [0, 1]], (2, 2, 2)), ([2, 2], ()), (1, (2,))]
    for indices, shape in [*cases, (np.zeros(0, np.int64), (0, 2))][
        : 2 if form == "Scatter" else None
    ]:
        getattr(tf, op)(tf.variable(start, form == "Scatter"), indices, values(shape, dtype))
    variable = tf.variable(start, form == "Scatter")
    getattr(tf.rejects, op)(variable, [4], values((1, 2), dtype))
    getattr(tf.rejects, op)(variable, [0], values((2,), dtype))


@for_each(kind=["Update", "Add", "Sub", "Min", "Max"], form=["ResourceScatterNd", "ScatterNd"])
def nd_scatters(tf, kind, form):
    op, fresh = form + kind, partial(tf.variable, values((3, 2, 2)), form == "ScatterNd")
    getattr(tf, op)(fresh(), [[2], [0], [2]], values((3, 2, 2)))
    getattr(tf, op)(fresh(), [[[2, 1, 0]], [[2, 1, 0]]], values((2, 1)))
    getattr(tf, op)(fresh(), [2], values((1, 2, 2)))
    getattr(tf, op)(fresh(), [[0, 2], [1, 1]], values((2, 2)), bad_indices_policy="IGNORE")
    getattr(tf.rejects, op)(fresh(), [[0, 2]], values((1, 2)))
    getattr(tf.rejects, op)(fresh(), [[0, 1]], values((1, 3)))


@for_each(op=["ResourceStridedSliceAssign", "StridedSliceAssign"])
def slice_assignments(tf, op):
    variable = tf.variable(values((4, 5)), ref=op == "StridedSliceAssign")
    assign = partial(getattr(tf, op), variable)
    assign([1, 4], [3, 0], [1, -2], values((2, 2)))
    assign([1, 0], [2, 0], [1, 1], values((5,)), shrink_axis_mask=1, end_mask=2)
    assign(
        [0, 0, 3],
        [0, 0, 2],
        [1, 1, 1],
        values((1, 4, 2)),
        new_axis_mask=1,
        ellipsis_mask=2,
        begin_mask=4,
    )
    assign([0], [2], [1], values((5,), key="broadcast"))
    getattr(tf.rejects, op)(variable, [0], [2], [1], values((3, 5)))


# TensorArrays and stacks


@for_each(clear_after_read=[True, False], element_shape=[None, (None,), (2,)])
def array_reads(tf, clear_after_read, element_shape):
    array, flow = tf.TensorArrayV3(
        3, dtype="f32", clear_after_read=clear_after_read, element_shape=element_shape
    )
    tf.TensorArrayWriteV3(array, 1, [1.0, 2.0], flow)
    tf.rejects.TensorArrayWriteV3(array, 1, [1.0, 2.0], flow)
    tf.rejects.TensorArrayWriteV3(array, 3, [1.0, 2.0], flow)
    tf.rejects.TensorArrayWriteV3(array, -1, [1.0, 2.0], flow)
    tf.rejects.TensorArrayWriteV3(array, 0, [1, 2], flow)
    tf.TensorArrayReadV3(array, 1, flow, dtype="f32")
    (tf.rejects if clear_after_read else tf).TensorArrayReadV3(array, 1, flow, dtype="f32")
    known = element_shape == (2,)
    (tf if known else tf.rejects).TensorArrayReadV3(array, 0, flow, dtype="f32")
    (tf.rejects if known else tf).TensorArrayWriteV3(array, 0, [3.0, 4.0], flow)
    (tf.rejects if known else tf).TensorArrayWriteV3(array, 2, [3.0], flow)
    tf.rejects.TensorArrayReadV3(array, 3, flow, dtype="f32")
    tf.TensorArrayCloseV3(array)
    tf.rejects.TensorArraySizeV3(array, flow)


@sample
def array_grows_and_learns_its_shape(tf):
    array, flow = tf.TensorArrayV3(0, dtype="i32", dynamic_size=True, identical_element_shapes=True)
    tf.TensorArrayWriteV3(array, 2, [1, 2], flow)
    tf.rejects.TensorArrayWriteV3(array, 0, [1], flow)
    tf.TensorArrayScatterV3(array, [4, 0], [[3, 4], [5, 6]], flow)
    tf.rejects.TensorArrayScatterV3(array, [1], [[3, 4], [5, 6]], flow)
    tf.TensorArraySizeV3(array, flow)
    tf.TensorArrayGatherV3(array, [4, 1, 2, 0], flow, dtype="i32")
    tf.TensorArrayGatherV3(array, np.zeros(0, np.int32), flow, dtype="i32", element_shape=(2,))
    tf.rejects.TensorArrayV3(-1, dtype="f32")


@sample
def array_split_and_concat(tf):
    array, flow = tf.TensorArrayV3(3, dtype="f32")
    tf.rejects.TensorArraySplitV3(array, values((5, 2)), i64([2, 0, 2]), flow)
    tf.rejects.TensorArraySplitV3(array, values((5, 2)), i64([2, 3]), flow)
    tf.TensorArraySplitV3(array, values((5, 2)), i64([2, 0, 3]), flow)
    gradient, _ = tf.TensorArrayGradV3(array, flow, source="g")
    tf.TensorArrayWriteV3(gradient, 2, values((3, 2)), flow)
    tf.TensorArrayConcatV3(array, flow, dtype="f32")
    tf.TensorArrayConcatV3(gradient, flow, dtype="f32")
    empty, _ = tf.TensorArrayV3(0, dtype="f32")
    tf.TensorArrayConcatV3(empty, flow, dtype="f32", element_shape_except0=(2,))


@sample
def gradient_concatenates_only_the_split_parts(tf):
    array, flow = tf.TensorArrayV3(2, dtype="f32", dynamic_size=True)
    tf.TensorArraySplitV3(array, values((3, 2)), i64([2, 1]), flow)
    tf.TensorArrayWriteV3(array, 2, values((1, 2)), flow)
    gradient, _ = tf.TensorArrayGradV3(array, flow, source="g")
    tf.TensorArraySplitV3(gradient, values((4, 2)), i64([2, 1, 1]), flow)
    tf.TensorArrayConcatV3(gradient, flow, dtype="f32")


@sample
def gradient_arrays(tf):
    array, flow = tf.TensorArrayV3(3, dtype="f32", dynamic_size=True)
    tf.TensorArrayScatterV3(array, [0, 1], values((2, 2)), flow)
    first, again, other = (tf.TensorArrayGradV3(array, flow, source=s)[0] for s in "aab")
    tf.rejects.TensorArrayWriteV3(array, 3, [1.0, 2.0], flow)
    tf.TensorArrayWriteV3(first, 0, [1.0, 2.0], flow)
    tf.TensorArrayScatterV3(again, [0, 0], values((2, 2)), flow)
    tf.rejects.TensorArrayWriteV3(first, 1, [1.0], flow)
    tf.TensorArrayGatherV3(first, [0, 1], flow, dtype="f32")
    tf.TensorArrayReadV3(other, 0, flow, dtype="f32")
    tf.rejects.TensorArrayReadV3(other, 2, flow, dtype="f32")
    tf.TensorArraySizeV3(other, flow)
    tf.rejects.TensorArrayGradV3(first, flow, source="c")
    wide, _ = tf.TensorArrayGradWithShape(array, flow, [3], source="wide")
    tf.TensorArrayReadV3(wide, 1, flow, dtype="f32")


@for_each(max_size=[-1, 2])
def stacks(tf, max_size):
    stack = tf.StackV2(max_size, elem_type="f32")
    tf.rejects.StackPopV2(stack, elem_type="f32")
    tf.rejects.StackPushV2(stack, 1)
    tf.StackPushV2(stack, 1.0)
    tf.StackPushV2(stack, [2.0, 3.0], swap_memory=True)
    (tf if max_size < 0 else tf.rejects).StackPushV2(stack, 4.0)
    tf.StackPopV2(stack, elem_type="f32")
    tf.StackPopV2(stack, elem_type="f32")
    tf.StackCloseV2(stack)
    tf.rejects.StackPushV2(stack, 1.0)


# Lists and optionals


def show(tf, items):
    tf.TensorListElementShape(items, shape_type="i32")
    for index in range(tf.TensorListLength(items)):
        tf.TensorListGetItem(items, index, -1, **F32)


@for_each(capacity=[-1, 2], shape=[-1, [-1], [2]])
def list_as_a_stack(tf, capacity, shape):
    empty = tf.EmptyTensorList(shape, capacity, **F32)
    tf.rejects.TensorListPopBack(empty, -1, **F32)
    (tf if shape == [2] else tf.rejects).TensorListStack(empty, -1, **F32)
    tf.TensorListStack(empty, [2], **F32)
    one = tf.TensorListPushBack(empty, [1.0, 2.0])
    two = tf.TensorListPushBack(one, [3.0, 4.0])
    (tf if capacity < 0 else tf.rejects).TensorListPushBack(two, [5.0, 6.0])
    (tf.rejects if shape == [2] else tf).TensorListPushBack(one, [5.0])
    tf.rejects.TensorListPushBack(one, [5, 6])
    show(tf, tf.TensorListPopBack(two, -1, **F32)[0])
    tf.TensorListStack(two, -1, num_elements=2, **F32)
    tf.rejects.TensorListStack(two, -1, num_elements=3, **F32)
    tf.rejects.TensorListStack(two, [3], **F32)


@for_each(shape=[-1, [-1], [2]])
def list_with_unset_elements(tf, shape):
    unset, if_known = tf.TensorListReserve(shape, 3, **F32), tf if shape == [2] else tf.rejects
    if_known.TensorListGetItem(unset, 0, -1, **F32)
    tf.TensorListGetItem(unset, 0, [2], **F32)
    tf.TensorListPopBack(unset, [2], **F32)
    items = tf.TensorListSetItem(unset, 1, [1.0, 2.0])
    show(tf, items)
    if_known.TensorListPopBack(items, -1, **F32)
    tf.TensorListStack(items, -1, **F32)
    tf.TensorListGather(items, [1, 0, 1], -1, **F32)
    if_known.TensorListGather(items, [0], -1, **F32)
    tf.rejects.TensorListGetItem(items, 3, -1, **F32)
    tf.rejects.TensorListGetItem(items, 1, -1, element_dtype="i32")
    tf.rejects.TensorListGather(items, [3], -1, **F32)
    tf.rejects.TensorListSetItem(items, 3, [1.0, 2.0])
    show(tf, tf.TensorListSetItem(items, 4, [3.0, 4.0], resize_if_index_out_of_bounds=True))
    show(tf, tf.TensorListResize(items, 2))
    show(tf, tf.TensorListResize(items, 5))
    tf.rejects.TensorListResize(items, -1)
    tf.rejects.TensorListReserve(shape, -1, **F32)


@sample
def lists_from_tensors(tf):
    rows = values((3, 2))
    items = tf.TensorListFromTensor(rows, i64([-1]))
    show(tf, items)
    show(tf, tf.TensorListFromTensor(values((2,)), np.zeros(0, np.int32)))
    tf.rejects.TensorListFromTensor(rows, [3])
    tf.rejects.TensorListFromTensor(1.0, -1)
    show(tf, tf.TensorListScatter(rows, [3, 0, 3], [2]))
    show(tf, tf.TensorListScatterV2(rows, [3, 0, 1], -1, 6))
    show(tf, tf.TensorListScatterV2(rows, [3, 0, 1], -1, -1))
    tf.rejects.TensorListScatterV2(rows, [3, 0, 1], -1, 3)
    tf.rejects.TensorListScatter(rows, [0, -1, 1], -1)
    show(tf, tf.TensorListScatterIntoExistingList(items, rows, [3, 0, 0]))
    tf.rejects.TensorListScatterIntoExistingList(items, rows, [0])
    words = tf.TensorListReserve([1], 2, element_dtype="string")
    words = tf.TensorListSetItem(words, 0, np.array([b"a"], object))
    tf.TensorListStack(words, -1, element_dtype="string")


@sample
def list_split_and_concat(tf):
    none = np.zeros(0, np.int64)
    ragged = tf.TensorListSplit(values((5, 2)), [-1, 2], i64([2, 0, 3]))
    show(tf, ragged)
    tf.rejects.TensorListSplit(values((5, 2)), [-1, 2], i64([2, 2]))
    tf.rejects.TensorListStack(ragged, -1, **F32)
    tf.TensorListConcat(ragged, **F32)
    longer = tf.TensorListResize(ragged, 4)
    tf.rejects.TensorListConcatV2(longer, -1, none, **F32)
    tf.TensorListConcatV2(longer, -1, i64([2, 0, 3, 4]), **F32)
    for shape in (-1, [-1, 2], [3, 2]):
        even = tf.TensorListSetItem(tf.TensorListReserve(shape, 2, **F32), 0, values((3, 2)))
        tf.TensorListConcatV2(even, -1, i64([3, 1]), **F32)
        tf.TensorListConcatV2(even, -1, none, **F32)
    tf.TensorListConcat(tf.EmptyTensorList(-1, -1, **F32), element_shape=(None, 2), **F32)
    tf.rejects.TensorListConcat(tf.TensorListFromTensor(values((2,)), -1), **F32)


@sample
def batches_of_lists(tf):
    first, second = (tf.TensorListFromTensor(values((n, 2)), [2]) for n in (1, 2))
    show(tf, tf.TensorListConcatLists(first, second, **F32))
    pushed = tf.TensorListPushBackBatch(tf.Pack([first, second]), values((2, 2), key="pushed"))
    for items in tf.Unpack(pushed, num=2, T="variant"):
        show(tf, items)


@sample
def sums_of_lists(tf):
    full = tf.TensorListFromTensor(values((3, 2)), [-1])
    sparse = tf.TensorListSetItem(tf.TensorListReserve([2], 3, **F32), 1, [1.0, 2.0])
    show(tf, tf.AddN([full, sparse, full]))
    show(tf, tf.AddN([sparse, sparse]))
    show(tf, tf.ZerosLike(full))
    tf.rejects.AddN([full, tf.TensorListResize(full, 2)])


@sample
def lists_of_lists(tf):
    inner = tf.TensorListFromTensor(values((2, 2)), [2])
    outer = tf.TensorListPushBack(tf.EmptyTensorList(-1, -1, element_dtype="variant"), inner)
    for made in (outer, tf.AddN([outer, outer]), tf.ZerosLike(outer)):
        show(tf, tf.TensorListPopBack(made, -1, element_dtype="variant")[1])


@sample
def optionals(tf):
    none, some = tf.OptionalNone(), tf.OptionalFromValue([values((2,)), i64(3)])
    types = {"output_types": ("f32", "i64"), "output_shapes": (None, ())}
    for optional in (none, some, tf.ZerosLike(none), tf.AddN([none, none])):
        tf.OptionalHasValue(optional)
    for optional in (some, tf.ZerosLike(some), tf.AddN([some, some])):
        tf.OptionalGetValue(optional, **types)
    tf.rejects.OptionalGetValue(none, **types)
    tf.rejects.OptionalGetValue(some, output_types=("f32",), output_shapes=(None,))
    tf.rejects.OptionalGetValue(some, output_types=("f32", "i64"), output_shapes=((3,), ()))
    tf.rejects.AddN([some, none])
