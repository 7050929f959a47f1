"""Trains one classifier on a data set and scores it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfq_qnn.data import Dataset
from tfq_qnn.layers import QuantumLayer
from tfq_qnn.training.fitting import Fit, fit
from tfq_qnn.training.models import Classifier, apply_layers, count_parameters
from tfq_qnn.training.pqc import fit_pqc
from tfq_qnn.training.settings import Settings


@dataclass(frozen=True)
class Outcome:
    """A trained model and how it did.

    Attributes:
        model: Takes images in [0, 1] and gives class probabilities.
        fit: The history, and the epoch that the weights come from.
        probabilities: The model's outputs for the test images.
        labels: The test images' true classes.
        extras: Further entries for the metrics.
    """

    model: tf.keras.Model
    fit: Fit
    probabilities: np.ndarray
    labels: np.ndarray
    extras: dict[str, Any] = field(default_factory=dict)

    def metrics(self) -> dict[str, Any]:
        """Returns the model's entry in metrics.json, which is also its result in a study."""
        validation = self.fit.history.get("val_accuracy")
        return {
            **count_parameters(self.model),
            "test_accuracy": float(np.mean(self.probabilities.argmax(axis=1) == self.labels)),
            "test_images": len(self.labels),
            "validation_accuracy": validation[self.fit.epoch - 1] if validation else None,
            "epoch": self.fit.epoch,
            **self.extras,
            "history": self.fit.history,
        }


def train_classifier(
    classifier: Classifier,
    data: Dataset,
    settings: Settings,
    *,
    progress: bool = False,
    backup: Path | None = None,
    as_pqc: bool = False,
) -> Outcome:
    """Trains on the training images, and then scores the finished model on the test images.

    Args:
        classifier: The layers to train.
        data: The images.
        settings: The budget.
        progress: Whether to show progress bars.
        backup: The file to resume from and to back up to after each epoch.
        as_pqc: Whether to train a QCNN as a `tfq.layers.PQC`, which needs Keras 2.
    """
    train, validation = (
        (apply_layers(classifier.preprocessing, split.images), split.labels)
        for split in (data.train, data.validation)
    )
    layers = classifier.body if settings.loss == "mse" else [*classifier.body, classifier.readout]
    options: dict[str, Any] = {"label": classifier.name if progress else None, "backup": backup}
    if as_pqc:
        result = fit_pqc(layers[0], layers[1:], train, validation, settings, **options)
    else:
        model = tf.keras.Sequential([tf.keras.Input(train[0].shape[1:]), *layers])
        result = fit(model, train, validation, settings, **options)
    if settings.backend == "tfq":
        classifier = replace(classifier, body=[_on_fast_engine(layer) for layer in classifier.body])
    model = classifier.model()
    return Outcome(
        model, result, apply_layers(model.layers, data.test.images, settings.batch_size), data.test.labels
    )


def _on_fast_engine(layer: tf.keras.layers.Layer) -> tf.keras.layers.Layer:
    """The backend is a way to train, so the saved model need not be slow, nor need TensorFlow Quantum."""
    return layer.replace(backend="fast", gradient="adjoint") if isinstance(layer, QuantumLayer) else layer
