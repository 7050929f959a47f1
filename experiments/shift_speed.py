"""Times a parameter-shift gradient with shots on the fast backend and on TensorFlow Quantum, in one run."""

import argparse
import time

import numpy as np
import tensorflow as tf

from tfq_qnn import QCNN

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--qubits", type=int, default=4)
parser.add_argument("--batch", type=int, default=25)
parser.add_argument("--shots", type=int, default=1000)
args = parser.parse_args()

layer = QCNN(args.qubits, seed=0)
batches = tf.constant(np.random.default_rng(0).random((2, args.batch, args.qubits), np.float32))


def gradient_function(layer):
    @tf.function
    def gradient(x):
        with tf.GradientTape() as tape:
            mean = tf.reduce_mean(layer(x))
        return tape.gradient(mean, layer.trainable_weights[0])

    return gradient


exact, medians = gradient_function(layer)(batches[0]).numpy(), {}
for backend, repeats in (("fast", 21), ("tfq", 3)):
    gradient = gradient_function(layer.replace(backend=backend, shots=args.shots, gradient="parameter_shift"))
    error, times = np.std(gradient(batches[0]) - exact), []
    for repeat in range(1, repeats + 1):
        x, start = batches[repeat % 2], np.array([time.perf_counter(), time.process_time()])
        gradient(x).numpy()
        times.append([time.perf_counter(), time.process_time()] - start)
    wall, cpu = medians[backend] = np.median(times, axis=0)
    print(f"{backend}: {1000 * wall:.1f} ms a gradient, {1000 * cpu:.1f} ms of CPU; its noise is {error:.4f}")
wall, cpu = medians["tfq"] / medians["fast"]
print(f"The fast backend is {wall:.0f} times as quick, and {cpu:.0f} times by CPU time.")
