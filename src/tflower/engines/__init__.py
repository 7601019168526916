"""Run a module on NumPy, TensorFlow or XLA."""
