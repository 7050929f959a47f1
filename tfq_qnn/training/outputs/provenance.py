"""Says what a result came from."""

import platform
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version

import joblib
import tensorflow as tf

from tfq_qnn import __version__
from tfq_qnn.data import Dataset
from tfq_qnn.files import to_json
from tfq_qnn.training.settings import Settings


def versions() -> dict[str, str]:
    """Returns the versions of Python and of the packages that the results depend on."""
    found = {"tfq_qnn": __version__, "python": platform.python_version(), "tensorflow": tf.__version__}
    found["keras"] = version("tf_keras" if tf.keras.Model.__module__.startswith("tf_keras") else "keras")
    for package in ("cirq-core", "numba", "numpy", "scikit-learn", "tensorflow-quantum"):
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def fingerprint(settings: Settings, data: Dataset) -> str:
    """Returns a digest of all that decides a run's results: settings, circuit files, pixels and versions."""
    splits = [(split.images, split.labels) for split in (data.train, data.validation, data.test)]
    # As text, because a pickle depends on which equal strings happen to be one object.
    text = to_json([asdict(settings.self_contained()) | {"data": None}, data.class_names, versions()])
    return str(joblib.hash([text, *(joblib.hash(split) for split in splits)]))
