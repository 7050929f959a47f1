"""Rewrites any circuit in the gates and angles that TensorFlow Quantum can serialise."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product

import cirq
import numpy as np
import sympy

from .conversion import elementary
from .gates import is_gate, pauli_rotation
from .standard import standard_operations
from .standard_gates import MAX_MATRIX_QUBITS, NAMED_CHANNELS, Composite, Phase, on_qubits

_POWERS = (
    *(cirq.XPowGate, cirq.YPowGate, cirq.ZPowGate, cirq.HPowGate, cirq.XXPowGate, cirq.YYPowGate),
    *(cirq.ZZPowGate, cirq.CZPowGate, cirq.CXPowGate, cirq.SwapPowGate, cirq.ISwapPowGate),
)
_Controls = tuple[tuple[cirq.Qid, int], ...]


def tfq_operations(
    operations: Iterable[cirq.Operation],
    symbol_for: Callable[[sympy.Expr], sympy.Symbol],
    shiftable: bool = False,
) -> list[cirq.Operation]:
    """Returns equivalent operations, up to a global phase, whose exponents are a number times a symbol.

    Args:
        operations: Gates and one-qubit channels; see `defer_measurements`.
        symbol_for: Names the non-constant factor of each term of an exponent.
        shiftable: Leaves no symbol under a control, where TFQ's parameter shift is silently wrong.
    """

    def rewrite(operation: cirq.Operation, controls: _Controls) -> Iterator[cirq.Operation]:
        gate, qubits = operation.gate, operation.qubits
        if isinstance(gate, cirq.ControlledGate):
            count = gate.num_controls()
            for values in gate.control_values.expand():
                yield from rewrite(
                    gate.sub_gate.on(*qubits[count:]),
                    (*controls, *zip(qubits, values, strict=False)),
                )
        elif isinstance(gate, Composite):
            for part in on_qubits(gate.operations, qubits):
                yield from rewrite(part, controls)
        elif isinstance(gate, cirq.CCXPowGate | cirq.CCZPowGate):
            if gate.global_shift:
                yield from rewrite(Phase(exponent=gate.exponent * gate.global_shift).on(), controls)
            pauli = cirq.X if isinstance(gate, cirq.CCXPowGate) else cirq.Z
            yield from rewrite(pauli(qubits[2]) ** gate.exponent, (*controls, (qubits[0], 1), (qubits[1], 1)))
        elif not qubits:
            if controls:
                turns = (
                    gate.exponent if isinstance(gate, Phase) else np.angle(cirq.unitary(gate).item()) / np.pi
                )
                qubit, value = controls[-1]
                phase = cirq.ZPowGate(exponent=turns if value else -turns, global_shift=value - 1)
                yield from rewrite(phase.on(qubit), controls[:-1])
        elif isinstance(gate, _POWERS):
            for scale, rest in _terms(sympy.sympify(gate.exponent, strict=True)):
                exponent = scale if rest is None else scale * symbol_for(rest)
                if shiftable and controls and rest is not None:
                    yield from pauli_rotations(gate, exponent, qubits, controls)
                else:
                    yield _controlled(gate._with_exponent(exponent).on(*qubits), controls)
        elif type(gate) in NAMED_CHANNELS and len(qubits) == 1:
            yield operation
        else:
            for part in _decomposed(operation, keep_phase=bool(controls)):
                yield from rewrite(part, controls)

    return [result for operation in standard_operations(operations) for result in rewrite(operation, ())]


def _terms(exponent: sympy.Expr, factor: float = 1.0) -> Iterator[tuple[float, sympy.Expr | None]]:
    """Splits a sum into numbers and what they multiply, or None for a constant."""
    for term in sympy.Add.make_args(exponent):
        if not term.free_symbols:
            yield factor * float(term), None
            continue
        scale, rest = term.as_independent(*term.free_symbols, as_Add=False)
        if rest.is_Add:  # As in rx(t + 1), whose exponent is (t + 1) / pi.
            yield from _terms(rest, factor * float(scale))
        else:
            yield factor * float(scale), rest


def _controlled(operation: cirq.Operation, controls: _Controls) -> cirq.Operation:
    if not controls:
        return operation
    qubits, values = zip(*controls, strict=True)
    return cirq.ControlledOperation(qubits, operation, values)


def _decomposed(operation: cirq.Operation, keep_phase: bool) -> list[cirq.Operation]:
    if not is_gate(operation):
        raise ValueError(
            f"TensorFlow Quantum runs gates and Cirq's named one-qubit channels, not {operation}; "
            "use backend='fast'."
        )
    if not isinstance(gate := operation.gate, cirq.MatrixGate):
        return cirq.decompose_once(operation)
    # Cirq decomposes a matrix correctly only on qubits in sorted order.
    line = cirq.LineQubit.range(len(operation.qubits))
    if len(line) <= MAX_MATRIX_QUBITS:
        parts = cirq.decompose_once(gate.on(*line))
    else:
        parts = list(elementary(cirq.Circuit(gate.on(*line))).all_operations())
    if keep_phase:
        phase = np.vdot(cirq.Circuit(parts).unitary(line), cirq.unitary(gate))
        parts.append(cirq.global_phase_operation(phase / abs(phase)))
    return on_qubits(parts, operation.qubits)


def pauli_rotations(
    gate: cirq.EigenGate, exponent: sympy.Expr, qubits: Sequence[cirq.Qid], controls: _Controls
) -> Iterator[cirq.Operation]:
    """Writes a controlled rotation as rotations about Pauli strings, each with two eigenvalues."""
    if isinstance(gate, cirq.HPowGate):  # Its Pauli terms alone do not commute.
        yield cirq.Y(*qubits) ** 0.25
        yield from pauli_rotations(cirq.XPowGate(global_shift=gate.global_shift), exponent, qubits, controls)
        yield cirq.Y(*qubits) ** -0.25
        return
    generator = sum((turns + gate.global_shift) * projector for turns, projector in gate._eigen_components())
    basis = cirq.kron_bases(cirq.PAULI_BASIS, repeat=len(qubits))
    terms = cirq.expand_matrix_in_orthogonal_basis(np.asarray(generator), basis).clean(atol=1e-12)
    for (letters, weight), chosen in product(terms.items(), product((False, True), repeat=len(controls))):
        picked = [control for control, is_chosen in zip(controls, chosen, strict=True) if is_chosen]
        paulis = {**dict(zip(qubits, letters, strict=True)), **{qubit: "Z" for qubit, _ in picked}}
        if support := {qubit: letter for qubit, letter in paulis.items() if letter != "I"}:
            size = complex(weight).real * (-1) ** sum(value for _, value in picked) / 2 ** len(controls)
            yield from pauli_rotation(support, -2 * size * exponent)
