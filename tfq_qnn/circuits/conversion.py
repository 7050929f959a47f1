"""Cirq circuits and observables as Qiskit's, and Qiskit's gate synthesis for Cirq circuits."""

import cmath
import math
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import cirq

from .gates import flat_circuit, is_gate

if TYPE_CHECKING:
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp

Observable = cirq.PauliString | cirq.PauliSum
Observables = Observable | Sequence[Observable]

_FIXED: dict[cirq.Gate, str] = {
    cirq.I: "id",
    cirq.X: "x",
    cirq.Y: "y",
    cirq.Z: "z",
    cirq.H: "h",
    cirq.CNOT: "cx",
    cirq.CZ: "cz",
    cirq.SWAP: "swap",
    cirq.TOFFOLI: "ccx",
    cirq.FREDKIN: "cswap",
}
_ROTATIONS: dict[type[cirq.EigenGate], str] = {
    cirq.XPowGate: "rx",
    cirq.YPowGate: "ry",
    cirq.ZPowGate: "rz",
    cirq.XXPowGate: "rxx",
    cirq.YYPowGate: "ryy",
    cirq.ZZPowGate: "rzz",
}
_ELEMENTARY: dict[str, Any] = {
    "rx": cirq.rx,
    "ry": cirq.ry,
    "rz": cirq.rz,
    "x": lambda: cirq.X,
    "h": lambda: cirq.H,
    "cx": lambda: cirq.CNOT,
}
_MAX_MATRIX_QUBITS = 3


def to_qiskit(circuit: cirq.AbstractCircuit, qubits: Iterable[cirq.Qid] | None = None) -> "QuantumCircuit":
    """Returns a bound circuit as Qiskit's, global phase included.

    Channels become Kraus instructions, and each measurement writes to a register named after its key.

    Args:
        circuit: A circuit without symbols.
        qubits: Every qubit, where the circuit leaves some idle. Sorted, they are Qiskit's 0, 1, 2 and so on.
    """
    from qiskit import ClassicalRegister, QuantumCircuit
    from qiskit.quantum_info import Kraus

    if names := sorted(cirq.parameter_names(circuit)):
        raise ValueError(f"Only a bound circuit can be exported; {len(names)} symbols remain: {names[:5]}.")
    index = _number(circuit.all_qubits() if qubits is None else qubits, circuit.all_qubits())
    result = QuantumCircuit(len(index))
    for operation in flat_circuit(circuit).all_operations():
        gate, targets = operation.gate, [index[qubit] for qubit in operation.qubits]
        if gate is not None and cirq.has_unitary(gate):
            _append_gate(result, gate, targets)
        elif isinstance(gate, cirq.MeasurementGate) and not any(gate.invert_mask) and not gate.confusion_map:
            result.add_register(register := ClassicalRegister(len(targets), gate.key))
            result.measure(targets, register)
        elif cirq.has_kraus(operation) and not cirq.is_measurement(operation):
            # Cirq's matrices have the first qubit as the highest bit, and Qiskit's as the lowest.
            result.append(Kraus(list(cirq.kraus(operation))).to_instruction(), targets[::-1])
        else:
            raise ValueError(f"Only gates, channels and plain measurements can be exported; got {operation}.")
    return result


def observables_to_qiskit(observables: Observables, qubits: Iterable[cirq.Qid]) -> list["SparsePauliOp"]:
    """Returns Pauli observables as Qiskit's, with the sorted `qubits` as its 0, 1, 2 and so on."""
    from qiskit.quantum_info import SparsePauliOp

    sums = pauli_sums(observables)
    index = _number(qubits, {qubit for each in sums for qubit in each.qubits})
    return [
        SparsePauliOp.from_sparse_list(
            [("".join(map(str, t.values())), [index[q] for q in t.qubits], t.coefficient) for t in each],
            len(index),
        )
        for each in sums
    ]


def elementary(circuit: cirq.AbstractCircuit) -> cirq.Circuit:
    """Returns the circuit in one-qubit rotations, H, CNOT and CZ, equal to it up to a global phase.

    Qiskit synthesises the other gates, multi-controlled X among them, each on its own qubits and without
    ancillas. Those gates must be bound. Channels and measurements stay as they are.
    """
    operations = []
    for operation in flat_circuit(circuit).all_operations():
        gate = operation.gate
        if gate is None or not is_gate(operation) or _is_elementary(gate):
            operations.append(operation)
        elif operation.qubits:
            steps = _synthesise(gate) if _hashable(gate) else _synthesise.__wrapped__(gate)
            operations += [step.on(*(operation.qubits[i] for i in places)) for step, places in steps]
    return cirq.Circuit(operations)


