"""Decomposes a gate exactly, with the global phase that a control would make visible."""

import cmath
from collections.abc import Iterator, Sequence

import cirq
import numpy as np
import sympy

from .gates import pauli_rotation
from .standard_gates import Phase

_MAX_CHECKED_QUBITS = 12
_MAX_DIAGONALISED_QUBITS = 3


def own_parts(gate: cirq.Gate, qubits: Sequence[cirq.Qid]) -> list[cirq.Operation] | None:
    """Returns exact parts where Cirq's are missing or wrong, and otherwise None."""
    if isinstance(gate, cirq.PauliStringPhasorGate):
        return list(_phasor(gate, qubits))
    if isinstance(gate, cirq.BaseDensePauliString):
        paulis = [pauli.on(qubit) for pauli, qubit in zip(gate, qubits, strict=True) if pauli != cirq.I]
        return [*paulis, global_phase(gate.coefficient).on()]
    is_rotation = isinstance(gate, cirq.EigenGate) and cirq.is_parameterized(gate.exponent)
    if is_rotation and len(qubits) <= _MAX_DIAGONALISED_QUBITS:
        return _diagonalised(gate, qubits)  # type: ignore[arg-type]
    return None


def global_phase(coefficient: complex | sympy.Expr) -> cirq.Gate:
    """Returns the gate that multiplies by a number, or by an expression such as `exp(I * t)` or `1j**t`."""
    if not cirq.parameter_names(coefficient):
        if np.isclose(abs(number := complex(coefficient)), 1):
            return cirq.GlobalPhaseGate(number)
    else:
        powers = [factor.as_base_exp() for factor in sympy.Mul.make_args(coefficient)]
        if all(base.is_number and base != 0 for base, _ in powers):
            logarithm = sympy.Add(*(cmath.log(complex(base)) * exponent for base, exponent in powers))
            terms = [
                term.as_independent(*term.free_symbols) for term in sympy.Add.make_args(logarithm.expand())
            ]
            scales = [complex(scale) / (1j * np.pi) for scale, _ in terms]
            if np.allclose(np.imag(scales), 0):
                return Phase(exponent=sum(s.real * rest for s, (_, rest) in zip(scales, terms, strict=True)))
    raise ValueError(f"A gate's coefficient must have modulus 1, as exp(I*t) does; got {coefficient}.")


def overlap(operation: cirq.Operation, parts: Sequence[cirq.Operation]) -> complex:
    """Returns the phase that the parts lack, or a smaller number if they do something else.

    Both must be bound. Where the operation is too wide or has no matrix, the parts define it.
    """
    qubits = operation.qubits
    if len(qubits) > _MAX_CHECKED_QUBITS:
        return 1
    state = cirq.testing.random_superposition(2 ** len(qubits), random_state=0).reshape((2,) * len(qubits))

    def apply(operations: Sequence[cirq.Operation]) -> np.ndarray | None:
        arguments = cirq.ApplyUnitaryArgs(state.copy(), np.empty_like(state), range(len(qubits)))
        return cirq.apply_unitaries(operations, qubits, arguments, None)

    whole, pieces = apply([operation]), apply(parts)
    return 1 if whole is None or pieces is None else complex(np.vdot(pieces, whole))


def _phasor(gate: cirq.PauliStringPhasorGate, qubits: Sequence[cirq.Qid]) -> Iterator[cirq.Operation]:
    """Cirq's own parts treat an identity in the string as Z."""
    paulis = {q: pauli for q, pauli in zip(qubits, gate.dense_pauli_string, strict=True) if pauli != cirq.I}
    if paulis:
        yield from pauli_rotation(paulis, gate.exponent_neg - gate.exponent_pos)
    yield Phase(exponent=sympy.sympify(gate.exponent_pos, strict=True)).on()


def _diagonalised(gate: cirq.EigenGate, qubits: Sequence[cirq.Qid]) -> list[cirq.Operation] | None:
    if cirq.is_parameterized(gate._with_exponent(1.0)):
        return None
    generator = sum((turns + gate.global_shift) * projector for turns, projector in gate._eigen_components())
    half_turns, basis = np.linalg.eigh(np.asarray(generator))
    steps = [
        cirq.MatrixGate(basis.conj().T),
        cirq.DiagonalGate([np.pi * turns * gate.exponent for turns in half_turns.round(14).tolist()]),
        cirq.MatrixGate(basis),
    ]
    return [step.on(*qubits) for step in steps]
