"""One step of training or of scoring, and a pass of such steps over a data set.

`Model.fit` would take longer to start an epoch, and to feed and log each step, than most circuits take.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf


class Columns(NamedTuple):
    """Samples, with their integer labels and their weights in the loss."""

    inputs: Any
    labels: Any
    weights: Any


class Tally(NamedTuple):
    """A step's mean loss, and which of its samples the model got right."""

    loss: Any
    is_right: Any


Step = Callable[[Columns], Tally]


class Learner:
    """A model with its Keras loss and optimiser. A lone output speaks for class 1 above one half."""

    def __init__(self, model: tf.keras.Model, loss: Any, optimiser: Any) -> None:
        self.model, self.optimiser, self._loss = model, optimiser, loss
        optimiser.build(model.trainable_variables)

    def score(self, batch: Columns, training: bool = False) -> Tally:
        """Runs the model on a batch."""
        outputs = self.model(batch.inputs, training=training)
        loss = tf.add_n([self._loss(batch.labels, outputs, batch.weights), *self.model.losses])
        predicted = outputs[:, 0] > 0.5 if outputs.shape[1] == 1 else tf.argmax(outputs, axis=1)
        return Tally(loss, tf.cast(predicted, batch.labels.dtype) == batch.labels)

    def learn(self, batch: Columns) -> Tally:
        """Scores a batch, and then changes the weights."""
        weights = self.model.trainable_variables
        with tf.GradientTape() as tape:
            tally = self.score(batch, training=True)
        self.optimiser.apply_gradients(zip(tape.gradient(tally.loss, weights), weights, strict=True))
        return tally


class Passes:
    """Runs a step over batches of rows. It is traced once, for batches of any size."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._traced: Any = None

    def __call__(self, columns: Columns, batches: Iterable[np.ndarray]) -> dict[str, float]:
        """Returns the mean `loss`, the `accuracy`, and the `balanced_accuracy`, which counts the weights."""
        if self._traced is None:
            shapes = [tf.TensorSpec([None, *each.shape[1:]], each.dtype) for each in columns]
            function = tf.function(self._on_rows, autograph=False)
            self._traced = function.get_concrete_function(tf.TensorSpec([None], tf.int64), *shapes)
        done = [(rows, self._traced(tf.constant(rows, tf.int64), *columns)) for rows in batches]
        order = np.concatenate([rows for rows, _ in done])
        is_right = np.concatenate([tally.is_right.numpy() for _, tally in done])
        return {
            "loss": sum(len(rows) * float(tally.loss) for rows, tally in done) / len(order),
            "accuracy": float(is_right.mean()),
            "balanced_accuracy": float(np.average(is_right, weights=columns.weights.numpy()[order])),
        }

    def _on_rows(self, rows: tf.Tensor, *columns: tf.Tensor) -> Tally:
        return self._step(Columns(*(tf.gather(each, rows) for each in columns)))


def in_batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Cuts rows into batches, of which the last may be smaller."""
    return np.split(rows, range(size, len(rows), size))
