"""Tensors with named axes. Whatever is done with them is written on a tape.

A complex tensor is a real one with the label `REIM`.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from .plan import Axes, Entries, Function, Level, Term, digits
from .tape import Tape

Label = Hashable
Dims = Mapping[Any, int]
Rows = Sequence[int] | np.ndarray
GROUP, REIM = "group", "reim"


class Tensor:
    """One of a tape's tensors, seen with a name for each run of its axes."""

    __slots__ = "axes", "number", "tape"

    def __init__(self, tape: Tape, number: int, axes: Mapping[Label, Axes]) -> None:
        self.tape, self.number, self.axes = tape, number, axes

    @staticmethod
    def input(tape: Tape, dims: Dims, per_sample: bool) -> "Tensor":
        shape, axes = _spread(dims)
        return Tensor(tape, tape.input(shape, per_sample), axes)

    @staticmethod
    def constant(tape: Tape, values: Any, labels: Sequence[Label] = (), per_sample: bool = False) -> "Tensor":
        array = np.asarray(values)
        if np.iscomplexobj(array):
            array, labels = np.stack([array.real, array.imag]), [REIM, *labels]
        shape, axes = _spread(dict(zip(labels, array.shape, strict=True)))
        return Tensor(tape, tape.constant(array, shape, per_sample), axes)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tape.tensors[self.number].shape

    @property
    def per_sample(self) -> bool:
        return self.tape.tensors[self.number].level is Level.SAMPLE

    def length(self, label: Label) -> int:
        return prod(self.shape[axis] for axis in self.axes[label])

    def rename(self, names: Mapping[Any, Label]) -> "Tensor":
        return Tensor(self.tape, self.number, {names.get(old, old): axes for old, axes in self.axes.items()})

    def merged(self, labels: Iterable[Label], name: Label) -> "Tensor":
        """Turns `labels` into one, with the first of them most significant."""
        rest = dict(self.axes)
        joined = tuple(axis for label in labels for axis in rest.pop(label))
        return Tensor(self.tape, self.number, {name: joined, **rest})

    def split(self, name: Label, dims: Dims) -> "Tensor":
        """Turns one label into several. All lengths but the first must be powers of two."""
        rest = dict(self.axes)
        whole = rest.pop(name)
        shape, parts = _spread(dims)
        assert shape == tuple(self.shape[axis] for axis in whole)
        named = {label: tuple(whole[i] for i in part) for label, part in parts.items()}
        return Tensor(self.tape, self.number, {**named, **rest})

    def apply(self, function: Function, parameter: float = 0.0) -> "Tensor":
        return Tensor(self.tape, self.tape.apply(self.number, function, parameter), self.axes)

    def for_each_sample(self) -> "Tensor":
        return self if self.per_sample else self * Tensor.constant(self.tape, 1.0, per_sample=True)

    def __mul__(self, other: "Tensor") -> "Tensor":
        return contract(self, other, [*self.axes, *other.axes])


class Piece(NamedTuple):
    """A sparse matrix to apply to a tensor's `labels`, flattened."""

    tensor: Tensor
    labels: Sequence[Label]
    entries: Entries


def entries(targets: Rows, sources: Rows, coefficients: Any = 1.0) -> Entries:
    return Entries(
        np.asarray(targets, np.int64),
        np.asarray(sources, np.int64),
        np.full(len(targets), coefficients, float),
    )


def matrix_entries(matrix: Any) -> Entries:
    """The entries of a dense `[target, source]` matrix."""
    dense = np.asarray(matrix, float)
    targets, sources = np.nonzero(dense)
    return Entries(targets, sources, dense[targets, sources])


# From a complex number to [part of the product, part of the other factor], and to the sum over the first.
_AS_MATRIX = matrix_entries([[1, 0], [0, -1], [0, 1], [1, 0]])
_AS_SUM_OF_PARTS = matrix_entries([[1, 1], [1, -1]])
_CONJUGATE = matrix_entries([[1, 0], [0, -1]])


def add_pieces(pieces: Sequence[Piece], dims: Dims) -> Tensor:
    """Adds up pieces, whose rows become `dims`. Their other labels must agree, and are kept."""
    first = pieces[0].tensor
    rest = [label for label in first.axes if label not in pieces[0].labels]
    shape, axes = _spread(dims)
    rows = tuple(range(len(shape)))
    for label in rest:
        axes[label] = tuple(range(len(shape), len(shape) + len(first.axes[label])))
        shape += tuple(first.shape[axis] for axis in first.axes[label])
    target_rest = tuple(range(len(rows), len(shape)))
    per_sample = any(piece.tensor.per_sample for piece in pieces)
    terms = []
    for tensor, labels, matrix in pieces:
        tensor = tensor.for_each_sample() if per_sample else tensor
        terms.append(Term(tensor.number, _run(tensor, labels), _run(tensor, rest), rows, target_rest, matrix))
    return Tensor(first.tape, first.tape.sum(terms, shape), axes)


def mapped(tensor: Tensor, labels: Sequence[Label], dims: Dims, matrix: Entries) -> Tensor:
    return add_pieces([Piece(tensor, labels, matrix)], dims)


