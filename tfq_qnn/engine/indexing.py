"""Fixed selections of rows. Their gradients are gathers too, because XLA scatters slowly on a CPU."""

from collections.abc import Sequence
from math import prod

import numpy as np
import tensorflow as tf

from .tensors import Label, Tensor, contract, settle, with_gradient

Rows = Sequence[int] | np.ndarray

_MAX_DENSE_WORK = 2**15


def take(values: tf.Tensor, rows: Rows, axis: int = 0, fill: float = 0) -> tf.Tensor:
    """Selects `rows` along `axis`; row -1 stands for `fill`."""
    picked, count = np.asarray(rows, np.int32), values.shape[axis]
    if np.array_equal(picked, np.arange(count)):
        return values

    def gather(x: tf.Tensor) -> tf.Tensor:
        if picked.min(initial=0) < 0:
            margins = [[0, int(i == axis)] for i in range(x.shape.rank)]
            x = tf.pad(x, margins, constant_values=tf.constant(fill, x.dtype))
        return tf.gather(x, np.where(picked < 0, count, picked), axis=axis)

    if not values.dtype.is_floating:
        return gather(values)
    return with_gradient(gather, lambda upstream: accumulate(upstream, picked, count, axis), values)


def accumulate(values: tf.Tensor, rows: Rows, count: int, axis: int = 0) -> tf.Tensor:
    """Adds row `i` of `values` to row `rows[i]` of `count` rows of zeros, and drops it if that is -1."""
    targets = np.asarray(rows, np.int32)
    if values.shape.is_fully_defined() and count * values.shape.num_elements() <= _MAX_DENSE_WORK:
        # One product with zeros and ones compiles much sooner than the gathers below.
        shape = values.shape.as_list()
        sizes = prod(shape[:axis]), shape[axis], prod(shape[axis + 1 :])
        dims: dict[Label, int] = dict(zip(("before", "given", "after"), sizes, strict=True))
        ones = Tensor.constant(1.0 * (targets[:, None] == np.arange(count)), ["given", "sum"])
        sums = contract(ones, Tensor(values, dims), ["before", "sum", "after"])
        return tf.reshape(sums.array(["before", "sum", "after"]), [*shape[:axis], count, *shape[axis + 1 :]])
    sources = np.flatnonzero(targets >= 0)
    sources = sources[np.argsort(targets[sources], kind="stable")]
    filled, first, owner = np.unique(targets[sources], return_index=True, return_inverse=True)
    rank = np.arange(len(sources)) - first[owner]
    table = np.full((rank.max(initial=0) + 1, max(len(filled), 1)), -1)
    table[rank, owner] = sources
    placed = np.full(count, -1)
    placed[filled] = np.arange(len(filled))

    def add(x: tf.Tensor) -> tf.Tensor:
        x = settle(x)
        if len(table) <= 4:
            return take(tf.add_n([take(x, row, axis) for row in table]), placed, axis)
        return take(tf.reduce_sum(take(x, table, axis), axis), placed, axis)

    return with_gradient(add, lambda upstream: take(upstream, targets, axis), values)


def take_along(tensor: Tensor, label: Label, rows: Rows, fill: float = 0) -> Tensor:
    """Selects `rows` along the axis named `label`."""
    return Tensor(take(_around(tensor, label), rows, 1, fill), {**tensor.dims, label: len(rows)})


def single_rows(tensor: Tensor, label: Label, rows: Sequence[int]) -> dict[int, Tensor]:
    """Selects each of `rows` on its own, with one split so that the gradient is one concatenation."""
    cuts = sorted({0, tensor.dims[label], *rows, *(row + 1 for row in rows)})
    pieces = dict(zip(cuts, tf.split(_around(tensor, label), np.diff(cuts).tolist(), 1), strict=False))
    dims = {other: size for other, size in tensor.dims.items() if other != label}
    return {row: Tensor(pieces[row], dims) for row in rows}


def halves(tensor: Tensor, label: Label) -> list[Tensor]:
    dims = {**tensor.dims, label: tensor.dims[label] // 2}
    return [Tensor(half, dims) for half in tf.split(_around(tensor, label), 2, 1)]


def concatenate(tensors: Sequence[Tensor], label: Label) -> Tensor:
    """Joins tensors along `label`, in the layout of the first."""
    first = tensors[0]
    if len(tensors) == 1:
        return first
    arrays = [_around(tensor.ordered(list(first.dims)), label) for tensor in tensors]
    return Tensor(tf.concat(arrays, 1), {**first.dims, label: sum(t.dims[label] for t in tensors)})


def _around(tensor: Tensor, label: Label) -> tf.Tensor:
    labels = list(tensor.dims)
    position = labels.index(label)
    return tensor.array(labels[:position], [label], labels[position + 1 :])
