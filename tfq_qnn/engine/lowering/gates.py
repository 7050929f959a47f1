"""Reduces any Cirq operation to fixed channels and rotations by one symbolic angle."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import NamedTuple

import cirq
import numpy as np
import sympy

MAX_DENSE_WIDTH = 5
_MAX_ROTATION_WIDTH = 3
_MAX_UNDECOMPOSED_WIDTH = 10


@dataclass(frozen=True, eq=False)
class Action:
    """What a gate does, apart from its qubits and angle. Equal gates share one instance.

    `matrices` are Kraus operators; with `phases`, the projectors P of `U(t) = sum(exp(i * phase * t) * P)`.
    """

    matrices: np.ndarray
    phases: np.ndarray | None = None

    @property
    def is_channel(self) -> bool:
        return self.phases is None and len(self.matrices) > 1


class Gate(NamedTuple):
    action: Action
    qubits: tuple[int, ...]
    angle: sympy.Expr | None = None


def lower(operations: Iterable[cirq.Operation], index: Mapping[cirq.Qid, int]) -> list[Gate]:
    """Turns operations into gates on numbered qubits."""
    known: dict[int, tuple[cirq.Gate, list[Gate]]] = {}
    gates = []
    for operation in operations:
        if cirq.is_measurement(operation.gate) or operation.classical_controls:
            raise ValueError(
                f"A circuit must not hold measurements or classical control, found {operation}. "
                "Remove it: the observables say what is measured."
            )
        gate = operation.gate
        if gate is None:
            gates += lower(_decompose(operation), index)
            continue
        if id(gate) not in known:
            known[id(gate)] = gate, [part for part in _lower_gate(gate) if part.qubits]
        qubits = [index[qubit] for qubit in operation.qubits]
        gates += [Gate(action, tuple(qubits[q] for q in local), t) for action, local, t in known[id(gate)][1]]
    return gates


def fixed(matrix: np.ndarray) -> Action:
    return _action(matrix[None])


def _action(matrices: np.ndarray, phases: np.ndarray | None = None) -> Action:
    key = None if phases is None else tuple(phases.tolist())
    return _intern(np.asarray(matrices, complex).tobytes(), matrices.shape, key)


@lru_cache(maxsize=4096)
def _intern(matrices: bytes, shape: tuple[int, ...], phases: tuple[float, ...] | None) -> Action:
    return Action(
        np.frombuffer(matrices, complex).reshape(shape), None if phases is None else np.array(phases)
    )


def _lower_gate(gate: cirq.Gate) -> list[Gate]:
    width = cirq.num_qubits(gate)
    qubits = tuple(range(width))
    if (
        isinstance(gate, cirq.EigenGate)
        and isinstance(gate.exponent, sympy.Basic)
        and gate.exponent.free_symbols
    ):
        scale, angle = _split_scale(gate.exponent)
        if action := _rotation(gate._with_exponent(1.0), scale):
            return [Gate(action, qubits, angle)]
    symbolic = cirq.is_parameterized(gate)
    if symbolic and not cirq.parameter_names(gate):
        gate, symbolic = cirq.resolve_parameters(gate, {"unused": 0}), False
    if symbolic and isinstance(gate, cirq.ControlledGate):
        count = gate.num_controls()
        _check_phase_is_kept(gate.sub_gate)
        return [
            controlled
            for values in gate.control_values.expand()
            for action, local, angle in _lower_gate(gate.sub_gate)
            for controlled in _control(Gate(action, tuple(q + count for q in local), angle), values)
        ]
    line = cirq.LineQubit.range(width)
    if not symbolic and width <= _MAX_UNDECOMPOSED_WIDTH:
        is_small = width <= MAX_DENSE_WIDTH or isinstance(gate, cirq.MatrixGate)
        if is_small and cirq.has_kraus(gate):
            return [Gate(_action(np.array(cirq.kraus(gate))), qubits)]
    return lower(_decompose(gate.on(*line)), dict(zip(line, qubits, strict=True)))


def _split_scale(expression: sympy.Expr) -> tuple[float, sympy.Expr]:
    """Takes out the constant factor, so that it is applied in double precision."""
    if not expression.is_Mul:
        return 1.0, expression
    rest = [factor for factor in expression.args if not factor.is_number]
    scale = prod(_number(factor) for factor in expression.args if factor.is_number)
    return scale, rest[0] if len(rest) == 1 else sympy.Mul(*rest)


_number = lru_cache(maxsize=256)(float)


@lru_cache(maxsize=1024)
def _rotation(gate: cirq.EigenGate, scale: float) -> Action | None:
    if cirq.is_parameterized(gate) or cirq.num_qubits(gate) > MAX_DENSE_WIDTH:
        return None
    half_turns, projectors = zip(*gate._eigen_components(), strict=True)
    return _action(np.array(projectors), np.pi * scale * (np.array(half_turns) + gate.global_shift))


def _decompose(operation: cirq.Operation) -> list[cirq.Operation]:
    parts = cirq.decompose_once(operation, None)
    if parts is None or any(not set(part.qubits) <= set(operation.qubits) for part in parts):
        raise ValueError(
            f"Cannot simulate {operation}: it is neither a small fixed gate or channel nor a rotation, "
            "and Cirq cannot decompose it on its own qubits."
        )
    return parts


def _check_phase_is_kept(gate: cirq.Gate) -> None:
    """Cirq may drop a global phase when it decomposes, and under a control that phase is observable."""
    if isinstance(gate, cirq.EigenGate | cirq.ControlledGate | cirq.PhasedXPowGate):
        return
    line = cirq.LineQubit.range(cirq.num_qubits(gate))
    values = {name: 0.3 + 0.1 * i for i, name in enumerate(sorted(cirq.parameter_names(gate)))}
    parts = cirq.resolve_parameters(cirq.Circuit(_decompose(gate.on(*line))), values)
    if not np.allclose(parts.unitary(line), cirq.unitary(cirq.resolve_parameters(gate, values))):
        raise ValueError(
            f"Cannot simulate a controlled {gate} with symbols; write it as controlled rotations."
        )


def _control(gate: Gate, values: tuple[int, ...]) -> Iterator[Gate]:
    """Applies `gate` where qubits 0, 1, ... hold `values`."""
    action, controls = gate.action, tuple(range(len(values)))
    if not values:
        yield gate
        return
    qubits = controls + gate.qubits
    if action.phases is None and len(qubits) > MAX_DENSE_WIDTH:
        line = [cirq.LineQubit(q) for q in qubits]
        wide = cirq.ControlledGate(cirq.MatrixGate(action.matrices[0]), control_values=values)
        yield from lower([wide.on(*line)], {qubit: qubit.x for qubit in line})
    elif (
        action.phases is not None and action.matrices.shape == (2, 2, 2) and len(qubits) > _MAX_ROTATION_WIDTH
    ):
        # Two half rotations around controlled flips of their axis, and the mean phase on the controls.
        mean, spread = action.phases.mean(), action.phases - action.phases.mean()
        axis = np.linalg.eigh(action.matrices[0])[1]
        flip = list(_control(Gate(fixed(axis[:, ::-1] @ axis.conj().T), gate.qubits), values))
        for sign in (-0.5, 0.5):
            yield from flip
            yield gate._replace(action=_action(action.matrices, sign * spread))
        if abs(mean) > 1e-12:
            phase = _action(np.array([np.diag([1, 0]), np.diag([0, 1])]), mean * np.eye(2)[values[-1]])
            yield from _control(Gate(phase, controls[-1:], gate.angle), values[:-1])
    else:
        active = np.diag(np.eye(2 ** len(values))[cirq.big_endian_bits_to_int(values)])
        idle = np.kron(np.eye(len(active)) - active, np.eye(action.matrices.shape[-1]))
        matrices = np.array([np.kron(active, matrix) for matrix in action.matrices])
        if action.phases is None:
            yield Gate(fixed(matrices[0] + idle), qubits)
        else:
            yield Gate(_action(np.array([*matrices, idle]), np.append(action.phases, 0)), qubits, gate.angle)
