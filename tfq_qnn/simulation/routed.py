"""A layer's circuits on a device: routes them, and gives the routes with their errors to the engine."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cirq
import numpy as np
import sympy

from .. import engine
from ..circuits import Amplitude, Noise, Part, line, substitute
from ..circuits.encoders.base import Array, Shape
from ..devices import Routing
from ..devices.backends import as_backend
from ..devices.routing import Source
from ..devices.template import Basis, Template
from ..engine import Engine, basis_groups, expectations_of
from .job import Job
from .readout import Probabilities
from .spec import ENCODER, CircuitSpec
from .states import State

_PREPARATION = Amplitude(complex_input=True)
_PAULIS = None, cirq.X, cirq.Y, cirq.Z


@dataclass(frozen=True)
class _PreparedState(State):
    fixed_structure = True

    def angles(self, pixels: Array, shape: Shape, xp: Any) -> Array:
        return _PREPARATION.angles(pixels, shape, xp)


def with_preparation(spec: CircuitSpec) -> CircuitSpec:
    """A device cannot be handed a state, so this gives such a spec the gates that prepare any state."""
    if not spec.state_is_given:
        return spec
    circuit, symbols = _PREPARATION.template(spec.shape)
    circuit = circuit.transform_qubits(dict(zip(line(len(spec.qubits)), spec.qubits, strict=True)))
    prefix = "state_"
    while any(weight.name.startswith(prefix) for weight in spec.weights):
        prefix += "_"
    names = {symbol: sympy.Symbol(prefix + symbol.name) for symbol in symbols}
    gates = substitute(circuit, names)
    circuits = [
        [part._replace(operations=gates) if part.label == ENCODER else part for part in parts]
        for parts in spec.circuits
    ]
    return replace(spec, circuits=circuits, inputs=list(names.values()), encoder=_PreparedState())


def template_of(spec: CircuitSpec, parts: Sequence[Part], noise: Noise | None = None) -> Template:
    return Template.of(spec.operations(parts, noise), spec.qubits, spec.readout.bases)


def measured_bases(spec: CircuitSpec) -> list[Basis]:
    """Returns each qubit's number with each Pauli that is measured on it."""
    index = {qubit: number for number, qubit in enumerate(spec.qubits)}
    terms = (term for each in spec.readout.bases for term in cirq.PauliSum.wrap(each))
    return sorted({(index[qubit], str(pauli)) for term in terms for qubit, pauli in term.items()})


@dataclass(frozen=True)
class Placement:
    """A layer's `device`: a backend to transpile for, the result of that, or both."""

    name: str
    backend: Any = None
    routing: Routing | None = None

    @classmethod
    def of(cls, device: Any) -> "Placement":
        if isinstance(device, Placement):
            return device
        backend = as_backend(device)
        return cls(backend.name, backend)

    def routed(self, spec: CircuitSpec, digest: np.ndarray) -> "Placement":
        """Keeps its routing if that is of these circuits, and otherwise transpiles them."""
        names = [[each.name for each in own] for own in (spec.inputs, spec.weights)]
        interface = json.dumps([len(spec.circuits), len(spec.qubits), names])
        source = Source(digest.tolist(), interface, measured_bases(spec))
        if self.routing and self.routing.source.covers(source):
            return self
        if self.backend is None:
            raise ValueError(
                f"The layer was saved with another circuit or readout for {self.name}. "
                "Pass `device` too, so that this one is transpiled."
            )
        spec = with_preparation(spec)
        if spec.gates_vary:
            raise ValueError(
                f"{type(spec.encoder).__name__}'s gates vary from patch to patch, so there is no one circuit "
                "to train for a device. Train without `device`, and score with `estimate(x, device=...)`."
            )
        templates = (template_of(spec, parts) for parts in spec.circuits)
        return replace(self, routing=Routing.of(templates, self.backend, source))

    def to_config(self) -> dict[str, Any]:
        if self.routing is None:
            raise ValueError(
                "The circuit depends on the input's channels: call the layer, or pass `channels`."
            )
        return self.routing.to_config()

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Placement":
        routing = Routing.from_config(config)
        return cls(routing.name, None, routing)


def routed_engine(job: Job, method: str | None) -> Engine:
    """Its outputs are one block for each basis that is measured. Their sum is the layer's output."""
    spec, routing = with_preparation(job.spec), job.routing
    assert routing is not None
    names = [routing.names(number, spec.qubits) for number in range(len(spec.circuits))]
    bodies = [
        routing.operations(steps, own, noisy=True)
        for (steps, _), own in zip(routing.routes, names, strict=True)
    ]
    return Engine(
        [
            ([*body, *measurement(spec, routing, number, bases)], read)
            for bases, read in _settings(spec)
            for number, body in enumerate(bodies)
        ],
        list(dict.fromkeys(qubit for own in names for qubit in own.values())),
        spec.inputs,
        spec.weights,
        dtype=job.dtype,
        batch=job.batch,
        method=method,
    )


def measurement(
    spec: CircuitSpec, routing: Routing, number: int, bases: Mapping[int, str]
) -> list[cirq.Operation]:
    """Returns the noisy turns and the readout errors of measuring the numbered qubits in these bases."""
    places = routing.routes[number].places
    return [
        operation
        for qubit, pauli in bases.items()
        for operation in routing.measurement((places[qubit], pauli), spec.qubits[qubit])
    ]


def _settings(spec: CircuitSpec) -> list[tuple[dict[int, str], Any]]:
    """The bases that are measured together, each with its share of the observables."""
    bases = measured_bases(spec)
    if isinstance(spec.readout, Probabilities):
        return [(dict(bases), engine.JointOutcomes(spec.readout.qubits))]
    if len(dict(bases)) == len(bases):
        return [(dict(bases), spec.readout.observables)]
    wanted = expectations_of(spec.readout.observables, {q: number for number, q in enumerate(spec.qubits)})
    strings: list[cirq.PauliString] = [
        cirq.PauliString({spec.qubits[qubit]: _PAULIS[pauli] for qubit, pauli in each})
        for each in wanted.strings
    ]
    return [
        (
            {qubit: str(_PAULIS[pauli]) for qubit, pauli in own.items()},
            [
                cirq.PauliSum.from_pauli_strings([strings[t] * column[t] for t in terms if column[t]])
                for column in wanted.weights.T.tolist()
            ],
        )
        for own, terms in basis_groups(wanted)
    ]
