"""Follows the first steps of Upadhyay's run on the fast engine and on a real `tfq.layers.PQC`.

Both start from the same weights and get the same batches. The PQC's circuit is written out here in plain
Cirq, so that it shares no code with the layer.
"""

import argparse
import os
from dataclasses import replace

# PQC works only under Keras 2, which has to be chosen before TensorFlow is imported.
os.environ["TF_USE_LEGACY_KERAS"] = "1"

import cirq
import numpy as np
import sympy
import tensorflow as tf
import tensorflow_quantum as tfq

from tfq_qnn.data import load
from tfq_qnn.papers.upadhyay.preset import UpadhyaySettings
from tfq_qnn.training.models import apply_layers, build

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", help="as for tfq-qnn; the offline digits by default")
parser.add_argument("--steps", type=int, default=10)
parser.add_argument("--batch-size", type=int, default=50)
args = parser.parse_args()

QUBITS = cirq.GridQubit.rect(1, 16)


def turn(qubit, exponents):
    return [gate(qubit) ** each for gate, each in zip((cirq.X, cirq.Y, cirq.Z), exponents, strict=True)]


def ring(qubits):
    pairs = list(zip(qubits, [*qubits[1:], qubits[0]], strict=True))
    return pairs[::2] + pairs[1::2]


def stages(symbols):
    live = QUBITS
    for weights in np.reshape(symbols, (4, 21)):
        for a, b in ring(live):
            yield turn(a, weights[0:3]), turn(b, weights[3:6])
            yield cirq.ZZ(a, b) ** weights[6], cirq.YY(a, b) ** weights[7], cirq.XX(a, b) ** weights[8]
            yield turn(a, weights[9:12]), turn(b, weights[12:15])
        sources, live = live[: len(live) // 2], live[len(live) // 2 :]
        for source, sink in zip(sources, live, strict=True):
            yield turn(sink, weights[15:18]), turn(source, weights[18:21])
            yield cirq.CNOT(source, sink), cirq.inverse(turn(sink, weights[15:18]))


def encoded(images):
    cluster = [cirq.H.on_each(QUBITS), [cirq.CZ(a, b) for a, b in ring(QUBITS)]]
    rows = np.round(255 * images[:, 3::7, 3::7]).reshape(-1, 16).tolist()
    turns = ([cirq.rx(pixel)(qubit) for pixel, qubit in zip(row, QUBITS, strict=True)] for row in rows)
    return tfq.convert_to_tensor([cirq.Circuit(cluster, each) for each in turns])


settings = replace(UpadhyaySettings.preset(), data=args.data)
data = load(args.data, classes=["3", "6"], validation=0)
classifier = build(settings, data)
[layer] = classifier.body
# PQC sorts its weights by name.
pqc = tfq.layers.PQC(cirq.Circuit(stages(sympy.symbols([f"w{i:02}" for i in range(84)]))), cirq.Z(QUBITS[-1]))
pqc.set_weights(layer.get_weights())
ours = tf.keras.Sequential([tf.keras.Input((4, 4, 1)), layer])
theirs = tf.keras.Sequential([tf.keras.Input((), dtype=tf.string), pqc])
for model in (ours, theirs):
    model.compile(tf.keras.optimizers.Adam(settings.learning_rate), settings.loss)

first, losses = layer.get_weights()[0], []
batches = np.random.default_rng(0).choice(len(data.train), (args.steps, args.batch_size), replace=False)
print("step  fast engine  PQC")
for step, rows in enumerate(batches, 1):
    images, labels = data.train.images[rows], data.train.labels[rows]
    own = ours.train_on_batch(apply_layers(classifier.preprocessing, images), labels)
    losses.append((own, theirs.train_on_batch(encoded(images), labels)))
    print(f"{step:4}  {own:.6f}     {losses[-1][1]:.6f}", flush=True)

# Rounding errors are all that moves a source's last Z exponent, which has no effect.
is_live = np.arange(84) % 21 != 20
last, other = layer.get_weights()[0], pqc.get_weights()[0]
print(f"Largest move of a weight: {np.abs(last - first)[is_live].max():.1e}")
print(f"Largest difference in a weight: {np.abs(last - other)[is_live].max():.1e}")
print(f"Largest difference in the loss: {np.abs(np.diff(losses)).max():.1e}")
