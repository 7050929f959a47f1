"""A trained layer's circuits outside Keras: in Cirq, as drawings, and on Qiskit's Estimator."""

from dataclasses import dataclass
from typing import Any

import cirq
import numpy as np
import sympy

from .. import circuits
from ..circuits import Noise, Part, check_count
from .readout import measured_qubits
from .spec import CircuitSpec, bind


@dataclass(frozen=True)
class TrainedCircuits:
    """A spec with values for its weights. Samples are scaled and flattened, and filters go by number."""

    spec: CircuitSpec
    weights: dict[sympy.Symbol, float]

    def check_filter(self, number: int) -> int:
        return check_count("filter", number, low=0, high=len(self.spec.circuits) - 1)

    def bound(self, samples: np.ndarray, number: int, noise: Noise | None) -> list[cirq.Circuit]:
        """Returns a whole circuit for each sample, with a gate on every qubit."""
        spec, parts = self.spec, self._parts(number)
        results = []
        for sample in samples:
            circuit = cirq.Circuit(spec.operations(spec.bind_sample(parts, sample), noise))
            circuit.append(cirq.I.on_each(sorted(set(spec.qubits) - circuit.all_qubits())))
            results.append(circuit)
        return results

    def draw(self, sample: np.ndarray | None, number: int, **options: Any) -> str:
        parts = self._parts(number)
        if sample is not None:
            parts = self.spec.bind_sample(parts, sample)
        return circuits.draw(parts, measured_qubits(self.spec.readout), **options)

    def estimate(self, samples: np.ndarray, noise: Noise | None, **options: Any) -> np.ndarray:
        """Returns `[samples, outputs]`, and runs equal samples only once."""
        distinct, inverse = np.unique(samples, axis=0, return_inverse=True)
        readout = self.spec.readout
        values = [
            circuits.estimate(self.bound(distinct, number, noise), readout.terms, **options)
            for number in range(len(self.spec.circuits))
        ]
        return readout.from_terms(np.hstack(values), np)[inverse.ravel()]

    def _parts(self, number: int) -> list[Part]:
        values = {**self.weights, **{symbol: symbol for symbol in self.spec.inputs}}
        return bind(self.spec.circuits[self.check_filter(number)], values)