def weighted_sum(*parts: tuple[float, Tensor]) -> Tensor:
    """Adds up tensors with the same labels, each times its number."""
    return add_pieces([Piece(tensor, [], entries([0], [0], factor)) for factor, tensor in parts], {})


def shifted(tensor: Tensor, offset: float, factor: float = 1.0) -> Tensor:
    """Returns `offset + factor * tensor`."""
    axes = _run(tensor, tensor.axes)
    one, size = Tensor.constant(tensor.tape, 1.0, per_sample=tensor.per_sample), prod(tensor.shape)
    terms = [
        Term(tensor.number, (), axes, (), axes, entries([0], [0], factor)),
        Term(one.number, (), (), axes, (), entries(np.arange(size), np.zeros(size, int), offset)),
    ]
    return Tensor(tensor.tape, tensor.tape.sum(terms, tensor.shape), tensor.axes)


def take(tensor: Tensor, label: Label, rows: Rows) -> Tensor:
    """Selects rows along one label; row -1 stands for zeros."""
    picked, lengths = np.asarray(rows), tuple(tensor.shape[axis] for axis in tensor.axes[label])
    if lengths == digits(len(picked)) and np.array_equal(picked, np.arange(len(picked))):
        return tensor
    targets = np.flatnonzero(picked >= 0)
    return mapped(tensor, [label], {label: len(picked)}, entries(targets, picked[targets]))


def row(tensor: Tensor, label: Label, index: int) -> Tensor:
    """Selects one row, and drops the label."""
    if not tensor.axes[label]:
        return tensor.split(label, {})
    return mapped(tensor, [label], {}, entries([0], [index]))


def concatenate(tensors: Sequence[Tensor], label: Label, order: Rows | None = None) -> Tensor:
    """Joins tensors along a label. With `order`, returns only those rows of the result, as `take` does."""
    starts = np.cumsum([0, *(tensor.length(label) for tensor in tensors)])
    picked = np.arange(starts[-1]) if order is None else np.asarray(order)
    if len(tensors) == 1:
        return take(tensors[0], label, picked)
    by_row = np.argsort(picked, kind="stable")
    cuts = np.searchsorted(picked[by_row], starts)
    pieces = [
        Piece(tensor, [label], entries(by_row[low:high], picked[by_row[low:high]] - start))
        for tensor, start, low, high in zip(tensors, starts, cuts, cuts[1:], strict=False)
    ]
    return add_pieces(pieces, {label: len(picked)})


def conjugate(tensor: Tensor) -> Tensor:
    return mapped(tensor, [REIM], {REIM: 2}, _CONJUGATE) if REIM in tensor.axes else tensor


def contract(a: Tensor, b: Tensor, keep: Sequence[Label], add_parts: bool = False) -> Tensor:
    """Multiplies two tensors, and sums over the shared labels that are not in `keep`.

    `GROUP` and `REIM` are always kept, but with `add_parts` two complex tensors give their product's real
    plus imaginary part, at half the work.
    """
    if REIM in a.axes and REIM in b.axes:
        # The factor that is cheaper to copy becomes a real matrix.
        a, b = sorted((a, b), key=lambda tensor: prod(tensor.shape) * (16 if tensor.per_sample else 1))
        if add_parts:
            a = mapped(a, [REIM], {"other part": 2}, _AS_SUM_OF_PARTS)
        else:
            a = mapped(a, [REIM], {REIM: 2, "other part": 2}, _AS_MATRIX)
        b = b.rename({REIM: "other part"})
    numbers, count = dict(a.axes), len(a.shape)
    b_labels = [0] * len(b.shape)
    for label, axes in b.axes.items():
        if label not in numbers:
            numbers[label] = tuple(range(count, count + len(axes)))
            count += len(axes)
        for axis, number in zip(axes, numbers[label], strict=True):
            b_labels[axis] = number
    kept: dict[Label, Axes] = {}
    labels: Axes = ()
    for label in dict.fromkeys((GROUP, REIM, *keep)):
        if label in numbers:
            kept[label] = tuple(range(len(labels), len(labels) + len(numbers[label])))
            labels += numbers[label]
    every = labels, tuple(range(len(a.shape))), tuple(b_labels)
    return Tensor(a.tape, a.tape.product(a.number, b.number, every), kept)


def flattened(tensor: Tensor, label: Label) -> int:
    """The number of a tensor whose axes are those of its only label, in order, as a plan's output needs."""
    axes = tensor.axes[label]
    if axes == tuple(range(len(tensor.shape))):
        return tensor.number
    return weighted_sum((1.0, tensor)).number


def _run(tensor: Tensor, labels: Iterable[Label]) -> Axes:
    return tuple(axis for label in labels for axis in tensor.axes[label])


def _spread(dims: Dims) -> tuple[tuple[int, ...], dict[Label, Axes]]:
    """The shape of a new tensor, and each label's axes."""
    shape: tuple[int, ...] = ()
    axes = {}
    for label, length in dims.items():
        own = digits(length)
        axes[label] = tuple(range(len(shape), len(shape) + len(own)))
        shape += own
    return shape, axes
