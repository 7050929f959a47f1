"""One short bridge from the engine to each framework. `bridge` is the one for Keras's back end."""

from importlib import import_module

from ..framework import keras
from .base import Bridge

FRAMEWORKS = ("tensorflow", "jax", "torch", "numpy")

if (_name := keras.backend.backend()) not in FRAMEWORKS:
    raise ImportError(
        f"tfq_qnn's layers need one of the Keras back ends {', '.join(FRAMEWORKS)}; got {_name!r}. "
        "Set KERAS_BACKEND before Keras is imported, or use tfq_qnn.Simulator, which needs only NumPy."
    )
bridge: Bridge = import_module(f"{__name__}.{_name}").BRIDGE

__all__ = ["Bridge", "bridge"]
