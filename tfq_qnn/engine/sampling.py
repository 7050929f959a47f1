"""Estimates outputs from shots, with the joint statistics of measuring their qubits together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from .computation import Chunked, Computation, Exact, Shape
from .lowering.forms import X, Y, Z
from .lowering.fusion import TO_Z_BASIS, light_cone
from .lowering.gates import Gate, fixed
from .problem import Head, Outcomes, PauliSums, Problem, parity_signs
from .runtimes.native import in_blocks
from .runtimes.operations import NUMPY, Array, Binomial, Operations

_QUBITS_A_BIN = 8
# The probabilities that the native runtime holds at once.
MOST_PROBABILITIES = 2**21
_PROBABILITIES_A_BLOCK = 2**14


class Measurements:
    """The probabilities that shots need, as a problem, and the way from them to estimates.

    Strings that agree on every qubit's basis are read from the same shots. Each such group gets its own.
    """

    def __init__(self, problem: Problem) -> None:
        heads = []
        self.outputs = sum(head.readout.size for head in problem.heads)
        # For each new head: the head that it serves, and the matrix from its outcomes to that one's outputs.
        self._bins: list[tuple[int, np.ndarray | None]] = []
        for number, (gates, readout) in enumerate(problem.heads):
            if isinstance(readout, Outcomes):
                heads.append(Head(gates, readout))
                self._bins.append((number, None))
                continue
            for bases, terms in basis_groups(readout):
                turns = [Gate(fixed(TO_Z_BASIS[{X: 1, Y: 2}[p]]), (q,)) for q, p in bases.items() if p != Z]
                strings = {term: [qubit for qubit, _ in readout.strings[term]] for term in terms}
                read = {term: string or [min(bases)] for term, string in strings.items()}
                for qubits in _independent_bins(gates, list(read.values()), problem.state is not None):
                    heads.append(Head([*gates, *turns], Outcomes(qubits)))
                    own = [term for term in terms if read[term][0] in qubits]
                    signs = parity_signs(qubits, [strings[term] for term in own])
                    self._bins.append((number, signs @ readout.weights[own]))
        self.problem = replace(problem, heads=heads)

    def draw(self, probabilities: np.ndarray, shots: int, seed: Any, *stream: int) -> np.ndarray:
        """Does `estimate` in NumPy on all cores. Each block of rows has its own stream of random numbers."""
        values = np.empty((len(probabilities), self.outputs))

        def fill(rows: slice) -> None:
            binomial = NUMPY.binomial(seed, (*stream, rows.start))
            with np.errstate(invalid="ignore"):
                values[rows] = self.estimate(NUMPY, probabilities[rows], shots, binomial)

        in_blocks(fill, len(values), max(_PROBABILITIES_A_BLOCK // probabilities.shape[1], 1))
        return values

    def estimate(self, ops: Operations, probabilities: Array, shots: int, draw: Binomial) -> Array:
        """Takes the outputs of `problem` and returns those of the original one, in the widest float."""
        outputs: dict[int, Array] = {}
        start = 0
        for (number, matrix), head in zip(self._bins, self.problem.heads, strict=True):
            part = ops.cast(probabilities[:, start : start + head.readout.size], ops.wide)
            start += head.readout.size
            shares = _counts(ops, part, shots, draw) / shots
            values = shares if matrix is None else ops.matmul(shares, ops.constant(matrix, ops.wide))
            outputs[number] = outputs[number] + values if number in outputs else values
        return ops.xp.concatenate(list(outputs.values()), axis=1)


class Sampled(Chunked):
    """Estimates from shots. `gradient` makes the computation of the wanted slopes."""

    def __init__(
        self,
        measuring: tuple[Measurements, Exact],
        shots: int,
        gradient: Callable[[tuple[int, ...]], Computation],
    ) -> None:
        measurements, probabilities = self._measurements, self._probabilities = measuring
        self._shots, self._gradient = shots, cache(gradient)
        self.dtype, self.inputs, self.most_samples = (
            probabilities.dtype,
            probabilities.inputs,
            probabilities.most_samples,
        )
        self.outputs = [Shape(measurements.outputs, True)]

    def native(self, arrays: Sequence[np.ndarray], seed: Any = None) -> list[np.ndarray]:
        weights, samples = arrays
        step = max(MOST_PROBABILITIES // self._probabilities.outputs[0].width, 1)
        values = np.empty((len(samples), self.outputs[0].width), self.dtype)
        for start in range(0, len(samples), step):
            [probabilities] = self._probabilities.native([weights, samples[start : start + step]])
            values[start : start + step] = self._measurements.draw(probabilities, self._shots, seed, start)
        return [values if np.isfinite(weights).all() else values * np.nan]

    def graph_chunk(self, ops: Operations, arrays: Sequence[Array], seed: Any, number: Any) -> list[Array]:
        [probabilities] = self._probabilities.graph_chunk(ops, arrays, seed, number)
        values = self._measurements.estimate(ops, probabilities, self._shots, ops.binomial(seed, number))
        return [ops.cast(values, self.dtype) + 0 * ops.xp.sum(arrays[0])]

    def gradient(self, wanted: tuple[int, ...]) -> Computation:
        return self._gradient(wanted)


def _counts(ops: Operations, probabilities: Array, shots: int, draw: Binomial) -> Array:
    """Draws multinomial counts by halving the outcomes, in a time that does not depend on `shots`."""
    xp = ops.xp
    levels = [probabilities]
    while levels[-1].shape[1] > 1:
        levels.append(levels[-1][:, ::2] + levels[-1][:, 1::2])
    counts = xp.ones_like(levels[-1]) * shots
    for whole, halves in zip(levels[:0:-1], levels[-2::-1], strict=False):
        chances = halves[:, ::2] / whole
        first = draw(counts, xp.where(chances <= 1, chances, xp.zeros_like(chances)))
        counts = ops.reshape(xp.stack([first, counts - first], axis=2), [-1, halves.shape[1]])
    # Probabilities that are not numbers must not pass for a measurement.
    return counts + 0 * levels[-1]


def basis_groups(readout: PauliSums) -> list[tuple[dict[int, int], list[int]]]:
    """Groups the strings that one basis can measure: each qubit's Pauli, and the strings' numbers."""
    groups: list[tuple[dict[int, int], list[int]]] = []
    for term, string in enumerate(readout.strings):
        for bases, terms in groups:
            if all(bases.get(qubit, pauli) == pauli for qubit, pauli in string):
                bases.update(string)
                terms.append(term)
                break
        else:
            groups.append((dict(string), [term]))
    return [(bases or {0: Z}, terms) for bases, terms in groups]


def _independent_bins(
    gates: Sequence[Gate], strings: Sequence[Sequence[int]], is_entangled: bool
) -> Iterator[list[int]]:
    """Splits the measured qubits where their light cones do not meet, and packs the parts into bins."""
    measured = sorted({qubit for string in strings for qubit in string})
    parts = DisjointSet([*measured, *(qubit for gate in gates for qubit in gate.qubits)])
    links = [measured] if is_entangled else [*strings, *(gate.qubits for gate in light_cone(gates, measured))]
    for first, *others in links:
        for other in others:
            parts.merge(first, other)
    current: list[int] = []
    for part in sorted((sorted(subset.intersection(measured)) for subset in parts.subsets()), key=len):
        if current and len(current) + len(part) > _QUBITS_A_BIN:
            yield sorted(current)
            current = []
        current += part
    yield sorted(current)
