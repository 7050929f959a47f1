"""What FRQI and NEQR share: a register that holds every pixel position in superposition."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .base import Shape, pixel_count

MAX_POSITION_QUBITS = 12

Outcomes = np.ndarray | Mapping[Any, float]
"""A state vector, or counts keyed by basis state: an integer or a bit string, with qubit 0 first."""


def position_qubits(shape: Shape) -> int:
    """Returns the number of qubits that address a patch's pixels."""
    count = pixel_count(shape, limit=2**MAX_POSITION_QUBITS)
    if count & (count - 1):
        raise ValueError(f"FRQI and NEQR need a patch whose sides are powers of two; got {tuple(shape)}.")
    return count.bit_length() - 1


def squarest_shape(positions: int) -> tuple[int, int]:
    """Returns the patch that `positions` qubits address: a square, or twice as wide as it is high."""
    return 2 ** (positions // 2), 2 ** (positions - positions // 2)


def outcome_weights(outcomes: Outcomes, qubits: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the basis states that occur, and their probabilities or counts."""
    if isinstance(outcomes, Mapping):
        states = np.array([_basis_state(key, qubits) for key in outcomes], dtype=np.int64)
        return states, np.array(list(outcomes.values()), dtype=np.float64)
    if np.shape(outcomes) != (2**qubits,):
        raise ValueError(f"A state of {qubits} qubits has shape ({2**qubits},); got {np.shape(outcomes)}.")
    states = np.flatnonzero(outcomes)
    return states, np.abs(np.asarray(outcomes)[states]).astype(np.float64) ** 2


def _basis_state(key: Any, qubits: int) -> int:
    if isinstance(key, str) and len(key) == qubits and set(key) <= {"0", "1"}:
        return int(key, 2)
    if isinstance(key, int | np.integer) and 0 <= key < 2**qubits:
        return int(key)
    raise ValueError(f"Counts must be keyed by {qubits}-bit integers or strings; got {key!r}.")
