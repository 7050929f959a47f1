"""Cosines and sines of a batch. XLA takes its own one value at a time on a CPU, and these as vectors."""

import numpy as np
import tensorflow as tf
from numpy.polynomial import Chebyshev, Polynomial

from .tensors import settle, with_gradient

# cos(2 pi t) and sin(2 pi t) / t as polynomials in t^2, highest power first: within 3e-10 for |t| <= 1/2.
_COEFFICIENTS = np.transpose(
    [
        Chebyshev.interpolate(wave, 7, [0, 0.25]).convert(kind=Polynomial).coef[::-1]
        for wave in (lambda s: np.cos(2 * np.pi * s**0.5), lambda s: np.sin(2 * np.pi * s**0.5) / s**0.5)
    ]
)


def cos_and_sin(angles: tf.Tensor) -> list[tf.Tensor]:
    """Returns both to the precision of `angles`."""
    # A static shape belongs to the weights, which are too few to repay the longer code.
    if angles.dtype != tf.float32 or angles.shape.is_fully_defined():
        return [settle(tf.cos(angles)), settle(tf.sin(angles))]

    def both(angles: tf.Tensor) -> tf.Tensor:
        turns = tf.cast(angles, tf.float64) * (0.5 / np.pi)
        turns -= tf.floor(turns + 0.5)
        square = turns * turns
        cosine, sine = (tf.math.polyval(list(column), square) for column in _COEFFICIENTS.T)
        return tf.stack([settle(tf.cast(wave, tf.float32)) for wave in (cosine, sine * turns)])

    def gradient(upstream: tf.Tensor) -> tf.Tensor:
        return upstream[1] * waves[0] - upstream[0] * waves[1]

    waves = tf.unstack(with_gradient(both, gradient, angles))
    return waves
