"""Reads a user's own circuit, for `CircuitLayer` and `Simulator`."""

import re
from collections.abc import Sequence
from typing import Any

import cirq
import sympy

from ..circuits import Part, as_cirq, flat_circuit
from .readout import ObservablesLike, as_readout, measured_qubits
from .spec import ENCODER, CircuitSpec
from .states import State


def circuit_spec(
    circuit: Any,
    observables: ObservablesLike,
    inputs: Sequence[sympy.Symbol | str],
    encoder: str | State | None,
) -> tuple[cirq.FrozenCircuit, CircuitSpec]:
    """Returns the circuit in its standard form, and its spec."""
    circuit = as_cirq(circuit)
    if not isinstance(circuit, cirq.AbstractCircuit):
        raise ValueError(f"`circuit` must be a Cirq or Qiskit circuit; got {type(circuit).__name__}.")
    standard = flat_circuit(circuit).freeze()
    given = [inputs] if isinstance(inputs, str | sympy.Symbol) else inputs
    names, present = [str(symbol) for symbol in given], set(cirq.parameter_names(standard))
    if len(set(names)) < len(names) or not present.issuperset(names):
        raise ValueError(f"`inputs` must be distinct symbols of the circuit, {sorted(present)}; got {names}.")
    if encoder not in (None, "state", State()):
        raise ValueError(f"The encoder of your own circuit must be 'state' or None; got {encoder!r}.")
    if encoder and names:
        raise ValueError("With encoder='state' a sample is the initial state, so leave out `inputs`.")
    readout = as_readout(observables, sorted(circuit.all_qubits()))
    if not encoder:
        _check_measured(measured_qubits(readout), circuit.all_qubits())
    qubits = sorted(measured_qubits(readout).union(circuit.all_qubits()))
    if not qubits:
        raise ValueError("A circuit needs at least one qubit.")
    parts = [Part("circuit", tuple(qubits), tuple(standard.all_operations()))]
    shape: tuple[int, ...] = (len(names),)
    if encoder:
        parts, shape = [Part(ENCODER, tuple(qubits), ()), *parts], State().input_shape(len(qubits))
    weights = [sympy.Symbol(name) for name in sorted(present.difference(names), key=_natural)]
    symbols = [sympy.Symbol(name) for name in names]
    return standard, CircuitSpec(
        [parts], qubits, readout, symbols, weights, shape, State() if encoder else None
    )


def _check_measured(measured: set[cirq.Qid], used: frozenset[cirq.Qid]) -> None:
    """An idle qubit may be read, but one of another type than the circuit's is a slip."""
    kinds = {type(qubit) for qubit in used}
    strays = [qubit for qubit in measured if type(qubit) not in kinds]
    if used and strays:
        raise ValueError(
            f"The observables read {min(strays)!r}, which the circuit does not use; its qubits start with "
            f"{min(used)!r}. Pass a function of them, such as `lambda qubits: [cirq.Z(qubits[0])]`."
        )


def _natural(name: str) -> tuple[list[Any], str]:
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"(\d+)", name))], name
