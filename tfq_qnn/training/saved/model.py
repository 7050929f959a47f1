"""Saves a model with what it expects of its inputs, and runs it: as saved, under noise or on a device."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from tfq_qnn.data import Dataset, Scaling, read_features, read_images, read_states
from tfq_qnn.devices.backends import as_backend, is_simulator
from tfq_qnn.files import atomic_path, to_json
from tfq_qnn.layers import QuantumLayer, Quanv2D, Readout, State, load_model
from tfq_qnn.layers.framework import keras
from tfq_qnn.training.models import apply_layers
from tfq_qnn.training.models.quantum import make_noise
from tfq_qnn.training.saved.background import Background, background_of, inverted, opposes
from tfq_qnn.training.settings import Settings, Simulation

_BATCH_SIZE = 50
# A member of the .keras archive that Keras passes over.
_INPUTS_MEMBER = "tfq_qnn.json"
_INPUTS_BYTES = 2**26


@dataclass(frozen=True)
class Inputs:
    """What the training data were like. A model from elsewhere has the defaults.

    Attributes:
        background: That of the images, if they had a plain one.
        white_level: The run's `--white-level`, if that described image files.
        scaling: That of the features, if the data were no images.
    """

    background: Background | None = None
    white_level: float | None = None
    scaling: Scaling | None = None


def save_model(path: Path, model: keras.Model, settings: Settings, data: Dataset) -> None:
    """Writes a .keras file atomically, with the `Inputs` of a model that was trained on `data`."""
    background = background_of(data.train.images) if data.kind == "pixels" else None
    inputs = Inputs(background, None if data.white_level else settings.white_level, data.scaling)
    with atomic_path(path) as temporary:
        model.save(temporary)
        with ZipFile(temporary, "a") as archive:
            archive.writestr(_INPUTS_MEMBER, to_json(asdict(inputs)))


def probability_cells(names: tuple[str, ...], probabilities: np.ndarray) -> dict[str, Any]:
    """Returns a CSV cell for each class's probability."""
    return {f"probability of {name}": value for name, value in zip(names, probabilities, strict=True)}


