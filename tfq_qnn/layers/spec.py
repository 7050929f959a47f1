"""A layer's symbolic circuits: the one definition from which every backend and export works."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import cirq
import numpy as np
import sympy
import tensorflow as tf

from ..circuits import Encoder, Noise, Part, substitute

CLUSTER, ENCODER = "cluster state", "encoder"


@dataclass(frozen=True)
class CircuitSpec:
    """Circuits that read the same samples and measure the same observables.

    Attributes:
        circuits: One list of parts for each filter.
        qubits: All qubits, sorted.
        observables: What each circuit measures.
        inputs: The symbols that take data.
        weights: The symbols that train, in the order of the flattened weights.
        shape: The shape of one sample or patch.
        angles: Maps flattened samples to the values of `inputs`.
        encoder: The source of the parts labelled `ENCODER`, if there are any.
    """

    circuits: Sequence[Sequence[Part]]
    qubits: Sequence[cirq.Qid]
    observables: Sequence[cirq.PauliString | cirq.PauliSum]
    inputs: Sequence[sympy.Symbol]
    weights: Sequence[sympy.Symbol]
    shape: tuple[int, ...]
    angles: Callable[[tf.Tensor], tf.Tensor] = tf.identity
    encoder: Encoder | None = None

    @property
    def features(self) -> int:
        return int(np.prod(self.shape))

    @property
    def gates_vary(self) -> bool:
        """Whether each sample has encoder gates of its own, in place of the template's."""
        return self.encoder is not None and not self.encoder.fixed_structure

    def operations(
        self, parts: Iterable[Part], noise: Noise | None, readout: bool = True
    ) -> list[cirq.Operation]:
        """The gates of `parts` with their noise, and then the readout error."""
        gates = [operation for part in parts for operation in part.operations]
        if noise is None:
            return gates
        return noise.apply(gates) + (noise.readout_operations(self.observables) if readout else [])

    def after_encoder(self, number: int) -> list[Part]:
        return [part for part in self.circuits[number] if part.label != ENCODER]

    def bind_sample(self, parts: Sequence[Part], sample: np.ndarray, angles: np.ndarray) -> list[Part]:
        """Puts one sample, and the angles made of it, into `parts`."""
        if self.encoder is not None and self.gates_vary:
            gates = tuple(self.encoder.circuit(sample.reshape(self.shape)).all_operations())
            return [part._replace(operations=gates) if part.label == ENCODER else part for part in parts]
        values = dict(zip(self.inputs, angles.tolist(), strict=True))
        return [
            bind([part], values)[0] if self.encoder is None or part.label == ENCODER else part
            for part in parts
        ]


def bind(parts: Sequence[Part], values: Mapping[sympy.Symbol, float | sympy.Symbol]) -> list[Part]:
    names = {symbol.name: value for symbol, value in values.items()}
    bound = iter(substitute([part.operations for part in parts], names))
    return [part._replace(operations=tuple(islice(bound, len(part.operations)))) for part in parts]
