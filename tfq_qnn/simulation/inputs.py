"""Checks and scales the values that enter a circuit."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, prod
from numbers import Real
from typing import Any

import numpy as np

from ..circuits import Amplitude
from ..engine import NUMPY, Operations
from .spec import CircuitSpec
from .states import takes_states

Array = Any
ValueRange = tuple[float, float] | None

# As a share of the range: far above float32 rounding, and far below a real mistake.
_TOLERANCE = 1e-4
# On the squared norm. A real vector may be what Keras's cast has left of a complex one, so it gets less room.
_COMPLEX_NORM_TOLERANCE, _REAL_NORM_TOLERANCE = 1e-4, 1e-5
_NORM_RULE = "state vectors of norm 1"
_NORM_FIX = "Divide each by its norm. A model drops imaginary parts unless its Input has dtype='complex64'."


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
class InputRules:
    """What a batch must be, and how it becomes real numbers. `owner` is the name in messages."""

    owner: str
    spec: CircuitSpec
    value_range: ValueRange
    dtype: str

    def check_shape(self, shape: Sequence[int | None]) -> None:
        """Raises ValueError unless this is a batch of what one circuit reads."""
        spec, sides = self.spec, tuple(shape)[1:]
        counts = [spec.features // 2] if takes_states(spec.encoder) else []
        counts += [] if spec.state_is_given else [spec.features]
        if not sides or (None not in sides and prod(sides) not in counts):  # type: ignore[arg-type]
            raise ValueError(
                f"{self.owner} takes a batch of samples of {counts[0]} values each; got shape "
                f"{tuple(shape)}. Resize the samples, add a batch axis, or change the circuit."
            )

    def read(self, ops: Operations, batch: Array) -> Array:
        """Returns real numbers: a state's real parts, then its imaginary ones. In NumPy, it checks them."""
        values, tolerance = self._real(ops, batch)
        if ops is not NUMPY:
            return values
        low, high, rule, fix = self._bounds()
        if values.size and not low <= values.min() <= values.max() <= high:
            found = "NaN" if np.isnan(values).any() else f"values from {values.min():g} to {values.max():g}"
            raise ValueError(f"{self.owner} takes {rule}; got {found}. {fix}")
        if tolerance is not None:
            squares = _squared_norms(ops, values)
            if (wrong := squares[np.abs(squares - 1) > tolerance]).size:
                found = f"one of norm {np.sqrt(wrong[0]):.7g}"
                raise ValueError(f"{self.owner} takes {_NORM_RULE}; got {found}. {_NORM_FIX}")
        return values

    def validity(self, ops: Operations, batch: Array) -> tuple[Array, str]:
        """The checks of `read`, for a graph: whether each sample passes, and what to say if one does not."""
        values, tolerance = self._real(ops, batch)
        low, high, rule, fix = self._bounds()
        if tolerance is not None:  # This rule covers the other.
            valid, rule, fix = ops.xp.abs(_squared_norms(ops, values) - 1) <= tolerance, _NORM_RULE, _NORM_FIX
        else:
            valid = ops.xp.all((values >= low) & (values <= high), axis=tuple(range(1, len(values.shape))))
        return valid, f"{self.owner} takes {rule}. {fix}"

    def scale(self, ops: Operations, values: Array) -> Array:
        """Maps `value_range` to [0, 1]."""
        if self.value_range is None:
            return values
        low, high = self.value_range
        return ops.clip(values if self.value_range == (0, 1) else (values - low) / (high - low), 0.0, 1.0)

    def _real(self, ops: Operations, batch: Array) -> tuple[Array, float | None]:
        """Also returns how far each sample's sum of squares may be from 1, if that is a rule."""
        xp, is_complex, is_state = ops.xp, ops.is_complex(batch), takes_states(self.spec.encoder)
        if is_complex and not is_state:
            raise ValueError("Complex inputs need a QCNN or a CircuitLayer with encoder='state'.")
        if is_state and prod(batch.shape[1:]) == self.spec.features // 2:
            values = ops.cast(xp.stack([xp.real(batch), xp.imag(batch)], axis=1), self.dtype)
            if not is_complex:
                return values, _REAL_NORM_TOLERANCE
            return values, _COMPLEX_NORM_TOLERANCE if self.spec.state_is_given else None
        if is_complex:  # Real and imaginary parts side by side, which a model's complex input has widened.
            return nan_unless(
                ops, xp.imag(batch) == 0, ops.cast(xp.real(batch), self.dtype), self.dtype
            ), None
        return ops.cast(batch, self.dtype), None

    def _bounds(self) -> tuple[float, float, str, str]:
        """The bounds, what they mean, and what to do about a breach."""
        if self.value_range is None:
            fix = "Replace NaN and infinity, or lower the learning rate if an earlier layer made them."
            limits = np.finfo(self.dtype)
            return float(limits.min), float(limits.max), "finite values", fix
        low, high = self.value_range
        margin = _TOLERANCE * (high - low)
        signed = (
            "for signed amplitudes pass value_range=None"
            if isinstance(self.spec.encoder, Amplitude)
            else "after another quantum layer pass value_range=(-1, 1)"
        )
        fix = f"Divide 0-255 pixels by 255 or pass value_range=(0, 255); {signed}; replace any NaN."
        return low - margin, high + margin, f"values in value_range={self.value_range}", fix


def nan_unless(ops: Operations, valid: Array, values: Array, dtype: str) -> Array:
    return values * ops.xp.where(valid, ops.constant(1, dtype), ops.constant(np.nan, dtype))


def _squared_norms(ops: Operations, values: Array) -> Array:
    return ops.xp.sum(ops.cast(values * values, ops.wide), axis=tuple(range(1, len(values.shape))))
