"""Where a tensor's values lie in memory, and the tables of offsets by which loops walk over them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from ...planning.plan import Apply, Axes, Plan, Product

# Some axes to walk over, outermost first: the length of each, and its stride in each tensor.
Loop = tuple[tuple[int, tuple[int, ...]], ...]

# Rows whose distance is a multiple of this many vectors would evict each other from the cache.
_CRITICAL_STRIDE = 64
_LONGEST_LIFE = 12


class MemoryLayout(NamedTuple):
    """`lanes` are the innermost axes if they fill a vector exactly, and otherwise empty."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    lanes: Axes
    size: int

    @property
    def order(self) -> list[int]:
        """The axes, outermost first."""
        return sorted(range(len(self.shape)), key=self.strides.__getitem__, reverse=True)


@lru_cache(maxsize=4096)
def make_layout(shape: tuple[int, ...], order: Axes, width: int, padded: bool = True) -> MemoryLayout:
    """Lays out the axes in `order`, outermost first, for vectors of `width` values."""
    strides, stride = [0] * len(shape), 1
    lanes: Axes = ()
    for place in reversed(range(len(order))):
        strides[order[place]] = stride
        stride *= shape[order[place]]
        if stride == width and not lanes:
            lanes = order[place:]
        if padded and stride and stride % (_CRITICAL_STRIDE * width) == 0:
            stride += width
    return MemoryLayout(shape, tuple(strides), lanes, -(-stride // width) * width)


def with_lanes(shape: tuple[int, ...], order: Iterable[int], lanes: Axes, width: int) -> MemoryLayout:
    return make_layout(shape, (*(axis for axis in order if axis not in lanes), *lanes), width)


def longest_lived(axes: Iterable[int], lengths: Sequence[int], lives: Sequence[int], width: int) -> Axes:
    """Picks, of `axes`, the lanes that will last longest; or none, if they cannot fill a vector."""
    count = width.bit_length() - 1
    binary = sorted((axis for axis in axes if lengths[axis] == 2), key=lives.__getitem__)
    return tuple(sorted(binary[-count:])) if len(binary) >= count else ()


def lifetimes(plan: Plan) -> dict[int, tuple[int, ...]]:
    """For each axis of each tensor, the number of steps that could carry it on in their lanes."""
    lives = {tensor: (0,) * len(plan.tensors[tensor].shape) for tensor in plan.outputs}
    for step in reversed(plan.steps):
        later = [min(life + 1, _LONGEST_LIFE) for life in lives[step.target]]
        if isinstance(step, Product):
            sides = [(step.a, step.a_labels), (step.b, step.b_labels)]
            for (own, labels), (other, others) in (sides, sides[::-1]):
                of_label = dict(zip(step.target_labels, later, strict=True))
                if plan.tensors[other].size * 16 < plan.tensors[own].size:  # A diagonal gate.
                    of_label.update(dict.fromkeys(others, 0))
                lives[own] = tuple(of_label.get(label, 0) for label in labels)
        elif isinstance(step, Apply):
            lives[step.source] = lives[step.target]
        else:
            for term in step.terms:
                passed = dict(zip(term.source_rest, term.target_rest, strict=True))
                axes = range(len(plan.tensors[term.source].shape))
                lives[term.source] = tuple(later[passed[axis]] if axis in passed else 0 for axis in axes)
    return lives


def count(loop: Loop) -> int:
    return prod(length for length, _ in loop)


def split_loop(loop: Loop, limit: int) -> tuple[Loop, Loop]:
    """Returns an outer loop, and an inner one of the last axes that reach `limit` turns."""
    cut, turns = len(loop), 1
    while cut and turns < limit:
        cut -= 1
        turns *= loop[cut][0]
    return loop[:cut], loop[cut:]


def offsets(loop: Loop, tensors: int) -> np.ndarray:
    """Returns `[turns, tensors]`."""
    return (_small_offsets if count(loop) <= 256 else _offsets)(loop, tensors)


def _offsets(loop: Loop, tensors: int) -> np.ndarray:
    table = np.zeros((1, tensors), np.int64)
    for length, strides in loop:
        table = (table[:, None] + np.multiply.outer(np.arange(length), strides)).reshape(-1, tensors)
    return table


_small_offsets = lru_cache(maxsize=4096)(_offsets)
