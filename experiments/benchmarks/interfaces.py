"""Times this package alone, through each interface that users call. Prints Markdown."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import tensorflow as tf
from cases import CASES
from worker import steady

from tfq_qnn import QCNN, Quanv2D
from tfq_qnn.circuits import to_qasm


def once(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def row(*cells):
    print(
        "| " + " | ".join(cell if isinstance(cell, str) else f"{cell:.3g}" for cell in cells) + " |",
        flush=True,
    )


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def keras_calls(name, layers, x, batches):
    """Milliseconds a batch. `fit` and `predict` end on a short batch."""
    model = tf.keras.Sequential(
        [tf.keras.Input(x.shape[1:]), *layers, tf.keras.layers.Flatten(), tf.keras.layers.Dense(1)]
    )
    model.compile("adam", "mse")
    many, size = np.concatenate([x] * batches)[:-1], len(x)
    calls = [
        (lambda: model(x), 1),
        (lambda: model.fit(many, many.reshape(len(many), -1)[:, 0], batch_size=size, verbose=0), batches),
        (lambda: model.predict(many, batch_size=size, verbose=0), batches),
    ]
    for call, _ in calls:
        call()
    row(name, *(1e3 * steady(call) / count for call, count in calls))
    return model


heading("model, with one dense unit (ms a batch)", "eager call", "`fit`", "`predict`")
keras_calls("no quantum layer, batch 2", [], CASES["frqi-2x2"].batch(), 500)
for name, batches in (("frqi-2x2", 500), ("neqr-4x4", 500), ("ring-4", 200), ("ring-16", 10)):
    model = keras_calls(name, [CASES[name].layer()], CASES[name].batch(), batches)

heading("frozen 2x2 filter (s)", "7,000 images", "70,000 images")
images = np.random.default_rng(0).integers(256, size=(70_000, 28, 28, 1), dtype=np.uint8)
for encoder in ("threshold", "frqi", "neqr"):
    times = []
    for count in (7_000, 70_000):
        layer = Quanv2D(encoder=encoder, value_range=(0, 255), trainable=False, seed=count)
        run, batches = tf.function(layer), np.split(images[:count], count // 100)
        times.append(once(lambda run=run, batches=batches: [run(batch).shape for batch in batches]))
    row(f"{encoder}, with compiling", *times)

heading("other", "value")
square = tf.random.normal([2048, 2048])
multiply = tf.function(tf.matmul, jit_compile=True)
multiply(square, square)
row(
    "matrix product of 2,048 x 2,048, G multiply-adds a second",
    2048**3 / 1e9 / steady(lambda: multiply(square, square)),
)
row("ring-16, M multiply-adds an image, forward", model.layers[0].plan.cost.multiply_adds / 1e6)
x = CASES["ring-16"].batch()
row("ring-16, `to_cirq` (ms)", 1e3 * steady(lambda: model.layers[0].to_cirq(x[0])))
row(
    "ring-16, OpenQASM 3 (ms)",
    1e3 * steady(lambda: to_qasm(model.layers[0].to_cirq(x[0]), model.layers[0].observables, 3)),
)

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
    script = "import sys, numpy, tfq_qnn; tfq_qnn.load_model(sys.argv[1])(numpy.zeros((1, 16)))"
    for label, arguments in (
        ("a new process loads ring-16 and predicts", ["-c", script, str(Path(folder, "model.keras"))]),
        ("`tfq-qnn --help`", ["-m", "tfq_qnn", "--help"]),
        ("`tfq-qnn qcnn`, start to exit", ["-m", "tfq_qnn", "qcnn", "--out", str(Path(folder, "run"))]),
    ):
        command = [sys.executable, *arguments]
        row(
            f"{label} (s)",
            once(lambda command=command: subprocess.run(command, check=True, capture_output=True)),
        )
