"""Writes a problem's gates in Cirq."""

import cirq
import sympy

from tfq_qnn.circuits import conv_block, line, pool_block

from .gates import elementary

_FIXED = {"H": cirq.H, "CZ": cirq.CZ, "CNOT": cirq.CNOT}
_ROTATIONS = {"RX": cirq.rx, "RY": cirq.ry, "RZ": cirq.rz}
_BLOCKS = {"CONV": (conv_block, 15), "POOL": (pool_block, 6)}


def symbol(source, index):
    """TFQ sorts symbols as text."""
    return sympy.Symbol(f"{source}{index:05}")


def data_symbols(gates):
    return [symbol("x", index) for index in sorted({gate.index for gate in gates if gate.source == "x"})]


def circuit(gates, qubits):
    register = line(qubits)
    return cirq.Circuit(_operations(gate, register) for gate in gates)


def observables(measured, qubits):
    register = line(qubits)
    return [cirq.Z(register[wire]) for wire in measured]


def _operations(gate, register):
    targets = [register[wire] for wire in gate.wires]
    if gate.name in _BLOCKS:
        block, count = _BLOCKS[gate.name]
        return list(block(*targets, [symbol("w", gate.index + i) for i in range(count)]).all_operations())
    if gate.name in _FIXED:
        return _FIXED[gate.name](*targets)
    return [_ROTATIONS[part.name](symbol(part.source, part.index))(*targets) for part in elementary([gate])]
