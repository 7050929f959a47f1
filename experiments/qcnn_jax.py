"""Trains a QCNN with `jax.jit` and `jax.grad` to tell threes from sixes."""

import argparse
import os

os.environ["KERAS_BACKEND"] = "jax"  # Before Keras is imported.

import jax
import jax.numpy as jnp
import numpy as np

from tfq_qnn import QCNN
from tfq_qnn.data import load
from tfq_qnn.layers import PCA

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--qubits", type=int, default=8)
parser.add_argument("--epochs", type=int, default=10)
args = parser.parse_args()

data, pca, qcnn = load(classes=["3", "6"]), PCA(args.qubits), QCNN(args.qubits, seed=0)
pca.adapt(data.train.images)
qcnn.build((None, args.qubits))
features, signs = np.asarray(pca(data.train.images)), 2.0 * data.train.labels - 1


def loss(weights, x, signs):
    values, _ = qcnn.stateless_call([weights], [], x)
    return jnp.mean(jax.nn.softplus(-8 * signs * values[:, 0]))


@jax.jit
def step(weights, x, signs):
    value, slope = jax.value_and_grad(loss)(weights, x, signs)
    return weights - 0.01 * slope, value


weights, rng = qcnn.weights[0].value, np.random.default_rng(0)
for epoch in range(args.epochs):
    for batch in rng.choice(len(features), (len(features) // 50, 50), replace=False):
        weights, value = step(weights, features[batch], signs[batch])
    print(f"Epoch {epoch + 1}: loss {value:.3f}")

qcnn.set_weights([weights])
print(f"Test accuracy: {np.mean((qcnn(pca(data.test.images))[:, 0] > 0) == data.test.labels):.2%}")
