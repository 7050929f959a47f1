"""Turns Python functions into TensorFlow graphs, and ties gradients to their results."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import compress
from typing import Any

import tensorflow as tf
from tensorflow.python.eager.record import could_possibly_record, should_record_backprop
from tensorflow.python.ops.control_flow_util import GraphOrParentsInXlaContext

Wanted = tuple[bool, bool]
"""Whether a gradient is asked for in the weights, and in the inputs."""

_FIRST_ORDER = "tfq_qnn gives first derivatives only, in reverse mode"


def traced(function: Callable[..., Any], *specs: Any, xla: bool = False) -> Any:
    """Traces `function` once, outside whatever graph or tape asks for it."""
    with tf.init_scope():
        return tf.function(function, autograph=False, jit_compile=xla or None).get_concrete_function(*specs)


def is_under_xla() -> bool:
    """Whether the caller is being traced for XLA, which compiles for each shape and drops assertions."""
    return not tf.executing_eagerly() and GraphOrParentsInXlaContext(tf.compat.v1.get_default_graph())


def sizes(values: tf.Tensor) -> list[Any]:
    """The shape, with a tensor for each size that is not known yet."""
    return [tf.shape(values)[axis] if size is None else size for axis, size in enumerate(values.shape)]


def compile_in_background(function: Any, size: int) -> None:
    """Has another thread run a traced XLA function once, with `size` for its free dimensions."""
    specs = function.structured_input_signature[0]
    # XLA's cache tells a call within a graph from an eager one.
    caller = traced(lambda *arguments: function(*arguments), *specs)

    def ones(spec: tf.TensorSpec) -> tf.Tensor:
        return tf.ones([size if length is None else length for length in spec.shape], spec.dtype)

    def run() -> None:
        # The real call meets the same error, and reports it.
        with suppress(tf.errors.OpError):
            caller(*tf.nest.map_structure(ones, specs))

    threading.Thread(target=run, name="tfq_qnn compiler").start()


class OneCall:
    """Runs `function(weights, inputs, *others)` eagerly as one graph, and its gradient as another.

    `tf.function` would always compute the gradients of both the weights and the inputs.
    """

    def __init__(self, function: Callable[..., tf.Tensor]) -> None:
        self._function = function
        self._forward, self._backward = cache(self._trace_forward), cache(self._trace_backward)

    def __call__(self, weights: tf.Tensor, inputs: tf.Tensor, *others: tf.Tensor) -> tf.Tensor:
        # All batch and image sizes share a graph, but a lone sample has its own, which needs no filler.
        batch, *sides = inputs.shape
        shape = [1 if batch == 1 else None, *[None] * (len(sides) - 1), *sides[-1:]]
        specs = (
            tf.TensorSpec.from_tensor(weights),
            tf.TensorSpec(shape, inputs.dtype),
            *map(tf.TensorSpec.from_tensor, others),
        )
        if not could_possibly_record():
            return self._forward(specs)(weights, inputs, *others)
        point = tf.stop_gradient(weights), tf.stop_gradient(inputs), *others
        return differentiable(
            self._forward(specs)(*point),
            weights,
            inputs,
            lambda upstream, wanted: self._backward(specs, wanted)(upstream, *point),
        )

    def _trace_forward(self, specs: Sequence[tf.TensorSpec]) -> Any:
        return traced(self._function, *specs)

    def _trace_backward(self, specs: Sequence[tf.TensorSpec], wanted: Wanted) -> Any:
        def gradient(upstream: tf.Tensor, *arguments: tf.Tensor) -> list[tf.Tensor]:
            sources = list(compress(arguments, wanted))
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(sources)
                value = self._function(*arguments)
            gradients = tape.gradient(value, sources, upstream)
            if any(each is None for each in gradients):  # Forward mode stops all tapes.
                raise LookupError(_FIRST_ORDER)
            return [tf.convert_to_tensor(each) for each in gradients]

        # Not `traced`, under which a tape records nothing.
        slope = tf.TensorSpec.from_tensor(self._forward(specs).structured_outputs)
        return tf.function(gradient, autograph=False).get_concrete_function(slope, *specs)


def differentiable(
    value: tf.Tensor,
    weights: tf.Tensor,
    inputs: tf.Tensor,
    gradient: Callable[[tf.Tensor, Wanted], Sequence[tf.Tensor]],
) -> tf.Tensor:
    """Returns `value`, as if it were a function of `weights` and `inputs` with the given gradients."""

    def of(wanted: Wanted) -> Callable[[tf.Tensor], Any]:
        return lambda upstream: gradient(tf.stop_gradient(upstream), wanted)

    # One pass gives both gradients. It is wasted on inputs that nobody watches, so those get a pass of
    # their own, which runs only if their gradient is asked for after all.
    if should_record_backprop([weights]) and should_record_backprop([inputs]):
        return attach_gradient(value, [weights, inputs], of((True, True)))
    value = attach_gradient(value, [weights], of((True, False)))
    return value + attach_gradient(tf.zeros_like(value), [inputs], of((False, True)))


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
