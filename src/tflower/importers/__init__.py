"""Read GraphDefs, SavedModels and `tf.function`s."""
