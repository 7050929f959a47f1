"""A layer's circuits as one device runs them. This is plain data, which needs no backend once it is made."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import cirq
import numpy as np
import sympy

from ..circuits import check_count, from_json, from_qiskit, substitute, to_json, to_z_basis
from ..circuits.angles import bind_angle
from .calibration import MEASURE, Calibration
from .template import Basis, Step, Template, Transpiler, append_step, standard_gates

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

_MAX_DEVICE_QUBITS = 2**16


class Route(NamedTuple):
    """One circuit in a device's own gates, and the physical qubit on which each of its qubits ends."""

    steps: Sequence[Step]
    places: Sequence[int]


class Source(NamedTuple):
    """Tells whether a routing belongs to a layer: a digest of the gates, text on symbols, and the bases."""

    digest: Sequence[float]
    interface: str
    bases: Sequence[Basis]

    def covers(self, other: "Source") -> bool:
        """A route also serves a layer that measures only some of what it was made for."""
        has_same_gates = self.interface == other.interface and np.allclose(self.digest, other.digest, 0, 1e-6)
        return has_same_gates and all(basis in self.bases for basis in other.bases)


@dataclass(frozen=True, eq=False)
class Routing:
    """What `layer.routing` holds.

    Attributes:
        name: The device's name.
        width: Its number of qubits.
        routes: One for each filter.
        turns: The gates that precede the measurement of X or Y on a physical qubit.
        calibration: The errors of all those gates and measurements.
        source: The circuits that were routed.
    """

    name: str
    width: int
    routes: Sequence[Route]
    turns: Mapping[Basis, Sequence[Step]]
    calibration: Calibration
    source: Source

    @classmethod
    def of(cls, templates: Iterable[Template], backend: Any, source: Source) -> "Routing":
        """Transpiles circuits that are measured in the source's bases."""
        bases = source.bases
        transpile, read, routes = Transpiler(backend), sorted({qubit for qubit, _ in bases}), []
        for template in templates:
            if "kraus" in template.channels:
                raise ValueError("A device has its own noise: take the channels out of the circuit.")
            routed = transpile(template, read)
            if foreign := set(routed.program.count_ops()).difference(standard_gates()):
                raise ValueError(
                    f"Only Qiskit's standard gates can be simulated; {backend.name} has {foreign}."
                )
            routes.append(Route(routed.steps(), routed.places))
        measured = sorted({(route.places[qubit], pauli) for route in routes for qubit, pauli in bases})
        turns = {basis: _turn(basis, backend) for basis in measured if basis[1] != "Z"}
        runs = *turns.values(), *(route.steps for route in routes)
        used = {step[:2] for run in runs for step in run} | {(MEASURE, (place,)) for place, _ in measured}
        return cls(backend.name, backend.num_qubits, routes, turns, Calibration.of(backend, used), source)

    def template(self, number: int) -> Template:
        steps, places = self.routes[number]
        return replace(Template.of_steps(steps, self.width, places), turns=self.turns)

    def check_runs_on(self, backend: Any) -> None:
        for run in (*self.turns.values(), *(route.steps for route in self.routes)):
            for name, qubits in {step[:2] for step in run}:
                # A simulator without a coupling map runs on whichever qubits are in use.
                if not backend.target.instruction_supported(name, backend.coupling_map and qubits):
                    raise ValueError(
                        f"The layer was routed for {self.name}, and {backend.name} has no {name} on qubits "
                        f"{qubits}. Route it again with `layer.replace(device=...)`."
                    )

    def names(self, number: int, qubits: Sequence[cirq.Qid]) -> dict[int, cirq.Qid]:
        """Names each physical qubit in use after the one of `qubits` that ends on it, or else as a spare."""
        steps, places = self.routes[number]
        names = dict(zip(places, qubits, strict=True))
        spares = (each for n in count() if (each := cirq.NamedQubit(f"spare {n}")) not in qubits)
        others = sorted({place for step in steps for place in step.qubits}.difference(names))
        return names | dict(zip(others, spares, strict=False))

    def operations(self, steps: Iterable[Step], names: Mapping[int, cirq.Qid], noisy: bool) -> list[Any]:
        """Returns steps for Cirq, each followed by its error if `noisy`."""
        operations = []
        for name, places, angles in steps:
            qubits = [names[place] for place in places]
            operations.append(_cirq_gate(name, angles).on(*qubits))
            operations += self.calibration.after((name, places), qubits) if noisy else []
        return operations

    def measurement(self, basis: Basis, qubit: cirq.Qid) -> list[cirq.Operation]:
        """Returns what makes an exact measurement in `basis` read what the device would."""
        place, pauli = basis
        turn = self.operations(self.turns.get(basis, ()), {place: qubit}, noisy=True)
        return [
            *turn,
            *self.calibration.misreading(place, qubit),
            *map(cirq.inverse, to_z_basis({qubit: pauli})),
        ]

    def to_qiskit(self, number: int, values: Mapping[str, float]) -> "QuantumCircuit":
        """Returns a route with numbers for its symbols, on all the device's qubits and with its layout."""
        steps, places = self.routes[number]
        bound = (step._replace(angles=tuple(_bound(step.angles, values))) for step in steps)
        return with_layout(Template.of_steps(bound, self.width, places).program, places)

    def to_qasm(self, number: int, values: Mapping[str, float], bases: Sequence[Basis], version: int) -> str:
        """Returns OpenQASM that runs a route, and then measures the layer's qubits in `bases`."""
        from qiskit import ClassicalRegister, qasm2, qasm3

        check_count("version", version, low=2, high=3)
        program = self.to_qiskit(number, values)
        placed = [(self.routes[number].places[qubit], pauli) for qubit, pauli in bases]
        for basis in placed:
            for step in self.turns.get(basis, ()):
                append_step(program, step)
        program.add_register(bits := ClassicalRegister(len(bases), "c"))
        program.measure([place for place, _ in placed], bits)
        text = qasm2.dumps(program) if version == 2 else qasm3.dumps(program, disable_constants=True)
        notes = [
            f"// c[{bit}] is {pauli} on physical qubit {place}" for bit, (place, pauli) in enumerate(placed)
        ]
        return "\n".join([text.rstrip(), *notes, ""])

    def to_config(self) -> dict[str, Any]:
        """Returns JSON-ready data."""
        return {
            "name": self.name,
            "width": self.width,
            "routes": [{**_write_steps(steps), "places": list(places)} for steps, places in self.routes],
            "turns": [{**_write_steps(steps), "basis": list(basis)} for basis, steps in self.turns.items()],
            "calibration": self.calibration.to_config(),
            "digest": list(self.source.digest),
            "interface": self.source.interface,
            "bases": [list(basis) for basis in self.source.bases],
        }

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Routing":
        """Undoes `to_config`. It looks up no backend, and needs only Qiskit itself."""
        try:
            width = _index(config["width"], _MAX_DEVICE_QUBITS)
            routes = [
                Route(_read_steps(each, width), [_index(place, width) for place in each["places"]])
                for each in config["routes"]
            ]
            turns: Any = {tuple(each["basis"]): _read_steps(each, width) for each in config["turns"]}
            bases = [(qubit, pauli) for qubit, pauli in config["bases"]]
            source = Source(list(map(float, config["digest"])), config["interface"], bases)
            calibration = Calibration.from_config(config["calibration"])
            return cls(str(config["name"]), width, routes, turns, calibration, source)
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"The layer's device is damaged ({type(error).__name__}: {error}).") from None


