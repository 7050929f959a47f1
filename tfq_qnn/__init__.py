"""Fast, exact quantum image classifiers in Keras.

Names load on first use, so that the command line and the circuit builders need no TensorFlow.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "CircuitLayer": "layers",
    "QCNN": "layers",
    "Quanv1D": "layers",
    "Quanv2D": "layers",
    "Simulator": "simulation",
    "TooCostlyError": "engine",
    "load_model": "layers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
