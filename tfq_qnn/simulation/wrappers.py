"""Computations around the engine's own, for what comes before a plan: cutting, encoding and encoder noise."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any

import numpy as np

from ..engine import NUMPY, Computation, Operations

Array = Any
Prepare = Callable[[Operations, Array], Array]

# Rows up to this size are kept from a call, for the gradient that usually follows.
_KEPT_VALUES = 2**24
_TRAJECTORIES_AT_ONCE = 2**16
_VALUES_A_BLOCK = 2**16


class Prepared(Computation):
    """`inner` on the rows that `prepare` makes of the samples.

    Natively it prepares them in NumPy, which spares a framework many small operations. Only a framework can
    go back through `prepare`, so `gradient` serves all arguments but the samples.
    """

    def __init__(
        self, prepare: Prepare, inner: Computation, rows: Callable[[Sequence[int]], int] | None = None
    ) -> None:
        self.prepare, self.inner, self._rows = prepare, inner, rows
        self.dtype, self.outputs, self.has_graph = inner.dtype, inner.outputs, inner.has_graph

    def native(self, arrays: Sequence[np.ndarray], seed: Any = None) -> list[np.ndarray]:
        return self.inner.native([arrays[0], self.prepare(NUMPY, arrays[1]), *arrays[2:]], seed)

    def graph(self, ops: Operations, arrays: Sequence[Array], seed: Any = None) -> list[Array]:
        return self.inner.graph(ops, [arrays[0], self.prepare(ops, arrays[1]), *arrays[2:]], seed)

    def gradient(self, wanted: tuple[int, ...]) -> Computation:
        assert 1 not in wanted
        if wanted not in self.cache:
            self.cache[wanted] = Prepared(self.prepare, self.inner.gradient(wanted), self._rows)
        return self.cache[wanted]

    def rows(self, shape: Sequence[int]) -> int:
        return self._rows(shape) if self._rows else shape[0]


class StraightThrough(Computation):
    """Marks `inner` as a step function of its samples, whose slopes a framework takes from black to white."""

    def __init__(self, inner: Computation) -> None:
        self.inner, self.dtype, self.outputs, self.has_graph = (
            inner,
            inner.dtype,
            inner.outputs,
            inner.has_graph,
        )

    def native(self, arrays: Sequence[np.ndarray], seed: Any = None) -> list[np.ndarray]:
        return self.inner.native(arrays, seed)

    def graph(self, ops: Operations, arrays: Sequence[Array], seed: Any = None) -> list[Array]:
        return self.inner.graph(ops, arrays, seed)

    def gradient(self, wanted: tuple[int, ...]) -> Computation:
        return self.inner.gradient(wanted)


class Trajectories(Computation):
    """The mean over states that are drawn at random for each sample.

    Args:
        draw: Takes samples, a count and a generator, and returns that many rows for each sample.
        parts: Each is a computation, how many rows it gets of each sample, and each row's share of the mean.
    """

    has_graph = False

    def __init__(
        self,
        draw: Callable[[np.ndarray, int, np.random.Generator], np.ndarray],
        parts: Sequence[tuple[Computation, int, float]],
    ) -> None:
        self._draw, self._parts = draw, parts
        self.dtype, self.outputs = parts[0][0].dtype, parts[0][0].outputs

    def native(self, arrays: Sequence[np.ndarray], seed: Any = None) -> list[np.ndarray]:
        """The same seed gives a gradient the same states."""
        weights, samples, *slopes = arrays
        rng = np.random.default_rng(np.asarray(seed, np.int64).view(np.uint64))
        results = [np.zeros((len(samples), n) if each else n, self.dtype) for n, each in self.outputs]
        for inner, count, share in self._parts:
            step = max(_TRAJECTORIES_AT_ONCE // count, 1)
            for start in range(0, len(samples), step):
                some = slice(start, start + step)
                spread = [
                    np.repeat(slope[some], count, 0) * share if slope.ndim == 2 else slope for slope in slopes
                ]
                found = inner.native(
                    [weights, self._draw(samples[some], count, rng), *spread], rng.integers(2**31, size=2)
                )
                for result, values in zip(results, found, strict=True):
                    if result.ndim == 2:
                        result[some] += values.reshape(-1, count, result.shape[1]).sum(1) * share
                    else:
                        result += values
        return results

    def graph(self, ops: Operations, arrays: Sequence[Array], seed: Any = None) -> list[Array]:
        raise NotImplementedError("The states are drawn in NumPy.")

    def gradient(self, wanted: tuple[int, ...]) -> Computation:
        if wanted not in self.cache:
            parts = [(inner.gradient(wanted), count, share) for inner, count, share in self._parts]
            self.cache[wanted] = Trajectories(self._draw, parts)
        return self.cache[wanted]


def row_by_row(prepare: Prepare) -> Prepare:
    """In NumPy, gives `prepare` blocks of rows, so that its temporaries stay in the cache."""

    def blockwise(ops: Operations, values: Array) -> Array:
        if ops is not NUMPY or values.size <= 4 * _VALUES_A_BLOCK:
            return prepare(ops, values)
        example = prepare(ops, values[:2])
        result = np.empty_like(example, shape=(len(values), example.shape[1]))
        step = max(_VALUES_A_BLOCK // values.shape[1], 1)
        for start in range(0, len(values), step):
            result[start : start + step] = prepare(ops, values[start : start + step])
        return result

    return blockwise


def remembering(prepare: Prepare) -> Prepare:
    """Lets `prepare` reuse its last result in NumPy, if it is given equal values again."""
    last: list[tuple[np.ndarray, np.ndarray] | None] = [None]
    # Callers may share a layer. A forked process needs its own lock.
    locks: dict[int, Lock] = defaultdict(Lock)

    def remembered(ops: Operations, values: Array) -> Array:
        if ops is not NUMPY or values.size > _KEPT_VALUES:
            return prepare(ops, values)
        with locks[os.getpid()]:
            kept = last[0]
            if kept is None or not np.array_equal(kept[0], values):
                kept = last[0] = None  # Its memory serves again, which is quicker than fresh pages.
                own = values.copy("K")  # The result may be a view of it.
                kept = own, prepare(ops, own)
                last[0] = kept if kept[1].size <= _KEPT_VALUES else None
        return kept[1]

    return remembered
