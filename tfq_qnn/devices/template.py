"""A circuit with symbols as one Qiskit circuit with parameters, before and after transpiling."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import cirq
import sympy

from ..circuits import defer_measurements, elementary
from ..circuits.conversion import Observable, append_operation
from ..circuits.standard import standard_operations
from .rewriting import axis_of, isolate_symbols

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

Basis = tuple[int, str]
"""A qubit, and the Pauli that is measured on it."""


class Step(NamedTuple):
    """One of Qiskit's standard gates, or a reset, on numbered qubits."""

    name: str
    qubits: tuple[int, ...]
    angles: tuple[float | sympy.Expr, ...] = ()


@dataclass(frozen=True)
class Template:
    """Qiskit sees only plain parameters, so an angle may be any expression.

    Attributes:
        program: Its parameter "a3" stands for `angles[3]`, in radians.
        angles: The expressions.
        places: Where each of the circuit's own qubits is at the end.
        turns: The gates that precede a measurement, where they are not left to the estimator.
    """

    program: "QuantumCircuit"
    angles: Sequence[sympy.Expr]
    places: Sequence[int]
    turns: Mapping[Basis, Sequence[Step]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, operations: cirq.OP_TREE, qubits: Sequence[cirq.Qid], observables: Iterable[Observable]
    ) -> "Template":
        """Converts a Cirq circuit. Its measurements are deferred, to spare qubits after `qubits`."""
        from qiskit import QuantumCircuit

        deferred, spares = defer_measurements(standard_operations(operations), observables, pure=True)
        index = {qubit: number for number, qubit in enumerate([*qubits, *spares])}
        program, parameters = QuantumCircuit(len(index)), _Parameters()
        for operation in elementary(cirq.Circuit(isolate_symbols(deferred))).all_operations():
            targets, gate = [index[qubit] for qubit in operation.qubits], operation.gate
            if axis := cirq.parameter_names(operation) and axis_of(gate):
                getattr(program, f"r{axis.lower()}")(parameters[sympy.pi * gate.exponent], *targets)  # type: ignore[union-attr]
            else:
                append_operation(program, operation, targets)
        return cls(program, list(parameters), range(len(qubits)))

    @classmethod
    def of_steps(cls, steps: Iterable[Step], width: int, places: Sequence[int]) -> "Template":
        from qiskit import QuantumCircuit

        program, parameters = QuantumCircuit(width), _Parameters()
        for step in steps:
            angles = (parameters[each] if isinstance(each, sympy.Expr) else each for each in step.angles)
            append_step(program, step._replace(angles=tuple(angles)))
        return cls(program, list(parameters), places)

    @property
    def channels(self) -> set[str]:
        return {"kraus", "reset"}.intersection(self.program.count_ops())

    def steps(self) -> list[Step]:
        return [
            Step(
                each.name,
                tuple(self.program.find_bit(qubit).index for qubit in each.qubits),
                tuple(map(self._expression, each.params)),
            )
            for each in self.program.data
        ]

    def _expression(self, angle: Any) -> float | sympy.Expr:
        """The transpiler only adds and scales angles."""
        if not (parameters := getattr(angle, "parameters", None)):
            return float(angle)
        terms = (
            float(angle.gradient(each)) * self.angles[slot(each)] for each in sorted(parameters, key=slot)
        )
        total = sympy.Add(float(angle.bind(dict.fromkeys(parameters, 0))), *terms)
        return total if total.free_symbols else float(total)


class Transpiler:
    """Lays out and routes templates for a backend, in the same way each time."""

    def __init__(self, backend: Any) -> None:
        from qiskit.transpiler import generate_preset_pass_manager

        self._backend = backend
        # Where any two qubits can meet, the second level would only merge gates into matrices.
        level = 1 if backend.coupling_map is None else 2
        self._passes = generate_preset_pass_manager(level, backend, seed_transpiler=0)

    def __call__(self, template: Template, read: Sequence[int] = ()) -> Template:
        """The qubits that are `read` are placed with their readout errors in mind."""
        from qiskit import ClassicalRegister
        from qiskit.exceptions import QiskitError

        backend, program = self._backend, template.program.copy()
        if program.num_qubits > backend.num_qubits:
            raise ValueError(
                f"The circuit needs {program.num_qubits} qubits; {backend.name} has {backend.num_qubits}."
            )
        if not template.channels.issubset(backend.operation_names):
            raise ValueError(CHANNELS_NEED_AER)
        if read:
            program.add_register(bits := ClassicalRegister(len(read)))
            program.barrier()  # It keeps the last phases, which a measurement of X or Y can see.
            program.measure(read, bits)
        try:
            routed = self._passes.run(program)
        except QiskitError as error:
            raise ValueError(f"Cannot transpile the circuit for {backend.name}: {error}") from error
        places = routed.layout.final_index_layout() if routed.layout else range(program.num_qubits)
        if read:
            routed.remove_final_measurements()
        return replace(template, program=routed, places=[places[own] for own in template.places])


CHANNELS_NEED_AER = "Circuits with noise channels or resets need device='aer'. A device adds its own noise."


def slot(parameter: Any) -> int:
    """Returns the index of the angle that a parameter stands for."""
    return int(parameter.name[1:])


def append_step(program: "QuantumCircuit", step: Step) -> None:
    program.append(standard_gates()[step.name].base_class(*step.angles), step.qubits)


@cache
def standard_gates() -> dict[str, Any]:
    """Returns what a `Step` may name."""
    from qiskit.circuit import Gate
    from qiskit.circuit.library import get_standard_gate_name_mapping

    known = get_standard_gate_name_mapping().items()
    return {
        name: gate for name, gate in known if name == "reset" or (isinstance(gate, Gate) and gate.num_qubits)
    }


class _Parameters(dict[sympy.Expr, Any]):
    def __missing__(self, angle: sympy.Expr) -> Any:
        from qiskit.circuit import Parameter

        return self.setdefault(angle, Parameter(f"a{len(self)}"))
