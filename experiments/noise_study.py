"""Accuracy against noise and shots, for the QCNN and three encoders, trained with and without noise."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf

from tfq_qnn import QCNN, Quanv2D
from tfq_qnn.data import load
from tfq_qnn.files import write_csv
from tfq_qnn.layers import Readout, Resize

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", help="as for tfq-qnn; the offline digits by default")
parser.add_argument("--out", type=Path, default=Path("runs/noise"), help="a new or empty folder")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--quick", action="store_true", help="one small model on a few images, as a check")
args = parser.parse_args()
if args.out.exists() and any(args.out.iterdir()):
    parser.error(f"{args.out} already holds results; choose another --out")

MODELS = ["threshold"] if args.quick else ["QCNN", "threshold", "frqi", "neqr"]
NOISES = [0, 0.03] if args.quick else [0, 0.001, 0.003, 0.01, 0.03]
SHOTS = [10] if args.quick else [1, 10, 100, 1000, 10_000]
# The QCNN has 648 gates and a filter about a dozen, so they feel noise at different levels.
TRAINING_NOISE = {"QCNN": 0.003, "threshold": 0.03, "frqi": 0.03, "neqr": 0.03}


def experiment(name, noise):
    """Trains one model, and yields its test accuracy under each condition."""
    tf.keras.utils.set_random_seed(args.seed)
    data = load(args.data, classes=["3", "6"] if name == "QCNN" else None, validation=0)
    if name == "QCNN":
        side, epochs, rate = 4, 6, 0.05
        layer, head = QCNN(noise=noise, seed=args.seed), [Readout(data.class_names, scale=32)]
    else:
        side, epochs, rate = 14, 3, 0.01
        layer = Quanv2D(strides=2, encoder=name, noise=noise, trajectories=8, seed=args.seed)
        head = [tf.keras.layers.Flatten(), tf.keras.layers.Dense(len(data.class_names), activation="softmax")]
    keep = slice(None, None, 40 if args.quick else 1)
    x_train, x_test = (Resize(side)(split.images[keep]).numpy() for split in (data.train, data.test))
    model = tf.keras.Sequential([tf.keras.Input(x_train.shape[1:]), layer, *head])
    schedule = tf.keras.optimizers.schedules.CosineDecay(rate, epochs * len(x_train) / 25)
    model.compile(tf.keras.optimizers.Adam(schedule), "sparse_categorical_crossentropy")
    model.fit(x_train, data.train.labels[keep], batch_size=25, epochs=epochs, verbose=0)
    for level, shots in [(level, None) for level in NOISES] + [(0, shots) for shots in SHOTS]:
        outputs = layer.replace(noise=level, shots=shots, trajectories=64)(x_test)
        for following in head:
            outputs = following(outputs)
        accuracy = float(np.mean(np.argmax(outputs, 1) == data.test.labels[keep]))
        yield {"model": name, "training_noise": noise, "noise": level, "shots": shots, "accuracy": accuracy}


rows = []
figure, axes = plt.subplots(2, len(MODELS), figsize=(3.2 * len(MODELS), 5.6), sharey=True, squeeze=False)
for name, (top, bottom) in zip(MODELS, axes.T, strict=True):
    for noise in (0, TRAINING_NOISE[name]):
        results = list(experiment(name, noise))
        rows += results
        write_csv(args.out / "noise.csv", rows)
        accuracies = [row["accuracy"] for row in results]
        label = f"trained at p = {noise}"
        print(name, label, np.round(accuracies, 3), flush=True)
        top.plot(list(map(str, NOISES)), accuracies[: len(NOISES)], "o-", label=label)
        bottom.semilogx(SHOTS, accuracies[len(NOISES) :], "o-")
    task = "3 against 6" if name == "QCNN" else "ten digits"
    top.set(title=f"{name}, {task}", xlabel="depolarising probability p", ylim=(0, 1.02))
    bottom.set(xlabel="shots, without gate noise")
    top.legend(loc="lower left")
for left in axes[:, 0]:
    left.set(ylabel="test accuracy")
figure.tight_layout()
figure.savefig(args.out / "noise.png", dpi=90)
print(f"Wrote {args.out}")
