"""Real tensors with named axes, and their products in the form that XLA runs fastest.

A complex tensor is a real one with a `REIM` axis, because TensorFlow's real matrix product is several
times as fast as its complex one. Every function here must run under XLA.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import pairwise, repeat
from math import prod
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2

Label = Hashable
SAMPLE, GROUP, REIM = "sample", "group", "reim"

_MAX_UNROLLED = 16
_MIN_VECTOR_SIZE = 1024
_LONG_RUN = 7
_MINOR_NANOSECONDS = 150_000
# [part of a, part of the product, part of b]
_COMPLEX_PRODUCT = np.array([[[1, 0], [0, 1]], [[0, -1], [1, 0]]], float)
_differentiating = ContextVar("differentiating", default=False)


@dataclass(frozen=True)
class Tensor:
    """Values in the memory order of `dims`; the shape of `data` itself means nothing.

    NumPy data are constants. The size given for `SAMPLE` only guides layouts: the true one is free.
    """

    data: Any
    dims: Mapping[Label, int]

    @staticmethod
    def constant(array: np.ndarray, labels: Sequence[Label]) -> "Tensor":
        if np.iscomplexobj(array):
            array, labels = np.stack([array.real, array.imag]), [REIM, *labels]
        return Tensor(array, dict(zip(labels, array.shape, strict=True)))

    @property
    def size(self) -> int:
        return prod(self.dims.values())

    def rename(self, names: Mapping[Any, Label]) -> "Tensor":
        return Tensor(self.data, {names.get(label, label): size for label, size in self.dims.items()})

    def array(self, *axes: Sequence[Label]) -> Any:
        """Returns the values with one axis for each of `axes`, a run of labels to merge."""
        return _reshape(self.ordered([label for axis in axes for label in axis]).data, self._shape(axes))

    def ordered(self, labels: Sequence[Label]) -> "Tensor":
        if list(labels) == list(self.dims):
            return self
        runs = _runs(labels, self)
        stored = sorted(runs, key=lambda run: list(self.dims).index(run[0]))
        transpose = np.transpose if isinstance(self.data, np.ndarray) else tf.transpose
        data = transpose(_reshape(self.data, self._shape(stored)), [stored.index(run) for run in runs])
        return Tensor(data, {label: self.dims[label] for label in labels})

    def merged(self, labels: Iterable[Label], name: Label) -> "Tensor":
        """Turns `labels` into one outermost axis."""
        labels = list(labels)
        rest = {label: size for label, size in self.dims.items() if label not in labels}
        return Tensor(self.array(labels, list(rest)), {name: prod(self.dims[i] for i in labels), **rest})

    def split(self, name: Label, labels: Sequence[Label], sizes: Sequence[int] = ()) -> "Tensor":
        """Turns the axis `name` into several, by default of size 2."""
        dims: dict[Label, int] = {}
        for label, length in self.dims.items():
            dims.update(zip(labels, sizes or repeat(2), strict=False) if label == name else {label: length})
        return Tensor(self.data, dims)

    def as_tensor(self, dtype: tf.DType) -> "Tensor":
        return Tensor(tf.convert_to_tensor(self.data, dtype), self.dims)

    def _shape(self, axes: Sequence[Sequence[Label]]) -> list[int]:
        return [-1 if SAMPLE in axis else prod(self.dims[label] for label in axis) for axis in axes]


@contextmanager
def differentiating(is_on: bool = True) -> Iterator[None]:
    """Marks a trace whose gradient will be taken. Other traces skip the cost of attaching rules."""
    token = _differentiating.set(is_on)
    try:
        yield
    finally:
        _differentiating.reset(token)


def with_gradient(value: Callable[..., Any], gradient: Callable[..., Any], *arguments: Any) -> Any:
    """Returns `value(*arguments)`, whose gradients are `gradient(upstream)`."""
    if not _differentiating.get():
        return value(*arguments)
    plain = differentiating(False)
    return tf.custom_gradient(lambda *inputs: (plain(value)(*inputs), plain(gradient)))(*arguments)


def product_costs(batch: float, rows: float, columns: float, inner: float) -> tuple[float, float]:
    """Estimates nanoseconds for `batch` matrix products, as unrolled sums and as library calls."""
    operations = batch * rows * columns * inner
    traffic = batch * (rows * inner + inner * columns + rows * columns)
    unrolled = operations / 12 + traffic * 0.15 if inner <= _MAX_UNROLLED else np.inf
    return unrolled, batch * 400 + operations / 100 + traffic * 0.3


def contract(a: Tensor, b: Tensor, keep: Sequence[Label], add_parts: bool = False) -> Tensor:
    """Multiplies two tensors and sums over the shared labels that are not in `keep`.

    `keep` also hints at a layout: list last the labels that will be summed last. `SAMPLE`, `GROUP` and
    `REIM` are always kept, but with `add_parts` two complex tensors give their product's real plus imaginary
    part, at half the work.
    """
    a, b = sorted((a, b), key=lambda tensor: tensor.size)
    kept = [*(label for label in (GROUP, SAMPLE) if label not in keep), *keep]
    if REIM in a.dims and REIM in b.dims:
        if add_parts:
            rule = Tensor.constant(_COMPLEX_PRODUCT.sum(1), ["own", "other"])
        else:
            rule = Tensor.constant(_COMPLEX_PRODUCT, ["own", REIM, "other"])
        a = _real_product(rule, a.rename({REIM: "own"}), [REIM, "other", *a.dims])
        b = b.rename({REIM: "other"})
    return _real_product(a, b, [REIM, *kept])


def settle(values: tf.Tensor) -> tf.Tensor:
    """Keeps XLA from computing `values` anew for each use, by a division that it takes to be costly."""
    return with_gradient(
        lambda x: x / xla.optimization_barrier(tf.ones([], x.dtype))[0], lambda upstream: upstream, values
    )


def isolate(values: tf.Tensor) -> tf.Tensor:
    """Keeps a transpose that made `values` out of the sums that use them, and likewise in the gradient.

    The two together take several times as long as one after the other. XLA would move `settle` past the
    transpose, so this divides by a vector. The gradient gets a second use, without which it is not stored.
    """

    def divide(x: tf.Tensor) -> tf.Tensor:
        ones = tf.ones([x.shape[0], *[1] * (x.shape.rank - 1)], x.dtype)
        return x / xla.optimization_barrier(ones)[0]

    def gradient(upstream: tf.Tensor) -> tf.Tensor:
        stored, one = settle(upstream), xla.optimization_barrier(tf.ones([], upstream.dtype))[0]
        return stored * tf.where(one > 0, one, tf.reshape(stored, [-1])[0])

    return with_gradient(divide, gradient, values)


def parity(values: Any, bits: int) -> Any:
    """Whether each integer, of a NumPy array or a tensor, has an odd number of its low `bits` set."""
    shift_right = np.right_shift if isinstance(values, np.ndarray) else tf.bitwise.right_shift
    for level in reversed(range((bits - 1).bit_length())):
        values = values ^ shift_right(values, 1 << level)
    return values & 1


def _real_product(a: Tensor, b: Tensor, keep: Sequence[Label]) -> Tensor:
    product = _Product(a, b, keep)
    variables = [tensor for tensor in (a, b) if not isinstance(tensor.data, np.ndarray)]
    if not variables:
        ids = {label: number for number, label in enumerate({**a.dims, **b.dims})}
        operands = [(t.array(*([label] for label in t.dims)), [ids[i] for i in t.dims]) for t in (a, b)]
        return Tensor(np.einsum(*operands[0], *operands[1], [ids[i] for i in product.dims]), product.dims)

    def value(*arrays: tf.Tensor) -> tf.Tensor:
        given = iter(arrays)
        return product.run(
            *(t if isinstance(t.data, np.ndarray) else Tensor(next(given), t.dims) for t in (a, b))
        )

    def gradient(upstream: tf.Tensor) -> list[tf.Tensor]:
        gradients = []
        for own, other in ((a, b), (b, a)):
            if not isinstance(own.data, np.ndarray):
                operands = Tensor(upstream, product.dims), other
                back = _Product(*operands, list(own.dims), exact=True)
                result = Tensor(back.run(*operands), back.dims).ordered(list(own.dims))
                gradients.append(_reshape(result.data, _static_shape(own.data)))
        return gradients

    return Tensor(with_gradient(value, gradient, *(tensor.data for tensor in variables)), product.dims)


class _Product:
    """How one real product is laid out and computed. With `exact`, `keep` is the order wanted."""

    def __init__(self, a: Tensor, b: Tensor, keep: Sequence[Label], exact: bool = False) -> None:
        sizes = {**a.dims, **b.dims}
        keep = [label for label in dict.fromkeys(keep) if label in sizes]
        small, large = sorted((a, b), key=lambda tensor: tensor.size)
        self.summed = [label for label in large.dims if label not in keep]
        self.batch = [label for label in large.dims if label in keep and label in small.dims]
        free = [[i for i in keep if i in x.dims and i not in y.dims] for x, y in ((a, b), (b, a))]
        unrolled, called = product_costs(
            *(prod(sizes[label] for label in labels) for labels in (self.batch, *free, self.summed))
        )
        # A small product that runs once a call is not worth the time to compile its unrolled sum.
        is_minor = SAMPLE not in sizes and called < _MINOR_NANOSECONDS and bool(self.summed)
        self.unrolled = unrolled <= called and SAMPLE not in self.summed and not is_minor
        order = _vector_order(keep, large, sizes)
        if self.unrolled:
            order = keep if exact else order
        else:
            # Unrolled products will follow a thin result, and they need the samples innermost.
            is_thin = not exact and SAMPLE not in self.batch and order[-1:] == [SAMPLE]
            self.free = [self._arrange(*side, is_thin) for side in zip((a, b), free, strict=True)]
            last = keep[-1:] if exact else keep[-_LONG_RUN:] if SAMPLE in self.batch else list(large.dims)
            counts = [len(set(side).intersection([SAMPLE] if is_thin else last)) for side in free]
            self.swap = counts[0] > counts[1]
            order = self.batch + self.free[self.swap] + self.free[not self.swap]
        self.dims = {label: sizes[label] for label in order}

    def _arrange(self, tensor: Tensor, free: list[Label], is_thin: bool) -> list[Label]:
        """Orders an operand's free labels: as they are stored, if that spares a transpose."""
        stored = [label for label in tensor.dims if label in free]
        is_ready = list(tensor.dims) in (self.batch + stored + self.summed, self.batch + self.summed + stored)
        if is_ready and not (is_thin and SAMPLE in stored[:-1]):
            return stored
        return sorted(free, key=lambda label: (label == SAMPLE, label == GROUP)) if is_thin else free

    def run(self, a: Tensor, b: Tensor) -> tf.Tensor:
        dtype = (b if isinstance(a.data, np.ndarray) else a).data.dtype
        return self._unroll(a, b, dtype) if self.unrolled else self._multiply(a, b, dtype)

    def _unroll(self, a: Tensor, b: Tensor, dtype: tf.DType) -> tf.Tensor:
        a, b = sorted((a, b), key=lambda tensor: tensor.size)
        # Reordering a small operand beforehand lets the loop over the large one have few, long axes.
        order = [label for label in (*self.summed, *self.dims) if label in a.dims]
        if order != list(a.dims) and (isinstance(a.data, np.ndarray) or 4 * a.size <= b.size):
            a = a.ordered(order)
            a = a if isinstance(a.data, np.ndarray) else Tensor(settle(a.data), a.dims)
        if isinstance(b.data, np.ndarray):
            b = b.ordered([label for label in (*self.summed, *self.dims) if label in b.dims])
        runs = _runs(list(self.dims), a, b)
        slices = []
        for tensor in (a, b):
            axes = [run if run[0] in tensor.dims else [] for run in runs]
            slices.append(tf.unstack(tf.convert_to_tensor(tensor.array(self.summed, *axes), dtype)))
        return settle(tf.add_n([x * y for x, y in zip(*slices, strict=True)]))

    def _multiply(self, a: Tensor, b: Tensor, dtype: tf.DType) -> tf.Tensor:
        numbers = xla_data_pb2.DotDimensionNumbers()
        sides = [
            (numbers.lhs_contracting_dimensions, numbers.lhs_batch_dimensions),
            (numbers.rhs_contracting_dimensions, numbers.rhs_batch_dimensions),
        ]
        operands = list(zip((a, b), self.free, strict=True))[:: -1 if self.swap else 1]
        arrays = []
        for (tensor, free), (contracting, batch) in zip(operands, sides, strict=True):
            # Leave the innermost label where it is: a transpose that moves it is the slow kind.
            summed_last = not tensor.dims or list(tensor.dims)[-1] in self.summed
            axes = [free, self.summed] if summed_last else [self.summed, free]
            contracting.append(bool(self.batch) + summed_last)
            if self.batch:
                batch.append(0)
                axes.insert(0, self.batch)
            arrays.append(tf.convert_to_tensor(tensor.array(*axes), dtype))
        # A GPU would otherwise round the operands to TF32.
        precision = xla_data_pb2.PrecisionConfig(operand_precision=[xla_data_pb2.PrecisionConfig.HIGHEST] * 2)
        return xla.dot_general(*arrays, numbers, precision)


