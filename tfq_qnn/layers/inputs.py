"""Checks and scales the values that enter a quantum layer."""

from collections.abc import Sequence
from math import isfinite
from numbers import Real

import numpy as np
import tensorflow as tf

from ..engine import is_under_xla

ValueRange = tuple[float, float] | None

# As a share of the range: far above float32 rounding, and far below a real mistake.
_TOLERANCE = 1e-4


def as_value_range(value_range: Sequence[float] | None) -> ValueRange:
    if value_range is None:
        return None
    bounds = tuple(value_range) if np.ndim(value_range) == 1 else ()
    if (
        len(bounds) != 2
        or not all(isinstance(b, Real) and isfinite(b) for b in bounds)
        or bounds[0] >= bounds[1]
    ):
        raise ValueError(f"`value_range` must be (low, high) with low < high, or None; got {value_range!r}.")
    return float(bounds[0]), float(bounds[1])


def check_values(values: tf.Tensor, value_range: ValueRange, layer: str) -> tf.Tensor:
    """Raises on values out of range or not finite, and returns whether each sample is valid.

    XLA drops assertions, so the caller must also turn the outputs of invalid samples into NaN.
    """
    if value_range is None:
        valid, rule = tf.math.is_finite(values), "finite values"
        fix = "Replace NaN and infinity, or lower the learning rate if an earlier layer made them."
    else:
        low, high = value_range
        margin = _TOLERANCE * (high - low)
        valid, rule = (
            (values >= low - margin) & (values <= high + margin),
            f"values in value_range={value_range}",
        )
        fix = (
            "Divide 0-255 pixels by 255 or pass value_range=(0, 255); after another quantum layer pass "
            "value_range=(-1, 1); replace any NaN."
        )
    valid = tf.reduce_all(valid, list(range(1, values.shape.rank)))
    if is_under_xla():
        return valid
    if not tf.executing_eagerly():
        with tf.control_dependencies([tf.Assert(tf.reduce_all(valid), [f"{layer} takes {rule}. {fix}"])]):
            return tf.identity(valid)
    if not valid.numpy().all():
        array = values.numpy()
        found = "NaN" if np.isnan(array).any() else f"values from {array.min():g} to {array.max():g}"
        raise ValueError(f"{layer} takes {rule}; got {found}. {fix}")
    return valid


def scale_values(values: tf.Tensor, value_range: ValueRange) -> tf.Tensor:
    """Maps `value_range` to [0, 1]."""
    if value_range is None:
        return values
    low, high = value_range
    scaled = values if value_range == (0, 1) else (values - low) / (high - low)
    return tf.clip_by_value(scaled, 0, 1)