def _read_inputs(path: Path) -> Inputs:
    try:
        with ZipFile(path) as archive:
            if _INPUTS_MEMBER not in archive.namelist():
                return Inputs()
            with archive.open(_INPUTS_MEMBER) as member:
                stored = json.loads(member.read(_INPUTS_BYTES))
        return Inputs(**stored | {"scaling": stored["scaling"] and Scaling(**stored["scaling"])})
    except (BadZipFile, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: its {_INPUTS_MEMBER} is damaged ({error})") from None


@dataclass(frozen=True)
class SavedModel:
    """A Sequential model from a .keras file, such as a training run writes.

    Example:
        saved = SavedModel.load(Path("runs/qcnn-1"))
        probabilities = saved.predict(saved.read([Path("digit.png")])[1])
    """

    path: Path
    model: keras.Sequential
    inputs: Inputs

    @classmethod
    def load(cls, path: Path) -> "SavedModel":
        """Loads a .keras file, or the model.keras in a run's folder."""
        path = path / "model.keras" if path.is_dir() else path
        model = load_model(path)
        if not isinstance(model, keras.Sequential):
            raise ValueError(
                f"{path}: holds a {type(model).__name__} model; the commands take Sequential ones"
            )
        return cls(path, model, _read_inputs(path))

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return tuple(self.model.input_shape[1:])

    @property
    def takes_states(self) -> bool:
        """Whether a sample is a quantum state."""
        return isinstance(getattr(self.model.layers[0], "encoder", None), State)

    @property
    def class_names(self) -> tuple[str, ...]:
        """The names in the model's `Readout` layer."""
        if not isinstance(self.model.layers[-1], Readout):
            raise ValueError(f"{self.path}: has no class names, as its last layer is not a tfq_qnn Readout")
        return tuple(self.model.layers[-1].class_names)

    def read(
        self, paths: Sequence[Path], invert: bool | None = None, white_level: float | None = None
    ) -> tuple[list[str], np.ndarray]:
        """Reads image files, CSV files of features or NumPy files of states, as the training data were read.

        Args:
            paths: The files.
            invert: See `oriented`.
            white_level: That of the image files, if it is not their own or the training files'.

        Returns:
            A name for each sample, and the samples.
        """
        if self.takes_states or self.inputs.scaling is not None:
            if white_level is not None:
                raise ValueError("--white-level needs a model of images, or it would be ignored")
            tables = [(path, self._read_rows(path)) for path in paths]
            names = [f"{path} row {row + 1}" for path, rows in tables for row in range(len(rows))]
            samples = np.concatenate([rows for _, rows in tables])
        elif len(self.input_shape) == 3:
            height, width, colours = self.input_shape
            names = list(map(str, paths))
            samples = read_images(
                paths, (height, width, colours), white_level=white_level or self.inputs.white_level
            )
        else:
            raise ValueError(f"{self.path}: takes inputs of shape {self.input_shape}, not images")
        return names, self.oriented(samples, invert, names)

    def _read_rows(self, path: Path) -> np.ndarray:
        if self.inputs.scaling is not None:
            return read_features(path, self.inputs.scaling)
        states = read_states(path)
        if states.shape[1:] != self.input_shape:
            raise ValueError(
                f"{path}: its states have {states.shape[1]:,} amplitudes, but the model takes "
                f"{self.input_shape[0]:,}"
            )
        return states

    def oriented(self, images: np.ndarray, invert: bool | None, names: Sequence[str] = ()) -> np.ndarray:
        """Returns the images, or with `invert` their negatives.

        Args:
            images: What the model is to be given.
            invert: False takes the images as they are, whatever their background.
            names: One for each image, which is then checked on its own. Without, they are a data set, in
                which a few may have the other background, as a few of the training images may.

        Raises:
            ValueError: If the result would have the opposite background to the training images'.
        """
        if invert is not None and images.ndim != 4:
            raise ValueError("--invert and --no-invert need a model of images, or they would be ignored")
        background = self.inputs.background
        wrong = opposes(images, background) != (bool(invert) and background is not None)
        if invert is not False and (wrong.any() if names else wrong.mean() > 0.5):
            subject = f"{names[wrong.argmax()]} has" if names else "the test images have"
            fact = (
                "one too; drop --invert" if invert else "the opposite; add --invert, or --no-invert to go on"
            )
            raise ValueError(f"the model was trained on a {background} background, and {subject} {fact}")
        return inverted(images, background) if invert else images

    def predict(self, images: np.ndarray) -> np.ndarray:
        """Returns the class probabilities."""
        return apply_layers(self.model.layers, images, _BATCH_SIZE)

    def simulate(self, images: np.ndarray, simulation: Simulation) -> np.ndarray:
        """Returns the class probabilities under this noise and these shots, in place of the model's own."""
        options = {"noise": make_noise(simulation), "device": None, "shots": simulation.shots}
        return apply_layers(self._layers_with(lambda layer: layer.replace(**options)), images, _BATCH_SIZE)

    def estimate(
        self, images: np.ndarray, device: Any, shots: int | None = None, store: Path | None = None
    ) -> np.ndarray:
        """Returns the class probabilities with every circuit run through Qiskit's Estimator on `device`.

        Jobs are kept in `store`. Those of a real device always are: by default, beside the model.
        """
        backend = as_backend(device)
        store = store or (None if is_simulator(backend) else self.path.with_suffix(".jobs"))
        if store is not None:
            print(f"Jobs are kept in {store}", flush=True)

        def on_device(layer: QuantumLayer) -> Callable[[np.ndarray], np.ndarray]:
            return partial(layer.replace(noise=None, shots=shots).estimate, device=backend, store=store)

        # A layer gets all images at once, so that it can state the whole cost and fill its jobs.
        for step in self._layers_with(on_device):
            images = step(images) if isinstance(step, partial) else apply_layers([step], images, _BATCH_SIZE)
        return images

    def _layers_with(self, change: Callable[[QuantumLayer], Any]) -> list[Any]:
        return [change(layer) if isinstance(layer, QuantumLayer) else layer for layer in self.model.layers]

    def quantum_layer(self, index: int) -> QuantumLayer:
        """Returns a quantum layer, counting those alone from 0."""
        layers = [layer for layer in self.model.layers if isinstance(layer, QuantumLayer)]
        if not 0 <= index < len(layers):
            raise ValueError(
                f"{self.path}: has {len(layers)} quantum layers, counted from 0; got --layer {index}"
            )
        return layers[index]

    def circuit_input(
        self,
        layer: QuantumLayer,
        image: Path | None,
        invert: bool | None,
        patch: tuple[int, int] | None,
        channel: int | None,
    ) -> tuple[np.ndarray, str]:
        """Returns the input of one of the layer's circuits, and a phrase that says what it is.

        Args:
            layer: One of the model's quantum layers.
            image: The model's input. By default it is a ramp, which gives every pixel its own value,
                or the state of all zeros, which needs no gates.
            invert: See `oriented`.
            patch: A quanvolution's output row and column. By default, the central ones.
            channel: A quanvolution's input channel, unless it mixes them. By default, the first.
        """
        if image is None and self.takes_states:
            sample = np.eye(1, self.input_shape[0], dtype=np.float32)
            origin = "no state, so it is the model alone; --state FILE adds the gates that prepare one"
        elif image is None:
            sample = np.linspace(0, 1, np.prod(self.input_shape), dtype=np.float32).reshape(
                1, *self.input_shape
            )
            origin = "the default input, a ramp from 0 to 1 in reading order"
        else:
            names, samples = self.read([image], invert)
            sample, origin = samples[:1], names[0]
        inputs = apply_layers(self.model.layers[: self.model.layers.index(layer)], sample)
        if not isinstance(layer, Quanv2D):
            return inputs[0], origin
        patches = np.asarray(layer.patches(inputs))[0]
        rows, columns = patches.shape[:2]
        row, column = patch or (rows // 2, columns // 2)
        if not (0 <= row < rows and 0 <= column < columns):
            raise ValueError(
                f"the layer has {rows}x{columns} patches, counted from 0; got --patch {row} {column}"
            )
        if layer.mix_channels:
            if channel is not None:
                raise ValueError("the layer's circuits read all channels, so --channel would be ignored")
            return patches[row, column], f"patch ({row}, {column}) of {origin}"
        channel, channels = channel or 0, patches.shape[2]
        if not 0 <= channel < channels:
            raise ValueError(f"the layer has {channels} channels, counted from 0; got --channel {channel}")
        return patches[row, column, channel], f"patch ({row}, {column}), channel {channel}, of {origin}"
