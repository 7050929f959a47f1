"""What the engine hands to a framework: functions of arrays that run on either runtime and have gradients."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .planning.gradient import gradient
from .planning.plan import Plan
from .runtimes.graph import run_graph
from .runtimes.native import NativeFunction
from .runtimes.operations import Array, Operations


class Shape(NamedTuple):
    """`[samples, width]`, or `[width]`."""

    width: int
    per_sample: bool


class Computation(ABC):
    """A function of the weights `[weights]`, the samples `[samples, ...]` and, in a gradient, slopes.

    A random one takes a `seed` of two integers; the others ignore it.

    Attributes:
        dtype: The float of its results.
        outputs: Their shapes.
        has_graph: Whether it can run without calling back into Python.
    """

    dtype: np.dtype
    outputs: Sequence[Shape]
    has_graph = True

    @abstractmethod
    def native(self, arrays: Sequence[np.ndarray], seed: Any = None) -> list[np.ndarray]:
        """Runs on the CPU, with NumPy arrays in and out."""

    @abstractmethod
    def graph(self, ops: Operations, arrays: Sequence[Array], seed: Any = None) -> list[Array]:
        """Runs in a framework's own operations."""

    @abstractmethod
    def gradient(self, wanted: tuple[int, ...]) -> "Computation":
        """Returns the function from `(*inputs, *slopes of the outputs)` to the `wanted` inputs' slopes."""

    def rows(self, shape: Sequence[int]) -> int:
        """The length of the outputs for each sample, given the shape of the samples."""
        return shape[0]

    @cached_property
    def cache(self) -> dict[Any, Any]:
        """For what is made from this computation, and should live as long."""
        return {}


class Chunked(Computation):
    """Its graph takes the samples in as few chunks as the memory allows: `most_samples` at a time."""

    inputs: Sequence[Shape]
    most_samples: int

    @abstractmethod
    def graph_chunk(self, ops: Operations, arrays: Sequence[Array], seed: Any, number: Any) -> list[Array]:
        """Does `graph` for one numbered chunk."""

    def graph(self, ops: Operations, arrays: Sequence[Array], seed: Any = None) -> list[Array]:
        xp, count = ops.xp, ops.length(arrays[1])
        if isinstance(count, int) and count <= self.most_samples:
            return self.graph_chunk(ops, arrays, seed, 0)
        chunks = count // self.most_samples + 1
        size = (count + chunks - 1) // chunks
        # The last chunk is filled up with copies of a real sample, whose slopes are zero.
        places = ops.arange(chunks * size)
        is_real = ops.reshape(ops.cast(places < count, self.dtype), [-1, 1])
        stacks = {}
        for position, (width, per_sample) in enumerate(self.inputs):
            if per_sample:
                filled = ops.take(arrays[position], xp.where(places < count, places, 0 * places))
                stacks[position] = ops.reshape(
                    filled if position == 1 else filled * is_real, [chunks, size, width]
                )

        def run(number: Any, *rows: Array) -> list[Array]:
            own = dict(enumerate(arrays)) | dict(zip(stacks, rows, strict=True))
            return self.graph_chunk(ops, list(own.values()), seed, number)

        results = ops.map(run, [ops.arange(chunks), *stacks.values()], [self.dtype] * len(self.outputs))
        return [
            ops.reshape(result, [chunks * size, width])[:count] if per_sample else xp.sum(result, axis=0)
            for result, (width, per_sample) in zip(results, self.outputs, strict=True)
        ]


class Exact(Chunked):
    """A plan, within a `limit` of working memory in bytes."""

    def __init__(self, plan: Plan, dtype: Any, limit: float) -> None:
        self.plan, self.dtype, self.limit = plan, np.dtype(dtype), limit
        self.inputs, self.outputs = (
            [Shape(plan.tensors[tensor].size, plan.per_sample(tensor)) for tensor in tensors]
            for tensors in (plan.inputs, plan.outputs)
        )
        tensors = [*plan.inputs, *(step.target for step in plan.steps)]
        floats = sum(plan.tensors[tensor].size for tensor in tensors if plan.per_sample(tensor))
        # A framework may keep every tensor, and a transposed copy of it.
        self.most_samples = int(np.clip(limit / (2 * floats * self.dtype.itemsize + 1), 1, 2**30))

    @cached_property
    def native_function(self) -> NativeFunction:
        return NativeFunction(self.plan, self.dtype, self.limit)

    def native(self, arrays: Sequence[np.ndarray], seed: Any = None) -> list[np.ndarray]:
        return self.native_function(*arrays)

    def graph_chunk(self, ops: Operations, arrays: Sequence[Array], seed: Any, number: Any) -> list[Array]:
        return run_graph(self.plan, ops, self.dtype, arrays)

    def gradient(self, wanted: tuple[int, ...], with_values: bool = False) -> "Exact":
        """With `with_values`, the outputs themselves come before the slopes."""
        if (wanted, with_values) not in self.cache:
            plan = gradient(self.plan, wanted, with_values)
            self.cache[wanted, with_values] = Exact(plan, self.dtype, self.limit)
        return self.cache[wanted, with_values]
