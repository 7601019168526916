from state_scripts import i64, script, values


@script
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