def pauli_sums(observables: Observables) -> list[cirq.PauliSum]:
    """Returns one observable or several as a list of Pauli sums."""
    listed = [observables] if isinstance(observables, cirq.PauliString | cirq.PauliSum) else list(observables)
    if not listed or not all(isinstance(each, cirq.PauliString | cirq.PauliSum) for each in listed):
        raise ValueError(f"`observables` must be one or more Cirq Pauli strings or sums; got {listed!r}.")
    return [cirq.PauliSum.wrap(each) for each in listed]


def _number(qubits: Iterable[cirq.Qid], needed: Iterable[cirq.Qid]) -> dict[cirq.Qid, int]:
    index = {qubit: number for number, qubit in enumerate(sorted(set(qubits)))}
    if missing := sorted(set(needed) - set(index)):
        raise ValueError(f"`qubits` must include every qubit in use; it lacks {missing}.")
    if qudits := [qubit for qubit in index if qubit.dimension != 2]:
        raise ValueError(f"Qiskit has only two-level qubits; got {qudits}.")
    return index


def _append_gate(circuit: "QuantumCircuit", gate: cirq.Gate, targets: list[int]) -> None:
    if _hashable(gate) and gate in _FIXED:
        getattr(circuit, _FIXED[gate])(*targets)
    elif not targets:
        circuit.global_phase += cmath.phase(cirq.unitary(gate).item())
    elif isinstance(gate, cirq.EigenGate) and (kinds := [k for k in _ROTATIONS if isinstance(gate, k)]):
        angle = math.pi * float(gate.exponent)
        getattr(circuit, _ROTATIONS[kinds[0]])(angle, *targets)
        circuit.global_phase += angle * (gate.global_shift + 0.5)
    elif isinstance(gate, cirq.CZPowGate):
        angle = math.pi * float(gate.exponent)
        circuit.cp(angle, *targets)
        circuit.global_phase += angle * gate.global_shift
    elif isinstance(gate, cirq.ControlledGate):
        _append_controlled(circuit, gate, targets)
    elif len(targets) > _MAX_MATRIX_QUBITS and (steps := _decomposed(gate)) is not None:
        circuit.compose(to_qiskit(steps, cirq.LineQubit.range(len(targets))), targets, inplace=True)
    else:
        circuit.unitary(cirq.unitary(gate), targets[::-1])


def _append_controlled(circuit: "QuantumCircuit", gate: cirq.ControlledGate, targets: list[int]) -> None:
    from qiskit import QuantumCircuit

    count = gate.num_controls()
    inner = QuantumCircuit(len(targets) - count)
    _append_gate(inner, gate.sub_gate, list(range(inner.num_qubits)))
    for values in gate.control_values.expand():
        state = sum(value << place for place, value in enumerate(values))
        for step in inner.data:
            places = [targets[count + inner.find_bit(qubit).index] for qubit in step.qubits]
            circuit.append(
                step.operation.control(count, ctrl_state=state, annotated=False), targets[:count] + places
            )
        if inner.global_phase:
            # Under a control, the inner gate's global phase is a real one.
            zeros = [target for target, value in zip(targets, values, strict=False) if not value]
            for target in zeros:
                circuit.x(target)
            if count > 1:
                circuit.mcp(inner.global_phase, targets[: count - 1], targets[count - 1])
            else:
                circuit.p(inner.global_phase, targets[0])
            for target in zeros:
                circuit.x(target)


def _decomposed(gate: cirq.Gate) -> cirq.Circuit | None:
    """A wide gate's own steps are far shorter than a synthesis of its matrix."""
    steps = cirq.decompose_once(gate.on(*cirq.LineQubit.range(cirq.num_qubits(gate))), None)
    return None if steps is None else cirq.Circuit(steps)


def _hashable(gate: cirq.Gate) -> bool:
    try:
        hash(gate)
    except TypeError:
        return False
    return True


def _is_elementary(gate: cirq.Gate) -> bool:
    rotation = isinstance(gate, cirq.XPowGate | cirq.YPowGate | cirq.ZPowGate)
    return rotation or gate in (cirq.I, cirq.H, cirq.CNOT, cirq.CZ)


@lru_cache(maxsize=1024)
def _synthesise(gate: cirq.Gate) -> list[tuple[cirq.Gate, list[int]]]:
    """Returns elementary gates and the places among the gate's qubits where they act."""
    result = _synthesiser().run(
        to_qiskit(cirq.Circuit(gate.on(*cirq.LineQubit.range(cirq.num_qubits(gate)))))
    )
    return [
        (_ELEMENTARY[step.name](*step.params), [result.find_bit(qubit).index for qubit in step.qubits])
        for step in result.data
    ]


@cache
def _synthesiser() -> Any:
    from qiskit.transpiler import generate_preset_pass_manager

    return generate_preset_pass_manager(1, basis_gates=list(_ELEMENTARY), qubits_initially_zero=False)
