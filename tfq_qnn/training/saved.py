"""Uses a saved model: prediction, and evaluation on other simulators or on a device."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfq_qnn.data import read_images
from tfq_qnn.files import read_json
from tfq_qnn.layers import QuantumLayer, Quanv2D, load_model
from tfq_qnn.layers.classical import Readout
from tfq_qnn.training.models import apply_layers
from tfq_qnn.training.quantum import make_noise
from tfq_qnn.training.settings import Settings, Simulation, from_json

_BATCH_SIZE = 50


@dataclass(frozen=True)
class SavedModel:
    """A Sequential model from a .keras file, such as a training run writes."""

    path: Path
    model: tf.keras.Sequential

    @classmethod
    def load(cls, path: Path) -> "SavedModel":
        """Loads a .keras file, or the model.keras in a run's folder."""
        path = path / "model.keras" if path.is_dir() else path
        model = load_model(path)
        if not isinstance(model, tf.keras.Sequential):
            raise ValueError(
                f"{path}: holds a {type(model).__name__} model; the commands take Sequential ones"
            )
        return cls(path, model)

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return tuple(self.model.input_shape[1:])

    @property
    def class_names(self) -> tuple[str, ...]:
        """The names in the model's `Readout` layer."""
        if not isinstance(self.model.layers[-1], Readout):
            raise ValueError(f"{self.path}: has no class names, as its last layer is not a tfq_qnn Readout")
        return tuple(self.model.layers[-1].class_names)

    def run_settings(self) -> Settings | None:
        """Returns the settings of the run that trained the model, if its metrics.json lies beside it."""
        path = self.path.with_name("metrics.json")
        if self.path.name != "model.keras" or not path.is_file():
            return None
        metrics = read_json(path)
        try:
            return from_json(metrics["family"], metrics["settings"])
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise ValueError(f"{path}: its settings are damaged ({type(error).__name__}: {error})") from error

    def read(self, paths: list[Path]) -> np.ndarray:
        """Reads image files at the size and colours that the model takes."""
        if len(self.input_shape) != 3:
            raise ValueError(f"{self.path}: takes inputs of shape {self.input_shape}, not images")
        height, width, colours = self.input_shape
        return read_images(paths, (height, width, colours))

    def predict(self, images: np.ndarray) -> np.ndarray:
        """Returns the class probabilities."""
        return apply_layers(self.model.layers, images, _BATCH_SIZE)

    def simulate(self, images: np.ndarray, simulation: Simulation) -> np.ndarray:
        """Returns the class probabilities under this noise and these shots, in place of the model's own."""
        options = {"noise": make_noise(simulation), "shots": simulation.shots}
        return self._predict_with(images, lambda layer: layer.replace(**options))

    def estimate(self, images: np.ndarray, device: str, shots: int | None = None) -> np.ndarray:
        """Returns the class probabilities with every circuit run through Qiskit's Estimator on `device`."""
        options: dict[str, Any] = {"device": device, "precision": shots and shots**-0.5}
        return self._predict_with(
            images, lambda layer: partial(layer.replace(noise=None, shots=None).estimate, **options)
        )

    def _predict_with(self, images: np.ndarray, run: Callable[[QuantumLayer], Any]) -> np.ndarray:
        steps = [run(layer) if isinstance(layer, QuantumLayer) else layer for layer in self.model.layers]
        return apply_layers(steps, images, _BATCH_SIZE)

    def quantum_layer(self, index: int) -> QuantumLayer:
        """Returns a quantum layer, counting those alone from 0."""
        layers = [layer for layer in self.model.layers if isinstance(layer, QuantumLayer)]
        if not 0 <= index < len(layers):
            raise ValueError(
                f"{self.path}: has {len(layers)} quantum layers, counted from 0; got --layer {index}"
            )
        return layers[index]

    def circuit_input(
        self, layer: QuantumLayer, image: Path | None, patch: tuple[int, int] | None, channel: int
    ) -> tuple[np.ndarray, str]:
        """Returns the input of one of the layer's circuits, and a phrase that says what it is.

        Args:
            layer: One of the model's quantum layers.
            image: The model's input. By default it is a ramp, which gives every pixel its own value.
            patch: A quanvolution's output row and column. By default, the central ones.
            channel: A quanvolution's input channel.
        """
        if image is None:
            sample = np.linspace(0, 1, np.prod(self.input_shape), dtype=np.float32).reshape(
                1, *self.input_shape
            )
            origin = "the default input, a ramp from 0 to 1 in reading order"
        else:
            sample, origin = self.read([image]), str(image)
        inputs = apply_layers(self.model.layers[: self.model.layers.index(layer)], sample)
        if not isinstance(layer, Quanv2D):
            return inputs[0], origin
        patches = np.asarray(layer.patches(inputs))[0]
        rows, columns, channels = patches.shape[:3]
        row, column = patch or (rows // 2, columns // 2)
        if not (0 <= row < rows and 0 <= column < columns and 0 <= channel < channels):
            raise ValueError(
                f"the layer has {rows}x{columns} patches of {channels} channels, counted from 0; "
                f"got --patch {row} {column} and --channel {channel}"
            )
        return patches[row, column, channel], f"patch ({row}, {column}), channel {channel}, of {origin}"