def with_layout(program: "QuantumCircuit", places: Sequence[int]) -> "QuantumCircuit":
    """Records where a layer's qubits end, for `SparsePauliOp.apply_layout(program.layout)`."""
    from qiskit import QuantumRegister
    from qiskit.transpiler import Layout, TranspileLayout

    order = [*places, *sorted(set(range(program.num_qubits)).difference(places))]
    virtual = QuantumRegister(len(order), "own")
    # All qubits start in 0, so one that ends in a place might as well have begun there.
    layout = Layout(dict(zip(virtual, order, strict=True)))
    numbers = {qubit: number for number, qubit in enumerate(virtual)}
    program._layout = TranspileLayout(layout, numbers, None, len(places), program.qubits)
    return program


def _turn(basis: Basis, backend: Any) -> list[Step]:
    from qiskit import QuantumCircuit, transpile

    place, pauli = basis
    turn = QuantumCircuit(1)
    append_step(turn, Step({"X": "h", "Y": "sx"}[pauli], (0,)))
    native = transpile(turn, backend, initial_layout=[place], optimization_level=1, seed_transpiler=0)
    return [step._replace(qubits=(place,)) for step in Template(native, [], []).steps()]


def _cirq_gate(name: str, angles: Sequence[Any]) -> cirq.Gate:
    operation = _cirq_operation(name)
    if angles:
        [operation] = substitute(operation, {f"p{number}": angle for number, angle in enumerate(angles)})
    return operation.gate  # type: ignore[return-value]


@cache
def _cirq_operation(name: str) -> cirq.Operation:
    """A standard gate with the symbols p0, p1 and so on."""
    from qiskit import QuantumCircuit
    from qiskit.circuit import Parameter

    gate = standard_gates()[name]
    program, parameters = (
        QuantumCircuit(gate.num_qubits),
        [Parameter(f"p{n}") for n in range(len(gate.params))],
    )
    append_step(program, Step(name, tuple(range(gate.num_qubits)), tuple(parameters)))
    [operation] = from_qiskit(program).all_operations()
    return operation


def _bound(angles: Iterable[Any], values: Mapping[str, float]) -> Iterator[Any]:
    return (bind_angle(angle, values) if isinstance(angle, sympy.Expr) else angle for angle in angles)


def _write_steps(steps: Sequence[Step]) -> dict[str, Any]:
    return {
        "gates": [" ".join([name, *map(str, qubits)]) for name, qubits, _ in steps],
        "angles": to_json([angle for step in steps for angle in step.angles]),
    }


def _read_steps(config: Mapping[str, Any], width: int) -> list[Step]:
    steps, angles = [], iter(from_json(config["angles"]))
    for name, *qubits in map(str.split, config["gates"]):
        gate = standard_gates()[name]
        own = tuple(
            each if isinstance(each, sympy.Expr) else float(each) for each in islice(angles, len(gate.params))
        )
        if (len(set(qubits)), len(own)) != (gate.num_qubits, len(gate.params)):
            raise ValueError(f"a gate {name} has the wrong qubits or angles")
        steps.append(Step(name, tuple(_index(int(qubit), width) for qubit in qubits), own))
    return steps


def _index(value: Any, stop: int) -> int:
    if not isinstance(value, int) or not 0 <= value < stop:
        raise ValueError(f"{value!r} is not a number below {stop}")
    return value
