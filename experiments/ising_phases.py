"""Tells the Ising ring's phases apart, with a QCNN and a classical control, and times an epoch on TFQ."""

import argparse
import os
import time

# PQC works only under Keras 2, which has to be chosen before TensorFlow is imported.
os.environ["TF_USE_LEGACY_KERAS"] = "1"

import cirq
import numpy as np
import tensorflow as tf
from scipy.optimize import least_squares
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from tfq_qnn import QCNN
from tfq_qnn.circuits import line, states
from tfq_qnn.data import marginals, spin_chain
from tfq_qnn.layers import Readout

MARGIN = 0.05
BATCH_SIZE = 16

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--spins", type=int, default=16, help="an even number")
parser.add_argument("--epochs", type=int, default=15)
parser.add_argument("--seeds", type=int, default=3, help="each has its own first weights and batches")
parser.add_argument("--tfq-epochs", type=int, default=1, help="how many to time on TFQ; 0 needs no TFQ")
args = parser.parse_args()


def ground_states(couplings):
    """Returns the states, and 1 for each paramagnet."""
    return spin_chain("ising", args.spins, couplings).states.astype(np.float32), (couplings > 1).astype(int)


def train(circuit, inputs, x, epochs, seed):
    """Returns the model, the loss of its first epoch, and an epoch's seconds: on the clock, and of CPU."""
    model = tf.keras.Sequential([inputs, circuit, Readout(["ferromagnet", "paramagnet"])])
    model.compile(tf.keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
    rng, losses, seconds = np.random.default_rng(seed), [], []
    for _ in range(epochs):
        order = rng.permutation(len(y_train)).reshape(-1, BATCH_SIZE)
        batches = [(tf.gather(x, rows), y_train[rows]) for rows in order]
        for batch in batches:
            start = np.array([time.perf_counter(), time.process_time()])
            losses.append(model.train_on_batch(*batch))
            seconds.append([time.perf_counter(), time.process_time()] - start)
    # The very first step also traces and plans.
    return model, np.mean(losses[: len(order)]), len(order) * np.mean(seconds[1:], axis=0)


def report(name, predicted):
    is_right, is_clear = predicted == y_test, np.abs(g_test - 1) > MARGIN
    print(
        f"{name}: {is_right[is_clear].mean():.1%} of the {is_clear.sum()} test states over {MARGIN} from "
        f"the critical point, {is_right.mean():.1%} of all {len(y_test)}"
    )


def preparing_circuits(couplings):
    """TFQ takes no states. Like its own `tfi_chain`, these prepare them in spins / 2 layers of ZZ and X.

    For each momentum the ring is a single spin, which ZZ turns about `axes` and X about z. So the angles can
    be fitted without a state vector.
    """
    momenta = np.pi * np.arange(1, args.spins, 2) / args.spins
    axes = np.sin(momenta), np.cos(momenta)

    def misses(angles, g):
        up, down = np.ones(len(momenta), complex), np.zeros(len(momenta), complex)
        for zz, x in angles.reshape(-1, 2):
            flip, keep = -1j * np.sin(zz) * axes[0], np.cos(zz) - 1j * np.sin(zz) * axes[1]
            up, down = keep * up + flip * down, (flip * up + keep.conj() * down) * np.exp(2j * x)
        tilt = np.arctan2(axes[0], g + axes[1]) / 2
        return (np.cos(tilt) * down - np.sin(tilt) * up).view(float)

    ring, rng = line(args.spins), np.random.default_rng(0)
    bonds = list(zip(ring, [*ring[1:], ring[0]], strict=True))
    angles = rng.uniform(0, 1, args.spins)
    for g in couplings:
        while (fit := least_squares(misses, angles, args=(g,), method="lm", max_nfev=1000)).cost > 1e-10:
            angles = rng.uniform(0, 1, args.spins)
        angles = fit.x
        turns = angles.reshape(-1, 2) / np.pi
        layers = [((cirq.ZZ**zz).on_each(bonds), (cirq.X**x).on_each(ring)) for zz, x in turns]
        yield cirq.Circuit(cirq.H.on_each(ring), layers)


g_train, g_test = np.linspace(0.2, 1.8, 80), np.random.default_rng(0).uniform(0.2, 1.8, 200)
(x_train, y_train), (x_test, y_test) = ground_states(g_train), ground_states(g_test)

runs = []
for seed in range(args.seeds):
    qcnn = QCNN(args.spins, encoder="state", seed=seed)
    runs.append(train(qcnn, tf.keras.Input(x_train.shape[1:]), x_train, args.epochs, seed))
    predicted = runs[-1][0].predict(x_test, BATCH_SIZE, verbose=0).argmax(axis=1)
    report(f"QCNN, {len(qcnn.symbols)} weights, seed {seed}", predicted)

features = [marginals(x).reshape(len(x), -1) for x in (x_train, x_test)]
search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": [1, 10, 100, 1000]}, scoring="neg_log_loss")
control = search.fit(features[0], y_train).best_estimator_
report(f"Logistic regression on marginals, {control.coef_.size + 1} weights", control.predict(features[1]))

if args.tfq_epochs:
    import tensorflow_quantum as tfq

    circuits = list(preparing_circuits(g_train))
    fidelity = np.abs((states(circuits[::8]) * x_train[::8]).sum(axis=1)).min() ** 2
    pqc = QCNN(args.spins, encoder="state", seed=0).to_pqc()
    inputs = tf.keras.Input((), dtype=tf.string)
    _, loss, theirs = train(pqc, inputs, tfq.convert_to_tensor(circuits), args.tfq_epochs, seed=0)
    print(f"TFQ's data have a fidelity of {fidelity:.5f}; first loss {loss:.4f}, ours {runs[0][1]:.4f}")
    ours = np.mean([run[2] for run in runs], axis=0)
    for unit, own, other in zip(("s", "CPU s"), ours, theirs, strict=True):
        print(f"An epoch: {own:.3g} {unit}, on TFQ {other:.3g} {unit}: {other / own:.0f}x")
