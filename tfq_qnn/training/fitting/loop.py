"""Fits a Keras model repeatably, with progress bars, choice of epoch and resuming."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from sklearn.utils.class_weight import compute_sample_weight

from tfq_qnn.report.study import History
from tfq_qnn.training.fitting.journal import Journal
from tfq_qnn.training.fitting.normalisation import FreshStatistics
from tfq_qnn.training.fitting.progress import Progress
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
    """Compiles and trains `model` with the optimiser, loss and budget in `settings`.

    Args:
        model: Gives class probabilities, or one unbounded score where the loss is `"mse"`.
        train: Inputs and integer labels.
        validation: Inputs and integer labels, which may be empty.
        settings: The budget, and the seed that sets the order of the batches.
        augmented: Takes an epoch's number, and returns the inputs that replace those of `train` in it.
        label: The name on the progress bars. `None` shows no progress.
        backup: A file that is replaced after each epoch. If it exists, training goes on from it.
    """
    _compile(model, settings, steps=ceil(len(train[1]) / settings.batch_size))
    journal = Journal(model, "val_balanced_accuracy" if settings.balance else "val_accuracy")
    if backup is not None and backup.exists():
        journal.restore(backup)
        if label is not None:
            print(f"{label}: resuming after epoch {journal.epochs} of {settings.epochs}", flush=True)
    columns, held_out = _columns(train, settings), None
    if len(validation[1]):
        held_out = _batches(_columns(validation, settings), np.arange(len(validation[1])), settings)
    with ExitStack() as stack:
        callbacks = [FreshStatistics(train[0], settings.batch_size)]
        if label is not None:
            callbacks.append(stack.enter_context(Progress(label, settings.epochs)))
        for epoch in range(journal.epochs, settings.epochs):
            if augmented is not None:
                columns = _columns((augmented(epoch), train[1]), settings)
            logs = model.fit(
                _batches(columns, _order(len(train[1]), settings.seed, epoch), settings),
                initial_epoch=epoch,
                epochs=epoch + 1,
                validation_data=held_out,
                shuffle=False,
                callbacks=callbacks,
                verbose=0,
            ).history
            journal.record({name: float(values[0]) for name, values in logs.items()})
            if backup is not None:
                journal.save(backup)
    if settings.keep_best and journal.best_weights:
        model.set_weights(journal.best_weights)
        return Fit(journal.history, journal.best_epoch())
    return Fit(journal.history, settings.epochs)


def untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Turns off tf.data's tuner. When `fit` ends, it may wait for that as long again as it has trained."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def _compile(model: tf.keras.Model, settings: Settings, steps: int) -> None:
    rate = settings.learning_rate
    if settings.cosine_decay:
        rate = tf.keras.optimizers.schedules.CosineDecay(rate, steps * settings.epochs)
    if settings.loss == "mse":
        loss, accuracy = "mse", tf.keras.metrics.BinaryAccuracy
    else:
        loss, accuracy = "sparse_categorical_crossentropy", tf.keras.metrics.SparseCategoricalAccuracy
    model.compile(
        tf.keras.optimizers.Adam(rate),
        loss,
        metrics=[accuracy(name="accuracy")],
        weighted_metrics=[accuracy(name="balanced_accuracy")] if settings.balance else None,
        # The quantum layers' input checks cannot raise inside XLA.
        jit_compile=False,
    )
    model.optimizer.build(model.trainable_variables)


def _columns(examples: Examples, settings: Settings) -> tuple[tf.Tensor, ...]:
    """Returns the inputs and labels, and with `balance` the weights that make all classes count alike."""
    weights = [compute_sample_weight("balanced", examples[1]).astype(np.float32)] if settings.balance else []
    return tuple(map(tf.convert_to_tensor, (*examples, *weights)))


def _order(count: int, seed: int, epoch: int) -> tf.Tensor:
    """Returns an epoch's order of the rows, which an interruption does not change."""
    return tf.argsort(tf.random.stateless_uniform([count], tf.constant([seed, epoch], tf.int64)), stable=True)


def _batches(columns: tuple[tf.Tensor, ...], order: Any, settings: Settings) -> tf.data.Dataset:
    rows = tf.data.Dataset.from_tensor_slices(order).batch(settings.batch_size)
    return untuned(rows.map(lambda batch: tuple(tf.gather(each, batch) for each in columns)).prefetch(1))
