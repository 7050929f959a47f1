"""Amplitude encoding, by the state preparation of Mottonen et al."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cirq
import numpy as np
import sympy

from .._checks import check_count
from ..gates import line, numbered_symbols
from .base import Array, Encoder, Shape, Template, cached_template, pixel_count

MAX_QUBITS = 16
# A sum of squares below this counts as zero. Above it, float32 gradients cannot overflow.
_TINY = 1e-24


@dataclass(frozen=True)
class Amplitude(Encoder):
    """The state sum_i p_i |i> / |p|, padded with zeros to a power of two, on at most 16 qubits.

    Values may be negative. An input of all zeros gives |0...0>.

    Attributes:
        complex_input: The input is a state vector of n qubits, as its 2^n real parts and then its 2^n
            imaginary parts. The circuit prepares it up to a global phase.

    Example:
        >>> (np.abs(Amplitude().circuit([3, 4]).final_state_vector()) ** 2).round(4)
        array([0.36, 0.64])
    """

    complex_input: bool = False

    def num_qubits(self, shape: Shape) -> int:
        parts = 2 if self.complex_input else 1
        count = pixel_count(shape, limit=parts << MAX_QUBITS)
        if self.complex_input and (count < 4 or count & (count - 1)):
            raise ValueError(f"A state vector of n qubits is given as 2 * 2^n real numbers; got {count}.")
        return max(1, (count // parts - 1).bit_length())

    def input_shape(self, qubits: int) -> tuple[int, ...]:
        return ((2 if self.complex_input else 1) << check_count("qubits", qubits, high=MAX_QUBITS),)

    @cached_template
    def template(self, shape: Shape) -> Template:
        """Returns an RY multiplexor on each qubit in turn, and for complex input an RZ one as well."""
        register = line(self.num_qubits(shape))
        rotations = [cirq.ry, cirq.rz] if self.complex_input else [cirq.ry]
        symbols: list[sympy.Symbol] = numbered_symbols("x", len(rotations) * (2 ** len(register) - 1))
        unused = iter(symbols)
        gates = [
            multiplexor(rotation, register[:level], target, [next(unused) for _ in range(2**level)])
            for rotation in rotations
            for level, target in enumerate(register)
        ]
        return cirq.Circuit(gates), symbols

    def angles(self, pixels: Array, shape: Shape, xp: Any) -> Array:
        qubits = self.num_qubits(shape)
        sizes, imaginary = self.amplitudes(pixels, shape, xp)
        if imaginary is None:
            sizes, phases = xp.pad(sizes, [(0, 0), (0, 2**qubits - pixel_count(shape))], "constant"), None
        else:
            sizes, phases = _polar(sizes, imaginary, xp)
        # From the last qubit to the first, each pair of amplitudes merges into one and gives an angle.
        tilts: list[Array] = []
        twists: list[Array] = []
        for level in reversed(range(qubits)):
            sizes, angle = _polar(sizes[:, 0::2], sizes[:, 1::2], xp)
            tilts.insert(0, walsh(2 * angle, level, xp))
            if phases is not None:
                twists.insert(0, walsh(phases[:, 1::2] - phases[:, 0::2], level, xp))
                phases = (phases[:, 1::2] + phases[:, 0::2]) / 2
        return xp.concatenate(tilts + twists, axis=1)

    def support(self, shape: Shape) -> np.ndarray:
        qubits = self.num_qubits(shape)
        return np.arange(2**qubits if self.complex_input else pixel_count(shape))

    def amplitudes(self, pixels: Array, shape: Shape, xp: Any) -> tuple[Array, Array | None]:
        count = pixel_count(shape)
        total = xp.sum(pixels * pixels, axis=1, keepdims=True)
        blank = xp.asarray(total < _TINY, dtype=pixels.dtype)
        values = pixels * ((1 - blank) / xp.sqrt(total + blank))
        values = xp.concatenate([values[:, :1] + blank, values[:, 1:]], axis=1)
        return (values[:, : count // 2], values[:, count // 2 :]) if self.complex_input else (values, None)


def _polar(x: Array, y: Array, xp: Any) -> tuple[Array, Array]:
    """Returns the length and angle of (x, y). At the origin both are 0, with a gradient of 0."""
    origin = xp.asarray(x * x + y * y < _TINY, dtype=x.dtype)
    x, y = x * (1 - origin) + origin, y * (1 - origin)
    return xp.sqrt(x * x + y * y) - origin, xp.arctan2(y, x)


def walsh(angles: Array, controls: int, xp: Any) -> Array:
    """Turns the angle for each state of the controls into the angle for each parity of them."""
    for _ in range(controls):
        even, odd = angles[:, 0::2], angles[:, 1::2]
        angles = xp.concatenate([even + odd, even - odd], axis=1) / 2
    return angles


def multiplexor(
    rotation: Callable[[Any], cirq.Gate],
    controls: Sequence[cirq.Qid],
    target: cirq.Qid,
    symbols: Sequence[sympy.Symbol],
) -> Iterator[cirq.Operation]:
    """Visits every parity of the controls in Gray-code order, so that one CNOT leads to the next."""
    codes = [step ^ (step >> 1) for step in range(len(symbols))]
    for code, following in zip(codes, [*codes[1:], 0], strict=True):
        yield rotation(symbols[code]).on(target)
        if controls:
            yield cirq.CNOT(controls[-(code ^ following).bit_length()], target)
