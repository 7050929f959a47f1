"""Qiskit's circuits as Cirq's."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import cirq
import sympy

from .conversion import synthesiser
from .gates import in_order, line
from .standard import standard_operations
from .standard_gates import Phase, as_one_gate

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


def _half_turns(angle: Any) -> Any:
    return angle / (sympy.pi if isinstance(angle, sympy.Basic) else float(sympy.pi))


def _power(kind: type[cirq.EigenGate], shift: float, angle: Any) -> cirq.Gate:
    return kind(exponent=_half_turns(angle), global_shift=shift)


def _u(theta: Any, phi: Any, lam: Any) -> cirq.Gate:
    steps = _power(cirq.ZPowGate, 0, lam), cirq.ry(theta), _power(cirq.ZPowGate, 0, phi)
    return as_one_gate("U", 1, [step.on(cirq.LineQubit(0)) for step in steps])


_FIXED: dict[str, cirq.Gate] = {
    **{"id": cirq.I, "x": cirq.X, "y": cirq.Y, "z": cirq.Z, "h": cirq.H, "sx": cirq.X**0.5},
    **{"s": cirq.S, "sdg": cirq.S**-1, "t": cirq.T, "tdg": cirq.T**-1, "sxdg": cirq.X**-0.5},
    **{"cx": cirq.CNOT, "cz": cirq.CZ, "swap": cirq.SWAP, "iswap": cirq.ISWAP},
    **{"ccx": cirq.TOFFOLI, "ccz": cirq.CCZ, "cswap": cirq.FREDKIN, "reset": cirq.ResetChannel()},
}
_PARAMETERISED: dict[str, Callable[..., cirq.Gate]] = {
    "rx": cirq.rx,
    "ry": cirq.ry,
    "rz": cirq.rz,
    "p": partial(_power, cirq.ZPowGate, 0),
    "cp": partial(_power, cirq.CZPowGate, 0),
    "rxx": partial(_power, cirq.XXPowGate, -0.5),
    "ryy": partial(_power, cirq.YYPowGate, -0.5),
    "rzz": partial(_power, cirq.ZZPowGate, -0.5),
    "u": _u,
}


def from_qiskit(circuit: "QuantumCircuit") -> cirq.Circuit:
    """Returns a Qiskit circuit as Cirq's, global phase included.

    Qubit i becomes `line(n)[i]`, parameters become symbols of the same names, and a measurement into
    classical bit i gets the key "ci". `if_test` on a bit or a register becomes classical control.

    Example:
        >>> import qiskit
        >>> program = qiskit.QuantumCircuit(1)
        >>> _ = program.ry(qiskit.circuit.Parameter("t"), 0)
        >>> print(from_qiskit(program))
        (0, 0): ───Ry(t)───
    """
    if not is_qiskit(circuit):
        raise ValueError(f"`circuit` must be a qiskit.QuantumCircuit; got {type(circuit).__name__}.")
    keys = [f"c{number}" for number in range(circuit.num_clbits)]
    return in_order(standard_operations(_convert(circuit, line(circuit.num_qubits), keys, set())))


def as_cirq(value: Any) -> Any:
    """Converts a Qiskit circuit, and returns anything else as it is."""
    return from_qiskit(value) if is_qiskit(value) else value


def qubits_of(circuit: Any) -> frozenset[cirq.Qid]:
    """Returns the qubits of a Cirq circuit, or those that a Qiskit circuit's become, idle or not."""
    return frozenset(line(circuit.num_qubits) if is_qiskit(circuit) else circuit.all_qubits())


def is_circuit(value: Any) -> bool:
    """Returns whether `value` is a Cirq or Qiskit circuit."""
    return isinstance(value, cirq.AbstractCircuit) or is_qiskit(value)


def is_qiskit(value: Any) -> bool:
    """Returns whether `value` is a Qiskit circuit, without importing Qiskit."""
    return isinstance(value, getattr(sys.modules.get("qiskit"), "QuantumCircuit", ()))


def _convert(
    circuit: "QuantumCircuit", qubits: Sequence[cirq.Qid], keys: Sequence[str], written: set[str]
) -> Iterator[cirq.Operation]:
    """Yields a circuit's operations on the given qubits and keys. `written` collects the measured keys."""
    qubit_of, key_of = (
        dict(zip(circuit.qubits, qubits, strict=True)),
        dict(zip(circuit.clbits, keys, strict=True)),
    )
    if (phase := _angle(circuit.global_phase)) != 0:
        yield Phase(exponent=sympy.sympify(_half_turns(phase), strict=True)).on()
    for step in circuit.data:
        targets, own_keys = [qubit_of[q] for q in step.qubits], [key_of[bit] for bit in step.clbits]
        if step.name == "if_else":
            yield from _branches(step.operation, targets, own_keys, key_of, written)
        elif step.is_control_flow():
            raise ValueError(
                f"Of Qiskit's control flow, only `if_test` can be converted; write out the {step.name}."
            )
        elif step.name == "measure":
            written.update(own_keys)
            yield cirq.measure(*targets, key=own_keys[0])
        elif step.name not in ("barrier", "delay"):
            yield from _instruction(step.operation, targets, own_keys, written)


