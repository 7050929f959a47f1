"""Splits the circuits to run into jobs that IBM's service accepts."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .template import Basis

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

# IBM's documented limits. An execution is one shot of one circuit.
MAX_EXECUTIONS = 10_000_000
MAX_SECONDS = 3 * 3600
# This keeps a job of many circuits and few shots within the 26.8 million instructions a qubit may get.
MAX_GATES = 2_000_000
# The rest is left for what an estimator adds, such as circuits that calibrate the readout.
_FILL = 0.8
# IBM's rule of thumb for one execution, most of which is the wait for the next.
_SECONDS_AN_EXECUTION = 0.00035
# Starting, measuring and resetting take about as many instructions as this many gates.
_GATES_AROUND = 20


class Batch(NamedTuple):
    """One circuit with many values, measured in one basis.

    Attributes:
        program: The circuit, ready for its backend.
        strings: The Pauli strings that are read from the same shots.
        values: `[rows, program.parameters]`.
        keys: The name under which each row's result is stored.
    """

    program: "QuantumCircuit"
    strings: Sequence[Sequence[Basis]]
    values: np.ndarray
    keys: Sequence[str]

    def rows(self, some: slice) -> "Batch":
        return self._replace(values=self.values[some], keys=self.keys[some])

    def pub(self) -> tuple[Any, ...]:
        """Returns what an EstimatorV2 takes."""
        from qiskit.quantum_info import SparsePauliOp

        terms = [
            ("".join(pauli for _, pauli in each), [qubit for qubit, _ in each], 1) for each in self.strings
        ]
        operators = [SparsePauliOp.from_sparse_list([term], self.program.num_qubits) for term in terms]
        if self.values.shape == (1, 0):
            return self.program, operators
        return self.program, operators, self.values[:, None]


def pack(batches: Iterable[Batch], capacity: Callable[["QuantumCircuit"], int]) -> list[list[Batch]]:
    """Fills jobs in turn. `capacity` says how many rows of a circuit would fill one."""
    jobs: list[list[Batch]] = []
    room = 0.0
    for batch in batches:
        most, start = capacity(batch.program), 0
        while start < len(batch.keys):
            if room * most < 1 - 1e-9:
                jobs.append([])
                room = 1.0
            jobs[-1].append(part := batch.rows(slice(start, start + int(room * most + 1e-6))))
            start, room = start + len(part.keys), room - len(part.keys) / most
    return jobs


def queue_capacity(program: "QuantumCircuit", shots: int, backend: Any) -> int:
    """Returns how often a circuit fits into one job."""
    seconds = shots * execution_seconds(program, backend)
    most = min(MAX_EXECUTIONS / shots, MAX_SECONDS / seconds)
    if most < 1:
        raise ValueError(
            f"A job takes at most {MAX_EXECUTIONS:,} executions and {MAX_SECONDS // 3600} hours; one circuit "
            f"of {shots:,} shots would take about {seconds / 3600:.2g} hours. Use fewer shots."
        )
    return max(int(_FILL * min(most, MAX_GATES / (len(program) + _GATES_AROUND))), 1)


def execution_seconds(program: "QuantumCircuit", backend: Any) -> float:
    """Estimates the device's time for one shot."""
    ends: dict[int, float] = {}
    for step in program.data if backend is not None else ():
        qubits = tuple(program.find_bit(qubit).index for qubit in step.qubits)
        duration = getattr(backend.target.get(step.name, {}).get(qubits), "duration", None) or 0
        ends.update(dict.fromkeys(qubits, duration + max(ends.get(qubit, 0) for qubit in qubits)))
    return _SECONDS_AN_EXECUTION + max(ends.values(), default=0)
