"""Programs as dataflow graphs, for `tflower draw` and `tflower.draw`."""
