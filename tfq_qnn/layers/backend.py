"""The interface of whatever runs a layer's circuits."""

from dataclasses import dataclass
from typing import Any, Protocol

import cirq

from ..circuits import Noise
from .spec import CircuitSpec


@dataclass(frozen=True)
class Job:
    """All that a backend is made from: the circuits, and the layer's arguments on how to run them."""

    spec: CircuitSpec
    noise: Noise | None
    shots: int | None
    trajectories: int
    gradient: str
    dtype: str
    sampler: cirq.Sampler | None

    @property
    def samples_encoder_noise(self) -> bool:
        """Whether noise follows gates that differ from sample to sample, so that it cannot be exact."""
        return self.noise is not None and self.spec.gates_vary and not self.spec.state_is_given


class Backend(Protocol):
    """Runs a `Job`, which its constructor takes.

    Attributes:
        plan: The method, with its estimates of work and memory, if the backend has one.
    """

    plan: Any

    def __call__(self, samples: Any, weights: Any, seed: Any) -> Any:
        """Maps `[samples, spec.features]` and `[weights]` to `[samples, spec.outputs]`, differentiably."""
