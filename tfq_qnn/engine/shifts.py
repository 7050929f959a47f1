"""Gradients as a device would measure them: from shots of circuits in which one gate's angle is shifted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from .computation import Computation, Exact, Shape
from .lowering.fusion import light_cone, reads_data
from .lowering.gates import Action, Gate
from .problem import Head, Problem
from .runtimes.operations import Array, Operations
from .sampling import MOST_PROBABILITIES, Measurements


class SeparateAngles:
    """A problem in which every rotation has a symbol of its own, so that each can be shifted alone.

    Attributes:
        problem: The new problem. A rotation that reads data has an input, and any other a weight.
        gates: The rotations as they were, in the order of the new inputs and then the new weights.
        heads: The head of each.
    """

    def __init__(self, problem: Problem) -> None:
        self.original = problem
        found: dict[sympy.Symbol, tuple[Gate, int]] = {}
        heads = []
        for number, (gates, readout) in enumerate(problem.heads):
            own = light_cone(gates, readout.qubits)
            for position, gate in enumerate(own):
                if gate.angle is not None:
                    own[position] = gate._replace(angle=sympy.Symbol(f"angle {len(found)}"))
                    found[own[position].angle] = gate, number
            heads.append(Head(own, readout))
        inputs = [symbol for symbol, (gate, _) in found.items() if reads_data(gate, problem.input_set)]
        weights = [symbol for symbol, (gate, _) in found.items() if not reads_data(gate, problem.input_set)]
        self.problem = replace(problem, heads=heads, inputs=inputs, weights=weights)
        self.gates = [found[symbol][0] for symbol in inputs + weights]
        self.heads = [found[symbol][1] for symbol in inputs + weights]


class ShiftedGradient(Computation):
    """The `wanted` slopes, with the noise of `shots` measurements of each shifted circuit.

    Args:
        separate: The circuits.
        measuring: The measurements of `separate.problem`, and the plan of their probabilities.
        angles: From the weights and the inputs to the angles of `separate.gates`.
        exact: The same slopes without noise. They serve where there is no gate to shift: for a given state,
            and for second derivatives.
    """

    has_graph = False

    def __init__(
        self,
        separate: SeparateAngles,
        measuring: tuple[Measurements, Exact],
        angles: Exact,
        exact: Callable[[tuple[int, ...]], Exact],
        shots: int,
        wanted: tuple[int, ...],
    ) -> None:
        self._separate, self._measuring, self._angles, self._exact = separate, measuring, angles, exact
        self._shots, self._wanted, self.dtype = shots, wanted, angles.dtype
        original = separate.original
        shapes = Shape(len(original.weights), False), Shape(original.features, True)
        self.outputs = [shapes[position] for position in wanted]
        symbols = {symbol for position in wanted for symbol in (original.weights, original.inputs)[position]}
        # The heads are separate circuits, so one run shifts a gate in each of them.
        queues: list[list[tuple[int, float, float]]] = [[] for _ in original.heads]
        for number, (gate, head) in enumerate(zip(separate.gates, separate.heads, strict=True)):
            if not symbols.isdisjoint(gate.angle.free_symbols):  # type: ignore[union-attr]
                queues[head] += [(number, shift, factor) for shift, factor in _rule(gate.action)]
        length, idle = max(map(len, queues)), (len(separate.gates), 0.0, 0.0)
        table = np.array([queue + [idle] * (length - len(queue)) for queue in queues]).reshape(
            len(queues), length, 3
        )
        gates, self._shifts, self._factors = table.T  # Each is [runs, heads].
        self._gates = gates.astype(int)
        self._starts = np.cumsum([0, *(head.readout.size for head in original.heads[:-1])])

    def native(self, arrays: Sequence[np.ndarray], seed: Any = None) -> list[np.ndarray]:
        weights, samples, upstream = (np.asarray(array) for array in arrays)
        inputs, states = np.split(samples, [len(self._separate.original.inputs)], axis=1)
        [angles] = self._angles.native([weights, inputs])
        slopes = self._angle_slopes(angles, states, upstream, seed) if len(samples) else angles
        results = self._angles.gradient(self._wanted).native([weights, inputs, slopes])
        if 1 in self._wanted and states.shape[1]:
            [of_samples] = self._exact((1,)).native(arrays)
            results[-1] = np.hstack([results[-1], of_samples[:, inputs.shape[1] :]])
        return results

    def _angle_slopes(
        self, angles: np.ndarray, states: np.ndarray, upstream: np.ndarray, seed: Any
    ) -> np.ndarray:
        measurements, probabilities = self._measuring
        count, per_sample = len(angles), len(self._separate.problem.inputs)
        rows, weights = np.hstack([angles[:, :per_sample], states]), angles[0, per_sample:]
        # The last row takes the runs in which a head is idle.
        slopes = np.zeros((angles.shape[1] + 1, count))
        some_samples = max(MOST_PROBABILITIES // probabilities.outputs[0].width, 1)
        some_runs = max(some_samples // count, 1)
        for first_run in range(0, len(self._gates), some_runs):
            runs = slice(first_run, first_run + some_runs)
            changes = np.zeros((len(self._gates[runs]), len(slopes)), self.dtype)
            np.put_along_axis(changes, self._gates[runs], self._shifts[runs], 1)
            for first in range(0, count, some_samples):
                some, found = slice(first, first + some_samples), []
                for change in changes:
                    shifted = rows[some]
                    if change[:per_sample].any():
                        shifted = shifted + np.pad(change[:per_sample], (0, states.shape[1]))
                    found += probabilities.native([weights + change[per_sample:-1], shifted])
                # The values' own streams have fewer numbers in their names, and so differ from these.
                values = measurements.draw(np.concatenate(found), self._shots, seed, first, first_run, 1)
                weighted = values.reshape(len(changes), -1, upstream.shape[1]) * upstream[some]
                by_head = np.add.reduceat(weighted, self._starts, axis=2).transpose(0, 2, 1)
                np.add.at(slopes[:, some], self._gates[runs], by_head * self._factors[runs, :, None])
        return slopes[:-1].T

    def graph(self, ops: Operations, arrays: Sequence[Array], seed: Any = None) -> list[Array]:
        raise NotImplementedError("The shifted circuits run one after the other in Python.")

    def gradient(self, wanted: tuple[int, ...]) -> Computation:
        return self._exact(self._wanted).gradient(wanted)


@lru_cache(maxsize=256)
def _rule(action: Action) -> list[tuple[float, float]]:
    """Shifts and factors whose weighted sum is the derivative: a pair for each of the gate's frequencies."""
    assert action.phases is not None
    gaps = np.abs(np.subtract.outer(action.phases, action.phases))
    frequencies = np.unique(gaps[gaps > 1e-12].round(12))
    if not frequencies.size:
        return []
    # For evenly spaced frequencies these are the usual shifts. Others take the best of some wider spacings.
    usual = (2 * np.arange(len(frequencies)) + 1) * np.pi / (2 * frequencies[-1])
    options = [usual * spacing for spacing in (1, 1.3, 1.7, 2.3, 3.1)]
    matrices = [2 * np.sin(np.outer(frequencies, shifts)) for shifts in options]
    best = 0 if np.linalg.cond(matrices[0]) < 10 else np.argmin([np.linalg.cond(each) for each in matrices])
    factors = np.linalg.solve(matrices[best], frequencies)
    return [
        (sign * shift, sign * factor)
        for shift, factor in zip(options[best], factors, strict=True)
        for sign in (1, -1)
    ]
