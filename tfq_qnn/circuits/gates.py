"""Qubits, symbols and small operations that all the builders use."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import cirq
import sympy

from ._checks import check_count


def line(qubits: int) -> list[cirq.GridQubit]:
    """Returns the row of qubits on which every circuit in this package is built."""
    return cirq.GridQubit.rect(1, qubits)


def numbered_symbols(prefix: str, count: int, digits: int = 1) -> list[sympy.Symbol]:
    """Returns the symbols `prefix0`, `prefix1` and so on, with the numbers padded to `digits`."""
    return [sympy.Symbol(f"{prefix}{index:0{digits}}") for index in range(count)]


def controlled(
    gate: cirq.Gate, target: cirq.Qid, controls: Sequence[cirq.Qid], values: Sequence[int] | None = None
) -> cirq.Operation:
    """Returns `gate` on `target`, applied where the controls hold `values` (by default all ones).

    TFQ can serialise the result. It cannot serialise the Toffoli gate that `controlled_by` gives.
    """
    # TFQ writes the controls onto the inner operation, so each one must be a new object.
    operation = gate.on(target)
    return cirq.ControlledOperation(controls, operation, values) if controls else operation


def to_z_basis(paulis: Mapping[cirq.Qid, object]) -> list[cirq.Operation]:
    """Returns the gates after which Z reads each qubit's Pauli, given as a gate or a letter."""
    turns = {"X": cirq.H, "Y": cirq.X**0.5}
    return [turns[str(pauli)].on(qubit) for qubit, pauli in paulis.items() if str(pauli) in turns]


def pauli_rotation(paulis: Mapping[cirq.Qid, object], exponent: Any) -> list[cirq.Operation]:
    """Returns the gates that turn the phase of a Pauli string's -1 eigenspace by `exponent` half-turns."""
    *others, last = paulis
    change = to_z_basis(paulis) + [cirq.CNOT(qubit, last) for qubit in others]
    return [*change, cirq.ZPowGate(exponent=exponent).on(last), *(each**-1 for each in reversed(change))]  # type: ignore[operator]


def is_gate(operation: cirq.Operation) -> bool:
    """Returns whether an operation is a bound or symbolic gate: no channel, measurement or conditional."""
    if operation.classical_controls:
        return False
    return cirq.has_unitary(operation) or cirq.is_parameterized(operation)


def is_channel(operation: cirq.Operation) -> bool:
    """Returns whether an operation, conditional or not, is noise or a reset."""
    return not is_gate(operation.without_classical_controls()) and not cirq.is_measurement(operation)


def ring_pairs(count: int) -> list[tuple[int, int]]:
    """Returns a ring's `count` neighbour pairs in brick order: (0, 1), (2, 3), ..., then (1, 2), ..."""
    firsts = [*range(0, count - 1, 2), *range(1, count - 1, 2), count - 1]
    return [(first, (first + 1) % count) for first in firsts]


def ring_of(gate: cirq.Gate, qubits: Sequence[cirq.Qid]) -> list[cirq.Operation]:
    """Returns a two-qubit gate on each edge of a closed ring. Two qubits have one edge, and one has none."""
    edges = len(qubits) if len(qubits) > 2 else len(qubits) - 1
    return [gate.on(qubits[a], qubits[b]) for a, b in ring_pairs(len(qubits))[:edges]]


def cluster_state(qubits: int | Sequence[cirq.Qid]) -> cirq.Circuit:
    """Returns H on every qubit and then a closed ring of CZ, on the given qubits or on `line(qubits)`."""
    register = qubits if isinstance(qubits, Sequence) else line(check_count("qubits", qubits))
    return cirq.Circuit(cirq.H.on_each(register), ring_of(cirq.CZ, register))


def without_entanglement(operations: cirq.OP_TREE) -> list[cirq.Operation]:
    """Returns the operations that act on a single qubit, in order."""
    return [operation for operation in cirq.flatten_to_ops(operations) if len(operation.qubits) < 2]


def in_order(operations: Iterable[cirq.Operation]) -> cirq.Circuit:
    """Returns a circuit that lists its operations in the order given, which Cirq's packing would change."""
    moments: list[list[cirq.Operation]] = []
    busy: set[cirq.Qid | cirq.MeasurementKey] = set()
    for operation in operations:
        needs: list[Any] = [
            *operation.qubits,
            *(key for each in operation.classical_controls for key in each.keys),
        ]
        if isinstance(operation, cirq.GateOperation) and isinstance(operation.gate, cirq.MeasurementGate):
            needs.append(operation.gate.mkey)
        if not moments or busy.intersection(needs):
            moments.append([])
            busy.clear()
        moments[-1].append(operation)
        busy.update(needs)
    return cirq.Circuit.from_moments(*(cirq.Moment.from_ops(*each) for each in moments))
