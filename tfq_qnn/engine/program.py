"""Compiles a plan with XLA and runs it over a batch of any size.

The batch is cut into chunks of one size, so XLA compiles once and the working set stays in the cache. The
gradient recomputes each chunk, so that memory does not grow with the batch.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import tensorflow as tf

from .indexing import take
from .planning import make_plan
from .problem import OUTPUT, Chunk, Problem
from .tensors import SAMPLE, Label, Tensor, differentiating
from .tracing import Wanted, compile_in_background, is_under_xla, sizes, traced

Encode = Callable[[tf.Tensor], tf.Tensor]
Finish = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]

# Compiling ahead runs a few chunks at once, beside the caller's.
_MAX_BYTES_AHEAD = 3e8
_TURN_NANOSECONDS = 2e5


class Program:
    """A problem's value and gradients. Weights are `[weights]`, and inputs `[samples, features]`."""

    def __init__(self, problem: Problem, features: int, encode: Encode, dtype: tf.DType) -> None:
        self.plan = make_plan(problem, dtype.size)
        self.outputs = len(self.plan.order)
        self._problem, self._encode, self._dtype = problem, encode, dtype
        self._weight_spec = tf.TensorSpec([len(problem.weights)], dtype)
        self._input_spec = tf.TensorSpec([None, features], dtype)
        self._output_spec = tf.TensorSpec([None, self.outputs], dtype)
        self._layouts: list[tuple[int, Hashable, dict[Label, int]]] = []
        self._apply_gradient = cache(self._trace_apply_gradient)
        self._compile_once = cache(compile_in_background)

    def prepare(self, weights: tf.Tensor) -> list[tf.Tensor]:
        """Does the work that all samples share."""
        # A persistent tape would otherwise differentiate whatever `backward` reads.
        return [tf.stop_gradient(tensor) for tensor in self._compiling(self._prepare)(weights)]

    def forward(self, shared: list[tf.Tensor], inputs: tf.Tensor, finish: Finish | None = None) -> tf.Tensor:
        """Returns the outputs, or what `finish` makes of each chunk's outputs and number."""
        apply = self._compiling(self._apply, inputs)

        def run(number: tf.Tensor, chunk: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
            outputs = apply(shared, chunk)
            return finish(outputs, number) if finish else outputs, []

        return self._over_chunks(run, [inputs], [])[0]

    def backward(
        self,
        weights: tf.Tensor,
        shared: list[tf.Tensor],
        inputs: tf.Tensor,
        upstream: tf.Tensor,
        wanted: Wanted,
    ) -> list[tf.Tensor]:
        """Returns the `wanted` gradients: that of the weights, of the inputs, or both."""
        to_weights = self._compiling(self._prepare_gradient) if wanted[0] else None
        gradient = self._compiling(self._apply_gradient(wanted), inputs)
        of_inputs, of_shared = self._over_chunks(
            lambda _, chunk, slope: gradient(shared, chunk, slope),
            [inputs, upstream],
            [tf.zeros_like(tensor) for tensor in shared] if to_weights else [],
        )
        of_weights = [to_weights(weights, of_shared)] if to_weights else []
        return of_weights + ([of_inputs] if wanted[1] else [])

    def _compiling(self, function: Callable[..., Any], inputs: tf.Tensor | None = None) -> Callable[..., Any]:
        """Starts compiling `function` now. XLA would wait for the whole graph, then go part by part."""
        size = 0 if inputs is None else self._chunk_size(inputs.shape[0])
        if size is not None and self.plan.bytes < _MAX_BYTES_AHEAD and not is_under_xla():
            self._compile_once(function, size)
        return function

    def _chunk_size(self, count: Any) -> Any:
        """Takes a number of samples, as an int, a tensor or None. Returns None if the size depends on it."""
        full = self.plan.chunk
        if isinstance(count, int) and 0 < count <= full and is_under_xla():
            return count  # The caller compiles for its own batch size anyway.
        if full < 64:
            return 1 if isinstance(count, int) and count == 1 else full
        small = max(full // 8, 32)
        # Small chunks waste less on filler, until their turns of the loop cost more than a full chunk.
        limit = int(
            small * np.clip(full * self.plan.cost.nanoseconds / _TURN_NANOSECONDS, 1, 2 * full / small)
        )
        if tf.is_tensor(count):
            return tf.where(count <= limit, small, full)
        return None if count is None else small if count <= limit else full

    @cached_property
    def _prepare(self) -> Any:
        return traced(self._shared, self._weight_spec, xla=True)

    @cached_property
    def _shared_specs(self) -> list[tf.TensorSpec]:
        return [tf.TensorSpec(t.shape, t.dtype) for t in self._prepare.structured_outputs]

    @cached_property
    def _apply(self) -> Callable[..., Any]:
        return traced(self._outputs, self._shared_specs, self._input_spec, xla=True)

    @cached_property
    def _prepare_gradient(self) -> Callable[..., Any]:
        def gradient(weights: tf.Tensor, upstream: list[tf.Tensor]) -> tf.Tensor:
            with differentiating():
                return _gradients(self._shared(weights), [weights], upstream)[0]

        return traced(gradient, self._weight_spec, self._shared_specs, xla=True)

    def _trace_apply_gradient(self, wanted: Wanted) -> Callable[..., Any]:
        def gradient(shared: list[tf.Tensor], chunk: tf.Tensor, upstream: tf.Tensor) -> Any:
            sources = (shared if wanted[0] else []) + ([chunk] if wanted[1] else [])
            with differentiating():
                gradients = _gradients([self._outputs(shared, chunk)], sources, [upstream])
            return gradients.pop() if wanted[1] else chunk[:, :0], gradients

        return traced(gradient, self._shared_specs, self._input_spec, self._output_spec, xla=True)

    def _shared(self, weights: tf.Tensor) -> list[tf.Tensor]:
        """What the batch shares: first the weights that data gates read, then the methods' tensors."""
        column = weights[:, None]
        tensors = [
            (number, name, tensor)
            for number, method in enumerate(self.plan.methods)
            for name, tensor in method.prepare(column).items()
        ]
        self._layouts = [(number, name, dict(tensor.dims)) for number, name, tensor in tensors]
        return [take(column, self._problem.mixed_weights), *(tensor.data for _, _, tensor in tensors)]

    def _outputs(self, shared: list[tf.Tensor], inputs: tf.Tensor) -> tf.Tensor:
        count, state = tf.shape(inputs)[0], self._problem.state
        values = tf.transpose(self._encode(inputs) if self._problem.inputs else inputs[:, :0])
        if self._problem.mixed_weights:
            values = tf.concat([values, tf.tile(shared[0], [1, count])], 0)
        values = tf.ensure_shape(values, [len(self._problem.sample_rows), None])
        chunk = Chunk(values, state.evaluate(inputs) if state else None, self.plan.chunk)
        own: list[dict[Hashable, Tensor]] = [{} for _ in self.plan.methods]
        for (number, name, dims), data in zip(self._layouts, shared[1:], strict=True):
            own[number][name] = Tensor(data, dims)
        columns = []
        for method, tensors in zip(self.plan.methods, own, strict=True):
            result = method.apply(tensors, chunk).as_tensor(self._dtype)
            if SAMPLE in result.dims:
                columns.append(result.array([SAMPLE], [OUTPUT]))
            else:
                columns.append(tf.tile(result.array([], [OUTPUT]), [count, 1]))
        outputs = take(tf.concat(columns, 1), self.plan.order, axis=1)
        return tf.ensure_shape(outputs, self._output_spec.shape)

    def _over_chunks(
        self,
        run: Callable[..., tuple[tf.Tensor, list[tf.Tensor]]],
        batches: Sequence[tf.Tensor],
        totals: list[tf.Tensor],
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Concatenates the first result of `run(number, *chunks)` and adds up the second."""
        count = sizes(batches[0])[0]
        size = self._chunk_size(count)
        chunks = (count - 1) // size + 1
        if isinstance(count, int) and chunks == 1:
            result, terms = run(tf.constant(0), *_filled(batches, size - count))
            return result[:count], terms
        chunks = tf.maximum(chunks, 1)
        padded = _filled(batches, chunks * size - count)
        stacked = [
            tf.reshape(batch, [chunks, size, given.shape[1]])
            for batch, given in zip(padded, batches, strict=True)
        ]
        width = []

        def step(number: tf.Tensor, results: tf.TensorArray, totals: list[tf.Tensor]) -> Any:
            result, terms = run(number, *(batch[number] for batch in stacked))
            width.append(result.shape[1])
            return (
                number + 1,
                results.write(number, result),
                [a + b for a, b in zip(totals, terms, strict=True)],
            )

        _, results, totals = tf.while_loop(
            lambda number, *_: number < chunks,
            step,
            (0, tf.TensorArray(self._dtype, chunks), totals),
            parallel_iterations=self.plan.parallel + 1,
            maximum_iterations=chunks,
        )
        return tf.reshape(_flat(results.stack())[: count * width[0]], [count, width[0]]), totals


def _filled(batches: Sequence[tf.Tensor], missing: Any) -> Sequence[tf.Tensor]:
    """Adds samples that count for nothing. They repeat a real one, at which the gradient is finite."""
    if isinstance(missing, int) and not missing:
        return batches
    inputs, *others = batches
    filler = tf.concat([inputs[:1], tf.ones([1, inputs.shape[1]], inputs.dtype)], 0)[:1]
    fillers = [filler, *(tf.zeros([1, batch.shape[1]], batch.dtype) for batch in others)]
    return [
        tf.concat([batch, tf.tile(row, [missing, 1])], 0) for batch, row in zip(batches, fillers, strict=True)
    ]


def _flat(values: tf.Tensor) -> tf.Tensor:
    """TensorFlow slices a vector without a copy, but a narrow matrix row by row."""
    return tf.reshape(values, [-1])


def _gradients(
    outputs: list[tf.Tensor], sources: list[tf.Tensor], upstream: list[tf.Tensor]
) -> list[tf.Tensor]:
    gradients = tf.gradients(outputs, sources, upstream, unconnected_gradients=tf.UnconnectedGradients.ZERO)
    return [
        tf.ensure_shape(tf.convert_to_tensor(g), s.shape) for g, s in zip(gradients, sources, strict=True)
    ]
