"""A model as a list of layers, and what can be done with any such list."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict

import numpy as np

from tfq_qnn.layers import QuantumLayer, Readout
from tfq_qnn.layers.framework import keras

Layer: TypeAlias = keras.layers.Layer


@dataclass(frozen=True)
class Classifier:
    """A model's layers, by their part in training.

    Attributes:
        name: Its key in metrics.json.
        input_shape: The shape of one image or row of features, with values in [0, 1].
        preprocessing: Fixed layers, which training applies once and not in each epoch.
        body: The layers that learn.
        readout: Turns the body's outputs into class probabilities.
        input_dtype: complex64 for states, whose imaginary parts the model must not drop.
    """

    name: str
    input_shape: tuple[int, ...]
    preprocessing: list[Layer]
    body: list[Layer]
    readout: Readout
    input_dtype: str = "float32"

    def model(self) -> keras.Model:
        """Returns the whole model, from images to probabilities. It shares this classifier's weights."""
        inputs = keras.Input(self.input_shape, dtype=self.input_dtype)
        return keras.Sequential([inputs, *self.preprocessing, *self.body, self.readout], name=self.name)


def apply_layers(
    layers: Iterable[Callable[[Any], Any]], inputs: np.ndarray, batch_size: int = 1000
) -> np.ndarray:
    """Passes `inputs` through the layers, a batch at a time."""
    layers = list(layers)
    if not layers or not len(inputs):
        return inputs
    outputs = []
    for start in range(0, len(inputs), batch_size):
        batch = inputs[start : start + batch_size]
        for layer in layers:
            batch = layer(batch)
        outputs.append(np.asarray(batch))
    return np.concatenate(outputs)


class ParameterCounts(TypedDict):
    """The weights that training changes: in all, in circuits, and in classical layers."""

    parameters: int
    circuit_parameters: int
    classical_parameters: int


def count_parameters(model: keras.Model) -> ParameterCounts:
    """Counts a model's weights."""

    def count(layers: Iterable[Layer]) -> int:
        return sum(math.prod(weight.shape) for layer in layers for weight in layer.trainable_weights)

    total, circuit = count([model]), count(layer for layer in model.layers if isinstance(layer, QuantumLayer))
    return {"parameters": total, "circuit_parameters": circuit, "classical_parameters": total - circuit}
