"""What is to be run, and how."""

from dataclasses import dataclass

import cirq

from ..circuits import Noise
from ..devices import Routing
from .spec import CircuitSpec


@dataclass(frozen=True)
class Job:
    """All that a backend is made from: the circuits, and the layer's arguments on how to run them.

    `batch` is the usual number of samples in a call. It only guides the plan. With a `routing`, that is what
    runs, and its errors take the place of `noise`.
    """

    spec: CircuitSpec
    noise: Noise | None = None
    shots: int | None = None
    trajectories: int = 1
    gradient: str = "adjoint"
    dtype: str = "float32"
    sampler: cirq.Sampler | None = None
    batch: int = 32
    routing: Routing | None = None

    @property
    def samples_encoder_noise(self) -> bool:
        """Whether noise follows gates that differ from sample to sample, so that it cannot be exact."""
        return self.noise is not None and self.spec.gates_vary and not self.spec.state_is_given
