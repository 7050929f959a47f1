"""Trains the three models of TensorFlow Quantum's QCNN tutorial on its task: is a cluster state excited?"""

import argparse

import cirq
import numpy as np
import tensorflow as tf

from tfq_qnn import QCNN
from tfq_qnn.circuits import Conv, Layout, Pool, cluster_state, line, states

QUBITS = 8
# One stage of the ring, after which Z is read on the four sinks.
ONE_STAGE = Layout(
    QUBITS,
    [
        Conv([(0, 1), (2, 3), (4, 5), (6, 7), (1, 2), (3, 4), (5, 6), (7, 0)]),
        Pool([(0, 4), (1, 5), (2, 6), (3, 7)]),
    ],
)


def excitations(rounds, seed):
    """Returns cluster states with RX on one qubit, as circuits, and +1 where it is within a quarter turn."""
    angles = np.random.default_rng(seed).uniform(-np.pi, np.pi, rounds * QUBITS)
    circuits = [
        cirq.Circuit(cluster_state(QUBITS), cirq.rx(angle).on(qubit))
        for angle, qubit in zip(angles, line(QUBITS) * rounds, strict=True)
    ]
    return circuits, np.where(np.abs(angles) <= np.pi / 2, 1.0, -1.0)


def make_model(filters):
    """Returns the pure QCNN if `filters` is 0, or else so many single stages before two dense layers."""
    inputs = tf.keras.Input((2**QUBITS,), dtype="complex64")
    if not filters:
        return tf.keras.Model(inputs, QCNN(QUBITS, encoder="state")(inputs), name="pure")
    features = [QCNN(layout=ONE_STAGE, encoder="state")(inputs) for _ in range(filters)]
    hidden = tf.keras.layers.Dense(8)(tf.keras.layers.concatenate(features))
    return tf.keras.Model(inputs, tf.keras.layers.Dense(1)(hidden), name=f"hybrid_{filters}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=25)
    parser.add_argument("--seeds", type=int, default=1, help="each draws its own data and first weights")
    args = parser.parse_args()

    for filters in 0, 1, 3:
        accuracies = []
        for seed in range(args.seeds):
            circuits, labels = excitations(rounds=20, seed=seed)
            # This also takes the tensor from tfq.convert_to_tensor.
            x = states(circuits)
            tf.keras.utils.set_random_seed(seed)
            model = make_model(filters)
            model.compile(tf.keras.optimizers.Adam(0.02), "mse")
            model.fit(x[:112], labels[:112], batch_size=16, epochs=args.epochs, verbose=0)
            accuracies.append(np.mean(np.sign(np.ravel(model(x[112:]))) == labels[112:]))
        each = ", ".join(f"{accuracy:.1%}" for accuracy in accuracies)
        print(
            f"{model.name}: {model.count_params()} weights, test accuracy {np.mean(accuracies):.1%} ({each})"
        )


if __name__ == "__main__":
    main()
