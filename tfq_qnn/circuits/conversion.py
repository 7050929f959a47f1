"""Cirq circuits and observables as Qiskit's, and Qiskit's gate synthesis for Cirq circuits."""

import cmath
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import cache, lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any

import cirq

from .gates import is_gate
from .measurement import Result, find_readings, measurement_of
from .standard import standard_operations
from .standard_gates import written_out

if TYPE_CHECKING:
    from qiskit import ClassicalRegister, QuantumCircuit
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


def to_qiskit(circuit: cirq.AbstractCircuit, qubits: Iterable[cirq.Qid] | None = None) -> "QuantumCircuit":
    """Returns a bound circuit as Qiskit's, global phase included.

    A reset stays one, and other channels become Kraus instructions. Each measurement writes to a register of
    its own, named after its key, and the gates that depend on it stand in `if_test` blocks.

    Args:
        circuit: A circuit without symbols.
        qubits: Every qubit, where the circuit leaves some idle. Sorted, they are Qiskit's 0, 1, 2 and so on.
    """
    from qiskit import QuantumCircuit

    operations = list(written_out(standard_operations(circuit)))
    if names := sorted(cirq.parameter_names(operations)):
        raise ValueError(f"Only a bound circuit can be exported; {len(names)} symbols remain: {names[:5]}.")
    index = _number(circuit.all_qubits() if qubits is None else qubits, circuit.all_qubits())
    readings = find_readings(operations)
    result = QuantumCircuit(len(index))
    registers = {}
    for position, operation in enumerate(operations):
        targets = [index[qubit] for qubit in operation.qubits]
        if gate := measurement_of(operation):
            registers[position] = _append_measurement(result, gate, targets)
        elif reading := readings.get(position):
            body = QuantumCircuit(len(targets))
            append_operation(body, operation.without_classical_controls(), list(range(len(targets))))
            _append_conditional(
                result, body, targets, [registers[m] for m in reading.measurements], reading.results
            )
        else:
            append_operation(result, operation, targets)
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
    ancillas. Those gates must be bound. Channels, measurements and conditions stay as they are.
    """
    operations = []
    for operation in written_out(standard_operations(circuit)):
        plain = operation.without_classical_controls()
        if not is_gate(plain) or _is_elementary(plain.gate):
            operations.append(operation)
        elif plain.qubits:
            operations += [
                step.on(*(plain.qubits[i] for i in places)).with_classical_controls(
                    *operation.classical_controls
                )
                for step, places in _synthesise(plain.gate)
            ]
    return cirq.Circuit(operations)


def pauli_sums(observables: Observables) -> list[cirq.PauliSum]:
    """Returns one observable or several as a list of Pauli sums."""
    is_single = isinstance(observables, cirq.Operation | cirq.PauliSum) or not isinstance(
        observables, Iterable
    )
    listed: list[Any] = [observables] if is_single else list(observables)
    listed = [cirq.PauliString() if getattr(each, "gate", None) == cirq.I else each for each in listed]
    if not listed or not all(isinstance(each, cirq.PauliString | cirq.PauliSum) for each in listed):
        raise ValueError(f"`observables` must be one or more Cirq Pauli strings or sums; got {listed!r}.")
    return [cirq.PauliSum.wrap(each) for each in listed]


def _number(qubits: Iterable[cirq.Qid], needed: Iterable[cirq.Qid]) -> dict[cirq.Qid, int]:
    index = {qubit: number for number, qubit in enumerate(sorted(set(qubits)))}
    if missing := sorted(set(needed) - set(index)):
        raise ValueError(f"`qubits` must include every qubit in use; it lacks {missing}.")
    return index


def _append_measurement(
    circuit: "QuantumCircuit", gate: cirq.MeasurementGate, targets: list[int]
) -> "ClassicalRegister":
    from qiskit import ClassicalRegister

    if gate.confusion_map:
        raise ValueError(
            f"Qiskit's circuits cannot hold the readout error of the measurement {gate.key!r}; "
            "export the circuit without noise."
        )
    taken = {register.name for register in (*circuit.qregs, *circuit.cregs)}
    stem = re.sub(r"\W+", "_", gate.key, flags=re.ASCII)
    names = (f"{stem}_{number}" if number else stem for number in range(len(taken) + 1))
    circuit.add_register(
        register := ClassicalRegister(len(targets), next(n for n in names if n not in taken))
    )
    inverted = [target for target, flip in zip(targets, gate.full_invert_mask(), strict=True) if flip]
    _flip(circuit, inverted)
    circuit.measure(targets, register)
    _flip(circuit, inverted)
    return register


def _append_conditional(
    circuit: "QuantumCircuit",
    body: "QuantumCircuit",
    targets: list[int],
    registers: list["ClassicalRegister"],
    results: list[tuple[Result, ...]],
) -> None:
    """Gives each instruction a block for each result, as OpenQASM 2 has no other kind."""
    for result, step in product(results, body.data):
        with ExitStack() as blocks:
            for register, bits in zip(registers, result, strict=True):
                blocks.enter_context(circuit.if_test((register, _little_endian(bits))))
            circuit.append(step.operation, [targets[body.find_bit(qubit).index] for qubit in step.qubits])


def append_operation(circuit: "QuantumCircuit", operation: cirq.Operation, targets: list[int]) -> None:
    """Adds a bound gate or a channel in standard form."""
    from qiskit.quantum_info import Kraus

    if operation.gate is not None and is_gate(operation):
        _append_gate(circuit, operation.gate, targets)
    elif isinstance(operation.gate, cirq.ResetChannel):
        circuit.reset(targets)
    else:
        # Cirq's matrices have the first qubit as the highest bit, and Qiskit's as the lowest.
        circuit.append(Kraus(list(cirq.kraus(operation))).to_instruction(), targets[::-1])


def _append_gate(circuit: "QuantumCircuit", gate: cirq.Gate, targets: list[int]) -> None:
    if gate in _FIXED:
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
    elif isinstance(gate, cirq.IdentityGate):
        circuit.id(targets)
    else:
        circuit.unitary(cirq.unitary(gate), targets[::-1])


def _append_controlled(circuit: "QuantumCircuit", gate: cirq.ControlledGate, targets: list[int]) -> None:
    from qiskit import QuantumCircuit

    count = gate.num_controls()
    inner = QuantumCircuit(len(targets) - count)
    _append_gate(inner, gate.sub_gate, list(range(inner.num_qubits)))
    for values in gate.control_values.expand():
        state = _little_endian(values)
        for step in inner.data:
            places = [targets[count + inner.find_bit(qubit).index] for qubit in step.qubits]
            circuit.append(
                step.operation.control(count, ctrl_state=state, annotated=False), targets[:count] + places
            )
        if inner.global_phase:
            # Under a control, the inner gate's global phase is a real one.
            zeros = [target for target, value in zip(targets, values, strict=False) if not value]
            _flip(circuit, zeros)
            if count > 1:
                circuit.mcp(inner.global_phase, targets[: count - 1], targets[count - 1])
            else:
                circuit.p(inner.global_phase, targets[0])
            _flip(circuit, zeros)


def _flip(circuit: "QuantumCircuit", targets: list[int]) -> None:
    for target in targets:
        circuit.x(target)


def _little_endian(bits: Sequence[int]) -> int:
    return sum(bit << place for place, bit in enumerate(bits))


def _is_elementary(gate: cirq.Gate | None) -> bool:
    rotation = isinstance(gate, cirq.XPowGate | cirq.YPowGate | cirq.ZPowGate)
    return rotation or gate in (cirq.I, cirq.H, cirq.CNOT, cirq.CZ)


@lru_cache(maxsize=1024)
def _synthesise(gate: cirq.Gate) -> list[tuple[cirq.Gate, list[int]]]:
    """Returns elementary gates and the places among the gate's qubits where they act."""
    result = synthesiser().run(to_qiskit(cirq.Circuit(gate.on(*cirq.LineQubit.range(cirq.num_qubits(gate))))))
    return [
        (_ELEMENTARY[step.name](*step.params), [result.find_bit(qubit).index for qubit in step.qubits])
        for step in result.data
    ]


@cache
def synthesiser() -> Any:
    """Returns the passes that write a Qiskit circuit in one-qubit rotations, X, H and CNOT."""
    from qiskit.transpiler import generate_preset_pass_manager

    return generate_preset_pass_manager(1, basis_gates=list(_ELEMENTARY), qubits_initially_zero=False)
