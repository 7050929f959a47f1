"""What the models need where the samples are quantum states."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from tfq_qnn.data import Dataset, marginals
from tfq_qnn.data.states import marginals_shape, qubits_of
from tfq_qnn.layers.framework import keras
from tfq_qnn.training.settings import QCNNSettings, Settings


def with_state_defaults(settings: Settings, given: Collection[str], data: Dataset) -> Settings:
    """Returns the settings with the encoder and the width that the states ask for, unless they are given."""
    if isinstance(settings, QCNNSettings):
        wanted = {"encoder": "state", "qubits": qubits_of(data.train.images)}
        settings = replace(settings, **{name: wanted[name] for name in wanted.keys() - set(given)})  # type: ignore[arg-type]
    check_fit(settings, data)
    return settings


def check_fit(settings: Settings, data: Dataset) -> None:
    """Refuses states for any model but a QCNN that starts from them, and other data for such a QCNN."""
    if data.kind != "states":
        if settings.encoder == "state":
            raise ValueError(f"--encoder state needs quantum states, but {data.name} holds {data.kind}")
        return
    qubits = qubits_of(data.train.images)
    fact = f"{data.name}: holds quantum states of {qubits} qubits"
    if not isinstance(settings, QCNNSettings):
        raise ValueError(f"{fact}, which have no patches for a quanvolution; use the command qcnn")
    if (settings.encoder, settings.qubits) != ("state", qubits):
        raise ValueError(
            f"{fact}, so the QCNN needs --encoder state and --qubits {qubits}; "
            f"got {settings.encoder} and {settings.qubits}"
        )
    if settings.pca or settings.binarise:
        raise ValueError(f"{fact}, to which --pca and --binarise do not apply")


class Marginals(keras.layers.Layer):
    """What a classical control learns of a state: `tfq_qnn.data.marginals`, which measurements could give."""

    def call(self, states: Any) -> Any:
        import tensorflow as tf  # Controls are trained but never saved, so `predict` need not import it.

        values = tf.numpy_function(marginals, [states], tf.float32)
        return tf.ensure_shape(values, self.compute_output_shape(states.shape))

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return (input_shape[0], *marginals_shape(input_shape[1].bit_length() - 1))
