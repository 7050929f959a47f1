"""Moves a circuit's symbols into one-qubit rotations, with few CNOTs around them.

Qiskit shortens a run of gates by its matrix, which gates with symbols do not have. So the two runs that
the built-in circuits are made of are shortened here: XX, YY and ZZ on a pair, and FRQI's rotations.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import cirq
import numpy as np
import sympy

from ..circuits import controlled, tfq_operations, to_z_basis
from ..circuits.encoders.amplitude import multiplexor, walsh
from ..circuits.standard import standard_operations
from ..circuits.standard_gates import unwrap, written_out
from ..circuits.tfq_gates import pauli_rotations

AXES = {cirq.XPowGate: "X", cirq.YPowGate: "Y", cirq.ZPowGate: "Z"}

_COUPLINGS = cirq.XXPowGate, cirq.YYPowGate, cirq.ZZPowGate
_MAX_MULTIPLEXED_CONTROLS = 8
# About what a rotation between two multi-controlled flips takes.
_CNOTS_A_CONTROL = 12


def isolate_symbols(operations: Iterable[cirq.Operation]) -> Iterator[cirq.Operation]:
    """Yields operations that are equal up to a global phase, with symbols only in powers of X, Y and Z."""
    for run in _runs(written_out(standard_operations(operations))):
        if _is_controlled_rotation(run[0]):
            yield from _multiplexed(run)
        elif not cirq.is_parameterized(run):
            yield from run
        elif len({type(each.gate) for each in run}) > 1:
            yield from _three_cnots(run)
        else:
            yield from (part for operation in run for part in _isolated(operation))


def axis_of(gate: cirq.Gate | None) -> str | None:
    return next((axis for kind, axis in AXES.items() if isinstance(gate, kind)), None)


def _runs(operations: Iterable[cirq.Operation]) -> list[list[cirq.Operation]]:
    """Gathers gates of one kind that follow each other on the same qubits."""
    runs: list[tuple[Hashable, list[cirq.Operation]]] = []
    latest: dict[cirq.Qid, int] = {}
    for operation in operations:
        kind, before = _kind(operation), {latest.get(qubit, -1) for qubit in operation.qubits}
        if kind and len(before) == 1 and min(before) >= 0 and runs[min(before)][0] == kind:
            runs[min(before)][1].append(operation)
        else:
            latest.update(dict.fromkeys(operation.qubits, len(runs)))
            runs.append((kind, [operation]))
    return [run for _, run in runs]


def _kind(operation: cirq.Operation) -> Hashable:
    if _is_controlled_rotation(operation):
        return axis_of(unwrap(operation)[0].gate), operation.qubits
    return frozenset(operation.qubits) if isinstance(operation.gate, _COUPLINGS) else None


def _is_controlled_rotation(operation: cirq.Operation) -> bool:
    gate: Any = unwrap(operation)[0].gate
    return len(operation.qubits) > 1 and axis_of(gate) is not None and gate.global_shift == -0.5


def _multiplexed(run: Sequence[Any]) -> Iterator[cirq.Operation]:
    """Rotations of one qubit about one axis, each under its own values of the same controls."""
    *controls, target = run[0].qubits
    angles: dict[tuple[int, ...], Any] = {}
    for operation in run:
        for values in operation.gate.control_values.expand():
            angles[values] = angles.get(values, 0) + sympy.pi * operation.gate.sub_gate.exponent
    count, change = len(controls), to_z_basis({target: axis_of(run[0].gate.sub_gate)})
    yield from change
    if count <= _MAX_MULTIPLEXED_CONTROLS and 2**count <= _CNOTS_A_CONTROL * count * len(angles):
        table = np.array([[angles.get(values, sympy.S.Zero) for values in np.ndindex((2,) * count)]])
        yield from multiplexor(cirq.rz, controls, target, walsh(table, count, np)[0])
    else:
        for values, angle in angles.items():
            for half in (angle / 2, -angle / 2):
                yield from (cirq.rz(half).on(target), controlled(cirq.X, target, controls, values))
    yield from map(cirq.inverse, change)


def _three_cnots(run: Sequence[Any]) -> list[cirq.Operation]:
    """Powers of XX, YY and ZZ, by the circuit of Vatan and Williams."""
    x, y, z = (sum(each.gate.exponent for each in run if isinstance(each.gate, k)) for k in _COUPLINGS)
    a, b = run[0].qubits
    return [
        *(cirq.S(b), cirq.CNOT(b, a), cirq.Z(a) ** (z + 0.5), cirq.Y(b) ** (x + 0.5), cirq.CNOT(a, b)),
        *(cirq.Y(b) ** (-y - 0.5), cirq.CNOT(b, a), cirq.S(a) ** -1),
    ]


def _isolated(operation: cirq.Operation) -> Iterator[cirq.Operation]:
    if axis_of(operation.gate):
        yield operation
        return
    for part in tfq_operations([operation], lambda factor: factor, shiftable=True):
        gate: Any = part.gate
        if axis_of(gate) or not cirq.is_parameterized(part):
            yield part
        else:
            yield from pauli_rotations(gate, gate.exponent, part.qubits, ())
