"""Adds up the parts of outputs that were measured in several bases."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ..engine import NUMPY, Computation, Operations, Shape

Array = Any


class Summed(Computation):
    """`inner`, whose outputs are `parts` blocks side by side, with those added.

    Its gradients are of the same kind: of their `arguments`, the `repeated` ones go to every block, and only
    the `summed` outputs have blocks.
    """

    def __init__(
        self,
        inner: Computation,
        parts: int,
        arguments: int = 2,
        repeated: Collection[int] = (),
        summed: Collection[int] = (0,),
    ) -> None:
        self._inner, self._parts, self._arguments = inner, parts, arguments
        self._repeated, self._summed = repeated, summed
        self.dtype, self.has_graph = inner.dtype, inner.has_graph
        self.outputs = [
            Shape(width // parts if position in summed else width, per_sample)
            for position, (width, per_sample) in enumerate(inner.outputs)
        ]

    def native(self, arrays: Sequence[np.ndarray], seed: Any = None) -> list[np.ndarray]:
        return self._added(self._inner.native(self._spread(NUMPY, arrays), seed))

    def graph(self, ops: Operations, arrays: Sequence[Array], seed: Any = None) -> list[Array]:
        return self._added(self._inner.graph(ops, self._spread(ops, arrays), seed))

    def gradient(self, wanted: tuple[int, ...]) -> Computation:
        if wanted not in self.cache:
            repeated = {*self._repeated, *(self._arguments + position for position in self._summed)}
            summed = {position for position, argument in enumerate(wanted) if argument in self._repeated}
            arguments = self._arguments + len(self.outputs)
            self.cache[wanted] = Summed(
                self._inner.gradient(wanted), self._parts, arguments, repeated, summed
            )
        return self.cache[wanted]

    def _spread(self, ops: Operations, arrays: Sequence[Array]) -> list[Array]:
        return [
            ops.xp.concatenate([array] * self._parts, axis=1) if position in self._repeated else array
            for position, array in enumerate(arrays)
        ]

    def _added(self, results: Sequence[Array]) -> list[Array]:
        return [
            sum(result[:, part * width : (part + 1) * width] for part in range(self._parts))
            if position in self._summed
            else result
            for position, (result, (width, _)) in enumerate(zip(results, self.outputs, strict=True))
        ]