def _instruction(
    operation: Any, qubits: Sequence[cirq.Qid], keys: Sequence[str], written: set[str]
) -> Iterator[cirq.Operation]:
    from qiskit import QuantumCircuit
    from qiskit.circuit import ControlledGate

    is_standard = _is_standard(operation)
    if is_standard and operation.name in _FIXED:
        yield _FIXED[operation.name].on(*qubits)
    elif is_standard and operation.name in _PARAMETERISED:
        yield _PARAMETERISED[operation.name](*map(_angle, operation.params)).on(*qubits)
    elif operation.name in ("unitary", "kraus") and all(hasattr(each, "shape") for each in operation.params):
        # Cirq's matrices have the first qubit as the highest bit, and Qiskit's as the lowest.
        matrices = operation.params
        gate = cirq.MatrixGate(matrices[0]) if operation.name == "unitary" else cirq.KrausChannel(matrices)
        yield gate.on(*qubits[::-1])
    elif isinstance(operation, ControlledGate) and _is_plainly_controlled(operation):
        count = operation.num_ctrl_qubits
        values = [operation.ctrl_state >> place & 1 for place in range(count)]
        for part in _instruction(operation.base_gate, qubits[count:], [], written):
            yield cirq.ControlledOperation(qubits[:count], part, values)
    elif is_standard and qubits:  # It stays one gate, so that noise follows it once.
        parts = _convert(operation.definition, cirq.LineQubit.range(len(qubits)), [], written)
        yield as_one_gate(operation.name, len(qubits), standard_operations(parts)).on(*qubits)
    elif (definition := getattr(operation, "definition", None)) is not None:
        yield from _convert(definition, qubits, keys, written)
    else:
        alone = QuantumCircuit(len(qubits), len(keys))
        alone.append(operation, alone.qubits, alone.clbits)
        yield from _convert(_synthesised(alone, operation.name), qubits, keys, written)


@cache
def _standard_classes() -> dict[str, type]:
    from qiskit.circuit.library import get_standard_gate_name_mapping

    return {name: gate.base_class for name, gate in get_standard_gate_name_mapping().items()}


def _is_standard(operation: Any) -> bool:
    """A user's own gate may take any name, so a standard one is known by its class too."""
    return isinstance(operation, _standard_classes().get(operation.name, ()))


def _is_plainly_controlled(gate: Any) -> bool:
    """Some controlled gates add a phase or ancillas to their base gate."""
    base = gate.base_gate
    has_no_ancillas = gate.num_qubits == gate.num_ctrl_qubits + base.num_qubits
    return _is_standard(base) and has_no_ancillas and len(gate.params) == len(base.params)


def _synthesised(circuit: "QuantumCircuit", name: str) -> "QuantumCircuit":
    from qiskit.exceptions import QiskitError

    try:
        result = synthesiser().run(circuit)
    except QiskitError:
        result = None
    if result is None or name in result.count_ops():
        raise ValueError(f"Qiskit's instruction {name!r} has no definition in gates; remove or replace it.")
    return result


def _branches(
    operation: Any,
    qubits: Sequence[cirq.Qid],
    keys: Sequence[str],
    key_of: Mapping[Any, str],
    written: set[str],
) -> Iterator[cirq.Operation]:
    if not isinstance(operation.condition, tuple):
        raise ValueError(
            "An `if_test` must compare a bit or a register with a value; nest them to combine tests."
        )
    source, value = operation.condition
    bits = [key_of[source]] if source in key_of else [key_of[bit] for bit in source]
    # A bit that was never measured is 0.
    tests = [
        sympy.Eq(sympy.Symbol(k) if k in written else 0, int(value) >> i & 1) for i, k in enumerate(bits)
    ]
    holds = sympy.And(*tests, int(value) < 2 ** len(bits))
    for condition, block in zip((holds, ~holds), operation.blocks, strict=False):
        for part in _convert(block, qubits, keys, written) if condition != sympy.false else ():
            if condition == sympy.true:
                yield part
            elif cirq.is_measurement(part):
                raise ValueError("A measurement cannot depend on another; move it out of its `if_test`.")
            elif part.qubits:
                is_key = isinstance(condition, sympy.Eq) and condition.rhs == 1
                yield part.with_classical_controls(condition.lhs.name if is_key else condition)


def _angle(parameter: Any) -> Any:
    return parameter.sympify() if getattr(parameter, "parameters", None) else float(parameter)
