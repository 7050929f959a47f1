"""Trains one classifier on a data set and scores it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfq_qnn.data import Dataset
from tfq_qnn.layers import QCNN, QuantumLayer
from tfq_qnn.report.study import Result
from tfq_qnn.training.datasets import sample
from tfq_qnn.training.fitting.augmentation import augmentation
from tfq_qnn.training.fitting.loop import Fit, fit
from tfq_qnn.training.fitting.pqc import fit_pqc
from tfq_qnn.training.fitting.repeats import WithoutRepeats
from tfq_qnn.training.fitting.scores import TRAINING_SAMPLE, accuracy_without_copies, has_failed, score
from tfq_qnn.training.models import Classifier, apply_layers, count_parameters
from tfq_qnn.training.settings import QCNNSettings, Settings


@dataclass(frozen=True)
class Outcome:
    """A trained model and how it did.

    Attributes:
        classifier: The trained layers.
        probabilities: Their outputs for the test images.
        result: The model's entry in metrics.json, which is also its result in a study.
    """

    classifier: Classifier
    probabilities: np.ndarray
    result: Result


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
    fixed = classifier.preprocessing
    train, validation = (
        (apply_layers(fixed, split.images), split.labels) for split in (data.train, data.validation)
    )
    layers = classifier.body if settings.loss == "mse" else [*classifier.body, classifier.readout]
    options: dict[str, Any] = {"label": classifier.name if progress else None, "backup": backup}
    if kinds := settings.augment:
        options["augmented"] = lambda epoch: apply_layers(
            [*augmentation(kinds, settings.seed, epoch), *fixed], data.train.images
        )
    if as_pqc:
        trained = fit_pqc(layers[0], layers[1:], train, validation, settings, **options)
    else:
        if isinstance(layers[0], QCNN) and _has_repeats(settings):
            layers = [WithoutRepeats(layers[0]), *layers[1:]]
        model = tf.keras.Sequential([tf.keras.Input(train[0].shape[1:], dtype=train[0].dtype.name), *layers])
        # A batch that is too large is refused here, and not from inside a graph.
        model.compute_output_shape(train[0][: settings.batch_size].shape)
        trained = fit(model, train, validation, settings, **options)
    if settings.backend == "tfq":
        classifier = replace(classifier, body=[_on_fast_engine(layer) for layer in classifier.body])
    return assess(classifier, trained, data, settings.learning_rate, settings.batch_size)


def assess(classifier: Classifier, trained: Fit, data: Dataset, rate: float, batch_size: int) -> Outcome:
    """Scores a classifier that was trained with the learning rate `rate`."""
    model, own = classifier.model(), sample(data.train, TRAINING_SAMPLE)
    probabilities = apply_layers(model.layers, data.test.images, batch_size)
    kept = {name: values[trained.epoch - 1] for name, values in trained.history.items()}
    result = Result(
        **vars(score(data.test.labels, probabilities)),
        **count_parameters(model),
        test_accuracy_without_copies=accuracy_without_copies(data, probabilities),
        validation_accuracy=kept.get("val_accuracy"),
        validation_balanced_accuracy=kept.get("val_balanced_accuracy"),
        validation_loss=kept.get("val_loss"),
        epoch=trained.epoch,
        learning_rate=rate,
        failed_to_train=has_failed(own.labels, apply_layers(model.layers, own.images, batch_size)),
        history=trained.history,
    )
    return Outcome(classifier, probabilities, result)


def _has_repeats(settings: Settings) -> bool:
    """Whether many samples are likely to be equal, and equal samples give equal outputs."""
    return isinstance(settings, QCNNSettings) and settings.binarise and settings.is_exact


def _on_fast_engine(layer: tf.keras.layers.Layer) -> tf.keras.layers.Layer:
    """The backend is a way to train, so the saved model need not be slow, nor need TensorFlow Quantum."""
    return layer.replace(backend="fast", gradient="adjoint") if isinstance(layer, QuantumLayer) else layer
