"""A layer's symbolic circuits: the one definition from which every backend and export works."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from math import prod
from typing import Any

import cirq
import numpy as np
import sympy

from ..circuits import Encoder, Noise, Part, line, substitute
from .readout import Measurement
from .states import State

CLUSTER, ENCODER = "cluster state", "encoder"


@dataclass(frozen=True)
class CircuitSpec:
    """Circuits that read the same samples and measure the same things. Equal specs compute equal outputs.

    Attributes:
        circuits: One list of parts for each filter.
        qubits: All qubits, sorted.
        readout: What each circuit measures.
        inputs: The symbols that take data.
        weights: The symbols that train, in the order of the flattened weights.
        shape: The shape of what the encoder reads at once.
        encoder: The source of the parts labelled `ENCODER`, if there are any.
        channels: How many such inputs a sample holds, one after the other.
        takes_radians: Whether a sample's values are those of `inputs`, in spite of the encoder.
    """

    circuits: Sequence[Sequence[Part]]
    qubits: Sequence[cirq.Qid]
    readout: Measurement
    inputs: Sequence[sympy.Symbol]
    weights: Sequence[sympy.Symbol]
    shape: tuple[int, ...]
    encoder: Encoder | None = None
    channels: int = 1
    takes_radians: bool = False

    @property
    def features(self) -> int:
        return self.channels * prod(self.shape)

    @property
    def outputs(self) -> int:
        return len(self.circuits) * self.readout.size

    @property
    def gates_vary(self) -> bool:
        """Whether each sample has encoder gates of its own, in place of the template's."""
        return self.encoder is not None and not self.encoder.fixed_structure

    @property
    def state_is_given(self) -> bool:
        """Whether a sample is the initial state itself, which no noise touches."""
        return isinstance(self.encoder, State)

    def angles(self, samples: Any, xp: Any) -> Any:
        """Maps `[samples, features]` to the values of `inputs`."""
        if self.encoder is None or self.takes_radians:
            return samples
        if self.channels == 1:
            return self.encoder.angles(samples, self.shape, xp)
        angles = self.encoder.angles(xp.reshape(samples, (-1, prod(self.shape))), self.shape, xp)
        return xp.reshape(angles, (-1, len(self.inputs)))

    def operations(
        self, parts: Iterable[Part], noise: Noise | None, readout: bool = True
    ) -> list[cirq.Operation]:
        """The gates of `parts` with their noise, and then the readout error."""
        gates: list[cirq.Operation] = []
        for part in parts:
            is_exact = self.state_is_given and part.label == ENCODER
            gates += part.operations if noise is None or is_exact else noise.apply(part.operations)
        return gates + (noise.readout_operations(self.readout.bases) if noise and readout else [])

    def after_encoder(self, number: int) -> list[Part]:
        return [part for part in self.circuits[number] if part.label != ENCODER]

    def bind_sample(self, parts: Sequence[Part], sample: np.ndarray) -> list[Part]:
        """Puts one flattened sample into `parts`."""
        if self.encoder is not None and self.gates_vary:
            circuit = self.encoder.circuit(sample.reshape(self.shape))
            if (register := line(len(self.qubits))) != list(self.qubits):
                circuit = circuit.transform_qubits(dict(zip(register, self.qubits, strict=True)))
            gates = tuple(circuit.all_operations())
            return [part._replace(operations=gates) if part.label == ENCODER else part for part in parts]
        values = dict(zip(self.inputs, np.asarray(self.angles(sample[None], np))[0].tolist(), strict=True))
        return [
            bind([part], values)[0] if self.encoder is None or part.label == ENCODER else part
            for part in parts
        ]


def bind(parts: Sequence[Part], values: Mapping[sympy.Symbol, float | sympy.Symbol]) -> list[Part]:
    names = {symbol.name: value for symbol, value in values.items()}
    bound = iter(substitute([part.operations for part in parts], names))
    return [part._replace(operations=tuple(islice(bound, len(part.operations)))) for part in parts]
