"""Everything that runs a layer's circuits on TensorFlow Quantum, or hands them over to it."""

import platform
from importlib import import_module
from typing import Any

from ..framework import keras


def module() -> Any:
    """Imports TFQ, and returns the module with `TfqBackend`, `encode_samples` and `make_pqc`."""
    advice = "backend='fast' gives the same results without it."
    if (name := keras.backend.backend()) != "tensorflow":
        raise ValueError(f"TensorFlow Quantum needs Keras's TensorFlow back end; got {name!r}. {advice}")
    try:
        import_module("tensorflow_quantum")
    except ModuleNotFoundError as error:
        raise ValueError(
            f"TensorFlow Quantum is not installed ({error}). It has wheels only for Python 3.10 to 3.12 on "
            f"Linux x86-64, and this is Python {platform.python_version()} on {platform.system()} "
            f"{platform.machine()}. {advice}"
        ) from error
    return import_module(f"{__name__}.api")
