"""Rewrite and lower TensorFlow-dialect MLIR.

`__init__.pyi` lists the whole public API. A name is imported when it is first used, so that a
command pays only for what it runs.
"""

import lazy_loader

from tflower._version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("__version__")
