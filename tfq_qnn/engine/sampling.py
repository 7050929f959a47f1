"""Estimates observables from shots, with the joint statistics of measuring their qubits together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import tensorflow as tf
from scipy.cluster.hierarchy import DisjointSet

from .lowering.forms import X, Y, Z
from .lowering.fusion import TO_Z_BASIS, light_cone
from .lowering.gates import Gate, fixed
from .problem import Expectations, Head, Outcomes, Problem
from .tensors import parity

_QUBITS_A_BIN = 8


class Measurements:
    """The probabilities that shots need, as a problem, and the way from them to estimates.

    Strings that agree on every qubit's basis are read from the same shots. Each such group gets its own.
    """

    def __init__(self, problem: Problem) -> None:
        heads = []
        self._bins: list[tuple[int, Sequence[int], np.ndarray]] = []
        for number, (gates, readout) in enumerate(problem.heads):
            assert isinstance(readout, Expectations)
            for bases, terms in basis_groups(readout):
                turns = [Gate(fixed(TO_Z_BASIS[{X: 1, Y: 2}[p]]), (q,)) for q, p in bases.items() if p != Z]
                strings = [[qubit for qubit, _ in readout.strings[term]] or [min(bases)] for term in terms]
                for qubits in _independent_bins(gates, strings, is_entangled=problem.state is not None):
                    heads.append(Head([*gates, *turns], Outcomes(qubits)))
                    own = [term for term, string in zip(terms, strings, strict=True) if string[0] in qubits]
                    masks = [
                        sum(1 << qubits[::-1].index(q) for q, _ in readout.strings[term]) for term in own
                    ]
                    self._bins.append((number, masks, readout.weights[own]))
        self.problem = replace(problem, heads=heads)

    def estimate(self, probabilities: tf.Tensor, shots: int, seed: tf.Tensor) -> tf.Tensor:
        """Takes the outputs of `problem` and returns those of the original one."""
        outputs: dict[int, tf.Tensor] = {}
        sizes = [head.readout.size for head in self.problem.heads]
        seeds = tf.unstack(tf.random.split(seed, len(sizes), "philox"))
        for (head, masks, weights), part, key in zip(
            self._bins, tf.split(probabilities, sizes, 1), seeds, strict=True
        ):
            signs = 1 - 2 * parity(np.arange(part.shape[1])[:, None] & masks, part.shape[1].bit_length())
            sums = tf.matmul(_counts(tf.cast(part, tf.float64), shots, key), signs @ weights.astype(float))
            outputs[head] = outputs.get(head, 0) + sums / shots
        return tf.cast(tf.concat(list(outputs.values()), 1), probabilities.dtype)


def _counts(probabilities: tf.Tensor, shots: int, seed: tf.Tensor) -> tf.Tensor:
    """Draws multinomial counts by halving the outcomes, in a time that does not depend on `shots`."""
    levels = [tf.maximum(probabilities, 0)]
    while levels[-1].shape[1] > 1:
        levels.append(levels[-1][:, ::2] + levels[-1][:, 1::2])
    counts = tf.ones_like(levels[-1]) * shots
    seeds = tf.unstack(tf.random.split(seed, len(levels), "philox"))
    for whole, halves, key in zip(levels[:0:-1], levels[-2::-1], seeds, strict=False):
        share = tf.math.divide_no_nan(halves[:, ::2], whole)
        share = tf.where(tf.math.is_finite(share), share, tf.zeros_like(share))
        first = tf.random.stateless_binomial(tf.shape(counts), key, counts, share, tf.float64)
        counts = tf.reshape(tf.stack([first, counts - first], 2), [-1, halves.shape[1]])
    return counts


def basis_groups(readout: Expectations) -> list[tuple[dict[int, int], list[int]]]:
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
