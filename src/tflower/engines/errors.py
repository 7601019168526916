"""The ways in which a run stops. A checker tells "unchecked" from "wrong" by these."""

from tflower.dialect.errors import TflowerError


class CannotRunError(TflowerError):
    """The engine fell short, so nothing is known of the program: no kernel, or a limit."""


class RejectedError(TflowerError):
    """The program fails on these inputs, as it would in TensorFlow: a bad index, say."""


class TypeMismatchError(TflowerError):
    """A value contradicts its static type."""


class NoKernel(Exception):
    """Raised for an op that an engine cannot run. The interpreter adds the location."""
