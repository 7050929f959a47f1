"""The bridge to Keras's NumPy back end, which starts soonest, and runs a model but cannot train it."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ...engine import Computation
from .base import Backward, Bridge, Forward, Tensor, Tensors


class NumPy(Bridge):
    def tensor(self, values: Any, dtype: str) -> Tensor:
        converted = np.asarray(values)
        return converted if self.is_complex(converted) else converted.astype(dtype, copy=False)

    def numpy(self, values: Tensor) -> np.ndarray:
        return values

    def attach(self, forward: Forward, backward: Backward, arguments: Tensors, seed: Any) -> Tensors:
        return forward(arguments, seed)

    def vjp(self, function: Callable[[Tensor], Tensor], values: Tensor) -> NoReturn:
        raise TypeError("Keras's NumPy back end has no gradients.")

    def _evaluate(self, computation: Computation, arguments: Tensors, seed: Any) -> Tensors:
        if self.as_graph:
            return computation.graph(self, arguments, seed)
        return computation.native(arguments, seed)

    def _is_accelerated(self, values: Tensor) -> bool:
        return False

    def _forbids_callbacks(self) -> bool:
        return False


BRIDGE = NumPy()
