"""Times this package alone, through each interface that users call. Prints Markdown."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import tensorflow as tf
from cases import CASES
from worker import rounded, steady

from tfq_qnn import QCNN, Quanv2D
from tfq_qnn.circuits import qcnn_circuit, to_qasm


def once(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def milliseconds(function):
    return 1e3 * steady(function, warm_up=True)


def row(*cells):
    texts = (cell if isinstance(cell, str) else rounded(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def keras_calls(name, layers, x, batches):
    """Milliseconds a batch. `fit` and `predict` end on a short batch, unless the batch size is 1."""
    model = tf.keras.Sequential(
        [tf.keras.Input(x.shape[1:]), *layers, tf.keras.layers.Flatten(), tf.keras.layers.Dense(1)]
    )
    model.compile("adam", "mse")
    many, size = np.concatenate([x] * batches)[:-1], len(x)

    def eager_gradient():
        with tf.GradientTape() as tape:
            values = model(x)
        return tape.gradient(values, model.trainable_weights)

    def until_its_end(method, *arguments):
        """After its last batch, Keras may wait for tf.data's tuner, with any model. That is left out."""
        ends, times = tf.keras.callbacks.Callback(), []
        ends.on_train_end = ends.on_predict_end = lambda logs: times.append(time.perf_counter() - start)
        for _ in range(4):
            start = time.perf_counter()
            method(many, *arguments, batch_size=size, verbose=0, callbacks=[ends])
        return 1e3 * np.median(times[1:]) / batches

    eager = milliseconds(lambda: model(x)), milliseconds(eager_gradient)
    row(
        name,
        *eager,
        until_its_end(model.fit, many.reshape(len(many), -1)[:, 0]),
        until_its_end(model.predict),
    )
    return model


def scaling(name, layer, shapes):
    def step(x):
        with tf.GradientTape() as tape:
            values = layer(x)
        return tape.gradient(values, layer.trainable_weights)

    small, large = (milliseconds(partial(step, tf.random.uniform(shape))) for shape in shapes)
    row(name, small, large, large / small)


heading("model, with one dense unit (ms a batch)", "eager call", "eager gradient", "`fit`", "`predict`")
for name in ("frqi-2x2", "frqi-28x28"):
    keras_calls(f"no quantum layer, inputs of {name}", [], CASES[name].batch(), 200)
for name, batches in (
    *(("frqi-2x2", 500), ("neqr-4x4", 500), ("frqi-28x28", 100), ("ring-4", 200)),
    *(("ring-16-batch-1", 200), ("ring-16-batch-1000", 2), ("ring-16", 20)),
):
    model = keras_calls(name, [CASES[name].layer()], CASES[name].batch(), batches)

heading("eager gradient", "small (ms)", "large (ms)", "ratio")
scaling("ring-16, 100 and 1,000 images", model.layers[0], [(100, 16), (1000, 16)])
for encoder in ("threshold", "frqi", "neqr"):
    layer = CASES[f"{encoder}-2x2"].layer()
    scaling(f"{encoder}, 100 and 1,000 images of 28x28", layer, [(n, 28, 28, 1) for n in (100, 1000)])
    scaling(f"{encoder}, 16 colour images of 41x41 and 128x128", layer, [(16, n, n, 3) for n in (41, 128)])

heading("frozen 2x2 filter (s)", "7,000 images", "70,000 images")
images = np.random.default_rng(0).integers(256, size=(70_000, 28, 28, 1), dtype=np.uint8)
for encoder in ("threshold", "frqi", "neqr"):
    times = []
    for count in (7_000, 70_000):
        layer = Quanv2D(encoder=encoder, value_range=(0, 255), trainable=False, seed=count)
        batches = np.split(images[:count], count // 100)
        times.append(once(lambda layer=layer, batches=batches: [layer(batch).shape for batch in batches]))
    row(f"{encoder}, with compiling", *times)

heading("other", "value")
square, one = tf.random.normal([2048, 2048]), tf.Variable([1.0])
multiply = tf.function(tf.matmul, jit_compile=True)
peak = 2048**3 / 1e6 / milliseconds(lambda: multiply(square, square))
row("matrix product of 2,048 x 2,048, G multiply-adds a second", peak)
row("ring-16, M multiply-adds an image, forward", model.layers[0].plan.multiply_adds / 1e6)
nothing, given = tf.function(lambda x: (x * one, x + one), jit_compile=True), tf.ones([1])
row(
    "a compiled `tf.function` on one number (ms)",
    milliseconds(lambda: [each.numpy() for each in nothing(given)]),
)
for qubits, layout in ((16, "ring"), (1024, "tree")):
    row(
        f"building the Cirq circuit of {layout}-{qubits} (ms)",
        milliseconds(partial(qcnn_circuit, qubits, layout)),
    )
qcnn, x = model.layers[0], CASES["ring-16"].batch()
row("ring-16, `to_cirq` (ms)", milliseconds(lambda: qcnn.to_cirq(x[0])))
row("ring-16, `to_qiskit` (ms)", milliseconds(lambda: qcnn.to_qiskit(x[0])))
row("ring-16, OpenQASM 3 (ms)", milliseconds(lambda: to_qasm(qcnn.to_cirq(x[0]), qcnn.observables, 3)))

sampled = tf.keras.Sequential([tf.keras.Input((4,)), QCNN(4, shots=1000, seed=0)])
sampled.compile("adam", "mse")
sizes = []
for steps in (50, 500):
    for _ in range(steps):
        sampled.train_on_batch(x[:, :4], x[:, :1])
    sizes.append(psutil.Process().memory_info().rss / 1e6)
row("memory growth over 500 training steps with shots (MB)", sizes[1] - sizes[0])

with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder, "model.keras"))
    run = str(Path(folder, "run"))
    script = "import sys, numpy, tfq_qnn; tfq_qnn.load_model(sys.argv[1])(numpy.zeros((1, 16)))"
    for label, arguments in (
        ("a new process imports the layers", ["-c", "from tfq_qnn import QCNN"]),
        ("a new process loads ring-16 and predicts", ["-c", script, str(Path(folder, "model.keras"))]),
        ("`tfq-qnn --help`", ["-m", "tfq_qnn", "--help"]),
        ("`tfq-qnn qcnn`, start to exit", ["-m", "tfq_qnn", "qcnn", "--out", run]),
        ("`tfq-qnn predict` with that model", ["-m", "tfq_qnn", "predict", run, f"{run}/samples.png"]),
        ("`tfq-qnn export` with that model", ["-m", "tfq_qnn", "export", run]),
        ("`tfq-qnn quanv`, start to exit", ["-m", "tfq_qnn", "quanv", "--out", f"{run}-2"]),
    ):
        command = [sys.executable, *arguments]
        row(
            f"{label} (s)",
            once(lambda command=command: subprocess.run(command, check=True, capture_output=True)),
        )
