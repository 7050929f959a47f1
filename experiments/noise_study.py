"""Does training for a device help? Trains without noise, with uniform noise and for the device.

Every model is then scored on Aer's model of that device, with shots. Nothing contacts a real one.
"""

import argparse
from itertools import product
from pathlib import Path

import cirq
import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf
from sklearn.decomposition import PCA
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from tfq_qnn import QCNN, Quanv2D
from tfq_qnn.circuits import Noise
from tfq_qnn.data import load
from tfq_qnn.devices import get_device
from tfq_qnn.files import write_csv
from tfq_qnn.layers import Readout, Resize

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="fake_manila", help="a fake device (fake_manila)")
parser.add_argument("--shots", type=int, default=1000)
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--out", type=Path, default=Path("runs/noise"), help="a new or empty folder")
parser.add_argument("--quick", action="store_true", help="one seed of one model on a few images, as a check")
args = parser.parse_args()
if args.out.exists() and any(args.out.iterdir()):
    parser.error(f"{args.out} already holds results; choose another --out")
if not args.device.startswith("fake_"):
    parser.error("--device must name a fake device, as a real one would bill for some 30,000 circuits")

MODELS = ["QCNN"] if args.quick else ["QCNN", "quanvolution"]
SEEDS, EPOCHS, TEST_IMAGES = (1, 1, 4) if args.quick else (args.seeds, 10, 300)
BATCH_SIZE = 50
backend = get_device(args.device)


def uniform_noise():
    """Depolarising and readout errors at the device's mean rates, on the circuit as written."""
    errors = {1: [], 2: []}
    for name in {"sx", "cx", "ecr", "cz"}.intersection(backend.operation_names):
        for qubits, facts in backend.target[name].items():
            errors[len(qubits)].append(facts.error)
    # A mean infidelity r on n qubits is a Pauli error of r * (1 + 1 / 2^n).
    one, two = (cirq.depolarize(np.mean(errors[n]) * (1 + 0.5**n), n_qubits=n) for n in (1, 2))
    return Noise(one, two, readout=np.mean([facts.error for facts in backend.target["measure"].values()]))


TRAINING = {"no noise": {}, "uniform noise": {"noise": uniform_noise()}, "the device": {"device": backend}}


def task(model):
    """Returns the data, and the training and test inputs."""
    data = load(classes=["3", "6"] if model == "QCNN" else None, validation=0)
    images = data.train.images, data.test.images
    if model == "quanvolution":
        return data, *(Resize(6)(each).numpy() for each in images)
    train, test = (each.reshape(len(each), -1) for each in images)
    reduction = make_pipeline(PCA(4, random_state=0), MinMaxScaler(clip=True)).fit(train)
    return data, reduction.transform(train), reduction.transform(test)


def experiment(model, options, seed):
    """Trains one model, and returns its scores."""
    data, x_train, x_test = tasks[model]
    tf.keras.utils.set_random_seed(seed)
    if model == "QCNN":
        layer, head = QCNN(4, seed=seed, **options), [Readout(data.class_names)]
    else:
        layer = Quanv2D(strides=2, encoder="frqi", rotations=8, ansatz="balanced", seed=seed, **options)
        head = [tf.keras.layers.Flatten(), tf.keras.layers.Dense(len(data.class_names), activation="softmax")]
    network = tf.keras.Sequential([tf.keras.Input(x_train.shape[1:]), layer, *head])
    schedule = tf.keras.optimizers.schedules.CosineDecay(0.05, EPOCHS * len(x_train) / BATCH_SIZE)
    network.compile(tf.keras.optimizers.Adam(schedule), "sparse_categorical_crossentropy")
    network.fit(x_train, data.train.labels, batch_size=BATCH_SIZE, epochs=EPOCHS, verbose=0)

    chosen = np.random.default_rng(0).permutation(len(x_test))[:TEST_IMAGES]
    x, labels = x_test[chosen], data.test.labels[chosen]
    on_device = layer.replace(noise=None, device=backend)
    conditions = {
        "as_trained": layer(x),
        "exact": on_device(x),
        "aer": on_device.replace(shots=args.shots).estimate(x, device=backend),
    }
    scores = {}
    for name, outputs in conditions.items():
        for following in head:
            outputs = following(outputs)
        scores[f"{name}_accuracy"] = float(np.mean(np.argmax(outputs, 1) == labels))
        scores[f"{name}_loss"] = log_loss(labels, np.asarray(outputs), labels=range(len(data.class_names)))
    return scores


def column(model, training, score):
    return np.array([row[score] for row in rows if (row["model"], row["trained_with"]) == (model, training)])


tasks, rows = {model: task(model) for model in MODELS}, []
for model, (training, options), seed in product(MODELS, TRAINING.items(), range(SEEDS)):
    rows.append({"model": model, "trained_with": training, "seed": seed, **experiment(model, options, seed)})
    write_csv(args.out / "noise.csv", rows)

print("| model | trained with | as trained | device, exact | Aer with shots | each seed | loss on Aer |")
for model, training in product(MODELS, TRAINING):
    means = [f"{column(model, training, f'{n}_accuracy').mean():.1%}" for n in ("as_trained", "exact", "aer")]
    seeds = ", ".join(f"{100 * each:.1f}" for each in column(model, training, "aer_accuracy"))
    loss = f"{column(model, training, 'aer_loss').mean():.2f}"
    print("|", " | ".join([model, training, *means, seeds, loss]), "|")

figure, axes = plt.subplots(1, len(MODELS), figsize=(4.2 * len(MODELS), 3.4), squeeze=False)
marks = [("as_trained", "as trained", "none"), ("aer", f"on {args.device}, {args.shots:,} shots", None)]
for model, plot in zip(MODELS, axes[0], strict=True):
    for shift, (name, label, fill) in zip((-0.1, 0.1), marks, strict=True):
        values = [100 * column(model, training, f"{name}_accuracy") for training in TRAINING]
        plot.plot(np.repeat(np.arange(3) + shift, SEEDS), np.ravel(values), "o", mfc=fill, label=label)
    plot.set_xticks(range(3), list(TRAINING))
    plot.set(title=model, xlabel="trained with", ylabel="test accuracy, %", xlim=(-0.5, 2.5))
figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="lower center", ncols=2, frameon=False)
figure.tight_layout(rect=(0, 0.07, 1, 1))
figure.savefig(args.out / "noise.png", dpi=100)
print(f"Wrote {args.out}")
