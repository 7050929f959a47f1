"""What the measures share: one circuit of a layer, random weights for it, and a result with its error."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..circuits import check_count
from ..layers import QuantumLayer
from ..simulation import Job

FULL_TURN = (0.0, 2 * np.pi)
_MAX_ANGLES = 2**27
_RESAMPLES = 200


class Statistic(NamedTuple):
    """A value that was estimated from random draws, and its standard error.

    Example:
        >>> print(Statistic(0.2876, 0.0132))
        0.288 ± 0.013
    """

    value: float
    error: float

    def __str__(self) -> str:
        return f"{self.value:.3g} \N{PLUS-MINUS SIGN} {self.error:.2g}"


def one_circuit(layer: QuantumLayer, x: Any, filter: int) -> tuple[Job, np.ndarray]:
    """Returns the exact job of one filter in double precision, and the sample that it reads, `[features]`."""
    if not isinstance(layer, QuantumLayer):
        raise ValueError(
            f"`layer` must be a quantum layer; got {type(layer).__name__}. Put a circuit in a CircuitLayer."
        )
    job = layer._job
    spec, filters = job.spec, len(job.spec.circuits)
    filter, count = check_count("filter", filter, low=0, high=filters - 1), len(spec.weights) // filters
    if not count:
        raise ValueError("The circuit has no weights to draw.")
    weights = spec.weights[filter * count : (filter + 1) * count]
    spec = replace(spec, circuits=[spec.circuits[filter]], weights=weights)
    if x is None:
        sample = np.zeros(spec.features)
        sample[:1] = spec.state_is_given
    else:
        sample = layer._one_sample(x)[0].astype(float)
    routing = job.routing and replace(job.routing, routes=[job.routing.routes[filter]])
    exact: dict[str, Any] = {"shots": None, "gradient": "adjoint", "dtype": "float64", "batch": 1}
    return replace(job, spec=spec, routing=routing, **exact), sample


def random_weights(draws: int, count: int, between: tuple[float, float], seed: int) -> np.ndarray:
    """Returns `[draws, count]`."""
    draws = check_count("draws", draws, low=2, high=_MAX_ANGLES // count)
    if np.shape(between) != (2,) or not -np.inf < between[0] < between[1] < np.inf:
        raise ValueError(f"`between` must be (low, high) with low < high; got {between!r}.")
    low, high = between
    return np.random.default_rng(check_count("seed", seed, low=0)).uniform(low, high, (draws, count))


def mean_of(values: np.ndarray) -> Statistic:
    """Returns the mean of independent values."""
    return Statistic(float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values))))


def bootstrapped(function: Callable[[np.ndarray], float], values: np.ndarray) -> Statistic:
    """Returns a function of independent values, with its spread over resamples of them as the error."""
    rng = np.random.default_rng(0)
    repeats = [function(rng.choice(values, len(values))) for _ in range(_RESAMPLES)]
    return Statistic(function(values), float(np.std(repeats, ddof=1)))
