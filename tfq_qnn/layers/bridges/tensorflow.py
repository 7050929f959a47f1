"""The bridge to TensorFlow, under Keras 3 or Keras 2."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import record
from tensorflow.python.ops.control_flow_util import GraphOrParentsInXlaContext
from tensorflow.python.ops.gradients_util import PossibleTapeGradientTypes
from tensorflow.python.saved_model.save_context import in_save_context

from ...engine import Computation
from .base import RUNTIME_VARIABLE, Backward, Bridge, Forward, Tensor, Tensors, Wanted, is_exporting

_UNSAVEABLE = (
    "This concrete function was traced to call tfq_qnn's native runtime, which a SavedModel cannot hold. "
    f"Use model.export, save the tf.function itself, or set {RUNTIME_VARIABLE}=graph before tracing."
)
_NO_FORWARD_MODE = "A quantum layer takes forward mode only eagerly and in its weights: use a GradientTape."


class TensorFlow(Bridge):
    xp = tf.experimental.numpy

    def constant(self, values: Any, dtype: Any) -> Tensor:
        return tf.constant(np.asarray(values, dtype))

    def cast(self, array: Tensor, dtype: Any) -> Tensor:
        return tf.cast(array, dtype)

    def length(self, array: Tensor, axis: int = 0) -> Any:
        return tf.shape(array)[axis] if array.shape[axis] is None else array.shape[axis]

    def arange(self, *bounds: Any) -> Tensor:
        return tf.range(*bounds)

    def pad(self, array: Tensor, margins: Sequence[Sequence[Any]], fill: float) -> Tensor:
        return tf.pad(array, margins, constant_values=fill)

    def clip(self, array: Tensor, low: float, high: float) -> Tensor:
        return tf.where(tf.math.is_nan(array), array, tf.clip_by_value(array, low, high))

    def every(self, array: Tensor, first: int, span: Any, step: int) -> Tensor:
        if _is_under_xla():
            return super().every(array, first, span, step)
        # TensorFlow's own slices with a step, and their gradients, take up to ten times as long.
        return tf.gather(array, tf.range(first, first + span, step), axis=1)

    def reshape(self, array: Tensor, shape: Sequence[Any]) -> Tensor:
        return tf.reshape(array, shape)

    def transpose(self, array: Tensor, axes: Sequence[int]) -> Tensor:
        return tf.transpose(array, axes)

    def take(self, array: Tensor, rows: Any, axis: int = 0) -> Tensor:
        return tf.gather(array, rows, axis=axis)

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        if _has_gpu():  # It would round float32 operands to TF32.
            return tf.cast(tf.matmul(tf.cast(a, tf.float64), tf.cast(b, tf.float64)), a.dtype)
        return tf.matmul(a, b)

    def map(
        self, function: Callable[..., list[Tensor]], arrays: Tensors, dtypes: Sequence[Any]
    ) -> list[Tensor]:
        each = self.untranslated(lambda rows: function(*rows))
        kinds = [tf.as_dtype(dtype) for dtype in dtypes]
        return tf.map_fn(each, list(arrays), fn_output_signature=kinds, parallel_iterations=1)

    def binomial(self, seed: Tensor, stream: Any) -> Callable[[Tensor, Tensor], Tensor]:
        own, draws = tf.random.fold_in(seed, tf.cast(stream, seed.dtype), "philox"), count()

        def draw(counts: Tensor, chances: Tensor) -> Tensor:
            key = tf.random.fold_in(own, tf.constant(next(draws), seed.dtype), "philox")
            return tf.ensure_shape(
                tf.random.stateless_binomial(tf.shape(counts), key, counts, chances, tf.float64), counts.shape
            )

        return draw

    def untranslated(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return tf.autograph.experimental.do_not_convert(function)

    def seeds(self, seed: int) -> Any:
        with tf.init_scope():
            return tf.random.Generator.from_seed(seed, "philox")

    def next_seed(self, seeds: Any, values: Tensor) -> Any:
        return seeds.make_seeds(1)[:, 0]

    def tensor(self, values: Any, dtype: str) -> Tensor:
        converted = tf.convert_to_tensor(
            values if tf.is_tensor(values) or hasattr(values, "dtype") else np.asarray(values)
        )
        return (
            converted if converted.dtype == dtype or converted.dtype.is_complex else tf.cast(converted, dtype)
        )

    def numpy(self, values: Tensor) -> np.ndarray | None:
        return values.numpy() if tf.executing_eagerly() else None

    def attach(self, forward: Forward, backward: Backward, arguments: Tensors, seed: Any) -> Tensors:
        if tf.executing_eagerly() and not record.could_possibly_record():
            return forward(arguments, seed)
        if not tf.executing_eagerly():
            # A gradient's own gradient can reach only the tensors of the graph that it was traced in.
            arguments = [tf.identity(argument) for argument in arguments]
            seed = None if seed is None else tf.identity(seed)
        with record.stop_recording():
            outputs: Tensors = [tf.stop_gradient(output) for output in forward(arguments, seed)]
        # One pass gives all the slopes that a tape watches. A graph may be asked for the others later,
        # so there each has a pass of its own, which can be pruned as the inside of a callback cannot.
        watched = tuple(i for i, argument in enumerate(arguments) if PossibleTapeGradientTypes([argument]))
        others = [] if tf.executing_eagerly() else [(i,) for i in range(len(arguments)) if i not in watched]
        for wanted in [watched] * bool(watched) + others:
            outputs = _depending_on(outputs, wanted, backward, arguments, seed)
        return outputs

    def vjp(
        self, function: Callable[[Tensor], Tensor], values: Tensor
    ) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(values)
            result, witness = function(values), tf.identity(values)

        def pull_back(slope: Tensor) -> Tensor:
            found = tape.gradient([result, witness], values, [slope, tf.zeros_like(values)])
            if found is None:  # A ForwardAccumulator has paused the tape.
                raise LookupError(_NO_FORWARD_MODE)
            return tf.convert_to_tensor(found)

        return result, pull_back

    def require(self, holds: Tensor, message: str, values: Tensor) -> Tensor:
        if _is_under_xla():  # It would drop the assertion, with a warning.
            return values
        with tf.control_dependencies([tf.raw_ops.Assert(condition=holds, data=[message])]):
            return tf.identity(values)

    def _evaluate(self, computation: Computation, arguments: Tensors, seed: Any) -> Tensors:
        if self.as_graph and self._forbids_callbacks():
            return computation.graph(self, arguments, seed)
        if self.as_graph:
            if "function" not in computation.cache:
                whole = self.untranslated(lambda arguments, seed: computation.graph(self, arguments, seed))
                # XLA has no binomial distribution.
                computation.cache["function"] = tf.function(whole, jit_compile=seed is None)
            return computation.cache["function"](list(arguments), seed)
        if tf.executing_eagerly():
            arrays = [argument.numpy() for argument in arguments]
            return [
                tf.constant(result)
                for result in computation.native(arrays, None if seed is None else seed.numpy())
            ]
        size = len(arguments)
        results = call_python(
            lambda *arrays: computation.native(arrays[:size], *arrays[size:]),
            [*arguments] if seed is None else [*arguments, seed],
            [tf.as_dtype(computation.dtype)] * len(computation.outputs),
            _UNSAVEABLE,
        )
        results = tf.nest.flatten(results)
        for result, (width, per_sample) in zip(results, computation.outputs, strict=True):
            result.set_shape([None, width] if per_sample else [width])
        return results

    def _is_accelerated(self, values: Tensor) -> bool:
        return _has_gpu()

    def _forbids_callbacks(self) -> bool:
        return _is_under_xla() or _is_being_saved()


class CheckpointEntry(tf.train.experimental.PythonState):
    """Text in a TensorFlow checkpoint, which is the default weights file of Keras 2."""

    def __init__(self, write: Callable[[], str], read: Callable[[str], None]) -> None:
        self._write, self._read = write, read

    def serialize(self) -> str:
        return self._write()

    def deserialize(self, string_value: str) -> None:
        self._read(string_value)


def call_python(function: Callable[..., Any], arguments: Tensors, dtypes: Any, refusal: str) -> Any:
    """Does `tf.numpy_function`, but saving it fails with `refusal`. TensorFlow would save a dead link."""
    if _is_being_saved():
        raise ValueError(refusal)
    graph = _graph_being_traced()
    while graph is not None and hasattr(graph, "mark_as_unsaveable"):
        graph.mark_as_unsaveable(refusal)
        graph = graph.outer_graph
    return tf.numpy_function(function, arguments, dtypes, stateful=False)


def _depending_on(
    outputs: Tensors, wanted: Wanted, backward: Backward, arguments: Tensors, seed: Any
) -> Tensors:
    """Returns the outputs, tied to the `wanted` arguments as well as to whatever they depend on already."""
    sources = [*outputs, *(arguments[i] for i in wanted)]
    graph = _graph_being_traced()

    def gradient(*upstream: Tensor) -> list[Tensor]:
        slopes = [tf.convert_to_tensor(slope) for slope in upstream]
        if graph is not None and graph is _graph_being_traced():
            # Beside the values, the gradient would double the memory and fight them for the cores.
            with tf.control_dependencies(outputs):
                slopes = [tf.identity(slope) for slope in slopes]
        return [*slopes, *backward(arguments, seed, slopes, wanted)]

    def copies(*tensors: Tensor) -> tuple[list[Tensor], Any]:
        return [tf.identity(tensor) for tensor in tensors[: len(outputs)]], gradient

    if not tf.executing_eagerly():
        return tf.custom_gradient(copies)(*sources)
    with record.stop_recording():  # What `custom_gradient` would do, in a fifth of the time.
        results, _ = copies(*outputs)
    record.record_operation("tfq_qnn", results, sources, gradient)
    return results


def _graph_being_traced() -> Any:
    return None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()


def _is_under_xla() -> bool:
    return not tf.executing_eagerly() and GraphOrParentsInXlaContext(tf.compat.v1.get_default_graph())


def _is_being_saved() -> bool:
    return not tf.executing_eagerly() and (in_save_context() or is_exporting())


@cache
def _has_gpu() -> bool:
    return bool(tf.config.list_logical_devices("GPU"))


BRIDGE = TensorFlow()
