"""A bound circuit and its measurement as OpenQASM or Cirq JSON."""

import cirq

from .conversion import Observables, elementary, pauli_sums, to_qiskit
from .gates import flat_circuit, is_gate, to_z_basis
from .serialization import to_json

_KEY = "c"


def to_qasm(circuit: cirq.AbstractCircuit, observables: Observables, version: int = 2) -> str:
    """Returns OpenQASM that runs a circuit and measures the qubits of its observables.

    The sorted qubits are q[0], q[1] and so on, and the sorted measured ones go to c[0], c[1] and so on.
    Only gates that every parser knows are used. QASM has no channels, so they are left out, and a comment
    says so.

    Args:
        circuit: A circuit without symbols or measurements.
        observables: Pauli strings or sums that need only one basis for each qubit.
        version: 2 or 3.
    """
    from qiskit import qasm2, qasm3

    if version not in (2, 3):
        raise ValueError(f"`version` must be 2 or 3; got {version!r}.")
    bases = _bases(observables)
    measured = _measured(circuit, bases)
    operations = list(measured[:-1].all_operations())
    noiseless = list(filter(is_gate, operations))
    qubits = circuit.all_qubits().union(bases)
    program = to_qiskit(elementary(cirq.Circuit(noiseless)) + measured[-1], qubits)
    program.global_phase = 0
    text = qasm2.dumps(program) if version == 2 else qasm3.dumps(program, disable_constants=True)
    numbers = {qubit: number for number, qubit in enumerate(sorted(qubits))}
    notes = [f"{_KEY}[{bit}] is {bases[q]} on q[{numbers[q]}]" for bit, q in enumerate(bases)]
    if len(noiseless) < len(operations):
        notes.append(f"{len(operations) - len(noiseless)} noise channels were left out")
    return "\n".join([text.rstrip(), *(f"// {note}" for note in notes), ""])


def to_cirq_json(circuit: cirq.AbstractCircuit, observables: Observables) -> str:
    """Returns Cirq JSON of a circuit, channels included, that ends by measuring its observables' qubits.

    The measurement has the key "c" and lists those qubits in sorted order.
    """
    return to_json(_measured(circuit, _bases(observables)))


def _bases(observables: Observables) -> dict[cirq.Qid, cirq.Pauli]:
    """Returns the Pauli to measure on each qubit, in qubit order."""
    bases: dict[cirq.Qid, cirq.Pauli] = {}
    for qubit, pauli in (item for each in pauli_sums(observables) for term in each for item in term.items()):
        if bases.setdefault(qubit, pauli) != pauli:
            raise ValueError(
                f"One circuit measures a qubit in one basis; the observables need {bases[qubit]} and {pauli} "
                f"on {qubit}. Export them separately."
            )
    if not bases:
        raise ValueError(f"The observables must act on at least one qubit; got {observables}.")
    return dict(sorted(bases.items()))


def _measured(circuit: cirq.AbstractCircuit, bases: dict[cirq.Qid, cirq.Pauli]) -> cirq.Circuit:
    if circuit.has_measurements():
        raise ValueError("The circuit must have no measurements of its own: the observables give them.")
    return cirq.Circuit(
        flat_circuit(circuit).all_operations(), to_z_basis(bases), cirq.Moment(cirq.measure(*bases, key=_KEY))
    )
