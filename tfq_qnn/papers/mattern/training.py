"""The model of Mattern et al., and one run of their training protocol."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf
from scipy.special import log_softmax

from tfq_qnn.data import Dataset, Split
from tfq_qnn.layers import Quanv2D, Readout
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
from tfq_qnn.training.fitting.loop import Fit, untuned
from tfq_qnn.training.fitting.trainer import Outcome, assess
from tfq_qnn.training.models import Classifier

# The test images whose feature maps the report shows.
SAMPLES = 2
_CLASSES = 10
# Validation scores this many images, and testing reuses its compiled function.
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
    quanv.supports_jit = True  # The paper's images are known to be in range.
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
    callbacks: Sequence[tf.keras.callbacks.Callback] = (),
) -> Outcome:
    """Trains a `paper_model` in place, on the authors' images in the authors' order, and tests it.

    Each epoch is 100 steps of 2 images, then a score on 100 of the 200 validation images.

    Args:
        model: From `paper_model`.
        data: The authors' subsets, from `paper_data`.
        official: The official test set, from `paper_data`.
        epochs: The paper has 50.
        callbacks: Passed to `Model.fit`.

    Returns:
        The outcome, whose result has the extras `test_loss` and `official_test_accuracy`.
    """
    model.compile(
        optimizer=tf.keras.optimizers.Adam(LEARNING_RATE, epsilon=1e-8),
        loss=tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
        jit_compile=True,
        steps_per_execution=STEPS,
    )
    score = _scorer(model)
    validation_rows = epoch_rows(epochs, len(data.validation), _SCORING_BATCH)

    # `fit` would validate on the same images after every epoch.
    def validate(epoch: int, logs: dict[str, float]) -> None:
        logs["val_loss"], logs["val_accuracy"] = score(data.validation, validation_rows[epoch])

    # Batches of a static size, so that the step is compiled once.
    steps = epoch_rows(epochs, len(data.train), STEPS * BATCH_SIZE).reshape(-1, BATCH_SIZE)
    history = model.fit(
        untuned(tf.data.Dataset.from_tensor_slices((data.train.images[steps], data.train.labels[steps]))),
        epochs=epochs,
        steps_per_epoch=STEPS,
        shuffle=False,
        verbose=0,
        callbacks=[tf.keras.callbacks.LambdaCallback(on_epoch_end=validate), *callbacks],
    ).history
    history = {name: [round(float(value), 6) for value in values] for name, values in history.items()}
    readout = Readout(data.class_names, scale=1, trainable=False)
    classifier = Classifier("quanv", IMAGE_SHAPE, [], model.layers, readout)
    outcome = assess(classifier, Fit(history, epochs), data, LEARNING_RATE, _SCORING_BATCH)
    extras = {
        "test_loss": round(score(data.test, np.arange(len(data.test)))[0], 6),
        "official_test_accuracy": score(official, np.arange(len(official)))[1],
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


def _scorer(model: tf.keras.Model) -> Callable[[Split, np.ndarray], tuple[float, float]]:
    """Returns a function that gives the model's loss and accuracy on some rows of a split."""
    forward = tf.function(model, jit_compile=True, autograph=False)

    def score(split: Split, rows: np.ndarray) -> tuple[float, float]:
        batches = np.split(rows, range(_SCORING_BATCH, len(rows), _SCORING_BATCH))
        logits = np.concatenate([forward(split.images[batch]) for batch in batches])
        labels = split.labels[rows]
        losses = -log_softmax(logits, axis=1)[np.arange(len(rows)), labels]
        return float(losses.mean()), float(np.mean(logits.argmax(axis=1) == labels))

    return score
