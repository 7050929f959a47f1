"""The gates of a circuit in standard form, and how their angles change.

Cirq saves, binds or decomposes some of its gates wrongly. The types listed here are tested to be right, and
`flat_circuit` writes every other gate in them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import cirq
import numpy as np
import sympy
from cirq.ops import AbstractControlValues

# A wider gate's own steps are far shorter than a synthesis of its matrix.
MAX_MATRIX_QUBITS = 2

Change = Callable[[sympy.Expr], Any]


@cirq.value_equality
class Composite(cirq.Gate):
    """One gate, as noise and drawings count them, made of standard gates on `LineQubit.range(width)`."""

    def __init__(self, name: str, width: int, operations: Iterable[cirq.Operation]) -> None:
        self.name, self.width, self.operations = name, width, tuple(operations)

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(cirq.parameter_names(self.operations))

    def _num_qubits_(self) -> int:
        return self.width

    def _decompose_(self, qubits: Sequence[cirq.Qid]) -> list[cirq.Operation]:
        return on_qubits(self.operations, qubits)

    def _has_unitary_(self) -> bool:
        return not self._names

    def _is_parameterized_(self) -> bool:
        return bool(self._names)

    def _parameter_names_(self) -> frozenset[str]:
        return self._names

    def _resolve_parameters_(self, resolver: cirq.ParamResolver, recursive: bool) -> cirq.Gate:
        return change_angles(self, lambda angle: resolver.value_of(angle, recursive))

    def _circuit_diagram_info_(self, args: cirq.CircuitDiagramInfoArgs) -> list[str]:
        return [f"{self.name}[{place + 1}]" for place in range(self.width)] if self.width > 1 else [self.name]

    def _value_equality_values_(self) -> Any:
        return self.width, self.operations

    def _json_dict_(self) -> dict[str, Any]:
        return {"name": self.name, "width": self.width, "operations": self.operations}

    @classmethod
    def _json_namespace_(cls) -> str:
        return "tfq_qnn"

    def __repr__(self) -> str:
        return f"Composite({self.name!r}, {self.width}, {self.operations!r})"

    def __str__(self) -> str:
        return self.name


class Phase(cirq.EigenGate):
    """The global phase exp(i pi exponent) with a real symbolic exponent. It shows only under a control."""

    def _num_qubits_(self) -> int:
        return 0

    def _eigen_components(self) -> list[tuple[float, np.ndarray]]:
        return [(1, np.eye(1))]

    @classmethod
    def _json_namespace_(cls) -> str:
        return "tfq_qnn"

    def __repr__(self) -> str:
        return f"Phase(exponent={self.exponent!r})"


ROTATIONS = frozenset(
    {
        *(cirq.XPowGate, cirq.YPowGate, cirq.ZPowGate, cirq.HPowGate, cirq.Rx, cirq.Ry, cirq.Rz),
        *(cirq.XXPowGate, cirq.YYPowGate, cirq.ZZPowGate, cirq.MSGate, cirq.CXPowGate, cirq.CZPowGate),
        *(cirq.SwapPowGate, cirq.ISwapPowGate, cirq.PhasedISwapPowGate, cirq.FSimGate),
        *(cirq.PhasedXPowGate, cirq.PhasedXZGate, cirq.CCXPowGate, cirq.CCZPowGate, Phase),
    }
)
FIXED_GATES = frozenset({*map(type, (cirq.X, cirq.Y, cirq.Z)), cirq.IdentityGate, cirq.CSwapGate})
NAMED_CHANNELS = frozenset(
    {
        *(cirq.DepolarizingChannel, cirq.AsymmetricDepolarizingChannel, cirq.AmplitudeDampingChannel),
        *(cirq.GeneralizedAmplitudeDampingChannel, cirq.PhaseDampingChannel, cirq.PhaseFlipChannel),
        *(cirq.BitFlipChannel, cirq.ResetChannel),
    }
)


def change_angles(gate: cirq.Gate, change: Change) -> cirq.Gate:
    """Builds a standard gate anew from its fields, with `change` applied to the symbolic ones.

    `cirq.resolve_parameters` would forget a `PhasedISwapPowGate`'s global shift.
    """
    if isinstance(gate, Composite):
        if not cirq.is_parameterized(gate):
            return gate
        operations = [
            change_gate(each, lambda inner: change_angles(inner, change)) for each in gate.operations
        ]
        return as_one_gate(gate.name, gate.width, operations)
    if type(gate) not in ROTATIONS:
        return gate
    fields = gate._json_dict_()
    changed = {name: change(value) for name, value in fields.items() if isinstance(value, sympy.Basic)}
    if all(value is fields[name] for name, value in changed.items()):
        return gate
    if isinstance(gate, Phase) and not isinstance(changed["exponent"], sympy.Basic):
        return cirq.GlobalPhaseGate(np.exp(1j * np.pi * changed["exponent"]))
    return type(gate)(**{**fields, **changed})


def as_one_gate(name: str, width: int, operations: Sequence[cirq.Operation]) -> cirq.Gate:
    """Joins standard gates on `LineQubit.range(width)`. A small gate without symbols becomes its matrix."""
    gate = Composite(name, width, operations)
    if 0 < width <= MAX_MATRIX_QUBITS and not cirq.is_parameterized(gate):
        return cirq.MatrixGate(cirq.unitary(gate), name=name)
    return gate


def change_gate(operation: cirq.Operation, change: Callable[[cirq.Gate], cirq.Gate]) -> cirq.Operation:
    """Applies `change` to the gate under an operation's controls and conditions."""
    inner, wrap = unwrap(operation)
    if inner.gate is None or (gate := change(inner.gate)) is inner.gate:
        return operation
    return wrap(gate.on(*inner.qubits))


