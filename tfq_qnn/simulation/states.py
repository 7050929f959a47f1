"""Quantum states as a layer's input."""

from dataclasses import dataclass
from typing import Any

import cirq
import numpy as np

from ..circuits import Amplitude, Encoder, check_count
from ..circuits.encoders.base import Array, Shape, Template

MAX_STATE_QUBITS = 20


@dataclass(frozen=True)
class State(Encoder):
    """The encoder "state": a circuit starts from the given state vector, so no gate or noise precedes it.

    The layer takes 2^n real or complex amplitudes in Cirq's order, and hands this class their real parts
    followed by their imaginary parts.

    Example:
        >>> QCNN(qubits=2, encoder="state")(np.array([[1, 1j, 0, 0]]) / np.sqrt(2))
    """

    fixed_structure = False

    def num_qubits(self, shape: Shape) -> int:
        return shape[0].bit_length() - 2

    def input_shape(self, qubits: int) -> tuple[int, ...]:
        return (2 << check_count("qubits", qubits, high=MAX_STATE_QUBITS),)

    def template(self, shape: Shape) -> Template:
        return cirq.Circuit(), []

    def angles(self, pixels: Array, shape: Shape, xp: Any) -> Array:
        return pixels[:, :0]

    def support(self, shape: Shape) -> np.ndarray:
        return np.arange(shape[0] // 2)

    def amplitudes(self, pixels: Array, shape: Shape, xp: Any) -> tuple[Array, Array]:
        return pixels[:, : shape[0] // 2], pixels[:, shape[0] // 2 :]

    def circuit(self, patch: np.ndarray) -> cirq.Circuit:
        """Returns gates that prepare the state, for an export. The state of all zeros needs none."""
        if not patch[1:].any():
            return cirq.Circuit()
        real, imaginary = np.split(patch, 2)
        return Amplitude(complex_input=True).circuit(patch) if imaginary.any() else Amplitude().circuit(real)


def takes_states(encoder: Encoder | None) -> bool:
    """Whether a sample is a state vector, which may be complex."""
    return isinstance(encoder, State) or (isinstance(encoder, Amplitude) and encoder.complex_input)
