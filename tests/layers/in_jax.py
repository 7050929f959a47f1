"""JAX's own ways to call a layer. `test_frameworks.py` runs this file with KERAS_BACKEND=jax."""

import jax
import numpy as np
import pytest
from reference import cirq_values

from tfq_qnn import QCNN

X = np.random.default_rng(0).random((6, 2), np.float32)


def as_function(**options):
    layer = QCNN(2, conv="hur1", seed=0, **options)
    layer.build(X.shape)
    return layer, layer.weights[0].value, lambda weights, x: layer.stateless_call([weights], [], x)[0]


@pytest.mark.parametrize("runtime", ["native", "graph"])
def test_vmap_over_samples_and_over_weights(runtime, monkeypatch):
    monkeypatch.setenv("TFQ_QNN_RUNTIME", runtime)
    layer, weights, function = as_function()
    slope = jax.grad(lambda weights, x: function(weights, x).sum())
    for_each = jax.jit(jax.vmap(slope, (None, 0)))(weights, X[:, None])
    np.testing.assert_allclose(for_each, [slope(weights, x[None]) for x in X], atol=1e-5)
    ensemble = jax.vmap(function, (0, None))(np.stack([weights, weights + 1]), X)
    layer.set_weights([weights + 1])
    expected = [cirq_values(layer.to_cirq(x), layer.observables) for x in X]
    np.testing.assert_allclose(ensemble[1], expected, atol=1e-5)


def test_shots_are_fresh_in_each_compiled_call_and_each_row_of_a_vmap():
    _, weights, function = as_function(shots=1000)
    rows = jax.jit(jax.vmap(function, (None, 0)))
    first, second = (rows(weights, np.stack([X, X])) for _ in range(2))
    assert not np.array_equal(first, second) and not np.array_equal(*first)


def test_a_compiled_call_checks_its_inputs():
    _, weights, function = as_function()
    with pytest.raises(Exception, match="Divide 0-255 pixels"):
        jax.jit(function)(weights, 255 * X).block_until_ready()


def test_float64_is_never_silently_float32():
    with pytest.raises(ValueError, match="jax_enable_x64"):
        QCNN(2, dtype="float64")(X)