def unwrap(operation: cirq.Operation) -> tuple[cirq.Operation, Callable[[cirq.Operation], cirq.Operation]]:
    """Returns the operation under all controls and conditions, and a function that puts those on another."""
    operation = operation.untagged
    if isinstance(operation, cirq.ClassicallyControlledOperation):
        conditions = sorted(operation.classical_controls, key=repr)
        inner, wrap = unwrap(operation.without_classical_controls())
        return inner, lambda other: wrap(other).with_classical_controls(*conditions)
    if isinstance(operation, cirq.ControlledOperation):
        controls, values = operation.controls, _as_integers(operation.control_values)
        inner, wrap = unwrap(operation.sub_operation)
        return inner, lambda other: cirq.ControlledOperation(controls, wrap(other), values)
    if isinstance(gate := operation.gate, cirq.ControlledGate):
        controls, targets = operation.qubits[: gate.num_controls()], operation.qubits[gate.num_controls() :]
        return unwrap(cirq.ControlledOperation(controls, gate.sub_gate.on(*targets), gate.control_values))
    return operation, _itself


def written_out(operations: Iterable[cirq.Operation]) -> Iterator[cirq.Operation]:
    """Yields standard operations with each `Composite` replaced by its parts."""
    for operation in operations:
        inner, wrap = unwrap(operation)
        if isinstance(inner.gate, Composite):
            yield from map(wrap, written_out(on_qubits(inner.gate.operations, inner.qubits)))
        else:
            yield operation


def on_qubits(operations: Iterable[cirq.Operation], qubits: Sequence[cirq.Qid]) -> list[cirq.Operation]:
    """Moves operations from `LineQubit(i)` to `qubits[i]`."""
    return [each.with_qubits(*(qubits[qubit.x] for qubit in each.qubits)) for each in operations]  # type: ignore[attr-defined]


def _as_integers(values: AbstractControlValues) -> AbstractControlValues:
    """Cirq's matrix is wrong for control values given as booleans."""
    if isinstance(values, cirq.ProductOfSums | cirq.SumOfProducts):
        return type(values)([tuple(map(int, row)) for row in values])
    return values


def _itself(operation: cirq.Operation) -> cirq.Operation:
    return operation
