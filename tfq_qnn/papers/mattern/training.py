"""The model of Mattern et al., and one run of their training protocol."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf
from scipy.special import log_softmax

from tfq_qnn.data import Dataset, Split
from tfq_qnn.layers import Quanv2D, Readout
from tfq_qnn.layers.bridges.base import RUNTIME_VARIABLE
from tfq_qnn.papers.mattern.data import IMAGE_SHAPE
from tfq_qnn.papers.mattern.draws import epoch_rows, first_angles, first_dense_weights
from tfq_qnn.papers.mattern.tables import (
    BATCH_SIZE,
    ENCODERS,
    EPOCHS,
    LEARNING_RATE,
    ROTATIONS,
    STEPS,
    STRIDES,
)
from tfq_qnn.report.study import History
from tfq_qnn.training.fitting.loop import Fit
from tfq_qnn.training.fitting.progress import Progress
from tfq_qnn.training.fitting.steps import Columns, Learner, Tally
from tfq_qnn.training.fitting.trainer import Outcome, assess
from tfq_qnn.training.models import Classifier, apply_layers

# The test images whose feature maps the report shows.
SAMPLES = 2
_CLASSES = 10
# Validation scores this many images. One size for all scoring lets the graph runtime compile once.
_SCORING_BATCH = 100


def paper_model(encoder: str, kernel_size: int, trainable: bool, seed: int) -> tf.keras.Model:
    """Returns the paper's model, from 14x14 images to ten logits, with the authors' first weights.

    Args:
        encoder: `threshold`, `frqi` or `neqr`.
        kernel_size: 2 (stride 1, 4 rotations) or 4 (stride 2, 10 rotations).
        trainable: Whether the circuit's angles train along with the dense layer.
        seed: Chooses the circuit's gates and nothing else. The paper has 0 to 9.
    """
    if encoder not in ENCODERS:
        raise ValueError(f"the paper's encoders are {', '.join(ENCODERS)}; got encoder={encoder!r}")
    if kernel_size not in STRIDES:
        raise ValueError(f"the paper's kernel sizes are 2 and 4; got kernel_size={kernel_size!r}")
    rotations = ROTATIONS[kernel_size]
    quanv = Quanv2D(
        filters=1,
        kernel_size=kernel_size,
        strides=STRIDES[kernel_size],
        encoder=encoder,
        rotations=rotations,
        seed=seed,
        trainable=trainable,
    )
    dense = tf.keras.layers.Dense(_CLASSES, kernel_initializer="zeros")
    model = tf.keras.Sequential([tf.keras.Input(IMAGE_SHAPE), quanv, tf.keras.layers.Flatten(), dense])
    quanv.weights[0].assign(first_angles(rotations))
    dense.set_weights(first_dense_weights(dense.kernel.shape[0], _CLASSES, rotations))
    return model


def train_and_score(
    model: tf.keras.Model,
    data: Dataset,
    official: Split,
    epochs: int = EPOCHS,
    *,
    learning_rate: float = LEARNING_RATE,
    label: str | None = None,
) -> Outcome:
    """Trains a `paper_model` in place, on the authors' images in the authors' order, and tests it.

    Each epoch is 100 steps of 2 images, then a score on 100 of the 200 validation images.

    Args:
        model: From `paper_model`.
        data: The authors' subsets, from `paper_data`.
        official: The official test set, from `paper_data`.
        epochs: The paper has 50.
        learning_rate: Adam's.
        label: The name on each epoch's line. `None` prints nothing.

    Returns:
        The outcome, whose result has the extras `test_loss` and `official_test_accuracy`.
    """
    train_epoch, score = _epoch_trainer(model, learning_rate), _scorer(model)
    train_rows = epoch_rows(epochs, len(data.train), STEPS * BATCH_SIZE)
    validation_rows = epoch_rows(epochs, len(data.validation), _SCORING_BATCH)
    history: History = defaultdict(list)
    for epoch in range(epochs):
        scores = train_epoch(data.train.take(train_rows[epoch]))
        scores += score(data.validation.take(validation_rows[epoch]))
        logs = dict(zip(("loss", "accuracy", "val_loss", "val_accuracy"), scores, strict=True))
        Progress(label, epochs).report(epoch, logs)
        for name, value in logs.items():
            history[name].append(round(value, 6))
    readout = Readout(data.class_names, scale=1, trainable=False)
    classifier = Classifier("quanv", IMAGE_SHAPE, [], model.layers, readout)
    outcome = assess(classifier, Fit(dict(history), epochs), data, learning_rate, _SCORING_BATCH)
    extras = {
        "test_loss": round(score(data.test)[0], 6),
        "official_test_accuracy": score(official)[1],
    }
    return replace(outcome, result=replace(outcome.result, extras=extras))


def train_run(task: dict[str, Any], data: tuple[Dataset, Split]) -> dict[str, Any]:
    """Builds, trains and tests one model, for `run_all`.

    Args:
        task: `encoder`, `filter` (the kernel size), `trainable`, `seed` and `epochs`.
        data: What `paper_data` returns.

    Returns:
        The result of `train_and_score`, with the circuit's `qubits`, `gates` and final `angles`. Seed 0 also
        has the `feature_maps` of the first test images.
    """
    model = paper_model(task["encoder"], task["filter"], task["trainable"], task["seed"])
    result = train_and_score(model, *data, epochs=task["epochs"]).result.to_json()
    quanv = model.layers[0]
    result["qubits"] = len(quanv.observables)
    result["gates"] = quanv.ansatzes[0].gates()
    result["angles"] = quanv.get_weights()[0][0].tolist()
    if task["seed"] == 0:
        result["feature_maps"] = np.array(quanv(data[0].test.images[:SAMPLES]), dtype=float).round(3).tolist()
    return result


def _epoch_trainer(model: tf.keras.Model, learning_rate: float) -> Callable[[Split], tuple[float, ...]]:
    """Returns a function that trains on an epoch's images, and gives their mean loss and accuracy.

    A step on two images takes less time than a call, so the loop over the steps is compiled as a whole.
    """
    quanv, *classical = model.layers
    fixed = [] if quanv.trainable else [quanv]
    learner = Learner(
        tf.keras.Sequential([tf.keras.Input(quanv.output.shape[1:]), *classical]) if fixed else model,
        tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        tf.keras.optimizers.Adam(learning_rate, epsilon=1e-8),
    )

    # XLA takes a circuit on the graph runtime only.
    @tf.function(autograph=False, jit_compile=bool(fixed) or os.environ.get(RUNTIME_VARIABLE) != "native")
    def steps(inputs: tf.Tensor, labels: tf.Tensor) -> Tally:
        return tf.map_fn(
            lambda batch: learner.learn(Columns(batch[0], batch[1], weights=None)),
            (inputs, labels),
            fn_output_signature=Tally(tf.float32, tf.bool),
            parallel_iterations=1,
        )

    def train_epoch(split: Split) -> tuple[float, ...]:
        columns = apply_layers(fixed, split.images, _SCORING_BATCH), split.labels
        tally = steps(*(each.reshape(STEPS, BATCH_SIZE, *each.shape[1:]) for each in columns))
        return float(np.mean(tally.loss)), float(np.mean(tally.is_right))

    return train_epoch


def _scorer(model: tf.keras.Model) -> Callable[[Split], tuple[float, float]]:
    """Returns a function that gives the model's loss and accuracy."""
    forward = tf.function(model, autograph=False)

    def score(split: Split) -> tuple[float, float]:
        logits = apply_layers([forward], split.images, _SCORING_BATCH)
        losses = -log_softmax(logits, axis=1)[np.arange(len(split)), split.labels]
        return float(losses.mean()), float(np.mean(logits.argmax(axis=1) == split.labels))

    return score
