"""The plan: a flat list of steps on numbered real tensors. It is plain data, and knows nothing of circuits.

A tensor's axes are as short as they can be: a length of 12 is the three axes (3, 2, 2). So no step ever
reshapes, and a runtime may store the axes in any order. The axis of samples is implied by the level.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from math import prod
from typing import NamedTuple

import numpy as np

Axes = tuple[int, ...]


class Level(IntEnum):
    """How often a tensor changes, in the order in which a runtime can compute them."""

    CONSTANT = 0
    SHARED = 1  # One value for the whole batch, from the weights.
    SAMPLE = 2
    TOTAL = 3  # A sum over the samples, or what follows from one.


class Declaration(NamedTuple):
    shape: tuple[int, ...]
    level: Level

    @property
    def size(self) -> int:
        return prod(self.shape)


class Product(NamedTuple):
    """An einsum of two tensors. Each label, and the axis of samples, is in two of the three at least."""

    target: int
    a: int
    b: int
    target_labels: Axes
    a_labels: Axes
    b_labels: Axes

    @property
    def sources(self) -> tuple[int, ...]:
        return self.a, self.b


class Entries(NamedTuple):
    """A sparse matrix: entry `i` adds `coefficients[i]` times row `sources[i]` to row `targets[i]`."""

    targets: np.ndarray
    sources: np.ndarray
    coefficients: np.ndarray


class Term(NamedTuple):
    """A tensor times a sparse matrix. The `rows` axes, flattened, index it; the `rest` pair up in order."""

    source: int
    source_rows: Axes
    source_rest: Axes
    target_rows: Axes
    target_rest: Axes
    entries: Entries


class Sum(NamedTuple):
    """Adds up terms. That covers gathering, scattering, joining and scaling; no term at all gives zeros."""

    target: int
    terms: tuple[Term, ...]

    @property
    def sources(self) -> tuple[int, ...]:
        return tuple(term.source for term in self.terms)


class Function(IntEnum):
    """The elementwise functions of `x`, some with a parameter `p`."""

    SIN = 0
    COS = 1
    TAN = 2
    ARCSIN = 3
    ARCCOS = 4
    ARCTAN = 5
    TANH = 6
    EXP = 7
    LOG = 8
    ABS = 9
    SIGN = 10
    POWER = 11  # x ** p
    SIGN_POWER = 12  # p ** x, where p is 0 or -1
    ODD = 13  # floor(x) mod 2
    IS_ZERO = 14
    NOT_BELOW_ZERO = 15  # Mends a probability's rounding, so its derivative is 1 everywhere.


class Apply(NamedTuple):
    target: int
    source: int
    function: Function
    parameter: float = 0.0

    @property
    def sources(self) -> tuple[int, ...]:
        return (self.source,)


Step = Product | Sum | Apply


@dataclass(frozen=True, eq=False)
class Plan:
    """A function from arrays to arrays, each `[values]` or, at the level of samples, `[samples, values]`.

    The inputs are the weights, the samples and, in a gradient, the slopes of the outputs.

    Attributes:
        tensors: The shape and level of each tensor.
        constants: The flattened values of the tensors that are given. At the level of samples, all share one.
        steps: Each computes one tensor from earlier ones.
    """

    tensors: Sequence[Declaration]
    constants: Mapping[int, np.ndarray]
    steps: Sequence[Step]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    def per_sample(self, tensor: int) -> bool:
        return self.tensors[tensor].level is Level.SAMPLE

    def stage(self, step: Step) -> Level:
        """When a step runs. One that sums over the samples runs with them."""
        is_summing = isinstance(step, Product) and self.per_sample(step.a)
        return Level.SAMPLE if is_summing else self.tensors[step.target].level

    def multiply_adds(self, step: Step) -> int:
        """The work of a step, for one sample if it runs with them."""
        shape = self.tensors[step.target].shape
        if isinstance(step, Product):
            sizes = dict(zip(step.a_labels, self.tensors[step.a].shape, strict=True))
            sizes.update(zip(step.b_labels, self.tensors[step.b].shape, strict=True))
            return prod(sizes.values())
        if isinstance(step, Sum):
            return sum(
                len(t.entries.targets) * prod(shape[axis] for axis in t.target_rest) for t in step.terms
            )
        return prod(shape)

    def pruned(self) -> "Plan":
        """Drops the steps and constants that no output needs."""
        needed, steps = set(self.outputs), []
        for step in reversed(self.steps):
            if step.target in needed:
                needed.update(step.sources)
                steps.append(step)
        constants = {tensor: values for tensor, values in self.constants.items() if tensor in needed}
        return replace(self, steps=steps[::-1], constants=constants)


def digits(length: int) -> tuple[int, ...]:
    """The axes that stand for one length: its odd part, then its factors of two."""
    if length == 0:
        return (0,)
    twos = (length & -length).bit_length() - 1
    return ((length >> twos,) if length >> twos > 1 else ()) + (2,) * twos
