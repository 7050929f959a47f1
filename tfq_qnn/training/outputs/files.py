"""Writes the files of a finished training run."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from tfq_qnn.data import Dataset
from tfq_qnn.data.loading import is_named
from tfq_qnn.files import write_csv, write_json
from tfq_qnn.report.assets import FIGURE_SUFFIXES, save_figure
from tfq_qnn.report.phases import can_plot, predicted_phases
from tfq_qnn.report.plots import roc_curves
from tfq_qnn.report.study import Result
from tfq_qnn.training.datasets import copies
from tfq_qnn.training.fitting.trainer import Outcome
from tfq_qnn.training.models import apply_layers
from tfq_qnn.training.models.inputs import as_encoded
from tfq_qnn.training.outputs import plots
from tfq_qnn.training.outputs.provenance import versions
from tfq_qnn.training.saved.model import probability_cells, save_model
from tfq_qnn.training.saved.splits import SPLITS_FILE, SplitRecord
from tfq_qnn.training.settings import Settings

_FIGURES = ("learning_curves", "confusion_matrix", "roc_curves", "samples", "circuit_inputs", "phases")
# metrics.json is written last, and marks a finished run.
RESULT_FILES = (
    "model.keras",
    SPLITS_FILE,
    "predictions.csv",
    *(name + suffix for name in _FIGURES for suffix in FIGURE_SUFFIXES),
    "metrics.json",
)


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """The contents of metrics.json. The first of the `models` is the quantum one."""

    family: str
    data: str
    class_names: tuple[str, ...]
    train_images: int
    validation_images: int
    test_images: int
    test_copies: int
    models: dict[str, Result]
    confusion_matrix: np.ndarray
    settings: dict[str, Any]
    versions: dict[str, str]


def write_outputs(
    folder: Path, settings: Settings, data: Dataset, outcomes: Mapping[str, Outcome]
) -> Metrics:
    """Writes the first outcome's model and predictions, and the curves and metrics of all."""
    main, names = next(iter(outcomes.values())), data.class_names
    predicted = main.probabilities.argmax(axis=1)
    metrics = Metrics(
        family=settings.family,
        data=data.description,
        class_names=names,
        train_images=len(data.train),
        validation_images=len(data.validation),
        test_images=len(data.test),
        test_copies=int(copies(data).sum()),
        models={name: outcome.result for name, outcome in outcomes.items()},
        confusion_matrix=confusion_matrix(data.test.labels, predicted, labels=range(len(names))),
        settings=asdict(settings) | {"data": _absolute(settings.data)},
        versions=versions(),
    )
    # If this is cut short, an older run's metrics must not stay beside the new model.
    (folder / "metrics.json").unlink(missing_ok=True)
    # Nor must a figure that these data do not have.
    for name, suffix in product(_FIGURES, FIGURE_SUFFIXES):
        (folder / (name + suffix)).unlink(missing_ok=True)
    save_model(folder / "model.keras", main.classifier.model(), settings, data)
    SplitRecord.of(data).write(folder / SPLITS_FILE)
    rows = [
        {
            "test_image": index,
            "class": names[label],
            "predicted": names[row.argmax()],
            "probability": row.max(),
        }
        | probability_cells(names, row)
        for index, (label, row) in enumerate(zip(data.test.labels, main.probabilities, strict=True))
    ]
    write_csv(folder / "predictions.csv", rows)
    for name, figure in _figures(settings, data, main, metrics):
        save_figure(figure, folder / f"{name}.png")
    models = {name: result.to_json() for name, result in metrics.models.items()}
    write_json(folder / "metrics.json", vars(metrics) | {"models": models})
    return metrics


def _figures(
    settings: Settings, data: Dataset, main: Outcome, metrics: Metrics
) -> Iterator[tuple[str, Figure]]:
    test, names = data.test, data.class_names
    histories = {name: result.history for name, result in metrics.models.items()}
    held_out = "test" if data.validation is test else "validation"
    yield "learning_curves", plots.learning_curves(histories, held_out)
    yield "confusion_matrix", plots.confusion_matrix(metrics.confusion_matrix, names, data.noun)
    curves = {
        f"{name}, AUC {result.test_auc:.3f}": [result.roc]
        for name, result in metrics.models.items()
        if result.roc and (result is main.result or not result.failed_to_train)
    }
    yield "roc_curves", roc_curves(curves, names)
    if data.kind == "states":
        if test.couplings is not None and can_plot(test.couplings):
            yield "phases", predicted_phases(test.couplings, test.labels, main.probabilities, names)
        return
    rows = plots.pick_samples(test.labels, main.probabilities)
    images, captions = test.images[rows], (test.labels[rows], main.probabilities[rows], names)
    encoded = as_encoded(settings, apply_layers(main.classifier.preprocessing, images))
    yield "samples", plots.samples(f"Test {data.noun}", images, *captions)
    yield "circuit_inputs", plots.samples(f"Test {data.noun} as the circuit saw them", encoded, *captions)


def _absolute(source: str | None) -> str | None:
    """Lets `evaluate` find the data from another working folder."""
    if source is None or is_named(source):
        return source
    return str(Path(source).expanduser().absolute())
