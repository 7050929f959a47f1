"""What every bridge does: it runs a computation on a framework's tensors, and tells it the gradient."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from ...engine import Computation, Operations
from ...simulation import Prepared, StraightThrough

Tensor = Any
Tensors = Sequence[Tensor]
Wanted = tuple[int, ...]
# Both take the arguments and the seed first. The second also takes the outputs' slopes, and what is wanted.
Forward = Callable[[Tensors, Any], Tensors]
Backward = Callable[[Tensors, Any, Tensors, Wanted], Tensors]

RUNTIME_VARIABLE = "TFQ_QNN_RUNTIME"
NO_GRAPH = "Noisy NEQR and parameter shifts run in Python, so they can be neither compiled nor exported."


class Bridge(Operations, ABC):
    """A framework's operations, on one of the two runtimes.

    Attributes:
        as_graph: Whether computations run in the framework's own operations, and not natively.
        checks_under_jit: Whether code that Keras compiles can still raise an error for bad inputs.
    """

    checks_under_jit = False

    def __init__(self, as_graph: bool = False) -> None:
        self.as_graph = as_graph

    def for_call(self, values: Tensor) -> "Bridge":
        """The bridge on the runtime that suits where `values` lie and how they are being traced."""
        choice = os.environ.get(RUNTIME_VARIABLE) or "auto"
        if choice not in ("auto", "native", "graph"):
            raise ValueError(f"{RUNTIME_VARIABLE} must be auto, native or graph; got {choice!r}.")
        prefers_graph = self._is_accelerated(values) if choice == "auto" else choice == "graph"
        return self._on(prefers_graph or self._forbids_callbacks())

    def run(self, computation: Computation, arguments: Tensors, seed: Any = None) -> Tensors:
        """Returns the computation's outputs, differentiable any number of times."""
        if self.as_graph and not computation.has_graph:
            if self._forbids_callbacks():
                raise ValueError(NO_GRAPH)
            return self._on(as_graph=False).run(computation, arguments, seed)
        return self.attach(
            partial(self._evaluate, computation), partial(self.slopes, computation), arguments, seed
        )

    def slopes(
        self, computation: Computation, arguments: Tensors, seed: Any, upstream: Tensors, wanted: Wanted
    ) -> Tensors:
        """The slopes of the `wanted` arguments. The framework itself goes back through any preparation."""
        if 1 not in wanted or not isinstance(computation, Prepared | StraightThrough):
            return self.run(computation.gradient(wanted), [*arguments, *upstream], seed)
        weights, values, *others = arguments
        if isinstance(computation, Prepared):
            rows, pull_back = self.vjp(partial(computation.prepare, self), values)
            slopes = self.slopes(computation.inner, [weights, rows, *others], seed, upstream, wanted)
            return [pull_back(slope) if i == 1 else slope for i, slope in zip(wanted, slopes, strict=True)]
        of_weights = self.slopes(computation, arguments, seed, upstream, (0,)) if 0 in wanted else []

        def outputs(pixels: Tensor) -> Tensor:
            return self.run(computation.inner, [weights, pixels], seed)[0]

        return [*of_weights, self.black_to_white(outputs, values, upstream[0], computation.dtype)]

    def black_to_white(
        self, outputs: Callable[[Tensor], Tensor], pixels: Tensor, upstream: Tensor, dtype: Any
    ) -> Tensor:
        """Gives each pixel the slope from black to white, with the other pixels held as they are."""

        def slope(chosen: Tensor) -> list[Tensor]:
            black = pixels * (1 - chosen)
            return [self.xp.sum(upstream * (outputs(black + chosen) - outputs(black)), axis=1)]

        return self.transpose(
            self.map(slope, [self.constant(np.eye(pixels.shape[1]), dtype)], [dtype])[0], [1, 0]
        )

    def untranslated(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Keeps the framework from rewriting a function's source."""
        return function

    def announce_weights(self, layer: Any) -> None:
        """Shows the framework the weights that a layer has made before its first call."""
        return

    def seeds(self, seed: int) -> Any:
        """Returns what `next_seed` draws from. A layer keeps it as an attribute."""
        return np.random.default_rng(seed)

    def next_seed(self, seeds: Any, values: Tensor) -> Any:
        return seeds.integers(2**31, size=2, dtype=np.int32)

    @abstractmethod
    def tensor(self, values: Any, dtype: str) -> Tensor:
        """Converts an array or a variable to floats of `dtype`, but leaves complex numbers complex."""

    @abstractmethod
    def numpy(self, values: Tensor) -> np.ndarray | None:
        """A tensor's values, or None while it is being traced."""

    @abstractmethod
    def attach(self, forward: Forward, backward: Backward, arguments: Tensors, seed: Any) -> Tensors:
        """Returns `forward(arguments, seed)`, with `backward` as its gradient."""

    @abstractmethod
    def vjp(
        self, function: Callable[[Tensor], Tensor], values: Tensor
    ) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """Returns `function(values)`, and the map from its slope to that of `values`."""

    def require(self, holds: Tensor, message: str, values: Tensor) -> Tensor:
        """Returns `values`, from a graph that fails with `message` unless `holds`, if it can fail at all."""
        return values

    def _on(self, as_graph: bool) -> "Bridge":
        other = copy(self)
        other.as_graph = as_graph
        return other

    @abstractmethod
    def _evaluate(self, computation: Computation, arguments: Tensors, seed: Any) -> Tensors: ...

    @abstractmethod
    def _is_accelerated(self, values: Tensor) -> bool: ...

    @abstractmethod
    def _forbids_callbacks(self) -> bool: ...


def is_exporting() -> bool:
    """Whether Keras's `export` is tracing the caller. It gives no other sign of its first trace."""
    frame: Any = sys._getframe()
    while frame and not frame.f_globals.get("__name__", "").startswith(
        ("keras.src.export", "tf_keras.src.export")
    ):
        frame = frame.f_back
    return frame is not None
