"""Loads saved models."""

import zipfile
from pathlib import Path
from typing import Any

import tensorflow as tf


def load_model(path: str | Path, **options: Any) -> tf.keras.Model:
    """Loads a `.keras` file that may hold this package's layers, in Keras's safe mode.

    Args:
        path: The file. The older formats are refused, because loading them can run code.
        **options: Passed to Keras's `load_model`.
    """
    path = Path(path)
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such file")
    if path.suffix != ".keras" or not zipfile.is_zipfile(path):
        raise ValueError(f"{path}: not a whole .keras file")
    return tf.keras.models.load_model(path, **{"safe_mode": True, **options})
