"""Checks and scales the values that enter a quantum layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
import tensorflow as tf

from ..circuits import Amplitude
from .framework import assertions
from .spec import CircuitSpec
from .states import takes_states

ValueRange = tuple[float, float] | None

# As a share of the range: far above float32 rounding, and far below a real mistake.
_TOLERANCE = 1e-4
# On the squared norm. A real vector may be what Keras's cast has left of a complex one, so it gets less room.
_COMPLEX_NORM_TOLERANCE, _REAL_NORM_TOLERANCE = 1e-4, 1e-5
_NORM_RULE = "state vectors of norm 1"
_NORM_FIX = "Divide each by its norm. A model drops imaginary parts unless its Input has dtype=tf.complex64."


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


@dataclass(frozen=True)
class Inputs:
    """A batch as real numbers, with the rules that it must keep.

    Attributes:
        values: The batch. A state vector is its real parts and then its imaginary parts.
        layer: The layer's name in messages.
        value_range: The bounds of each value.
        are_amplitudes: Whether a shift of the values would change their meaning.
        norm_tolerance: How far each sample's sum of squares may be from 1, if that is a rule.
    """

    values: tf.Tensor
    layer: str
    value_range: ValueRange
    are_amplitudes: bool
    norm_tolerance: float | None

    def check(self) -> None:
        """Raises ValueError if an eager batch breaks a rule."""
        array = self.values.numpy()
        low, high, rule, fix = self._bounds()
        if array.size and not low <= array.min() <= array.max() <= high:
            found = "NaN" if np.isnan(array).any() else f"values from {array.min():g} to {array.max():g}"
            raise ValueError(f"{self.layer} takes {rule}; got {found}. {fix}")
        if self.norm_tolerance is not None:
            squares = np.square(array).sum(tuple(range(1, array.ndim)), np.float64)
            if (wrong := squares[np.abs(squares - 1) > self.norm_tolerance]).size:
                found = f"one of norm {np.sqrt(wrong[0]):.7g}"
                raise ValueError(f"{self.layer} takes {_NORM_RULE}; got {found}. {_NORM_FIX}")

    def guard(self, outputs: tf.Tensor) -> tf.Tensor:
        """Does `check` in a graph. XLA drops assertions, so a bad sample's outputs also become NaN."""
        values, axes = self.values, list(range(1, self.values.shape.rank))
        low, high, rule, fix = self._bounds()
        valid = tf.reduce_all((values >= low) & (values <= high), axes)
        if self.norm_tolerance is not None:  # This rule covers the other.
            squares = tf.reduce_sum(tf.cast(values * values, tf.float64), axes)
            valid, rule, fix = tf.abs(squares - 1) <= self.norm_tolerance, _NORM_RULE, _NORM_FIX
        with tf.control_dependencies(assertions(tf.reduce_all(valid), f"{self.layer} takes {rule}. {fix}")):
            return nan_unless(tf.reshape(valid, [-1] + [1] * (outputs.shape.rank - 1)), outputs)

    def _bounds(self) -> tuple[float, float, str, str]:
        """The bounds, what they mean, and what to do about a breach."""
        if self.value_range is None:
            fix = "Replace NaN and infinity, or lower the learning rate if an earlier layer made them."
            limits = np.finfo(self.values.dtype.as_numpy_dtype)
            return float(limits.min), float(limits.max), "finite values", fix
        low, high = self.value_range
        margin = _TOLERANCE * (high - low)
        signed = (
            "for signed amplitudes pass value_range=None"
            if self.are_amplitudes
            else "after another quantum layer pass value_range=(-1, 1)"
        )
        fix = f"Divide 0-255 pixels by 255 or pass value_range=(0, 255); {signed}; replace any NaN."
        return low - margin, high + margin, f"values in value_range={self.value_range}", fix


def read_inputs(batch: Any, spec: CircuitSpec, value_range: ValueRange, dtype: str, layer: str) -> Inputs:
    """Converts a batch to real numbers of `dtype`, without checking it."""
    is_state = takes_states(spec.encoder)
    values, tolerance = tf.convert_to_tensor(batch, dtype_hint=None if is_state else dtype), None
    is_complex = values.dtype.is_complex
    if is_complex and not is_state:
        raise ValueError("Complex inputs need a QCNN or a CircuitLayer with encoder='state'.")
    if is_state and values.shape[1:].num_elements() == spec.features // 2:
        values = tf.stack([tf.math.real(values), tf.math.imag(values)], 1)
        if not is_complex:
            tolerance = _REAL_NORM_TOLERANCE
        elif spec.state_is_given:
            tolerance = _COMPLEX_NORM_TOLERANCE
    elif is_complex:  # Real and imaginary parts side by side, which a model's complex input has widened.
        values = nan_unless(tf.math.imag(values) == 0, tf.math.real(values))
    return Inputs(tf.cast(values, dtype), layer, value_range, isinstance(spec.encoder, Amplitude), tolerance)


def nan_unless(valid: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    return values * tf.where(valid, tf.ones([], values.dtype), tf.constant(np.nan, values.dtype))


def scale_values(values: tf.Tensor, value_range: ValueRange) -> tf.Tensor:
    """Maps `value_range` to [0, 1]."""
    if value_range is None:
        return values
    low, high = value_range
    scaled = values if value_range == (0, 1) else (values - low) / (high - low)
    return tf.clip_by_value(scaled, 0, 1)
