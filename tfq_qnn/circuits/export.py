"""A bound circuit and its measurement as OpenQASM or Cirq JSON."""

import warnings
from collections.abc import Iterable

import cirq

from .conversion import Observables, elementary, pauli_sums, to_qiskit
from .gates import is_channel, to_z_basis
from .measurement import find_readings, measurement_of, with_keys
from .serialization import to_json
from .standard import standard_operations
from .standard_gates import written_out

_KEY = "c"
_QASM2_WORDS = ("pi", "sin", "cos", "tan", "exp", "ln", "sqrt")


def to_qasm(circuit: cirq.AbstractCircuit, observables: Observables, version: int = 2) -> str:
    """Returns OpenQASM that runs a circuit and measures the qubits of its observables.

    The sorted qubits are q[0], q[1] and so on, and the sorted measured ones go to c[0], c[1] and so on.
    Only gates that every parser knows are used. Resets, measurements inside the circuit and the gates that
    depend on them are kept. OpenQASM cannot hold noise, so a warning and a comment say that it was left out.

    Args:
        circuit: A circuit without symbols.
        observables: Pauli strings or sums that need only one basis for each qubit.
        version: 2 or 3.
    """
    from qiskit import qasm2, qasm3

    if version not in (2, 3):
        raise ValueError(f"`version` must be 2 or 3; got {version!r}.")
    bases = _bases(observables)
    # Qiskit keeps a register from taking a gate's name only in version 3.
    reserved = [*_QASM2_WORDS, *(gate.name for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS)]
    *operations, last = _measured(circuit, bases, reserved if version == 2 else ())
    noiseless = [_without_misreading(each) for each in operations if not _is_noise(each)]
    if version == 2 and any(len(each.measurements) > 1 for each in find_readings(noiseless).values()):
        raise ValueError("In OpenQASM 2 a gate can depend on only one measurement; use version 3.")
    qubits = circuit.all_qubits().union(bases)
    program = to_qiskit(elementary(cirq.Circuit(noiseless)) + cirq.Moment(last), qubits)
    program.global_phase = 0
    text = qasm2.dumps(program) if version == 2 else qasm3.dumps(program, disable_constants=True)
    numbers = {qubit: number for number, qubit in enumerate(sorted(qubits))}
    notes = [f"{_KEY}[{bit}] is {bases[q]} on q[{numbers[q]}]" for bit, q in enumerate(bases)]
    if dropped := sum(_is_noise(each) or _without_misreading(each) is not each for each in operations):
        notes.append(f"{dropped} noise channels were left out")
        warnings.warn(f"OpenQASM cannot hold noise: {notes[-1]}. Cirq JSON keeps them.", stacklevel=2)
    return "\n".join([text.rstrip(), *(f"// {note}" for note in notes), ""])


def to_cirq_json(circuit: cirq.AbstractCircuit, observables: Observables) -> str:
    """Returns Cirq JSON of a circuit, channels included, that ends by measuring its observables' qubits.

    The measurement has the key "c" and lists those qubits in sorted order.
    """
    *operations, last = _measured(circuit, _bases(observables))
    return to_json(cirq.Circuit(operations, cirq.Moment(last)))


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


def _measured(
    circuit: cirq.AbstractCircuit, bases: dict[cirq.Qid, cirq.Pauli], reserved: Iterable[str] = ()
) -> list[cirq.Operation]:
    """Returns operations of Cirq's own types, the last of which measures the observables.

    Measurements inside the circuit give up that one's key, and the `reserved` ones.
    """
    operations = list(written_out(standard_operations(circuit)))
    keys = cirq.measurement_key_names(circuit)
    if clashes := keys & {_KEY, *reserved}:
        suffix = "_" * max(map(len, keys))
        operations = with_keys(operations, {key: key + suffix for key in clashes})
    return [*operations, *to_z_basis(bases), cirq.measure(*bases, key=_KEY)]


def _is_noise(operation: cirq.Operation) -> bool:
    is_reset = isinstance(operation.without_classical_controls().gate, cirq.ResetChannel)
    return is_channel(operation) and not is_reset


def _without_misreading(operation: cirq.Operation) -> cirq.Operation:
    if (gate := measurement_of(operation)) and gate.confusion_map:
        return cirq.measure(*operation.qubits, key=gate.mkey, invert_mask=gate.invert_mask)
    return operation
