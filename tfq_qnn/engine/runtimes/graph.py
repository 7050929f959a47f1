"""Runs a plan as plain reshapes and matrix products, in any framework: on a GPU, under XLA, or for export."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ..planning.costs import COSTS
from ..planning.plan import Apply, Entries, Function, Level, Plan, Product, Step, Sum
from .operations import NUMPY, Array, Operations

_SAMPLE = -1
_ROWS_A_ROUND = 8


class _Value(NamedTuple):
    """An array that holds the values in the order of `dims`. Its own shape means nothing."""

    array: Array
    dims: dict[int, int]

    def rename(self, labels: Sequence[int]) -> "_Value":
        return _Value(
            self.array, {axis if axis == _SAMPLE else labels[axis]: n for axis, n in self.dims.items()}
        )


def run_graph(plan: Plan, operations: Operations, dtype: Any, inputs: Sequence[Array]) -> list[Array]:
    """Returns the outputs, for all the samples at once."""
    runner = _Runner(plan, operations, dtype, operations.length(inputs[1]))
    folder = _Runner(plan, NUMPY, np.float64, 0)
    values = {tensor: runner.whole(tensor, array) for tensor, array in zip(plan.inputs, inputs, strict=True)}
    known = {tensor: folder.whole(tensor, array) for tensor, array in plan.constants.items()}
    last_use = {source: step.target for step in plan.steps for source in step.sources}

    def value(tensor: int) -> _Value:
        if tensor not in values:
            values[tensor] = runner.given(known[tensor])
        return values[tensor]

    for step in plan.steps:
        if plan.tensors[step.target].level is Level.CONSTANT:
            known[step.target] = folder.run(step, known.__getitem__)
            continue
        values[step.target] = runner.run(step, value)
        for source in set(step.sources).difference(plan.outputs):
            if last_use[source] == step.target:
                del values[source]
    axes = [list(range(len(plan.tensors[tensor].shape))) for tensor in plan.outputs]
    return [
        runner.arranged(value(tensor), *[[_SAMPLE]] * plan.per_sample(tensor), own)
        for tensor, own in zip(plan.outputs, axes, strict=True)
    ]


class _Runner:
    def __init__(self, plan: Plan, operations: Operations, dtype: Any, samples: Any) -> None:
        self._plan, self._ops, self._xp, self._dtype, self._samples = (
            plan,
            operations,
            operations.xp,
            dtype,
            samples,
        )

    def whole(self, tensor: int, array: Array) -> _Value:
        dims = dict(enumerate(self._plan.tensors[tensor].shape))
        return _Value(array, {_SAMPLE: 1, **dims} if self._plan.per_sample(tensor) else dims)

    def given(self, value: _Value) -> _Value:
        """Moves a NumPy value into the framework, with a copy for each sample if it has that axis."""
        array = self._ops.constant(np.reshape(value.array, (1, -1)), self._dtype)
        return _Value(
            self._xp.tile(array, [self._samples, 1]) if _SAMPLE in value.dims else array, value.dims
        )

    def run(self, step: Step, value: Callable[[int], _Value]) -> _Value:
        if isinstance(step, Product):
            return self._product(
                step, value(step.a).rename(step.a_labels), value(step.b).rename(step.b_labels)
            )
        if isinstance(step, Sum):
            return self._sum(step, value)
        source = value(step.source)
        return _Value(self._apply(step, source.array), source.dims)

    def arranged(self, value: _Value, *groups: Sequence[int]) -> Array:
        """Returns the array with one axis for each group of labels."""
        array, wanted, stored = value.array, [label for group in groups for label in group], list(value.dims)
        if wanted != stored:
            # Labels that stay side by side move as one axis, as libraries limit the number of axes.
            neighbours = set(pairwise(stored))
            runs = [[wanted[0]]]
            for pair in pairwise(wanted):
                if pair in neighbours:
                    runs[-1].append(pair[1])
                else:
                    runs.append([pair[1]])
            before = sorted(runs, key=lambda run: stored.index(run[0]))
            array = self._ops.transpose(
                self._reshaped(array, value.dims, before), [before.index(run) for run in runs]
            )
        return self._reshaped(array, value.dims, groups)

    def _reshaped(self, array: Array, dims: dict[int, int], groups: Sequence[Sequence[int]]) -> Array:
        shape = [prod(dims[label] for label in group) for group in groups]
        free = -1 if all(shape) else self._samples
        return self._ops.reshape(
            array, [free if _SAMPLE in group else n for group, n in zip(groups, shape, strict=True)]
        )

    def _product(self, step: Product, a: _Value, b: _Value) -> _Value:
        kept = {label: axis for axis, label in enumerate(step.target_labels)}
        if self._plan.per_sample(step.target):
            kept[_SAMPLE] = _SAMPLE
        a, b = sorted((a, b), key=lambda value: (_SAMPLE in value.dims, prod(value.dims.values())))
        batch = [label for label in b.dims if label in a.dims and label in kept]
        summed = [label for label in b.dims if label not in kept]
        rows, columns = ([label for label in x.dims if label not in y.dims] for x, y in ((a, b), (b, a)))
        dims = {**a.dims, **b.dims}
        work = prod(dims[label] for label in (*rows, *columns, *summed))
        if not summed or (batch and work <= COSTS.small_graph_product and _SAMPLE not in summed + columns):
            order = rows + columns + batch
            array = self.arranged(a, summed, rows, [], batch) * self.arranged(b, summed, [], columns, batch)
            array = self._xp.sum(array, axis=0) if summed else array
        else:
            order, outer = batch + rows + columns, [batch] if batch else []
            array = self._ops.matmul(
                self.arranged(a, *outer, rows, summed), self.arranged(b, *outer, summed, columns)
            )
        return _Value(array, {kept[label]: dims[label] for label in order})

    def _sum(self, step: Sum, value: Callable[[int], _Value]) -> _Value:
        zeros = self.whole(step.target, np.zeros(self._plan.tensors[step.target].size))
        dims, total = zeros.dims, None
        # Terms that share their rows are gathered together.
        for rows in dict.fromkeys(term.target_rows for term in step.terms):
            terms = [term for term in step.terms if term.target_rows == rows and len(term.entries.targets)]
            if not terms:
                continue
            passed = [
                {_SAMPLE: _SAMPLE, **dict(zip(t.target_rest, t.source_rest, strict=True))} for t in terms
            ]
            back = {source: target for target, source in passed[0].items()}
            rest = [back[axis] for axis in value(terms[0].source).dims if axis in back]
            arrays = [
                self.arranged(value(term.source), term.source_rows, [axes[axis] for axis in rest])
                for term, axes in zip(terms, passed, strict=True)
            ]
            starts = np.cumsum([0, *(array.shape[0] for array in arrays)])
            moved = [
                t.entries._replace(sources=t.entries.sources + s) for t, s in zip(terms, starts, strict=False)
            ]
            joined = self._xp.concatenate(arrays, axis=0) if len(arrays) > 1 else arrays[0]
            matrix = Entries(*map(np.concatenate, zip(*moved, strict=True)))
            part = _Value(
                self._sparse_product(matrix, joined, prod(dims[i] for i in rows)),
                {i: dims[i] for i in (*rows, *rest)},
            )
            if total is not None:
                order = list(total.dims)
                part = _Value(self.arranged(total, order) + self.arranged(part, order), total.dims)
            total = part
        return self.given(zeros) if total is None else total

    def _sparse_product(self, matrix: Entries, array: Array, rows: int) -> Array:
        """Uses gathers alone: scatters are slow under XLA, and on a GPU they add in no fixed order."""
        order = np.argsort(matrix.targets, kind="stable")
        targets, sources, factors = (column[order] for column in matrix)
        while True:
            counts = np.bincount(targets, minlength=rows)
            width = min(counts.max(), _ROWS_A_ROUND)
            # Each row's entries fill as many bundles of `width` as they need, and one at least.
            bundles = np.maximum(-(-counts // width), 1)
            rank = np.arange(len(targets)) - (np.cumsum(counts) - counts)[targets]
            place = rank % width, (np.cumsum(bundles) - bundles)[targets] + rank // width
            picks, scales = (
                np.full((width, bundles.sum()), array.shape[0]),
                np.ones((width, bundles.sum(), 1)),
            )
            picks[place], scales[(*place, 0)] = sources, factors
            if len(targets) < picks.size:
                array = self._xp.concatenate([array, self._xp.zeros_like(array[:1])], axis=0)
            if not np.array_equal(picks.ravel(), np.arange(array.shape[0])):
                array = self._ops.take(array, picks.ravel())
            if (scales != 1).any():
                array = array * self._ops.constant(scales.reshape(-1, 1), self._dtype)
            if width > 1:
                array = self._xp.sum(self._ops.reshape(array, [int(width), picks.shape[1], -1]), axis=0)
            if picks.shape[1] == rows:
                return array
            targets = np.repeat(np.arange(rows), bundles)
            sources, factors = np.arange(len(targets)), np.ones(len(targets))

    def _apply(self, step: Apply, x: Array) -> Array:
        xp = self._xp
        if step.function is Function.POWER:
            return x**step.parameter
        if step.function is Function.SIGN_POWER:
            return (xp.zeros_like(x) + step.parameter) ** x
        if step.function is Function.ODD:
            return xp.floor(x) - 2 * xp.floor(x / 2)
        if step.function is Function.NOT_BELOW_ZERO:
            return self._ops.clip(x, 0.0, np.inf)
        if step.function is Function.IS_ZERO:
            return self._ops.cast(x == 0, self._dtype)
        return getattr(xp, step.function.name.lower())(x)
