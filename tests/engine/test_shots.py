"""Gradients from parameter shifts."""

import cirq
import numpy as np
import pytest
import sympy
from reference import random_circuit

from tfq_qnn.engine import Engine, JointOutcomes, SparseState

MANY = 10**15


@pytest.mark.parametrize(("seed", "noisy"), [(0, False), (1, False), (2, True)])
def test_many_shots_give_the_exact_gradient(seed, noisy):
    operations, observables, inputs, weights = random_circuit(seed, noisy=noisy)
    qubits, rng = cirq.LineQubit.range(4), np.random.default_rng(seed)
    circuits = [(operations, observables), (operations[:9], JointOutcomes(qubits[:2]))]
    engine = Engine(circuits, qubits, inputs, weights, dtype=np.float64)
    arrays = [rng.normal(size=shape) for shape in (12, (3, 3), (3, 7))]
    for wanted in (0,), (1,), (0, 1):
        found = engine.computation(MANY, shifts=True).gradient(wanted).native(arrays, [0, 1])
        for slope, expected in zip(found, engine.exact.gradient(wanted).native(arrays), strict=True):
            np.testing.assert_allclose(slope, expected, atol=1e-5)


def test_a_given_state_keeps_its_exact_slope():
    t, q = sympy.Symbol("t"), cirq.q(0)
    engine = Engine([([cirq.ry(t)(q)], [cirq.Z(q)])], [q], [], [t], state=SparseState(np.arange(2)))
    arrays = [[0.3], np.array([[0.6, 0.8]]), np.ones((1, 1))]
    found = engine.computation(MANY, shifts=True).gradient((0, 1)).native(arrays, [0, 1])
    for slope, expected in zip(found, engine.exact.gradient((0, 1)).native(arrays), strict=True):
        np.testing.assert_allclose(slope, expected, atol=1e-5)


def test_the_noise_is_that_of_two_shifted_circuits():
    x, q, shots = sympy.Symbol("x"), cirq.q(0), 100
    slopes = (
        Engine([([cirq.rx(x)(q)], [cirq.Z(q)])], [q], [x], []).computation(shots, shifts=True).gradient((1,))
    )
    [found] = slopes.native([[], np.full((20_000, 1), 0.7), np.ones((20_000, 1))], [0, 1])
    # Each of the two estimates has the variance cos(x)^2 / shots, and half of it counts.
    assert found.mean() == pytest.approx(-np.sin(0.7), abs=2e-3)
    assert found.std() == pytest.approx(np.cos(0.7) / np.sqrt(2 * shots), rel=0.03)
