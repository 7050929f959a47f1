"""The interface of whatever runs a layer's circuits."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from ..engine import Operations
from .bridges import Bridge


class Feed(NamedTuple):
    """How a layer's input becomes what its circuits read.

    Attributes:
        samples: Maps the input to `[samples, spec.features]`. In NumPy, it also checks it.
        count: The number of those samples, from the input's shape.
    """

    samples: Callable[[Operations, Any], Any]
    count: Callable[[Sequence[int]], int]


class Backend(Protocol):
    """Runs a `Job` on a `Feed`, which its constructor takes."""

    @property
    def plan(self) -> Any:
        """The method, with its estimates of work and memory, if the backend has one."""

    def __call__(self, bridge: Bridge, weights: Any, values: Any, seed: Any) -> Any:
        """Maps `[weights]` and a layer's input to `[samples, spec.outputs]`, differentiably."""
