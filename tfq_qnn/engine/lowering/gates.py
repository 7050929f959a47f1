"""Reduces any Cirq operation to fixed channels and rotations by one symbolic angle."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import prod
from typing import Any, NamedTuple

import cirq
import numpy as np
import sympy
from scipy.linalg import schur

MAX_DENSE_WIDTH = 5
_MAX_ROTATION_WIDTH = 3
_MAX_UNDECOMPOSED_WIDTH = 10
_EXACTLY_DECOMPOSED = (
    *(cirq.EigenGate, cirq.PhasedXPowGate, cirq.PhasedXZGate, cirq.FSimGate),
    *(cirq.IdentityGate, cirq.MatrixGate),
)
# The commonest gates whose eigenspaces depend on their type alone.
_PLAIN_ROTATIONS: dict[type, cirq.EigenGate] = {
    type(gate): gate
    for gate in (
        *(cirq.rx(1), cirq.ry(1), cirq.rz(1), cirq.XPowGate(), cirq.YPowGate(), cirq.ZPowGate()),
        *(cirq.XX, cirq.YY, cirq.ZZ, cirq.CZ, cirq.CNOT),
    )
}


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
    """Turns operations into gates on numbered qubits, equal to them up to a global phase."""
    return [gate for gate in _lower(operations, index) if gate.qubits]


def _lower(
    operations: Iterable[cirq.Operation], index: Mapping[cirq.Qid, int], room: int = MAX_DENSE_WIDTH
) -> list[Gate]:
    """Keeps global phases, as gates without qubits, for a control to act on.

    A gate that is defined by its parts becomes one matrix only if it fits the `room` beside its controls.
    """
    # Each entry holds its gate, so that the id in its key stays taken.
    known: dict[Hashable, tuple[cirq.Gate, list[Gate]]] = {}
    gates = []
    for operation in operations:
        # A controlled operation makes a new gate each time it is asked for one.
        if isinstance(operation, cirq.ControlledOperation):
            gate, controls = operation.sub_operation.gate, operation.control_values
        else:
            gate, controls = operation.gate, None
        if gate is None:
            _check_is_deferred(operation)
            gates += _lower(_decompose(operation), index, room)
            continue
        if (key := (id(gate), controls)) not in known:
            known[key] = gate, _lower_gate(gate if controls is None else operation.gate, room)  # type: ignore[arg-type]
        qubits = [index[qubit] for qubit in operation.qubits]
        gates += [Gate(action, tuple(qubits[q] for q in local), t) for action, local, t in known[key][1]]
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


def _lower_gate(gate: cirq.Gate, room: int) -> list[Gate]:
    width = cirq.num_qubits(gate)
    qubits = tuple(range(width))
    if (
        isinstance(gate, cirq.EigenGate)
        and isinstance(gate.exponent, sympy.Basic)
        and not gate.exponent.is_number
    ):
        scale, angle = _split_scale(gate.exponent)
        if action := _rotation(gate, scale):
            return [Gate(action, qubits, angle)]
    _check_is_deferred(gate)
    symbolic = cirq.is_parameterized(gate)
    if symbolic and isinstance(gate, cirq.EigenGate) and not cirq.parameter_names(gate):
        gate, symbolic = gate._with_exponent(float(gate.exponent)), False
    if isinstance(gate, cirq.ControlledGate) and (symbolic or cirq.has_unitary(gate.sub_gate)):
        return list(_lower_controlled(gate, room))
    widest = _MAX_UNDECOMPOSED_WIDTH if isinstance(gate, cirq.MatrixGate) else MAX_DENSE_WIDTH
    if not symbolic and width <= (widest if _has_own_matrix(gate) else max(room, 1)):
        if (unitary := cirq.unitary(gate, None)) is not None:
            return [Gate(fixed(unitary), qubits)]
        if (kraus := cirq.kraus(gate, None)) is not None:
            return [Gate(_action(np.array(kraus)), qubits)]
    line = cirq.LineQubit.range(width)
    return _lower(_decompose(cirq.GateOperation(gate, line)), dict(zip(line, qubits, strict=True)), room)


def _lower_controlled(gate: cirq.ControlledGate, room: int) -> Iterator[Gate]:
    count, inner = gate.num_controls(), gate.sub_gate
    is_dense = cirq.num_qubits(inner) <= MAX_DENSE_WIDTH and not cirq.is_parameterized(inner)
    # Cirq may drop a global phase when it decomposes, and under a control that phase is observable.
    if _has_own_matrix(inner) and not is_dense and not isinstance(inner, _EXACTLY_DECOMPOSED):
        raise ValueError(f"Cannot simulate a controlled {inner} as it is; bring it into standard form first.")
    parts = [
        part._replace(qubits=tuple(q + count for q in part.qubits))
        for part in _lower_gate(inner, room - count)
    ]
    for values, part in product(gate.control_values.expand(), parts):
        yield from _control(part, dict(enumerate(map(int, values))))


def _has_own_matrix(gate: cirq.Gate) -> bool:
    return any(hasattr(gate, method) for method in ("_unitary_", "_apply_unitary_", "_kraus_", "_mixture_"))


def _check_is_deferred(value: cirq.Gate | cirq.Operation) -> None:
    if isinstance(value, cirq.MeasurementGate | cirq.ClassicallyControlledOperation):
        raise ValueError(f"The engine takes circuits whose measurements are deferred; found {value}.")


def _split_scale(expression: sympy.Expr) -> tuple[float, sympy.Expr]:
    """Takes out the constant factor, so that it is applied in double precision."""
    if not expression.is_Mul:
        return 1.0, expression
    rest = [factor for factor in expression.args if not factor.is_number]
    scale = prod(_number(factor) for factor in expression.args if factor.is_number)
    return scale, rest[0] if len(rest) == 1 else sympy.Mul(*rest)


_number = lru_cache(maxsize=256)(float)


def _rotation(gate: cirq.EigenGate, scale: float) -> Action | None:
    # Cirq's equality would take two global shifts for one where they agree at a single exponent.
    if type(gate) in _PLAIN_ROTATIONS:
        return _plain_rotation(type(gate), gate.global_shift, scale)
    unit = gate._with_exponent(1.0)
    if cirq.is_parameterized(unit) or cirq.num_qubits(unit) > MAX_DENSE_WIDTH:
        return None
    return _eigen_action(unit, gate.global_shift, scale)


@lru_cache(maxsize=1024)
def _plain_rotation(kind: type[cirq.EigenGate], shift: float, scale: float) -> Action:
    return _eigen_action(_PLAIN_ROTATIONS[kind], shift, scale)


def _eigen_action(gate: cirq.EigenGate, shift: float, scale: float) -> Action:
    half_turns, projectors = zip(*gate._eigen_components(), strict=True)
    return _action(np.array(projectors), np.pi * scale * (np.array(half_turns) + shift))


def _decompose(operation: cirq.Operation) -> list[cirq.Operation]:
    parts = cirq.decompose_once(operation, None)
    if parts is None or any(not set(part.qubits) <= set(operation.qubits) for part in parts):
        raise ValueError(
            f"Cannot simulate {operation}: it is neither a small fixed gate or channel nor a rotation, "
            "and Cirq cannot decompose it on its own qubits."
        )
    return parts


def _control(gate: Gate, controls: dict[int, int]) -> Iterator[Gate]:
    """Applies `gate` where each qubit in `controls` holds its value."""
    action, width = gate.action, len(controls) + len(gate.qubits)
    is_rotation = action.phases is not None
    if not controls:
        yield gate
    elif is_rotation and len(gate.qubits) == 1 and width > _MAX_ROTATION_WIDTH and len(action.matrices) == 2:
        yield from _by_flips(gate, controls)
    elif width <= MAX_DENSE_WIDTH:
        yield _dense(gate, controls)
    elif is_rotation or len(gate.qubits) != 1:
        yield from _by_phases(gate, controls)
    else:
        line: list[Any] = [cirq.LineQubit(qubit) for qubit in (*controls, *gate.qubits)]
        flips = [cirq.X(cirq.LineQubit(qubit)) for qubit, value in controls.items() if not value]
        parts = cirq.decompose_multi_controlled_rotation(action.matrices[0], line[:-1], line[-1])
        yield from _lower([*flips, *parts, *flips], {qubit: qubit.x for qubit in line})


def _dense(gate: Gate, controls: dict[int, int]) -> Gate:
    action, qubits = gate.action, (*controls, *gate.qubits)
    active = np.diag(np.eye(2 ** len(controls))[cirq.big_endian_bits_to_int(controls.values())])
    idle = np.kron(np.eye(len(active)) - active, np.eye(action.matrices.shape[-1]))
    matrices = np.array([np.kron(active, matrix) for matrix in action.matrices])
    if action.phases is None:
        return Gate(fixed(matrices[0] + idle), qubits)
    return Gate(_action(np.array([*matrices, idle]), np.append(action.phases, 0)), qubits, gate.angle)


def _by_flips(gate: Gate, controls: dict[int, int]) -> Iterator[Gate]:
    """Two half rotations around controlled flips of their axis, and the mean phase on the controls."""
    projectors, phases = gate.action.matrices, np.asarray(gate.action.phases)
    axis = np.linalg.eigh(projectors[0])[1]
    flip = list(_control(Gate(fixed(axis[:, ::-1] @ axis.conj().T), gate.qubits), controls))
    for sign in (-0.5, 0.5):
        yield from flip
        yield gate._replace(action=_action(projectors, sign * (phases - phases.mean())))
    yield from _phase(phases.mean(), gate.angle, controls)


def _by_phases(gate: Gate, controls: dict[int, int]) -> Iterator[Gate]:
    """Changes to the gate's eigenbasis, where it is one phase for each basis state."""
    matrices = gate.action.matrices
    if gate.action.phases is None:
        diagonal, basis = schur(matrices[0], output="complex")
        phases = np.angle(np.diag(diagonal))
    else:
        phases, basis = np.linalg.eigh(np.tensordot(gate.action.phases, matrices, 1))
    yield Gate(fixed(basis.conj().T), gate.qubits)
    for bits, phase in zip(product((0, 1), repeat=len(gate.qubits)), phases, strict=True):
        yield from _phase(phase, gate.angle, controls | dict(zip(gate.qubits, bits, strict=True)))
    yield Gate(fixed(basis), gate.qubits)


def _phase(phase: float, angle: sympy.Expr | None, where: dict[int, int]) -> Iterator[Gate]:
    """Multiplies one basis state of some qubits by exp(i * phase), or by exp(i * phase * angle)."""
    if abs(phase) > 1e-12:
        *controls, (target, value) = where.items()
        phases = phase * np.eye(2)[value]
        projectors = np.array([np.diag([1, 0]), np.diag([0, 1])])
        action = fixed(np.diag(np.exp(1j * phases))) if angle is None else _action(projectors, phases)
        yield from _control(Gate(action, (target,), angle), dict(controls))
