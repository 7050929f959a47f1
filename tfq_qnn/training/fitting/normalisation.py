"""Keeps batch normalisation's statistics up to date."""

from typing import Any

import numpy as np
import tensorflow as tf

from tfq_qnn.training.models import apply_layers

_SAMPLE = 256


def refresh_statistics(model: tf.keras.Model, inputs: Any, batch_size: int) -> None:
    """Sets the model's normalisation from some of its training inputs.

    Keras's moving averages start from a variance of 1, far above a circuit's, and trail the weights by many
    steps. On a small data set the model would then predict far worse than it has trained.
    """
    for index, layer in enumerate(model.layers):
        if isinstance(layer, tf.keras.layers.BatchNormalization):
            # Evenly spaced, as the inputs may be sorted by class.
            some = inputs[:: max(1, len(inputs) // _SAMPLE)]
            mean, square = apply_layers([*model.layers[:index], _moments], some, batch_size).mean(axis=0)
            layer.moving_mean.assign(mean)
            layer.moving_variance.assign(np.maximum(square - mean**2, 0))


def _moments(batch: Any) -> np.ndarray:
    """Returns the mean and the mean square of each sample's channels, `[B, 2, channels]`."""
    values = np.asarray(batch, dtype=float).reshape(len(batch), -1, batch.shape[-1])
    return np.stack([values.mean(axis=1), np.square(values).mean(axis=1)], axis=1)
