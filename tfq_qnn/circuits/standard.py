"""Brings any Cirq circuit into the standard form from which saving, binding, backends and exports work."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import cirq
import numpy as np
import sympy
from scipy.linalg import polar

from ._decomposition import global_phase, overlap, own_parts
from .angles import bind_angle, plain_angle
from .gates import in_order, is_gate
from .standard_gates import (
    FIXED_GATES,
    MAX_MATRIX_QUBITS,
    NAMED_CHANNELS,
    ROTATIONS,
    Composite,
    as_one_gate,
    change_angles,
    change_gate,
    on_qubits,
    unwrap,
)

MAX_DENSE_QUBITS = 10
_TOLERANCE = 1e-5


def flat_circuit(operations: cirq.OP_TREE) -> cirq.Circuit:
    """Returns an equal circuit in standard form, with its operations in the order given.

    Tags are dropped, sub-circuits are written out, and symbols differ only by name. A gate that is not
    among the standard ones becomes one that is, with the same matrix and global phase.

    Raises:
        ValueError: An operation cannot be simulated.
    """
    return in_order(standard_operations(operations))


def standard_operations(operations: cirq.OP_TREE) -> list[cirq.Operation]:
    """Returns the operations of `flat_circuit`. Those that are already standard are returned themselves."""
    known: _Known = {}
    return [each for operation in cirq.flatten_to_ops(operations) for each in _standard(operation, known)]


def substitute(operations: cirq.OP_TREE, values: Mapping[Any, Any]) -> tuple[cirq.Operation, ...]:
    """Returns each operation with numbers or expressions in place of the symbols that `values` names."""
    named = {getattr(symbol, "name", symbol): value for symbol, value in values.items()}
    change = partial(bind_angle, values=named)
    # Each entry holds its key's gate, so that the id stays taken.
    bound: dict[int, tuple[cirq.Gate, cirq.Gate]] = {}

    def bind(gate: cirq.Gate) -> cirq.Gate:
        if id(gate) not in bound:
            bound[id(gate)] = gate, change_angles(gate, change)
        return bound[id(gate)][1]

    known: _Known = {}
    results = []
    for operation in cirq.flatten_to_ops(operations):
        parts = [change_gate(part, bind) for part in _standard(operation, known)]
        results.append(parts[0] if len(parts) == 1 else cirq.CircuitOperation(in_order(parts).freeze()))
    return tuple(results)


# By a gate's id and whether it is controlled: the gate, and a gate or operations to stand for it.
_Known = dict[tuple[int, bool], tuple[cirq.Gate, cirq.Gate | list[cirq.Operation]]]


def _standard(operation: cirq.Operation, known: _Known, controlled: bool = False) -> list[cirq.Operation]:
    if qudits := [qubit for qubit in operation.qubits if qubit.dimension != 2]:
        raise ValueError(f"Circuits act on two-level qubits; got {qudits[0]!r}.")
    inner, wrap = unwrap(operation)
    has_controls = len(inner.qubits) < len(operation.qubits)
    controlled = controlled or has_controls
    if (gate := inner.gate) is None:
        parts = [each for part in _unpacked(inner, controlled) for each in _standard(part, known, controlled)]
    else:
        if (key := (id(gate), controlled)) not in known:
            known[key] = gate, _standard_gate(gate, controlled)
        form = known[key][1]
        if form is gate and inner is operation.untagged:
            return [inner]
        if form is gate:
            parts = [inner]
        else:
            parts = on_qubits(form, inner.qubits) if isinstance(form, list) else [form.on(*inner.qubits)]
    results = [wrap(part) for part in parts]
    if has_controls and not all(map(is_gate, parts)):
        return [
            each if is_gate(part) else _as_channel(each) for each, part in zip(results, parts, strict=True)
        ]
    return results


def _unpacked(operation: cirq.Operation, controlled: bool) -> list[cirq.Operation]:
    """Opens an operation that has no gate."""
    if isinstance(operation, cirq.CircuitOperation):
        if operation.repeat_until or cirq.is_parameterized(operation.repetitions):
            raise ValueError(
                "A sub-circuit must repeat a fixed number of times; give `repetitions` a number."
            )
        written = operation.replace(param_resolver=cirq.ParamResolver({})).mapped_circuit()
        known: _Known = {}
        parts = [each for part in written.all_operations() for each in _standard(part, known, controlled)]
        values = operation.param_resolver.param_dict.items()
        return list(substitute(parts, {s: sympy.Symbol(v) if isinstance(v, str) else v for s, v in values}))
    given = _cirq_parts(operation)
    return [_from_matrices(operation).on(*operation.qubits)] if given is None else given


def _standard_gate(gate: cirq.Gate, controlled: bool) -> cirq.Gate | list[cirq.Operation]:
    """Returns a gate or, for a mix of gates with channels or measurements, operations on line qubits."""
    kind = type(gate)
    if kind in ROTATIONS:
        if isinstance(shift := getattr(gate, "global_shift", 0), sympy.Basic):
            raise ValueError(f"A gate's `global_shift` must be a float; got {shift}.")
        return change_angles(gate, plain_angle)
    if kind in FIXED_GATES or kind in NAMED_CHANNELS or kind is cirq.MeasurementGate:
        return gate
    if isinstance(gate, cirq.GlobalPhaseGate):
        return _standard_gate(global_phase(gate.coefficient), False) if cirq.is_parameterized(gate) else gate
    if isinstance(gate, cirq.RandomGateChannel) and not cirq.is_parameterized(gate):
        return gate if type(gate.sub_gate) in FIXED_GATES | ROTATIONS else _from_matrices(gate)
    if kind in (cirq.MatrixGate, cirq.KrausChannel):
        return _from_matrices(gate)
    return _rebuilt(gate, controlled)


def _rebuilt(gate: cirq.Gate, controlled: bool) -> cirq.Gate | list[cirq.Operation]:
    width = cirq.num_qubits(gate)
    qubits = cirq.LineQubit.range(width)
    operation = cirq.GateOperation(gate, qubits)
    given = own_parts(gate, qubits)
    is_exact = given is not None or isinstance(gate, Composite)
    if not is_exact and width <= MAX_MATRIX_QUBITS and cirq.unitary(gate, None) is not None:
        return _from_matrices(gate)
    if given is None and (given := _cirq_parts(operation)) is None:
        return _from_matrices(gate)
    known: _Known = {}
    parts = [each for part in given for each in _standard(part, known, controlled)]
    if not all(map(is_gate, parts)):
        return parts
    if not is_exact:
        first, second = _missing_phases(operation, parts)
        if abs(first) < 1 - _TOLERANCE or (controlled and abs(first - second) > _TOLERANCE):
            if cirq.is_parameterized(gate):
                raise ValueError(
                    f"The decomposition of {_name(gate)} differs from its matrix, or under a control by a "
                    "phase that changes with its symbols. Correct it, or write the gate as rotations."
                )
            return _from_matrices(gate)
        if abs(first - 1) > 1e-12 and abs(first - second) <= _TOLERANCE:
            parts.append(cirq.global_phase_operation(first / abs(first)))
    if isinstance(gate, Composite) and tuple(parts) == gate.operations:
        return gate
    return as_one_gate(_name(gate), width, parts)


def _cirq_parts(operation: cirq.Operation) -> list[cirq.Operation] | None:
    parts = cirq.decompose_once(operation, None)
    needs_ancillas = parts and any(not set(part.qubits) <= set(operation.qubits) for part in parts)
    return None if needs_ancillas else parts


def _missing_phases(operation: cirq.Operation, parts: list[cirq.Operation]) -> list[complex]:
    """Compares a gate with its parts at two points."""
    if not (names := sorted(cirq.parameter_names(parts))):
        return [overlap(operation, parts)] * 2
    phases = []
    for point in np.random.default_rng(0).uniform(0.1, 0.9, (100, len(names))).tolist():
        values = dict(zip(names, point, strict=True))
        try:
            bound = substitute(parts, values)
        except ValueError:  # The point lies outside the domain of an angle's function.
            continue
        phases.append(overlap(cirq.resolve_parameters(operation, values), bound))
        if len(phases) == 2:
            return phases
    return [1, 1]


def _as_channel(operation: cirq.Operation) -> cirq.Operation:
    """Turns a mixture of gates under quantum controls into its Kraus operators."""
    plain = operation.without_classical_controls()
    conditions = sorted(operation.classical_controls, key=repr)
    return _from_matrices(plain).on(*plain.qubits).with_classical_controls(*conditions)


def _from_matrices(value: cirq.Gate | cirq.Operation) -> cirq.Gate:
    """Returns a `MatrixGate` or a `KrausChannel`."""
    width, name = cirq.num_qubits(value), _name(value)
    if cirq.is_measurement(value):
        raise ValueError(f"Only `cirq.measure` and Pauli measurements can record a result; got {name}.")
    if cirq.is_parameterized(value):
        raise ValueError(
            f"{name} has symbols but no decomposition into gates on its own qubits. Symbols may stand only "
            "for the angles of gates, not for the strength of a channel."
        )
    if width > MAX_DENSE_QUBITS:
        raise ValueError(
            f"A gate without a decomposition acts on at most {MAX_DENSE_QUBITS} qubits; {name} has {width}."
        )
    unitary = cirq.unitary(value, None)
    matrices = cirq.kraus(value, None) if unitary is None else (unitary,)
    if matrices is None:
        raise ValueError(f"{name} has no matrix, Kraus operators or decomposition; define one of them.")
    error = np.abs(sum(each.conj().T @ each for each in matrices) - np.eye(2**width)).max()
    if not error < _TOLERANCE:
        raise ValueError(
            f"{name} must be unitary, or a channel that keeps the trace; it is off by {error:.2g}."
        )
    if unitary is None:
        return value if isinstance(value, cirq.KrausChannel) else cirq.KrausChannel(matrices)
    if type(value) is cirq.MatrixGate and error < 1e-8:
        return value
    if not width:
        return global_phase(unitary.item())
    # Cirq's reader accepts less error than a matrix in single precision has.
    return cirq.MatrixGate(unitary if error < 1e-8 else polar(unitary.astype(complex))[0], name=name)


def _name(value: cirq.Gate | cirq.Operation) -> str:
    return value.name if isinstance(value, Composite) else type(value).__name__.lstrip("_")
