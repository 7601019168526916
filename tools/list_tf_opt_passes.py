"""Write `passes/infra/tf_opt_passes.txt`: the names of the installed TensorFlow's passes.

TensorFlow cannot list them, so each word of its libraries that looks like one is tried.
"""

import re
from pathlib import Path

import tensorflow as tf

LIST = Path(__file__).resolve().parents[1] / "src/tflower/passes/infra/tf_opt_passes.txt"
WORD = re.compile(rb"(?<=\0)[a-z][a-z0-9]*(?:-[a-z0-9]+){1,9}(?=\0)")


def is_pass(name):
    try:
        # An option that no pass has stops it before it runs, with a message that tells them apart.
        tf.mlir.experimental.run_pass_pipeline("", f"{name}{{no-such-option=1}}")
    except tf.errors.OpError as error:
        return "does not refer to a registered pass" not in error.message
    return True


def main():
    libraries = Path(tf.__file__).parent.glob("libtensorflow_*.so*")
    words = {word.decode() for library in libraries for word in WORD.findall(library.read_bytes())}
    LIST.write_text("".join(f"{name}\n" for name in sorted(words) if is_pass(name)), "utf-8")


if __name__ == "__main__":
    main()
