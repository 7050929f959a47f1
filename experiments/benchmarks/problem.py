"""A case in the form that peers get: gates, weights, and one row of data for each circuit to run."""

import json
from dataclasses import dataclass, replace

import numpy as np

from .gates import Gate


@dataclass(frozen=True)
class Problem:
    """The outputs are Z on each `measured` qubit.

    Attributes:
        rows: The data gates' angles or, with `indices`, the amplitudes of the initial state at those.
    """

    case: str
    qubits: int
    gates: list
    measured: list
    weights: np.ndarray
    rows: np.ndarray
    indices: np.ndarray | None = None

    @property
    def starts_from_states(self):
        return self.indices is not None

    @property
    def uploads(self):
        return sum(gate.source == "x" and gate.index == 0 for gate in self.gates)

    def inputs(self):
        """Returns each circuit's angles, or its whole initial state."""
        if not self.starts_from_states:
            return self.rows
        states = np.zeros((len(self.rows), 2**self.qubits), np.complex64)
        np.put_along_axis(states, self.indices, self.rows, axis=1)
        return states

    def signs(self):
        """Returns the matrix that turns probabilities into outputs."""
        bits = np.arange(2**self.qubits)[:, None] >> (self.qubits - 1 - np.array(self.measured)) & 1
        return (1 - 2 * bits).astype(np.float32)

    def first(self, count):
        indices = self.indices[:count] if self.starts_from_states else None
        return replace(self, rows=self.rows[:count], indices=indices)

    def save(self, path):
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        others = {name: value for name, value in vars(self).items() if name not in arrays}
        np.savez(path, others=json.dumps(others), **arrays)

    @classmethod
    def load(cls, path):
        arrays = dict(np.load(path))
        others = json.loads(arrays.pop("others").item())
        gates = [Gate(name, tuple(wires), *angle) for name, wires, *angle in others.pop("gates")]
        return cls(gates=gates, **others, **arrays)
