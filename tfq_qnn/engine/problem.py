"""What the engine is asked to compute, on numbered qubits."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import cirq
import numpy as np
import sympy

from .lowering.forms import Z
from .lowering.gates import Gate
from .planning.costs import COSTS

# Pairs of a qubit and an index into `PAULIS`, sorted, without identities.
PauliString = tuple[tuple[int, int], ...]

_PAULI_INDEX = {cirq.X: 1, cirq.Y: 2, cirq.Z: 3}


@dataclass(frozen=True, eq=False)
class SparseState:
    """An initial state `sum_j amplitude[j] |support[j] XOR flips[j]>` that each sample brings along.

    A sample holds the real parts, then any imaginary parts, then any flips divided by the mask's lowest bit.

    Attributes:
        support: Distinct basis states, with the first qubit as the most significant bit.
        flip_mask: The bits that flips may set; they are zero throughout `support`.
        is_complex: Whether there are imaginary parts.
    """

    support: np.ndarray
    flip_mask: int = 0
    is_complex: bool = False

    @property
    def features(self) -> int:
        return len(self.support) * (1 + self.is_complex + bool(self.flip_mask))

    @property
    def flip_unit(self) -> int:
        return self.flip_mask & -self.flip_mask


@dataclass(frozen=True)
class PauliSums:
    """Outputs that are weighted sums of Pauli strings; `weights` is `[strings, outputs]`."""

    strings: Sequence[PauliString]
    weights: np.ndarray

    @property
    def qubits(self) -> list[int]:
        return sorted({qubit for string in self.strings for qubit, _ in string}) or [0]

    @property
    def size(self) -> int:
        return self.weights.shape[1]

    @property
    def mixes(self) -> bool:
        """False if each output is just the string of the same number."""
        return not np.array_equal(self.weights, np.eye(len(self.strings)))

    def paulis_on(self, qubit: int) -> list[int]:
        return [dict(string).get(qubit, 0) for string in self.strings]


@dataclass(frozen=True)
class Outcomes:
    """Outputs that are the probabilities of all bit strings on `qubits`, the first most significant."""

    qubits: Sequence[int]

    @property
    def size(self) -> int:
        return 2 ** len(self.qubits)

    def as_expectations(self) -> PauliSums:
        strings = [
            tuple((qubit, Z) for bit, qubit in enumerate(self.qubits[::-1]) if index >> bit & 1)[::-1]
            for index in range(self.size)
        ]
        return PauliSums(strings, reduce(np.kron, [[[0.5, 0.5], [0.5, -0.5]]] * len(self.qubits), np.eye(1)))


class Head(NamedTuple):
    """One circuit and what is read from it."""

    gates: Sequence[Gate]
    readout: PauliSums | Outcomes

    @property
    def is_noisy(self) -> bool:
        return any(gate.action.is_channel for gate in self.gates)

    @property
    def qubits(self) -> list[int]:
        return sorted({qubit for gate in self.gates for qubit in gate.qubits}.union(self.readout.qubits))


@dataclass(frozen=True, eq=False)
class Problem:
    """Heads that share their symbols and their initial state. Their outputs are concatenated.

    `batch` is the usual number of samples in a call. It guides the plan, and limits nothing.
    """

    heads: Sequence[Head]
    qubits: int
    inputs: Sequence[sympy.Symbol]
    weights: Sequence[sympy.Symbol]
    state: SparseState | None = None
    batch: int = COSTS.batch

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and self._key == other._key

    @cached_property
    def _key(self) -> Hashable:
        """Gates are compared by their matrices, so only circuits that compute the same are equal."""
        reads = [
            tuple(read.qubits) if isinstance(read, Outcomes) else (*read.strings, read.weights.tobytes())
            for _, read in self.heads
        ]
        state = self.state and (self.state.support.tobytes(), self.state.flip_mask, self.state.is_complex)
        gates = tuple(tuple(head.gates) for head in self.heads)
        return gates, tuple(reads), self.qubits, tuple(self.inputs), tuple(self.weights), state, self.batch

    @property
    def features(self) -> int:
        """The length of a sample: the inputs' values, then what `state` reads."""
        return len(self.inputs) + (self.state.features if self.state else 0)

    @cached_property
    def input_set(self) -> frozenset[sympy.Symbol]:
        return frozenset(self.inputs)


def expectations_of(observables: Sequence[cirq.PauliSumLike], index: Mapping[cirq.Qid, int]) -> PauliSums:
    rows: dict[PauliString, np.ndarray] = {}
    for column, observable in enumerate(observables):
        for term in cirq.PauliSum.wrap(observable):
            if abs(complex(term.coefficient).imag) > 1e-12:
                raise ValueError(f"An observable must have real coefficients; got {observable}.")
            string = tuple(sorted((index[qubit], _PAULI_INDEX[pauli]) for qubit, pauli in term.items()))
            rows.setdefault(string, np.zeros(len(observables)))[column] += complex(term.coefficient).real
    rows = rows or {(): np.zeros(len(observables))}
    return PauliSums(list(rows), np.array(list(rows.values())))


def parity_signs(qubits: Sequence[int], strings: Sequence[Sequence[int]]) -> np.ndarray:
    """Returns `[outcomes of qubits, strings]`: the sign of the parity of each string's qubits."""
    bits = {qubit: 1 << place for place, qubit in enumerate(reversed(qubits))}
    masks = np.array([sum(bits.get(qubit, 0) for qubit in string) for string in strings], int)
    return 1.0 - 2 * (np.bitwise_count(np.arange(2 ** len(qubits))[:, None] & masks) & 1)
