"""The engine's public face: Cirq circuits and observables in, a differentiable function out."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import Any

import cirq
import numpy as np
import sympy
import tensorflow as tf
from tensorflow.python.eager.record import should_record_backprop

from .gates import lower
from .planning import Plan
from .problem import Expectations, Head, PauliString, Problem, SparseState
from .program import Encode, Program, is_under_xla, traced
from .sampling import Measurements

Circuit = tuple[Iterable[cirq.Operation], Sequence[cirq.PauliSumLike]]

_PAULI_INDEX = {cirq.X: 1, cirq.Y: 2, cirq.Z: 3}
_FIRST_ORDER = "tfq_qnn gives first derivatives only"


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
        self._backward = cache(self._trace_backward)
        self._sampler = cache(self._trace_sampler)

    def __call__(
        self, inputs: Any, weights: Any, *, shots: int | None = None, seed: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Maps `[samples, features]` and `[weights]` to `[samples, outputs]`.

        With `shots`, the values are estimates drawn with the stateless `seed` (two int64), and the
        gradients are those of the exact expectations: the mean of what parameter shifts would give.
        """
        dtype = self._options[2]
        weights, inputs = tf.convert_to_tensor(weights, dtype), tf.convert_to_tensor(inputs, dtype)
        point = tf.stop_gradient(weights), tf.stop_gradient(inputs)
        # A caller under XLA compiles for its own batch size anyway, so a small batch needs no filler.
        inline = is_under_xla()
        if shots:
            value = self._sampler(shots)(*point, seed)
        else:
            value = (self._program.forward if inline else self._forward)(*point)

        def backward(wanted: tuple[bool, bool]) -> Callable[[tf.Tensor], Any]:
            if inline:
                return lambda upstream: self._program.backward(*point, tf.stop_gradient(upstream), wanted)
            return lambda upstream: self._backward(wanted)(*point, tf.stop_gradient(upstream))

        # One pass gives both gradients. It is wasted on inputs that nobody watches, so those get a
        # pass of their own, which runs only if their gradient is asked for after all.
        if should_record_backprop([weights]) and should_record_backprop([inputs]):
            return attach_gradient(value, [weights, inputs], backward((True, True)))
        value = attach_gradient(value, [weights], backward((True, False)))
        return value + attach_gradient(tf.zeros_like(value), [inputs], backward((False, True)))

    @cached_property
    def _forward(self) -> Callable[..., tf.Tensor]:
        return traced(self._program.forward, self._program.weight_spec, self._program.input_spec)

    def _trace_backward(self, wanted: tuple[bool, bool]) -> Callable[..., list[tf.Tensor]]:
        program = self._program
        specs = program.weight_spec, program.input_spec, program.output_spec
        return traced(lambda *tensors: program.backward(*tensors, wanted), *specs)  # type: ignore[call-arg]

    def _trace_sampler(self, shots: int) -> Callable[..., tf.Tensor]:
        measurements, program = self._measuring

        def sample(weights: tf.Tensor, inputs: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
            def finish(probabilities: tf.Tensor, chunk: tf.Tensor) -> tf.Tensor:
                return measurements.estimate(
                    probabilities, shots, tf.random.fold_in(seed, tf.cast(chunk, tf.int64), "philox")
                )

            return program.forward(weights, inputs, finish)

        return traced(sample, program.weight_spec, program.input_spec, tf.TensorSpec([2], tf.int64))

    @cached_property
    def _measuring(self) -> tuple[Measurements, Program]:
        measurements = Measurements(self._problem)
        return measurements, Program(measurements.problem, *self._options)


def attach_gradient(
    value: tf.Tensor, sources: Sequence[tf.Tensor], gradient: Callable[..., Any]
) -> tf.Tensor:
    """Returns `value`, as if it were a function of `sources` whose gradients are `gradient(upstream)`."""
    value = tf.stop_gradient(value)

    def first_order(upstream: tf.Tensor) -> list[tf.Tensor | None]:
        upstream = tf.convert_to_tensor(upstream)
        gradients = gradient(upstream)
        # Tied to what they depend on, so that a second derivative raises and is not taken to be zero.
        tied = tf.identity_n([*gradients, upstream, *sources])[: len(gradients)]
        return [None, *(tf.raw_ops.PreventGradient(input=each, message=_FIRST_ORDER) for each in tied)]

    @tf.custom_gradient
    def attached(value: tf.Tensor, *_: tf.Tensor) -> Any:
        return tf.identity(value), first_order

    return attached(value, *sources)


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
