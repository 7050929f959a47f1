"""Runs a layer's circuits on the engine."""

from typing import Any

from ..engine import Summary
from ..simulation import Job, Prepared, remembering
from ..simulation.fast import make_computation, make_engine
from .backend import Feed
from .bridges import Bridge


class FastBackend:
    def __init__(self, job: Job, feed: Feed) -> None:
        self._engine = make_engine(job)
        self._computation = Prepared(
            remembering(feed.samples), make_computation(job, self._engine), feed.count
        )

    @property
    def plan(self) -> Summary:
        return self._engine.summary

    def __call__(self, bridge: Bridge, weights: Any, values: Any, seed: Any) -> Any:
        return bridge.run(self._computation, [weights, values], seed)[0]
