"""Fits a Keras model repeatably, with progress bars, choice of epoch and resuming."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from sklearn.utils.class_weight import compute_sample_weight

from tfq_qnn.report.study import History
from tfq_qnn.training.fitting.journal import Journal
from tfq_qnn.training.fitting.normalisation import refresh_statistics
from tfq_qnn.training.fitting.progress import Progress
from tfq_qnn.training.fitting.steps import Columns, Learner, Passes, in_batches
from tfq_qnn.training.settings import Settings

Examples = tuple[Any, np.ndarray]


@dataclass(frozen=True)
class Fit:
    """What training gave.

    Attributes:
        history: Loss and accuracies after each epoch, with `val_` twins if there are validation images.
        epoch: The epoch, counted from 1, whose weights the model now holds.
    """

    history: History
    epoch: int


def fit(
    model: tf.keras.Model,
    train: Examples,
    validation: Examples,
    settings: Settings,
    *,
    augmented: Callable[[int], Any] | None = None,
    label: str | None = None,
    backup: Path | None = None,
) -> Fit:
    """Trains `model` with the optimiser, loss and budget in `settings`.

    Args:
        model: Gives class probabilities, or one unbounded score where the loss is `"mse"`.
        train: Inputs and integer labels.
        validation: Inputs and integer labels, which may be empty.
        settings: The budget, and the seed that sets the order of the batches.
        augmented: Takes an epoch's number, and returns the inputs that replace those of `train` in it.
        label: The name on the progress bars. `None` shows no progress.
        backup: A file that is replaced after each epoch. If it exists, training goes on from it.
    """
    count, size = len(train[1]), settings.batch_size
    learner = _learner(model, settings, steps=ceil(count / size))
    journal = Journal(learner, "val_balanced_accuracy" if settings.balance else "val_accuracy")
    if backup is not None and backup.exists():
        journal.restore(backup)
        if label is not None:
            print(f"{label}: resuming after epoch {journal.epochs} of {settings.epochs}", flush=True)
    learn, score, progress = Passes(learner.learn), Passes(learner.score), Progress(label, settings.epochs)
    columns = _columns(train, settings)
    held_out = _columns(validation, settings) if len(validation[1]) else None
    for epoch in range(journal.epochs, settings.epochs):
        if augmented is not None:
            columns = columns._replace(inputs=tf.convert_to_tensor(augmented(epoch)))
        logs = learn(columns, progress.watch(epoch, in_batches(_order(count, settings.seed, epoch), size)))
        refresh_statistics(model, train[0], size)
        if held_out is not None:
            scores = score(held_out, in_batches(np.arange(len(validation[1])), size))
            logs |= {f"val_{name}": value for name, value in scores.items()}
        logs = {name: value for name, value in logs.items() if settings.balance or "balanced" not in name}
        progress.report(epoch, logs)
        journal.record(logs)
        if backup is not None:
            journal.save(backup)
    if settings.keep_best and journal.best_weights:
        model.set_weights(journal.best_weights)
        return Fit(journal.history, journal.best_epoch())
    return Fit(journal.history, settings.epochs)


def _learner(model: tf.keras.Model, settings: Settings, steps: int) -> Learner:
    rate = settings.learning_rate
    if settings.cosine_decay:
        rate = tf.keras.optimizers.schedules.CosineDecay(rate, steps * settings.epochs)
    losses = tf.keras.losses
    loss = losses.MeanSquaredError() if settings.loss == "mse" else losses.SparseCategoricalCrossentropy()
    return Learner(model, loss, tf.keras.optimizers.Adam(rate))


def _columns(examples: Examples, settings: Settings) -> Columns:
    """With `balance`, the weights make all classes count alike."""
    weights = compute_sample_weight("balanced" if settings.balance else None, examples[1])
    return Columns(*map(tf.convert_to_tensor, (*examples, weights.astype(np.float32))))


def _order(count: int, seed: int, epoch: int) -> np.ndarray:
    """Returns an epoch's order of the rows, which an interruption does not change."""
    return np.argsort(
        tf.random.stateless_uniform([count], tf.constant([seed, epoch], tf.int64)), kind="stable"
    )
