import tflower

tflower.configure_lit(config)  # noqa: F821  (lit provides `config`)
