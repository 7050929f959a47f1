"""A trained layer's circuits outside Keras: in Cirq and Qiskit, as drawings, and on Qiskit's Estimator."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cirq
import numpy as np
import sympy

from .. import circuits
from ..circuits import Part, check_count, substitute
from ..circuits.conversion import append_operation
from ..devices import Resources, resources
from ..devices.backends import as_backend
from ..devices.estimation import Estimation, Sweep
from ..devices.routing import with_layout
from ..devices.template import Template, Transpiler
from ..engine import angle_computation
from .job import Job
from .readout import measured_qubits
from .routed import measured_bases, measurement, template_of, with_preparation
from .spec import CircuitSpec, bind

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


@dataclass(frozen=True)
class TrainedCircuits:
    """A job with values for its weights. Samples are scaled and flattened, and filters go by number."""

    job: Job
    weights: dict[sympy.Symbol, float]

    @property
    def spec(self) -> CircuitSpec:
        return self.job.spec

    def check_filter(self, number: int) -> int:
        return check_count("filter", number, low=0, high=len(self.spec.circuits) - 1)

    def to_cirq(self, sample: np.ndarray, number: int, noisy: bool) -> cirq.Circuit:
        """Returns the whole circuit, with a gate on every qubit."""
        spec, noise = self.spec, self.job.noise if noisy else None
        if self.job.routing:
            circuit = cirq.Circuit(self._routed(sample, number, noisy))
        else:
            circuit = cirq.Circuit(spec.operations(spec.bind_sample(self._parts(number), sample), noise))
        circuit.append(cirq.I.on_each(sorted(set(spec.qubits) - circuit.all_qubits())))
        return circuit

    def to_qiskit(self, sample: np.ndarray, number: int, noisy: bool) -> "QuantumCircuit":
        from qiskit import QuantumCircuit

        if not (routing := self.job.routing):
            return circuits.to_qiskit(self.to_cirq(sample, number, noisy))
        if not noisy:
            return routing.to_qiskit(self.check_filter(number), self._values(sample))
        operations, program = self._routed(sample, number, noisy), QuantumCircuit(routing.width)
        places = {qubit: place for place, qubit in routing.names(number, self.spec.qubits).items()}
        for operation in operations:
            append_operation(program, operation, [places[qubit] for qubit in operation.qubits])
        return with_layout(program, routing.routes[number].places)

    def to_qasm(self, sample: np.ndarray, number: int, version: int) -> str:
        if not (routing := self.job.routing):
            return circuits.to_qasm(self.to_cirq(sample, number, True), self.spec.readout.bases, version)
        return routing.to_qasm(
            self.check_filter(number), self._values(sample), [*self._bases().items()], version
        )

    def draw(self, sample: np.ndarray | None, number: int, by: str, **options: Any) -> str:
        if self.job.routing and by == "gate":
            gates = tuple(self._routed(sample, number, noisy=False))
            parts = [Part(self.job.routing.name, tuple(self.spec.qubits), gates)]
        else:
            parts = self._parts(number)
            parts = parts if sample is None else self.spec.bind_sample(parts, sample)
        return circuits.draw(parts, measured_qubits(self.spec.readout), by=by, **options)

    def resources(self, sample: np.ndarray, number: int, device: Any) -> Resources:
        """For a device, counts what `estimate` would send to it."""
        routing, backend = self.job.routing, None if device is None else as_backend(device)
        if routing and (backend is None or backend.name == routing.name):
            return Resources.of(routing.template(self.check_filter(number)))
        if backend is None:
            return resources(self.to_cirq(sample, number, noisy=False))
        spec = with_preparation(self.spec)
        parts = spec.circuits[self.check_filter(number)]
        template = template_of(
            spec, spec.bind_sample(self._parts(number), sample) if spec.gates_vary else parts
        )
        return Resources.of(Transpiler(backend)(template, sorted(dict(measured_bases(spec)))))

    def estimate(self, samples: np.ndarray, **options: Any) -> np.ndarray:
        """Returns `[samples, outputs]`. The options are those of `Estimation`."""
        estimation = Estimation(shots=self.job.shots, routing=self.job.routing, **options)
        spec, numbers = with_preparation(self.spec), range(len(self.spec.circuits))
        if not len(samples):
            return np.zeros((0, spec.outputs))
        order = np.arange(len(samples))
        if spec.gates_vary:
            distinct, inverse, counts = np.unique(samples, axis=0, return_inverse=True, return_counts=True)
            order = np.argsort(inverse.ravel(), kind="stable")
            sweeps = [
                Sweep(
                    template_of(spec, spec.bind_sample(parts, sample), self.job.noise), np.zeros((count, 0))
                )
                for parts in map(self._parts, numbers)
                for sample, count in zip(distinct, counts, strict=True)
            ]
        else:
            routing, inputs = estimation.routing, spec.angles(samples.astype(float), np)
            templates = (
                routing.template(number)
                if routing
                else template_of(spec, spec.circuits[number], self.job.noise)
                for number in numbers
            )
            sweeps = [Sweep(template, self._angles(spec, template, inputs)) for template in templates]
        values = np.concatenate(estimation.run(sweeps, spec.readout.terms, spec.qubits))
        return spec.readout.from_terms(np.hstack(np.split(values, len(numbers))), np)[np.argsort(order)]

    def _angles(self, spec: CircuitSpec, template: Template, inputs: np.ndarray) -> np.ndarray:
        if not template.angles:
            return np.zeros((len(inputs), 0))
        compute = angle_computation(template.angles, spec.inputs, spec.weights, np.float64)
        [angles] = compute.native([np.array([*self.weights.values()], float), inputs])
        if not np.isfinite(angles).all():
            raise ValueError(
                "Some angles are not finite, so nothing was sent. Check the weights and the inputs."
            )
        return angles

    def _routed(self, sample: np.ndarray | None, number: int, noisy: bool) -> list[cirq.Operation]:
        """The route, on which each of the layer's qubits names the physical one that it ends on."""
        spec, routing = self.spec, self.job.routing
        assert routing is not None
        steps, _ = routing.routes[self.check_filter(number)]
        operations = routing.operations(steps, routing.names(number, spec.qubits), noisy)
        operations += measurement(spec, routing, number, self._bases()) if noisy else []
        return list(substitute(operations, self._values(sample)))

    def _bases(self) -> dict[int, str]:
        if len(bases := dict(pairs := measured_bases(self.spec))) < len(pairs):
            raise ValueError(
                "On a device, each basis of a qubit is a circuit of its own, with its own errors. Export "
                "each with `replace(observables=...)`, or the gates alone with `to_qiskit(x, noisy=False)`."
            )
        return bases

    def _values(self, sample: np.ndarray | None) -> dict[str, Any]:
        spec = with_preparation(self.spec)
        inputs = spec.inputs if sample is None else spec.angles(sample[None].astype(float), np)[0].tolist()
        pairs = *self.weights.items(), *zip(spec.inputs, inputs, strict=True)
        return {symbol.name: value for symbol, value in pairs}

    def _parts(self, number: int) -> list[Part]:
        values = {**self.weights, **{symbol: symbol for symbol in self.spec.inputs}}
        return bind(self.spec.circuits[self.check_filter(number)], values)
