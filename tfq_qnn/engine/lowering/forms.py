"""A gate's matrix as a trigonometric series in its angle, on amplitudes or on Pauli expectations."""

from enum import Enum
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from .gates import Action

PAULIS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
I, X, Y, Z = range(4)  # noqa: E741


class Form(Enum):
    """What a wire carries. The value is the wire's dimension."""

    UNITARY = 2
    TRANSFER = 4


class Series(NamedTuple):
    """`M(t) = terms[0] + sum(cos(f * t) * terms[1 + 2 * i] + sin(f * t) * terms[2 + 2 * i])`."""

    frequencies: tuple[float, ...]
    terms: np.ndarray

    def at(self, angle: float) -> np.ndarray:
        waves = [wave(frequency * angle) for frequency in self.frequencies for wave in (np.cos, np.sin)]
        return np.tensordot([1, *waves], self.terms, 1)


@lru_cache(maxsize=256)
def series(action: Action, form: Form) -> Series:
    """Expands an action. A unitary's series may differ from it by a global phase."""
    matrices, phases = action.matrices, action.phases
    if form is Form.UNITARY:
        if phases is None:
            return Series((), matrices)
        return _collect(phases - (phases.max() + phases.min()) / 2, matrices)
    if phases is None:
        return Series((), np.sum([_transfer(kraus, kraus) for kraus in matrices], 0).real[None])
    pairs = np.array([_transfer(left, right) for left in matrices for right in matrices])
    frequencies, terms = _collect(np.subtract.outer(phases, phases).ravel(), pairs)
    return Series(frequencies, terms.real)


def embed(terms: np.ndarray, positions: tuple[int, ...], width: int, form: Form) -> np.ndarray:
    """Widens a stack of matrices on the qubits at `positions` to `width` qubits."""
    wire = form.value
    order = np.argsort([*positions, *(q for q in range(width) if q not in positions)])
    wide = np.kron(terms, np.eye(wire ** (width - len(positions)))).reshape(-1, *[wire] * (2 * width))
    return wide.transpose(0, *(1 + order), *(1 + width + order)).reshape(-1, wire**width, wire**width)


def _collect(phases: np.ndarray, matrices: np.ndarray) -> Series:
    """Rewrites `sum(exp(1j * phase * t) * matrix)` in sines and cosines."""
    sizes = np.abs(phases).round(12)
    frequencies = tuple(sorted(set(sizes.tolist()) - {0.0}))
    terms = [matrices[sizes == 0].sum(0)]
    for frequency in frequencies:
        chosen = sizes == frequency
        terms += [matrices[chosen].sum(0), np.tensordot(1j * np.sign(phases[chosen]), matrices[chosen], 1)]
    return Series(frequencies, np.array(terms))


def _transfer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The Pauli transfer matrix of `rho -> left @ rho @ right^dagger`."""
    size = len(left)
    basis = reduce(np.kron, [PAULIS] * (size.bit_length() - 1))
    images = left @ basis @ right.conj().T
    return basis.reshape(size**2, -1).conj() @ images.reshape(size**2, -1).T / size
