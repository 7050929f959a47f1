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


def check_values(values: tf.Tensor, value_range: ValueRange, layer: str) -> None:
    """Raises ValueError if an eager tensor has values that are out of range or not finite."""
    array = values.numpy()
    low, high, rule, fix = _rule(value_range, array.dtype)
    if array.size and not low <= array.min() <= array.max() <= high:
        found = "NaN" if np.isnan(array).any() else f"values from {array.min():g} to {array.max():g}"
        raise ValueError(f"{layer} takes {rule}; got {found}. {fix}")


def guard_outputs(outputs: tf.Tensor, values: tf.Tensor, value_range: ValueRange, layer: str) -> tf.Tensor:
    """Does `check_values` in a graph. XLA drops assertions, so a bad sample's outputs also become NaN."""
    low, high, rule, fix = _rule(value_range, values.dtype.as_numpy_dtype)
    valid = tf.reduce_all((values >= low) & (values <= high), list(range(1, values.shape.rank)))
    with tf.control_dependencies(assertions(tf.reduce_all(valid), f"{layer} takes {rule}. {fix}")):
        poison = tf.where(valid, tf.ones([], outputs.dtype), tf.constant(np.nan, outputs.dtype))
    return outputs * tf.reshape(poison, [-1] + [1] * (outputs.shape.rank - 1))


def assertions(holds: tf.Tensor, message: str) -> list[tf.Operation]:
    """The ops that fail a graph unless `holds`: none under XLA, which would drop them with a warning."""
    return [] if is_under_xla() else [tf.raw_ops.Assert(condition=holds, data=[message])]


def _rule(value_range: ValueRange, dtype: np.dtype) -> tuple[float, float, str, str]:
    """The bounds, what they mean, and what to do about a breach."""
    if value_range is None:
        fix = "Replace NaN and infinity, or lower the learning rate if an earlier layer made them."
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max), "finite values", fix
    low, high = value_range
    margin = _TOLERANCE * (high - low)
    fix = (
        "Divide 0-255 pixels by 255 or pass value_range=(0, 255); after another quantum layer pass "
        "value_range=(-1, 1); replace any NaN."
    )
    return low - margin, high + margin, f"values in value_range={value_range}", fix


def scale_values(values: tf.Tensor, value_range: ValueRange) -> tf.Tensor:
    """Maps `value_range` to [0, 1]."""
    if value_range is None:
        return values
    low, high = value_range
    scaled = values if value_range == (0, 1) else (values - low) / (high - low)
    return tf.clip_by_value(scaled, 0, 1)
