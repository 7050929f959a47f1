"""Trains a QCNN as TensorFlow Quantum's own `tfq.layers.PQC`, which cannot be saved, and copies it back."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfq_qnn.layers import QCNN
from tfq_qnn.training.fitting.loop import Examples, Fit, fit
from tfq_qnn.training.settings import Settings


def fit_pqc(
    layer: QCNN,
    following: Sequence[tf.keras.layers.Layer],
    train: Examples,
    validation: Examples,
    settings: Settings,
    *,
    augmented: Callable[[int], np.ndarray] | None = None,
    **options: Any,
) -> Fit:
    """Does what `fit` does for `layer` and the layers that follow it, with a real PQC in its place."""
    pqc = layer.to_pqc()
    pqc.trainable = layer.trainable
    print(f"Training a {type(pqc).__name__} of TensorFlow Quantum, on one circuit for each image", flush=True)
    model = tf.keras.Sequential([tf.keras.Input((), dtype=tf.string), pqc, *following])

    def encoded(examples: Examples) -> Examples:
        inputs, labels = examples
        return (layer.encode(inputs) if len(labels) else inputs), labels

    if augmented is not None:
        options["augmented"] = lambda epoch: layer.encode(augmented(epoch))
    result = fit(model, encoded(train), encoded(validation), settings, **options)
    # PQC orders its weights by name, and has none for a symbol that the circuit does not use.
    trained, weights = pqc.symbol_values(), layer.get_weights()
    weights[0] = np.array([trained.get(*pair) for pair in zip(layer.symbols, weights[0], strict=True)])
    layer.set_weights(weights)
    return result
