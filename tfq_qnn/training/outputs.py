"""Writes the files of a finished training run."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import tensorflow as tf
from sklearn.metrics import confusion_matrix

from tfq_qnn import __version__
from tfq_qnn.data import Dataset
from tfq_qnn.files import atomic_path, write_csv, write_json
from tfq_qnn.training import plots
from tfq_qnn.training.settings import Settings
from tfq_qnn.training.trainer import Outcome

# In the order of writing: metrics.json marks a finished run.
RESULT_FILES = (
    "model.keras",
    "predictions.csv",
    "learning_curves.png",
    "confusion_matrix.png",
    "samples.png",
    "metrics.json",
)


def write_outputs(
    folder: Path, settings: Settings, data: Dataset, outcomes: Mapping[str, Outcome]
) -> dict[str, Any]:
    """Writes the first outcome's model and predictions, and the curves and metrics of all.

    Returns:
        The contents of metrics.json.
    """
    model, predictions, curves, confusion, samples, metrics_file = (folder / name for name in RESULT_FILES)
    main, names = next(iter(outcomes.values())), data.class_names
    predicted = main.probabilities.argmax(axis=1)
    counts = confusion_matrix(main.labels, predicted, labels=range(len(names)))
    histories = {name: outcome.fit.history for name, outcome in outcomes.items()}

    # If this is cut short, an older run's metrics must not stay beside the new model.
    metrics_file.unlink(missing_ok=True)
    with atomic_path(model) as temporary:
        main.model.save(temporary)
    rows = [
        {
            "test_image": index,
            "class": names[label],
            "predicted": names[row.argmax()],
            "probability": row.max(),
        }
        for index, (label, row) in enumerate(zip(main.labels, main.probabilities, strict=True))
    ]
    write_csv(predictions, rows)
    plots.save(
        plots.learning_curves(histories, "test" if data.validation is data.test else "validation"), curves
    )
    plots.save(plots.confusion_matrix(counts, names), confusion)
    plots.save(plots.samples(data.test.images, main.labels, main.probabilities, names), samples)
    metrics = {
        "family": settings.family,
        "data": data.description,
        "class_names": names,
        "train_images": len(data.train),
        "validation_images": len(data.validation),
        "test_images": len(data.test),
        "models": {name: outcome.metrics() for name, outcome in outcomes.items()},
        "confusion_matrix": counts,
        "settings": asdict(settings) | {"data": _absolute(settings.data)},
        "versions": versions(),
    }
    write_json(metrics_file, metrics)
    return metrics


def versions() -> dict[str, str]:
    """Returns the versions of Python and of the packages that the results depend on."""
    found = {"tfq_qnn": __version__, "python": platform.python_version(), "tensorflow": tf.__version__}
    found["keras"] = version("tf_keras" if tf.keras.Model.__module__.startswith("tf_keras") else "keras")
    for package in ("cirq-core", "numpy", "tensorflow-quantum"):
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def _absolute(source: str | None) -> str | None:
    """Lets `evaluate` find the data from another working folder."""
    if source is None or source in ("digits", "mnist", "fashion-mnist"):
        return source
    return str(Path(source).expanduser().absolute())
