from functools import partial

import numpy as np
from state_scripts import for_each, i64, script, values


@script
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


@script
def random_state(tf):
    for state in ([1, 2, 3], [-5, 2, 3], [-5, -1, 7], [1, 2, 3, 4]):
        variable = tf.variable(i64(state))
        tf.RngReadAndSkip(variable, 1, np.array(3, np.uint64))
        tf.RngReadAndSkip(variable, 1, np.array(2**60 + 1, np.uint64))
        tf.RngSkip(variable, i64(1), i64(2))
    tf.rejects.RngReadAndSkip(tf.variable(i64([1, 2])), 1, np.array(3, np.uint64))


@script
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
