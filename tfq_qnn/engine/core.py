"""The engine's public face: Cirq circuits and observables in, a differentiable function out."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property, partial
from typing import Any

import cirq
import numpy as np
import sympy
import tensorflow as tf

from .lowering.gates import lower
from .planning import Plan
from .problem import Expectations, Head, PauliString, Problem, SparseState
from .program import Encode, Program
from .sampling import Measurements
from .tracing import OneCall, Wanted, differentiable

Circuit = tuple[Iterable[cirq.Operation], Sequence[cirq.PauliSumLike]]

_PAULI_INDEX = {cirq.X: 1, cirq.Y: 2, cirq.Z: 3}


class Engine:
    """Exact, batched expectations, differentiable once in weights and inputs.

    Attributes:
        plan: The method chosen, with its estimates of work and memory.
        outputs: The number of observables, over all circuits.
    """

    def __init__(
        self,
        circuits: Sequence[Circuit],
        qubits: Sequence[cirq.Qid],
        inputs: Sequence[sympy.Symbol],
        weights: Sequence[sympy.Symbol],
        *,
        features: int | None = None,
        encode: Encode = tf.identity,
        state: SparseState | None = None,
        dtype: Any = tf.float32,
    ) -> None:
        """Plans the simulation; XLA compiles it on the first call.

        Args:
            circuits: Pairs of operations (gates and channels) and Pauli observables.
            qubits: Every qubit that they use, in the order of the bits of `state`.
            inputs: The symbols that differ from sample to sample.
            weights: The other symbols.
            features: The number of values in a sample. By default, one for each input.
            encode: Maps `[samples, features]` to the inputs' values.
            state: The initial state, if it is not all zeros.
            dtype: float32 or float64.

        Raises:
            TooCostlyError: One sample would not fit in the memory limit.
        """
        if qudits := [qubit for qubit in qubits if qubit.dimension != 2]:
            raise ValueError(f"Only qubits can be simulated; got {qudits[0]!r}.")
        index = {qubit: number for number, qubit in enumerate(qubits)}
        heads = [
            Head(lower(ops, index), expectations_of(observables, index)) for ops, observables in circuits
        ]
        self._problem = Problem(heads, len(qubits), inputs, weights, state)
        angles = {gate.angle for head in heads for gate in head.gates if gate.angle is not None}
        if unknown := {s for angle in angles for s in angle.free_symbols}.difference(inputs, weights):
            raise ValueError(f"Every symbol must be an input or a weight; got {sorted(map(str, unknown))}.")
        self._options = len(inputs) if features is None else features, encode, tf.as_dtype(dtype)
        self._program = Program(self._problem, *self._options)
        self.plan: Plan = self._program.plan
        self.outputs = self._program.outputs
        self._eager = cache(lambda shots: OneCall(partial(self._build_graph, shots)))

    def __call__(
        self, inputs: Any, weights: Any, *, shots: int | None = None, seed: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Maps `[samples, features]` and `[weights]` to `[samples, outputs]`.

        With `shots`, the values are estimates drawn with the stateless `seed` (two int64), and the
        gradients are those of the exact expectations: the mean of what parameter shifts would give.
        """
        dtype = self._options[2]
        weights, inputs = tf.convert_to_tensor(weights, dtype), tf.convert_to_tensor(inputs, dtype)
        run = self._eager(shots) if tf.executing_eagerly() else partial(self._build_graph, shots)
        return run(weights, inputs, *([tf.convert_to_tensor(seed, tf.int64)] if shots else []))

    def _build_graph(
        self, shots: int | None, weights: tf.Tensor, inputs: tf.Tensor, seed: tf.Tensor | None = None
    ) -> tf.Tensor:
        program, point, samples = self._program, tf.stop_gradient(weights), tf.stop_gradient(inputs)
        shared = [] if shots else program.prepare(point)
        value = self._sample(point, samples, shots, seed) if shots else program.forward(shared, samples)

        def gradient(upstream: tf.Tensor, wanted: Wanted) -> list[tf.Tensor]:
            return program.backward(point, shared or program.prepare(point), samples, upstream, wanted)

        return differentiable(value, weights, inputs, gradient)

    def _sample(self, weights: tf.Tensor, inputs: tf.Tensor, shots: int, seed: tf.Tensor) -> tf.Tensor:
        measurements, program = self._measuring

        def finish(probabilities: tf.Tensor, chunk: tf.Tensor) -> tf.Tensor:
            key = tf.random.fold_in(seed, tf.cast(chunk, tf.int64), "philox")
            return measurements.estimate(probabilities, shots, key)

        return program.forward(program.prepare(weights), inputs, finish)

    @cached_property
    def _measuring(self) -> tuple[Measurements, Program]:
        measurements = Measurements(self._problem)
        return measurements, Program(measurements.problem, *self._options)


def expectations_of(observables: Sequence[cirq.PauliSumLike], index: dict[cirq.Qid, int]) -> Expectations:
    rows: dict[PauliString, np.ndarray] = {}
    for column, observable in enumerate(observables):
        for term in cirq.PauliSum.wrap(observable):
            if abs(complex(term.coefficient).imag) > 1e-12:
                raise ValueError(f"An observable must have real coefficients; got {observable}.")
            string = tuple(sorted((index[qubit], _PAULI_INDEX[pauli]) for qubit, pauli in term.items()))
            rows.setdefault(string, np.zeros(len(observables)))[column] += complex(term.coefficient).real
    rows = rows or {(): np.zeros(len(observables))}
    return Expectations(list(rows), np.array(list(rows.values())))