def _static_shape(values: Any) -> list[int]:
    return [-1 if size is None else size for size in values.shape]


def _reshape(values: Any, shape: list[int]) -> Any:
    """Skips what changes nothing, because each op adds to the time to trace."""
    if _static_shape(values) == shape:
        return values
    return (np if isinstance(values, np.ndarray) else tf).reshape(values, shape)


def _vector_order(keep: Sequence[Label], large: Tensor, sizes: Mapping[Label, int]) -> list[Label]:
    """Orders an elementwise result so that its innermost loop is long and reads memory in sequence."""
    order = [label for label in keep if label not in large.dims] + [i for i in large.dims if i in keep]
    repeats = [label for label in (GROUP, SAMPLE) if label in keep]
    if prod(sizes[label] for label in keep if label not in repeats) > _MIN_VECTOR_SIZE:
        return order
    return [label for label in order if label not in repeats] + repeats


def _runs(labels: Sequence[Label], *tensors: Tensor) -> list[list[Label]]:
    """Splits `labels` into runs that each tensor either lacks or stores side by side."""
    neighbours = [set(pairwise(tensor.dims)) for tensor in tensors]
    runs: list[list[Label]] = [[label] for label in labels[:1]]
    for pair in pairwise(labels):
        if all(
            pair in pairs or t.dims.keys().isdisjoint(pair)
            for t, pairs in zip(tensors, neighbours, strict=True)
        ):
            runs[-1].append(pair[1])
        else:
            runs.append([pair[1]])
    return runs
