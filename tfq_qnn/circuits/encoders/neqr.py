"""The novel enhanced quantum representation (NEQR)."""

from dataclasses import dataclass
from typing import Any

import cirq
import numpy as np

from .._checks import check_count
from ..gates import controlled, line, numbered_symbols
from ..noise import Noise
from ._cubes import Cube, minimized, minimized_steps, minterms
from ._positions import MAX_POSITION_QUBITS, Outcomes, outcome_weights, position_qubits, squarest_shape
from ._trajectories import NoisyStates
from .base import Array, Encoder, Shape, Template, cached_template, flatten_patch

MAX_BITS = 16


@dataclass(frozen=True)
class NEQR(Encoder):
    """The state sum_i |c_i> |column_i> |row_i> / sqrt(K), for K pixels.

    The grey level c is p * (2^bits - 1) in float32, rounded half to even. Each of the three registers has
    its most significant bit first. The patch's sides must be powers of two, with at most 4,096 pixels.

    Attributes:
        bits: The number of colour qubits, from 1 to 16.

    Example:
        >>> NEQR(bits=4).num_qubits((2, 2))
        6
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

    def noisy_states(
        self, pixels: np.ndarray, shape: Shape, noise: Noise, trajectories: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Samples pure states whose mean is the density matrix of `noise.apply(self.circuit(patch))`.

        Args:
            pixels: The patches, [N, K].
            shape: Their shape.
            noise: Depolarising, damping or flip channels. Its readout error plays no part.
            trajectories: The number T of states for each patch.
            rng: The source of randomness.

        Returns:
            Basis states (int32) and amplitudes (complex64), both [N * T, K], with T consecutive rows for
            each patch. Slot j has the position bits of `support[j]`; damping may leave it with amplitude 0.
        """
        repeats = check_count("trajectories", trajectories)
        register, support = line(self.num_qubits(shape)), self.support(shape)
        if np.ndim(pixels) != 2 or pixels.shape[1] != len(support):
            raise ValueError(f"`pixels` must have shape (N, {len(support)}); got {np.shape(pixels)}.")
        states = NoisyStates(len(pixels) * repeats, support, register, noise, rng)
        everyone = np.arange(len(pixels) * repeats)
        for qubit in register[self.bits :]:
            states.add_noise(everyone, [cirq.H(qubit)], np.zeros_like(everyone))
        for bit, planes in enumerate(self._planes(pixels, shape).swapaxes(0, 1)):
            for cubes in minimized_steps(planes):
                masks, values = np.repeat(cubes, repeats, axis=1)
                rows = np.flatnonzero(masks >= 0)
                states.flip(rows, register[bit], masks[rows], values[rows])
                distinct, which = np.unique(masks[rows], return_inverse=True)
                gates = [_on_cube(cirq.X, register, bit, (mask, mask)) for mask in distinct.tolist()]
                states.add_noise(rows, gates, which)
        # Noise flips a position qubit in all the slots of a row alike, so one XOR puts them back in order.
        moved = (states.indices[:, :1] & (len(support) - 1)) ^ support[0]
        order = np.argsort(support)[support ^ moved]
        return np.take_along_axis(states.indices, order, 1), np.take_along_axis(states.amplitudes, order, 1)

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
