"""Compiles a plan with XLA and runs it over a batch of any size.

The batch is cut into chunks of one size, so XLA compiles once and the working set stays in the cache. The
gradient recomputes each chunk, so that memory does not grow with the batch.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property
from typing import Any

import tensorflow as tf
from tensorflow.python.ops.control_flow_util import GraphOrParentsInXlaContext

from .indexing import take
from .planning import make_plan
from .problem import OUTPUT, Chunk, Problem
from .tensors import SAMPLE, Label, Tensor, differentiating

Encode = Callable[[tf.Tensor], tf.Tensor]
Finish = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def traced(function: Callable[..., Any], *specs: Any, xla: bool = False) -> Callable[..., Any]:
    """Traces `function` once, outside whatever graph or tape asks for it."""
    with tf.init_scope():
        return tf.function(function, autograph=False, jit_compile=xla or None).get_concrete_function(*specs)


def is_under_xla() -> bool:
    """Whether the caller is being traced for XLA, which compiles for each shape and drops assertions."""
    return not tf.executing_eagerly() and GraphOrParentsInXlaContext(tf.compat.v1.get_default_graph())


class Program:
    """A problem's value and gradients. Weights are `[weights]`, and inputs `[samples, features]`."""

    def __init__(self, problem: Problem, features: int, encode: Encode, dtype: tf.DType) -> None:
        self.plan = make_plan(problem, dtype.size)
        self.outputs = len(self.plan.order)
        self._problem, self._encode, self._dtype = problem, encode, dtype
        self.weight_spec = tf.TensorSpec([len(problem.weights)], dtype)
        self.input_spec = tf.TensorSpec([None, features], dtype)
        self.output_spec = tf.TensorSpec([None, self.outputs], dtype)
        self._layouts: list[tuple[int, Hashable, dict[Label, int]]] = []
        self._apply_gradient = cache(self._trace_apply_gradient)

    def forward(self, weights: tf.Tensor, inputs: tf.Tensor, finish: Finish | None = None) -> tf.Tensor:
        """Returns the outputs, or what `finish` makes of each chunk's outputs and number."""
        shared = self._prepare(weights)

        def run(number: tf.Tensor, chunk: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
            outputs = self._apply(shared, chunk)
            return finish(outputs, number) if finish else outputs, []

        return self._over_chunks(run, [inputs], [])[0]

    def backward(
        self, weights: tf.Tensor, inputs: tf.Tensor, upstream: tf.Tensor, wanted: tuple[bool, bool]
    ) -> list[tf.Tensor]:
        """Returns the `wanted` gradients: that of the weights, of the inputs, or both."""
        shared = self._prepare(weights)
        gradient = self._apply_gradient(wanted)
        zeros = [tf.zeros_like(tensor) for tensor in shared] if wanted[0] else []
        of_inputs, of_shared = self._over_chunks(
            lambda _, chunk, slope: gradient(shared, chunk, slope), [inputs, upstream], zeros
        )
        of_weights = [self._prepare_gradient(weights, of_shared)] if wanted[0] else []
        return of_weights + ([of_inputs] if wanted[1] else [])

    @cached_property
    def _prepare(self) -> Callable[..., Any]:
        return traced(self._shared, self.weight_spec, xla=True)

    @cached_property
    def _shared_specs(self) -> list[tf.TensorSpec]:
        return [tf.TensorSpec(t.shape, t.dtype) for t in self._prepare.structured_outputs]  # type: ignore[attr-defined]

    @cached_property
    def _apply(self) -> Callable[..., Any]:
        return traced(self._outputs, self._shared_specs, self.input_spec, xla=True)

    @cached_property
    def _prepare_gradient(self) -> Callable[..., Any]:
        def gradient(weights: tf.Tensor, upstream: list[tf.Tensor]) -> tf.Tensor:
            with differentiating():
                return _gradients(self._shared(weights), [weights], upstream)[0]

        return traced(gradient, self.weight_spec, self._shared_specs, xla=True)

    def _trace_apply_gradient(self, wanted: tuple[bool, bool]) -> Callable[..., Any]:
        def gradient(shared: list[tf.Tensor], chunk: tf.Tensor, upstream: tf.Tensor) -> Any:
            sources = (shared if wanted[0] else []) + ([chunk] if wanted[1] else [])
            with differentiating():
                gradients = _gradients([self._outputs(shared, chunk)], sources, [upstream])
            return gradients.pop() if wanted[1] else chunk[:, :0], gradients

        return traced(gradient, self._shared_specs, self.input_spec, self.output_spec, xla=True)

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
        return tf.ensure_shape(outputs, self.output_spec.shape)

    def _over_chunks(
        self,
        run: Callable[..., tuple[tf.Tensor, list[tf.Tensor]]],
        batches: Sequence[tf.Tensor],
        totals: list[tf.Tensor],
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Concatenates the first result of `run(number, *chunks)` and adds up the second."""
        inputs, *others = batches
        if inputs.shape[0] is not None and 0 < inputs.shape[0] <= self.plan.chunk:
            return run(tf.constant(0), *batches)
        count, full = tf.shape(inputs)[0], self.plan.chunk
        size = tf.where(count < 2 * full, max(full // 8, 32), full) if full >= 64 else tf.constant(full)
        chunks = tf.maximum((count + size - 1) // size, 1)
        # The filler repeats a real sample, at which the gradient is finite, and counts for nothing.
        missing = chunks * size - count
        filler = tf.pad(inputs[:1], [[0, 1 - tf.minimum(count, 1)], [0, 0]], constant_values=1)
        padded = [tf.concat([inputs, tf.tile(filler, [missing, 1])], 0)]
        padded += [tf.pad(batch, [[0, missing], [0, 0]]) for batch in others]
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
        return tf.reshape(results.stack(), [chunks * size, width[0]])[:count], totals


def _gradients(
    outputs: list[tf.Tensor], sources: list[tf.Tensor], upstream: list[tf.Tensor]
) -> list[tf.Tensor]:
    gradients = tf.gradients(outputs, sources, upstream, unconnected_gradients=tf.UnconnectedGradients.ZERO)
    return [
        tf.ensure_shape(tf.convert_to_tensor(g), s.shape) for g, s in zip(gradients, sources, strict=True)
    ]
