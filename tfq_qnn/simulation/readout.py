"""What a circuit gives back: expectations of Pauli observables, or the probabilities of joint outcomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, product
from math import prod
from typing import Any

import cirq
from scipy.linalg import hadamard

from ..circuits import check_choice
from ..circuits.conversion import Observables, pauli_sums

Observable = cirq.PauliString | cirq.PauliSum
ObservablesLike = Observables | Callable[[list[cirq.Qid]], Observables] | str | None

PROBABILITIES = "probabilities"
MAX_JOINT_QUBITS = 20
MAX_PARITY_QUBITS = 10


@dataclass(frozen=True)
class Expectations:
    """One output for each observable. It has the attributes of `Probabilities`."""

    observables: Sequence[Observable]

    @property
    def size(self) -> int:
        return len(self.observables)

    @property
    def bases(self) -> Sequence[Observable]:
        return self.observables

    terms = bases

    def from_terms(self, values: Any, xp: Any) -> Any:
        return values


@dataclass(frozen=True)
class Probabilities:
    """One output for each bit string on `qubits`, with the first qubit as the most significant bit."""

    qubits: Sequence[cirq.Qid]

    @property
    def size(self) -> int:
        return 2 ** len(self.qubits)

    @property
    def bases(self) -> Sequence[Observable]:
        """A few observables that show which qubits are measured, and in which basis."""
        return [cirq.Z(qubit) for qubit in self.qubits]

    @cached_property
    def observables(self) -> Sequence[Observable]:
        """The projector on each outcome."""
        return [
            prod((1 + (-1) ** bit * cirq.Z(q)) / 2 for q, bit in zip(self.qubits, bits, strict=True))  # type: ignore[misc]
            for bits in self._outcomes()
        ]

    @cached_property
    def terms(self) -> Sequence[Observable]:
        """What a backend measures if it knows only expectations: every parity of the qubits."""
        return [cirq.PauliString(cirq.Z.on_each(compress(self.qubits, bits))) for bits in self._outcomes()]

    def from_terms(self, values: Any, xp: Any) -> Any:
        """Maps the expectations of `terms` to the outputs, for each filter along the last axis."""
        signs = xp.asarray(hadamard(self.size) / self.size, dtype=values.dtype)
        # The sums may round to just below zero.
        joint = xp.abs(xp.reshape(values, (-1, self.size)) @ signs)
        return xp.reshape(joint, (-1, values.shape[1]))

    def _outcomes(self) -> list[tuple[int, ...]]:
        if len(self.qubits) > MAX_PARITY_QUBITS:
            raise ValueError(
                f"Probabilities are written as Pauli observables for at most {MAX_PARITY_QUBITS} qubits; "
                f"got {len(self.qubits)}. Read fewer qubits."
            )
        return list(product((0, 1), repeat=len(self.qubits)))


Measurement = Expectations | Probabilities


def as_readout(observables: ObservablesLike, qubits: Sequence[cirq.Qid]) -> Measurement:
    """Reads a layer's `observables` argument. By default, Z is measured on each of `qubits`."""
    if observables is None:
        return Expectations([cirq.Z(qubit) for qubit in qubits])
    if isinstance(observables, str):
        check_choice("observables", observables, [PROBABILITIES])
        if len(qubits) > MAX_JOINT_QUBITS:
            raise ValueError(
                f"'probabilities' reads at most {MAX_JOINT_QUBITS} qubits; got {len(qubits)}. "
                "Read fewer qubits, or pass Pauli observables."
            )
        return Probabilities(list(qubits))
    is_function = callable(observables) and not isinstance(observables, cirq.Gate)
    sums = pauli_sums(observables(list(qubits)) if is_function else observables)  # type: ignore[arg-type, operator]
    if not sums:
        raise ValueError("`observables` must hold at least one observable.")
    for each in sums:
        if any(cirq.is_parameterized(term) or abs(complex(term.coefficient).imag) > 1e-12 for term in each):
            raise ValueError(f"An observable must have real coefficients; got {each}.")
    return Expectations([each.copy() for each in sums])


def measured_qubits(readout: Measurement) -> set[cirq.Qid]:
    return {qubit for observable in readout.bases for qubit in observable.qubits}
