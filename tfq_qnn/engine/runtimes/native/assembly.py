"""Turns a plan's steps into instructions, for chunks of a given number of samples.

In a chunk of several samples, those are the lanes. In a chunk of one, and in the work on the weights, each
step puts other axes in the lanes, and a tensor is copied to another layout where that pays.
"""

from collections import Counter
from math import prod

import numpy as np

from ...planning.costs import COSTS, shared_weight
from ...planning.plan import Apply, Axes, Level, Plan, Product, Sum, Term
from .instructions import Listing, Stored
from .layouts import MemoryLayout, lifetimes, longest_lived, make_layout, with_lanes
from .products import Operand, arrange, copy_time, detour


class Assembler:
    """A plan's instructions, and where its inputs, outputs and constants are stored: each in plain order."""

    def __init__(self, plan: Plan, chunk: int, width: int) -> None:
        self.listing = Listing()
        self._plan, self._width, self._lives = plan, width, lifetimes(plan)
        # The axes of the samples follow a tensor's own, with negative labels.
        self._sample_shape = tuple(length for length in (chunk // width, min(chunk, width)) if length > 1)
        self._sample_labels = tuple(range(-len(self._sample_shape), 0))
        self._versions: dict[int, list[Stored]] = {}
        self._uses = Counter([*plan.outputs, *(source for step in plan.steps for source in step.sources)])
        self.inputs = [self._given(tensor, plan.tensors[tensor].level) for tensor in plan.inputs]
        self.constants = [
            (self._given(tensor, Level.CONSTANT), np.repeat(values, chunk if plan.per_sample(tensor) else 1))
            for tensor, values in plan.constants.items()
        ]
        for step in plan.steps:
            if isinstance(step, Product):
                self._product(step)
            elif isinstance(step, Sum):
                self._sum(step)
            else:
                self._apply(step)
        self.outputs = [self._output(tensor) for tensor in plan.outputs]

    def _product(self, step: Product) -> None:
        plan, stage = self._plan, self._plan.stage(step)
        if not plan.multiply_adds(step):  # As in a circuit without weights.
            self._sum(Sum(step.target, ()))
            return
        tensors = step.target, step.a, step.b
        target, a, b = (
            labels + self._sample_labels if plan.per_sample(tensor) else labels
            for tensor, labels in zip(tensors, step[3:], strict=True)
        )
        lanes = (-1,) if stage is Level.SAMPLE and self._sample_shape else None
        operands = self._operand(step.a, stage), self._operand(step.b, stage)
        lives = (0,) * len(target) if lanes else self._lives[step.target]
        how = arrange((target, a, b), operands, lives, lanes, self._width)
        first, second = self._in_layout(step.a, how.operands[0]), self._in_layout(step.b, how.operands[1])
        result = self._new(step.target, how.result)
        if result.stage is not stage:
            result.region = Level.TOTAL
        self.listing.multiply(stage, how, first, second, result)

    def _operand(self, tensor: int, stage: Level) -> Operand:
        versions = self._versions[tensor]
        is_shared = stage is Level.SAMPLE and versions[0].stage is not stage
        return Operand(tuple(version.layout for version in versions), shared_weight() if is_shared else 1)

    def _sum(self, step: Sum) -> None:
        shape, own = self._shape(step.target), self._plan.tensors[step.target].shape
        terms = [self._with_samples(term, len(own)) for term in step.terms]
        # A term that sets every row goes first, and spares clearing the result.
        full = next((i for i, term in enumerate(terms) if _covers(term, shape)), None)
        if full is not None:
            terms.insert(0, terms.pop(full))
        if full is not None and self._is_spent(terms[0]):
            result = self._versions[terms.pop(0).source][0]
            self._versions[step.target], full = [result], None
        else:
            result = self._new(step.target, self._sum_layout(step.target, terms))
            if full is None:
                self.listing.clear(result)
        for number, term in enumerate(terms):
            source = self._source(term, result.layout)
            self.listing.scale(term, source, result, adds=full is None or number > 0)

    def _is_spent(self, term: Term) -> bool:
        """Whether a term is a whole tensor of the samples, as it is, that nothing else reads."""
        is_whole = not term.source_rows + term.target_rows and term.source_rest == term.target_rest
        is_own = self._versions[term.source][0].region is Level.SAMPLE and self._uses[term.source] == 1
        return (
            is_whole and is_own and term.entries.coefficients[0] == 1 and term.source not in self._plan.inputs
        )

    def _with_samples(self, term: Term, rank: int) -> Term:
        if not (self._sample_shape and self._plan.per_sample(term.source)):
            return term
        own, count = len(self._plan.tensors[term.source].shape), len(self._sample_shape)
        return term._replace(
            source_rest=(*term.source_rest, *range(own, own + count)),
            target_rest=(*term.target_rest, *range(rank, rank + count)),
        )

    def _sum_layout(self, tensor: int, terms: list[Term]) -> MemoryLayout:
        """Keeps the order and the lanes of the largest term, as far as they pass through it."""
        shape, lives = self._shape(tensor), self._lives[tensor]
        lanes = self._sample_lanes(tensor)
        if not terms:
            return with_lanes(shape, range(len(shape)), lanes, self._width)
        term = max(terms, key=lambda term: _work(term, shape))
        passed = dict(zip(term.source_rest, term.target_rest, strict=True))
        layouts = [version.layout for version in self._versions[term.source]]
        for layout in layouts:
            if not lanes and passed.keys() >= set(layout.lanes):
                lanes = tuple(passed[axis] for axis in layout.lanes)
        if not lanes:
            is_worth_a_copy = _work(term, shape) * 4 > layouts[0].size
            lanes = longest_lived(term.target_rest, shape, lives, self._width) if is_worth_a_copy else ()
        order = [*term.target_rows, *(passed[axis] for axis in layouts[0].order if axis in passed)]
        return with_lanes(shape, order, lanes or longest_lived(order, shape, lives, self._width), self._width)

    def _source(self, term: Term, result: MemoryLayout) -> Stored:
        """The version of a term's source from which it is cheapest to reach `result`."""
        back, newest = (
            dict(zip(term.target_rest, term.source_rest, strict=True)),
            self._versions[term.source][0],
        )
        if not result.lanes or not back.keys() >= set(result.lanes):
            return newest
        lanes = tuple(back[axis] for axis in result.lanes)
        is_ready = any(version.layout.lanes == lanes for version in self._versions[term.source])
        if is_ready or copy_time(newest.layout, lanes) < _work(term, result.shape) * COSTS.moved_number:
            return self._in_lanes(term.source, lanes)
        return newest

    def _apply(self, step: Apply) -> None:
        source = self._in_lanes(step.source, self._sample_lanes(step.source))
        self.listing.apply(step.function, step.parameter, source, self._new(step.target, source.layout))

    def _output(self, tensor: int) -> Stored:
        """Copies even a tensor that is in plain order already, as it may lie in another region."""
        result = Stored(self._plain(tensor), *_place(max(self._plan.tensors[tensor].level, Level.SHARED)))
        self.listing.copy(self._versions[tensor][0], result)
        return result

    def _given(self, tensor: int, level: Level) -> Stored:
        self._versions[tensor] = [Stored(self._plain(tensor), level, level)]
        return self._versions[tensor][0]

    def _new(self, tensor: int, layout: MemoryLayout) -> Stored:
        self._versions[tensor] = [Stored(layout, *_place(self._plan.tensors[tensor].level))]
        return self._versions[tensor][0]

    def _in_lanes(self, tensor: int, lanes: Axes) -> Stored:
        versions = self._versions[tensor]
        ready = next((version for version in versions if not lanes or version.layout.lanes == lanes), None)
        newest = versions[0].layout
        return ready or self._in_layout(tensor, with_lanes(newest.shape, newest.order, lanes, self._width))

    def _in_layout(self, tensor: int, layout: MemoryLayout) -> Stored:
        versions = self._versions[tensor]
        for version in versions:
            if version.layout == layout:
                return version
        source = min(versions, key=lambda version: copy_time(version.layout, layout.lanes))
        if via := detour(source.layout, layout.lanes):
            source = self._in_lanes(tensor, via)
        versions.insert(0, Stored(layout, *_place(source.stage)))
        self.listing.copy(source, versions[0])
        return versions[0]

    def _shape(self, tensor: int) -> tuple[int, ...]:
        shape, level = self._plan.tensors[tensor]
        return shape + self._sample_shape if level is Level.SAMPLE else shape

    def _sample_lanes(self, tensor: int) -> Axes:
        return (len(self._shape(tensor)) - 1,) if self._sample_shape and self._plan.per_sample(tensor) else ()

    def _plain(self, tensor: int) -> MemoryLayout:
        shape = self._shape(tensor)
        return make_layout(shape, tuple(range(len(shape))), self._width, padded=False)


def _place(level: Level) -> tuple[Level, Level]:
    """The region and stage of a new tensor. Only the sums over samples themselves lie among the totals."""
    return Level.SHARED if level is Level.TOTAL else level, level


def _work(term: Term, shape: tuple[int, ...]) -> int:
    return len(term.entries.targets) * prod(shape[axis] for axis in term.target_rest)


def _covers(term: Term, shape: tuple[int, ...]) -> bool:
    targets = term.entries.targets
    rows = prod(shape[axis] for axis in term.target_rows)
    return len(targets) == rows and (rows == 1 or bool(np.bincount(targets, minlength=1).max() == 1))
