"""The subcommands of `tflower`."""
