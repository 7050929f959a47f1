"""Encoders that rotate each qubit by its own pixels."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import cirq
import numpy as np

from .._checks import check_choice, check_count
from ..gates import line, numbered_symbols
from .base import Array, Encoder, Shape, Template, cached_template, pixel_count

_AXES = {"x": cirq.rx, "y": cirq.ry, "z": cirq.rz}


class _Rotations(Encoder):
    """Each qubit takes the next pixels in row order, one for each axis."""

    rotates = True

    @property
    def axes(self) -> str:
        """The axes of each qubit's rotations, in order."""
        return "x"

    def num_qubits(self, shape: Shape) -> int:
        return math.ceil(pixel_count(shape) / len(self.axes))

    def input_shape(self, qubits: int) -> tuple[int, ...]:
        return (check_count("qubits", qubits) * len(self.axes),)

    @cached_template
    def template(self, shape: Shape) -> Template:
        symbols = numbered_symbols("x", pixel_count(shape))
        places = [(axis, qubit) for qubit in line(self.num_qubits(shape)) for axis in self.axes]
        gates = [
            _AXES[axis](symbol).on(qubit) for symbol, (axis, qubit) in zip(symbols, places, strict=False)
        ]
        return cirq.Circuit(gates), symbols

    def angles(self, pixels: Array, shape: Shape, xp: Any) -> Array:
        return pixels * math.pi


@dataclass(frozen=True)
class Angle(_Rotations):
    """A rotation by pi * p_i on qubit i. Values outside [0, 1] turn further.

    Attributes:
        axis: "x", "y" or "z". RZ leaves |0> as it is, so "z" needs a QCNN's cluster state.

    Example:
        >>> print(Angle(axis="y").circuit([0.5]))
        (0, 0): ───Ry(0.5π)───
    """

    axis: str = "x"

    def __post_init__(self) -> None:
        object.__setattr__(self, "axis", self.axis.lower() if isinstance(self.axis, str) else self.axis)
        check_choice("axis", self.axis, _AXES)

    @property
    def axes(self) -> str:
        return self.axis


@dataclass(frozen=True)
class DenseAngle(_Rotations):
    """Two pixels a qubit: RX(pi * p_2i) and then RY(pi * p_2i+1) on qubit i.

    Example:
        >>> print(DenseAngle().circuit([0.5, 0.25]))
        (0, 0): ───Rx(0.5π)───Ry(0.25π)───
    """

    @property
    def axes(self) -> str:
        return "xy"


@dataclass(frozen=True)
class Threshold(_Rotations):
    """RX(pi) on qubit i where p_i > threshold, and RX(0) elsewhere.

    Attributes:
        threshold: The value that a pixel, scaled to [0, 1], must exceed.

    Example:
        >>> print(Threshold(0.2).circuit([0.3]))
        (0, 0): ───Rx(π)───
    """

    threshold: float = 0.5

    discrete = True

    def __post_init__(self) -> None:
        if not isinstance(self.threshold, Real) or not math.isfinite(self.threshold):
            raise ValueError(f"`threshold` must be a finite number; got {self.threshold!r}.")
        object.__setattr__(self, "threshold", float(self.threshold))

    def angles(self, pixels: Array, shape: Shape, xp: Any) -> Array:
        # Always compared in float32, so that a tie falls the same way in a layer and in its circuit.
        bright = xp.asarray(pixels, dtype=np.float32) > self.threshold
        return xp.asarray(bright, dtype=pixels.dtype) * math.pi
