"""The study's models. Each gives a number for a state, and above one half that means the SPT phase."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cirq
import numpy as np
from scipy.optimize import OptimizeResult, minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from tfq_qnn.circuits import qcnn_layout
from tfq_qnn.data import marginals
from tfq_qnn.data.phases import cluster_grid
from tfq_qnn.papers.cong.data import grid, training_line, validation_line
from tfq_qnn.report import Result
from tfq_qnn.simulation import Simulator
from tfq_qnn.training.fitting.scores import has_failed, score

# scikit-learn's C, the inverse of the L2 penalty.
_STRENGTHS = (1, 10, 100, 1000)


def run(task: dict[str, Any], data: None) -> dict[str, Any]:
    """Does one run. A worker solves the chains itself, so that resuming need not."""
    if task["kind"] == "trained":
        return trained(task["spins"], task["seed"], task["epochs"]).to_json()
    return (exact if task["kind"] == "exact" else logistic)(task["spins"]).to_json()


def exact(spins: int) -> Result:
    """Scores the circuit without weights."""
    return _tested(partial(_outputs, _simulator(spins, "cong_exact"), []), spins, parameters=0)


def trained(spins: int, seed: int, epochs: int) -> Result:
    """Fits the circuit from random weights to the labels of the training line, by their squared error.

    An epoch is one step of L-BFGS on all the states. The result's `weights` fit `QCNN(spins, "cong")`.
    """
    simulator, line = _simulator(spins, "cong"), training_line(spins)
    losses: list[float] = []

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        errors = _outputs(simulator, weights, line.images) - line.labels
        slopes = simulator.gradient(weights, line.images, 2 * errors[:, None] / len(line)).weights
        return float(np.mean(errors**2)), slopes.astype(float)

    def record(intermediate_result: OptimizeResult) -> None:
        losses.append(float(intermediate_result.fun))

    # The weights are in half-turns. Their first gradients are tiny, and must not pass for convergence.
    first = np.random.default_rng(seed).uniform(0, 2, len(simulator.symbols))
    options = {"maxiter": epochs, "gtol": 0}
    weights = minimize(
        loss_and_gradient, first, jac=True, method="L-BFGS-B", callback=record, options=options
    ).x
    model = partial(_outputs, simulator, weights)
    result = _tested(
        model,
        spins,
        parameters=len(weights),
        history={"loss": losses},
        failed_to_train=has_failed(line.labels, _as_two_classes(model(line.images))),
    )
    result.extras["weights"] = weights.tolist()
    return result


def logistic(spins: int) -> Result:
    """Fits logistic regression to the marginals of the same states, and chooses its penalty on others."""

    def features(states: np.ndarray) -> np.ndarray:
        return marginals(states).reshape(len(states), -1)

    line, between = training_line(spins), validation_line(spins)
    inputs, held_out = features(line.images), features(between.images)
    fits = (LogisticRegression(C=strength, max_iter=1000).fit(inputs, line.labels) for strength in _STRENGTHS)
    best = min(fits, key=lambda fit: log_loss(between.labels, fit.predict_proba(held_out)))
    return _tested(
        lambda states: best.predict_proba(features(states))[:, 1], spins, parameters=best.coef_.size + 1
    )


def _simulator(spins: int, layout: str) -> Simulator:
    network = qcnn_layout(spins, layout)
    circuit = cirq.Circuit(part.operations for part in network.segments[0])
    return Simulator(circuit, network.observables, encoder="state", dtype="float32")


def _outputs(simulator: Simulator, weights: Any, states: np.ndarray) -> np.ndarray:
    return simulator(weights, states)[:, 0].astype(float)


def _as_two_classes(outputs: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - outputs, outputs])


def _tested(model: Callable[[np.ndarray], np.ndarray], spins: int, **facts: Any) -> Result:
    test = grid(spins)
    outputs = model(test.images)
    diagram = outputs.reshape(cluster_grid().shape[:2]).round(6).tolist()
    return Result(**vars(score(test.labels, _as_two_classes(outputs))), **facts, extras={"diagram": diagram})
