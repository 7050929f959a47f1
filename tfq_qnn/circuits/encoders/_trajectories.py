"""Quantum trajectories of states that stay sparse: controlled X gates, and noise that flips and scales."""

from collections.abc import Sequence
from typing import NamedTuple

import cirq
import numpy as np

from ..noise import Noise


class _Channel(NamedTuple):
    """Kraus operators, each of which maps |s> to factors[k, s] |s XOR flips[k]>."""

    flips: np.ndarray
    factors: np.ndarray


class NoisyStates:
    """Many states at once, each a fixed number of slots with a basis state and an amplitude.

    Attributes:
        indices: The slots' basis states [rows, slots] on `line(qubits)`, qubit 0 most significant.
        amplitudes: Their amplitudes. Every row stays normalised.
    """

    def __init__(
        self,
        rows: int,
        support: np.ndarray,
        register: Sequence[cirq.Qid],
        noise: Noise,
        rng: np.random.Generator,
    ) -> None:
        """Starts every row in the uniform superposition of `support`."""
        self.indices = np.tile(support.astype(np.int32), (rows, 1))
        self.amplitudes = np.full(self.indices.shape, len(support) ** -0.5, np.complex64)
        self._places = {qubit: place for place, qubit in enumerate(reversed(register))}
        self._noise = noise
        self._rng = rng
        gates = {id(gate): gate for gate in noise.one_qubit + noise.two_qubit}
        self._numbers = {key: number for number, key in enumerate(gates)}
        self._channels = [_as_channel(gate) for gate in gates.values()]

    def flip(self, rows: np.ndarray, target: cirq.Qid, masks: np.ndarray, values: np.ndarray) -> None:
        """Applies X to `target` in the given rows, each controlled by its own `index & mask == value`."""
        indices = self.indices[rows]
        hits = indices & masks[:, None] == values[:, None]
        self.indices[rows] = indices ^ (hits.astype(np.int32) << self._places[target])

    def add_noise(self, rows: np.ndarray, gates: Sequence[cirq.Operation], which: np.ndarray) -> None:
        """Samples the channels that follow `gates[which[i]]` in row `rows[i]`."""
        # The rows differ in their gates, so step through all the lists of channels together.
        lists = [self._noise.after(gate) for gate in gates]
        events = np.full((max(map(len, lists), default=0), len(gates), 3), -1, np.int32)
        for gate, operations in enumerate(lists):
            for step, operation in enumerate(operations):
                event = [
                    self._numbers[id(operation.gate)],
                    *(self._places[q] for q in operation.qubits[::-1]),
                ]
                events[step, gate, : len(event)] = event
        for step_events in events:
            for number in set(step_events[:, 0].tolist()) - {-1}:
                channel = self._channels[number]
                chosen = step_events[which, 0] == number
                width = channel.factors.shape[1].bit_length() - 1
                self._sample(channel, rows[chosen], step_events[which[chosen], 1 : 1 + width])

    def _sample(self, channel: _Channel, rows: np.ndarray, places: np.ndarray) -> None:
        """Applies one random Kraus operator to each row; `places` lists its qubits' bits, lowest first."""
        weights = np.abs(channel.factors) ** 2
        draws = self._rng.random(len(rows))
        if np.allclose(weights, weights[:, :1], rtol=1e-12, atol=0):
            # The odds do not depend on the state, and most rows draw the identity and need no work.
            choices = _choose(weights[None, :, 0], draws)
            acts = channel.flips.astype(bool) | (channel.factors != channel.factors[:, :1]).any(axis=1)
            busy = acts[choices]
            rows, places, choices = rows[busy], places[busy], choices[busy]
            local = self._local_states(rows, places)
            chances = weights[choices, 0]
        else:
            local = self._local_states(rows, places)
            mass = np.abs(self.amplitudes[rows]) ** 2
            odds = (
                np.stack([(mass * (local == s)).sum(axis=1) for s in range(weights.shape[1])], 1) @ weights.T
            )
            choices = _choose(odds, draws)
            chances = odds[np.arange(len(rows)), choices]
        factors = (channel.factors[choices] / np.sqrt(chances)[:, None]).astype(np.complex64)
        self.amplitudes[rows] *= np.take_along_axis(factors, local, axis=1)
        for bit, place in enumerate(places.T):
            jumps = np.flatnonzero(channel.flips[choices] >> bit & 1)
            self.indices[rows[jumps]] ^= 1 << place[jumps, None]

    def _local_states(self, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        indices = self.indices[rows]
        local = np.zeros_like(indices)
        for bit, place in enumerate(places.T):
            local |= (indices >> place[:, None] & 1) << bit
        return local


def _choose(odds: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Returns a column of `odds` for each draw in [0, 1), and never one whose odds are 0."""
    totals = np.cumsum(odds, axis=1)
    return (totals <= draws[:, None] * totals[:, -1:]).sum(axis=1)


def _as_channel(gate: cirq.Gate) -> _Channel:
    flips, factors = [], []
    for operator in cirq.kraus(gate):
        outputs, inputs = np.nonzero(np.abs(operator) > 1e-12)
        masks = set((outputs ^ inputs).tolist())
        if len(masks) > 1:
            raise ValueError(
                "NEQR's trajectories need Kraus operators that only flip qubits and scale amplitudes, as "
                f"depolarising, damping and flip channels have; got {gate}."
            )
        for mask in masks:
            states = np.arange(len(operator))
            flips.append(mask)
            factors.append(operator[states ^ mask, states])
    return _Channel(np.array(flips), np.array(factors))
