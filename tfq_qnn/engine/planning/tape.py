"""Writes a plan step by step. Work that is asked for twice is written once."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .plan import Apply, Axes, Declaration, Function, Level, Plan, Product, Step, Sum, Term


class Tape:
    """A plan in the making. Its methods return the number of the tensor that they make."""

    def __init__(self, start: Plan | None = None) -> None:
        self.tensors: list[Declaration] = list(start.tensors) if start else []
        self.constants: dict[int, np.ndarray] = dict(start.constants) if start else {}
        self.steps: list[Step] = list(start.steps) if start else []
        self.inputs: list[int] = list(start.inputs) if start else []
        self._known: dict[Hashable, int] = {
            (step.source, step.function, step.parameter): step.target
            for step in self.steps
            if isinstance(step, Apply)
        }

    def declare(self, shape: tuple[int, ...], level: Level) -> int:
        self.tensors.append(Declaration(shape, level))
        return len(self.tensors) - 1

    def input(self, shape: tuple[int, ...], per_sample: bool) -> int:
        self.inputs.append(self.declare(shape, Level.SAMPLE if per_sample else Level.SHARED))
        return self.inputs[-1]

    def constant(self, values: np.ndarray, shape: tuple[int, ...], per_sample: bool = False) -> int:
        flat = np.ascontiguousarray(values, float).ravel()
        key = shape, per_sample, flat.tobytes()
        if key not in self._known:
            self._known[key] = self.declare(shape, Level.SAMPLE if per_sample else Level.CONSTANT)
            self.constants[self._known[key]] = flat
        return self._known[key]

    def product(self, a: int, b: int, labels: tuple[Axes, Axes, Axes], per_sample: bool | None = None) -> int:
        """Takes the labels of the result, of `a` and of `b`. `per_sample=False` sums over the samples."""
        key = a, b, labels, per_sample
        if key not in self._known:
            first, second = self.tensors[a], self.tensors[b]
            sizes = dict(zip(labels[1] + labels[2], first.shape + second.shape, strict=True))
            level = max(first.level, second.level)
            if per_sample is False and level is Level.SAMPLE:
                level = Level.TOTAL
            target = self._known[key] = self.declare(tuple(sizes[label] for label in labels[0]), level)
            self.steps.append(Product(target, a, b, *labels))
        return self._known[key]

    def sum(self, terms: Sequence[Term], shape: tuple[int, ...], per_sample: bool = False) -> int:
        key: Any = shape, per_sample, *((*t[:-1], *(array.tobytes() for array in t.entries)) for t in terms)
        if key not in self._known:
            least = Level.SAMPLE if per_sample else Level.CONSTANT
            target = self.declare(shape, max([least, *(self.tensors[term.source].level for term in terms)]))
            self._known[key] = target
            self.steps.append(Sum(target, tuple(terms)))
        return self._known[key]

    def apply(self, source: int, function: Function, parameter: float = 0.0) -> int:
        key = source, function, parameter
        if key not in self._known:
            self._known[key] = self.declare(*self.tensors[source])
            self.steps.append(Apply(self._known[key], source, function, parameter))
        return self._known[key]

    def plan(self, outputs: Sequence[int]) -> Plan:
        return Plan(self.tensors, self.constants, self.steps, tuple(self.inputs), tuple(outputs)).pruned()
