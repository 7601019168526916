from state_scripts import for_each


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
