"""What the graph runtime needs of an array library. This is NumPy's version; a framework overrides it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Array = Any
Binomial = Callable[[Array, Array], Array]


class Operations:
    """The few operations that libraries spell differently.

    Attributes:
        xp: A module like `numpy`.
        wide: The widest float that the library has.
    """

    xp: Any = np
    wide: Any = np.float64

    def constant(self, values: Any, dtype: Any) -> Array:
        return self.xp.asarray(np.asarray(values, dtype))

    def cast(self, array: Array, dtype: Any) -> Array:
        return self.xp.asarray(array, dtype=dtype)

    def length(self, array: Array, axis: int = 0) -> Any:
        """An int or, if a graph learns it only as it runs, a tensor."""
        return array.shape[axis]

    def shape(self, array: Array) -> list[Any]:
        return [self.length(array, axis) for axis in range(len(array.shape))]

    def arange(self, *bounds: Any) -> Array:
        return self.xp.arange(*bounds)

    def is_complex(self, array: Array) -> bool:
        return "complex" in str(array.dtype)

    def pad(self, array: Array, margins: Sequence[Sequence[Any]], fill: float) -> Array:
        return self.xp.pad(array, margins, constant_values=fill)

    def clip(self, array: Array, low: float, high: float) -> Array:
        """Its slope at the two bounds is 1, as black and white pixels lie there."""
        return self.xp.clip(array, low, high)

    def every(self, array: Array, first: int, span: Any, step: int) -> Array:
        """Returns `array[:, first : first + span : step]`."""
        return array[:, first : first + span : step]

    def reshape(self, array: Array, shape: Sequence[Any]) -> Array:
        return self.xp.reshape(array, shape)

    def transpose(self, array: Array, axes: Sequence[int]) -> Array:
        return self.xp.transpose(array, axes)

    def take(self, array: Array, rows: Any, axis: int = 0) -> Array:
        return self.xp.take(array, rows, axis=axis)

    def matmul(self, a: Array, b: Array) -> Array:
        """At the operands' full precision, which is not a GPU's default."""
        return self.xp.matmul(a, b)

    def map(
        self, function: Callable[..., list[Array]], arrays: Sequence[Array], dtypes: Sequence[Any]
    ) -> list[Array]:
        """Calls `function` on the arrays' rows, one after the other, and stacks its results."""
        results = [function(*rows) for rows in zip(*arrays, strict=True)]
        return [self.xp.stack(column) for column in zip(*results, strict=True)]

    def binomial(self, seed: Array, stream: Any) -> Binomial:
        """Returns a source of binomial counts that depends only on `seed`, two integers, and `stream`."""
        rng = np.random.default_rng([*np.asarray(seed, np.int64).view(np.uint64), *np.ravel(stream)])
        return lambda counts, chances: rng.binomial(counts.astype(np.int64), chances).astype(float)


NUMPY = Operations()
