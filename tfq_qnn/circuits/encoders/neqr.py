"""The novel enhanced quantum representation (NEQR)."""

from dataclasses import dataclass
from typing import Any

import cirq
import numpy as np

from .._checks import check_count
from ..gates import controlled, line, numbered_symbols
from ._cubes import Cube, minimized, minterms
from ._positions import MAX_POSITION_QUBITS, Outcomes, outcome_weights, position_qubits, squarest_shape
from .base import Array, Encoder, Shape, Template, cached_template, flatten_patch

MAX_BITS = 16


@dataclass(frozen=True)
class NEQR(Encoder):
    """The state sum_i |c_i> |column_i> |row_i> / sqrt(K), for K pixels.

    The grey level c is p * (2^bits - 1) in float32, rounded half to even. Each of the three registers has
    its most significant bit first. The patch's sides must be powers of two, with at most 4,096 pixels.

    Attributes:
        bits: The number of colour qubits, from 1 to 16.
    """

    bits: int = 8

    discrete = True
    fixed_structure = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "bits", check_count("bits", self.bits, high=MAX_BITS))

    def num_qubits(self, shape: Shape) -> int:
        return self.bits + position_qubits(shape)

    def input_shape(self, qubits: int) -> tuple[int, ...]:
        qubits = check_count("qubits", qubits, self.bits, self.bits + MAX_POSITION_QUBITS)
        return squarest_shape(qubits - self.bits)

    @cached_template
    def template(self, shape: Shape) -> Template:
        """Returns a controlled X**x for each bit of each pixel, in that order."""
        register = line(self.num_qubits(shape))
        positions = self.support(shape).tolist()
        symbols = numbered_symbols("x", len(positions) * self.bits)
        gates = [
            _on_cube(
                cirq.X ** symbols[pixel * self.bits + bit], register, bit, (len(positions) - 1, position)
            )
            for pixel, position in enumerate(positions)
            for bit in range(self.bits)
        ]
        return cirq.Circuit(cirq.H.on_each(register[self.bits :]), gates), symbols

    def angles(self, pixels: Array, shape: Shape, xp: Any) -> Array:
        place_values = 1 << np.arange(self.bits, dtype=np.int32)[::-1]
        bits = self._levels(pixels, xp)[:, :, None] // place_values % 2
        return xp.asarray(xp.reshape(bits, (-1, self.bits << position_qubits(shape))), dtype=pixels.dtype)

    def support(self, shape: Shape) -> np.ndarray:
        """Returns one slot for each pixel, in row order."""
        return np.arange(2 ** position_qubits(shape)).reshape(shape[-1], -1).T.ravel()

    def amplitudes(self, pixels: Array, shape: Shape, xp: Any) -> tuple[Array, None]:
        return xp.ones_like(pixels) * 2 ** (-position_qubits(shape) / 2), None

    def flip_mask(self, shape: Shape) -> int:
        return (2**self.bits - 1) << position_qubits(shape)

    def flips(self, pixels: Array, shape: Shape, xp: Any) -> Array:
        return self._levels(pixels, xp) * 2 ** position_qubits(shape)

    def circuit(self, patch: np.ndarray, *, minimize: bool = True) -> cirq.Circuit:
        """Returns the circuit for one patch. A colour qubit that no pixel sets has no gate.

        Args:
            patch: The pixels, in their own shape.
            minimize: Whether Espresso merges the gates of each bit plane, which never adds any.
                Otherwise each set bit of each pixel has its own fully controlled X.
        """
        pixels, shape = flatten_patch(patch)
        register = line(self.num_qubits(shape))
        gates = [
            _on_cube(cirq.X, register, bit, cube)
            for bit, plane in enumerate(self._planes(pixels, shape)[0])
            for cube in (minimized if minimize else minterms)(plane.tobytes())
        ]
        return cirq.Circuit(cirq.H.on_each(register[self.bits :]), gates)

    def decode(self, outcomes: Outcomes, shape: Shape) -> np.ndarray:
        """Returns the patch in [0, 1], from each position's commonest colour. Pixels never seen are NaN.

        Args:
            outcomes: A state vector, or counts keyed by integers or bit strings with qubit 0 first.
            shape: The patch's shape.
        """
        states, weights = outcome_weights(outcomes, self.num_qubits(shape))
        support = self.support(shape)
        levels = np.full(len(support), np.nan)
        for index in np.argsort(weights, kind="stable"):
            if weights[index] > 0:
                level, position = divmod(states[index], len(support))
                levels[position] = level
        return levels[support].reshape(shape) / (2**self.bits - 1)

    def _levels(self, pixels: Array, xp: Any) -> Array:
        top = 2**self.bits - 1
        scaled = xp.clip(xp.asarray(pixels, dtype=np.float32) * top, np.float32(0), np.float32(top))
        # TensorFlow's `around` needs NumPy behaviour. Comparing, and not subtracting, also stops XLA from
        # fusing the product above into a multiply-add, which would move ties.
        floor = xp.floor(scaled)
        level = xp.asarray(floor, dtype=np.int32)
        odd = xp.bitwise_and(level, np.int32(1)) > 0
        return level + xp.asarray((scaled > floor + 0.5) | (odd & (scaled >= floor + 0.5)), dtype=np.int32)

    def _planes(self, pixels: np.ndarray, shape: Shape) -> np.ndarray:
        """Returns the truth table of each colour qubit over the position register, as bytes [N, bits, K]."""
        bits = self.angles(pixels, shape, np).astype(np.uint8).reshape(*pixels.shape, self.bits)
        return np.ascontiguousarray(bits[:, np.argsort(self.support(shape))].transpose(0, 2, 1))


def _on_cube(gate: cirq.Gate, register: list[cirq.GridQubit], target: int, cube: Cube) -> cirq.Operation:
    """Returns `gate` on one qubit of the register, controlled by a cube of its last qubits."""
    mask, value = cube
    places = [place for place in reversed(range(mask.bit_length())) if mask >> place & 1]
    controls = [register[-1 - place] for place in places]
    return controlled(gate, register[target], controls, [value >> place & 1 for place in places])
