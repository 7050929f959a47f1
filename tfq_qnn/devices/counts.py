"""What a circuit costs: as written, and on a device."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cirq

from ..circuits import is_gate
from ..circuits.standard import standard_operations
from .backends import as_backend
from .template import Template, Transpiler


class Resources(NamedTuple):
    """The size of a circuit, without its channels and measurements. A conditional gate counts as a gate.

    Attributes:
        qubits: The qubits that a gate acts on.
        depth: The longest chain of gates.
        gates: All gates.
        two_qubit_gates: Gates on two or more qubits. Before transpiling, a multi-controlled gate is one.
    """

    qubits: int
    depth: int
    gates: int
    two_qubit_gates: int

    @classmethod
    def of(cls, template: Template) -> "Resources":
        return _count(step.qubits for step in template.program.data if step.name != "reset")


def resources(circuit: cirq.AbstractCircuit, device: Any = None) -> Resources:
    """Counts a circuit's gates as written, or after transpiling it for a Qiskit backend or device name."""
    plain = (operation.without_classical_controls() for operation in standard_operations(circuit))
    gates = [operation for operation in plain if operation.qubits and is_gate(operation)]
    if device is None:
        return _count(op.qubits for op in gates)
    qubits = sorted({qubit for gate in gates for qubit in gate.qubits})
    return Resources.of(Transpiler(as_backend(device))(Template.of(gates, qubits, [])))


def _count(gates: Iterable[Sequence[Any]]) -> Resources:
    depths: dict[Any, int] = {}
    widths = []
    for qubits in gates:
        depths.update(dict.fromkeys(qubits, 1 + max(depths.get(qubit, 0) for qubit in qubits)))
        widths.append(len(qubits))
    return Resources(len(depths), max(depths.values(), default=0), len(widths), sum(w > 1 for w in widths))
