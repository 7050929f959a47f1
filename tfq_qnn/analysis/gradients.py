"""The variance of a circuit's gradients, whose decay with the width marks a barren plateau."""

from typing import Any

import numpy as np

from ..circuits import check_count
from ..layers import QuantumLayer
from ..simulation.fast import make_computation, make_engine
from .sampling import FULL_TURN, Statistic, mean_of, one_circuit, random_weights


def gradient_variance(
    layer: QuantumLayer,
    x: Any = None,
    *,
    filter: int = 0,
    output: int = 0,
    weight: int | None = None,
    draws: int = 200,
    between: tuple[float, float] = FULL_TURN,
    seed: int = 0,
) -> Statistic:
    """Returns the variance of an output's derivatives over random weights, with the layer's noise or device.

    Args:
        layer: Any quantum layer. Its own weights are neither used nor changed, and its shots are left out.
        x: One sample or patch, as for `layer.to_cirq`. By default it is all zeros, or the state of all zeros.
        filter: Which circuit of a quanvolution.
        output: Which of that circuit's outputs.
        weight: Which of that circuit's weights. By default, the mean of all their variances is returned.
        draws: The number of sets of weights.
        between: The bounds between which each weight is uniform.
        seed: Sets the draws.

    Example:
        >>> from tfq_qnn import QCNN
        >>> gradient_variance(QCNN(8)).value < gradient_variance(QCNN(2)).value
        True
    """
    job, sample = one_circuit(layer, x, filter)
    count, outputs = len(job.spec.weights), job.spec.outputs
    upstream = np.eye(1, outputs, check_count("output", output, low=0, high=outputs - 1))
    chosen = slice(None) if weight is None else [check_count("weight", weight, low=0, high=count - 1)]
    rows = random_weights(draws, count, between, seed)
    gradient = make_computation(job, make_engine(job)).gradient((0,))
    slopes = np.array(
        [
            gradient.native([row, sample[None], upstream], np.array([seed, number]))[0][chosen]
            for number, row in enumerate(rows)
        ]
    )
    squares = ((slopes - slopes.mean(axis=0)) ** 2).mean(axis=1)
    return mean_of(squares * len(rows) / (len(rows) - 1))
