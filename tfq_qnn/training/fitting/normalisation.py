"""Keeps batch normalisation's statistics up to date."""

from typing import Any

import numpy as np
import tensorflow as tf

from tfq_qnn.training.models import apply_layers

_SAMPLE = 256


class FreshStatistics(tf.keras.callbacks.Callback):
    """Sets the model's normalisation from some training inputs, after each epoch and before its validation.

    Keras's moving averages start from a variance of 1, far above a circuit's, and trail the weights by many
    steps. On a small data set the model would then predict far worse than it has trained.
    """

    def __init__(self, inputs: Any, batch_size: int) -> None:
        super().__init__()
        # Evenly spaced, as the inputs may be sorted by class.
        self._inputs, self._batch_size = inputs[:: max(1, len(inputs) // _SAMPLE)], batch_size

    def on_train_batch_end(self, batch: int, logs: object = None) -> None:
        if batch + 1 < self.params["steps"]:
            return
        for index, layer in enumerate(self.model.layers):
            if isinstance(layer, tf.keras.layers.BatchNormalization):
                steps = [*self.model.layers[:index], _moments]
                mean, square = apply_layers(steps, self._inputs, self._batch_size).mean(axis=0)
                layer.moving_mean.assign(mean)
                layer.moving_variance.assign(np.maximum(square - mean**2, 0))


def _moments(batch: Any) -> np.ndarray:
    """Returns the mean and the mean square of each sample's channels, `[B, 2, channels]`."""
    values = np.asarray(batch, dtype=float).reshape(len(batch), -1, batch.shape[-1])
    return np.stack([values.mean(axis=1), np.square(values).mean(axis=1)], axis=1)
