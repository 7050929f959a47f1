"""What each framework's bridge must do. This file runs under every Keras back end, on both runtimes."""

import cirq
import numpy as np
import pytest
import sympy
from reference import cirq_values, finite_differences

from tfq_qnn import QCNN, CircuitLayer, Quanv2D
from tfq_qnn.layers.framework import as_array, keras

FRAMEWORK = keras.backend.backend()
HESSIAN = [[-0.975170, 0.019834], [0.019834, -0.975170]]


@pytest.fixture(params=["native", "graph"], autouse=True)
def runtime(request, monkeypatch):
    monkeypatch.setenv("TFQ_QNN_RUNTIME", request.param)


def derivatives(layer, x, order=1):
    """The gradients of the sum of squares in the weights and in `x`; or the sum's Hessian in the weights."""
    x = np.float32(x)
    if FRAMEWORK == "jax":
        import jax

        def total(weights, x):
            return (layer.stateless_call([weights], [], x)[0] ** (3 - order)).sum()

        function = jax.grad(total, (0, 1)) if order == 1 else jax.hessian(total)
        return jax.jit(function)(layer.weights[0].value, x)
    if FRAMEWORK == "torch":
        import torch

        sources = layer.weights[0].value, torch.tensor(x, requires_grad=True)
        slopes = torch.autograd.grad((layer(sources[1]) ** (3 - order)).sum(), sources, create_graph=True)
        if order == 2:
            slopes = [torch.autograd.grad(each, sources[0], retain_graph=True)[0] for each in slopes[0]]
        return [as_array(slope) for slope in slopes]
    import tensorflow as tf

    x = tf.constant(x)
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            inner.watch(x)
            total = tf.reduce_sum(layer(x) ** (3 - order))
        slopes = inner.gradient(total, [layer.weights[0], x])
    return slopes if order == 1 else outer.jacobian(slopes[0], layer.weights[0])


def two_rotations(**options):
    (a, b, x), qubit = sympy.symbols("a b x"), cirq.q(0)
    circuit = cirq.Circuit(cirq.rx(a + x).on(qubit), cirq.ry(b).on(qubit))
    layer = CircuitLayer(circuit, cirq.Z(qubit), [x], **options)
    layer.build((None, 1))
    layer.set_weights([np.array([0.1, 0.2])])
    return layer


def test_second_derivatives():
    np.testing.assert_allclose(derivatives(two_rotations(), [[0]], order=2), HESSIAN, atol=1e-6)


@pytest.mark.parametrize("encoder", ["angle", "frqi", "amplitude"])
def test_gradients_equal_finite_differences(encoder):
    rng, options = np.random.default_rng(0), {"padding": "same", "encoder": encoder, "seed": 2}
    layer, exact = Quanv2D(2, **options), Quanv2D(2, **options)
    x = rng.uniform(0.2, 0.8, (2, 3, 3, 2))
    layer.build(x.shape)
    [weights] = layer.get_weights()
    changes = rng.normal(size=weights.shape), rng.normal(size=x.shape)

    def total(t):
        exact.set_weights([weights + t * changes[0]])
        return np.sum(np.float64(as_array(exact(x + t * changes[1]))) ** 2)

    along = sum(np.sum(np.array(slope) * c) for slope, c in zip(derivatives(layer, x), changes, strict=True))
    assert along == pytest.approx((total(3e-3) - total(-3e-3)) / 6e-3, rel=2e-3, abs=5e-3)


@pytest.mark.parametrize("encoder", ["threshold", "neqr"])
def test_step_functions_have_the_slope_from_black_to_white(encoder):
    layer, x = Quanv2D(encoder=encoder, seed=1), np.float32([0.2, 0.9, 0.6, 0.4]).reshape(1, 2, 2, 1)
    values, black, white = (
        as_array(layer(np.where(np.arange(4).reshape(x.shape) == 1, v, x))) for v in (0.9, 0, 1)
    )
    assert float(derivatives(layer, x)[1][0, 0, 1, 0]) == pytest.approx(
        np.sum(2 * values * (white - black)), abs=1e-5
    )


def test_shots_are_fresh_and_their_gradient_is_exact():
    layer, x = two_rotations(shots=10_000, seed=0), np.full((200, 1), 0.9)
    first, second = as_array(layer(x)), as_array(layer(x))
    mean = np.cos(1) * np.cos(0.2)
    assert not np.array_equal(first, second)
    assert first.mean() == pytest.approx(mean, abs=0.003)
    assert first.std() == pytest.approx(np.sqrt((1 - mean**2) / 10_000), rel=0.2)
    np.testing.assert_allclose(derivatives(layer, x)[0], derivatives(two_rotations(), x)[0], rtol=0.01)


def test_noise_equals_cirqs_density_matrix():
    layer, x = two_rotations(noise=cirq.amplitude_damp(0.2)), np.array([[0.9]])

    def expected(x):
        return cirq_values(layer.to_cirq(x[0]), layer.observables)[0]

    assert as_array(layer(x))[0, 0] == pytest.approx(expected(x), abs=1e-6)
    slope = finite_differences(lambda x: expected(x) ** 2, x, step=1e-2)
    np.testing.assert_allclose(derivatives(layer, x)[1], slope, atol=1e-4)


def test_complex_states_train():
    layer, states = QCNN(2, encoder="state", seed=0), np.array([[1, 1j, 0, 0], [0, 1, 1, 0]]) / np.sqrt(2)
    model = keras.Sequential([keras.Input((4,), dtype="complex64"), layer])
    model.compile(keras.optimizers.SGD(0.001), "mse")
    values = np.array([cirq_values(layer.to_cirq(state), layer.observables) for state in states])
    losses = model.fit(states, np.ones((2, 1)), epochs=2, verbose=0).history["loss"]
    assert losses[0] == pytest.approx(np.mean((values - 1) ** 2), abs=1e-5)
    assert losses[1] < losses[0]


def test_noisy_neqr_trains():
    layer, x = Quanv2D(encoder="neqr", noise=1e-9, seed=1), np.random.default_rng(0).random((2, 2, 3, 1))
    layer.build(x.shape)
    exact = layer.replace(noise=None)
    exact.build(x.shape)
    for found, expected in zip(derivatives(layer, x), derivatives(exact, x), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_fit_trains_the_circuit_and_checks_its_inputs():
    x = np.linspace(0, 1, 32).reshape(8, 2, 2, 1)
    quanv = Quanv2D(encoder="angle", ansatz="balanced", seed=1)
    model = keras.Sequential([keras.Input((2, 2, 1)), quanv, keras.layers.Flatten()])
    model.compile(keras.optimizers.Adam(0.1), "mse")
    losses = model.fit(x, np.zeros((8, 4)), batch_size=4, epochs=5, verbose=0).history["loss"]
    assert losses[-1] < 0.99 * losses[0]
    with pytest.raises(ValueError, match="value_range"):
        quanv(255 * x)
    with pytest.raises(Exception, match="value_range"):
        model.fit(255 * x, np.zeros((8, 4)), batch_size=4, verbose=0)
