"""Builds the classifiers: the two quantum families, and a classical network to match each."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from tfq_qnn.data import Dataset
from tfq_qnn.data.limits import check_size
from tfq_qnn.layers import QuantumLayer
from tfq_qnn.layers.classical import PCA, Binarise, Greyscale, Readout, Resize
from tfq_qnn.training.quantum import make_encoder, make_qcnn, make_quanv
from tfq_qnn.training.settings import QCNNSettings, QuanvSettings, Settings

Layer: TypeAlias = tf.keras.layers.Layer


@dataclass(frozen=True)
class Classifier:
    """A model's layers, by their part in training.

    Attributes:
        name: Its key in metrics.json.
        image_shape: The height, width and colours of the images that it takes, with pixels in [0, 1].
        preprocessing: Fixed layers, which training applies once and not in each epoch.
        body: The layers that learn.
        readout: Turns the body's outputs into class probabilities.
    """

    name: str
    image_shape: tuple[int, ...]
    preprocessing: list[Layer]
    body: list[Layer]
    readout: Readout

    def model(self) -> tf.keras.Model:
        """Returns the whole model, from images to probabilities. It shares this classifier's weights."""
        layers = [tf.keras.Input(self.image_shape), *self.preprocessing, *self.body, self.readout]
        return tf.keras.Sequential(layers, name=self.name)


def build(settings: Settings, data: Dataset) -> Classifier:
    """Returns the quantum classifier that the settings describe, with its first weights."""
    tf.keras.utils.set_random_seed(settings.seed)
    if isinstance(settings, QCNNSettings):
        layer = make_qcnn(settings, _outputs(settings, data))
        return _assemble("qcnn", settings, data, [layer], _qcnn_readout(settings, data))
    assert isinstance(settings, QuanvSettings)
    layers = [make_quanv(settings, index) for index in range(len(settings.filters))]
    return _assemble("quanv", settings, data, _with_head(layers, settings, data))


def build_baseline(settings: Settings, data: Dataset, parameters: int) -> Classifier:
    """Returns a classical network on the same inputs as the quantum one, with about as many parameters.

    For a QCNN of `parameters` weights that is one hidden ReLU layer, just wide enough to have no fewer. For a
    quanvolution, each quantum layer becomes a ReLU convolution with the same kernel and channels.
    """
    tf.keras.utils.set_random_seed(settings.seed)
    if isinstance(settings, QCNNSettings):
        return _dense_baseline(settings, data, parameters)
    assert isinstance(settings, QuanvSettings)
    channels = _colours(settings, data)
    layers = []
    for filters in settings.filters:
        channels *= filters * make_encoder(settings).num_qubits(settings.kernel_size)
        layers.append(
            tf.keras.layers.Conv2D(
                channels, settings.kernel_size, settings.strides, settings.padding, activation="relu"
            )
        )
    return _assemble("conv", settings, data, _with_head(layers, settings, data))


def preprocessing(settings: Settings, data: Dataset) -> list[Layer]:
    """Returns the fixed layers between the data's images and the circuit. PCA sees training images only."""
    height, width, colours = data.train.images.shape[1:]
    layers: list[Layer] = [Greyscale()] if _colours(settings, data) != colours else []
    size = _image_size(settings, data)
    if size != (height, width):
        images = len(data.train) + len(data.validation) + len(data.test)
        origin = f"{images:,} images resized to {size[0]}x{size[1]}"
        check_size(images * math.prod(size) * _colours(settings, data), origin)
        layers.append(Resize(size, settings.resize))
    if isinstance(settings, QCNNSettings):
        if settings.binarise:
            layers.append(Binarise())
        if settings.pca:
            pca = PCA(math.prod(_encoder_shape(settings)))
            pca.adapt(apply_layers(layers, data.train.images))
            layers.append(pca)
        if settings.white_angle:
            layers.append(tf.keras.layers.Rescaling(settings.white_angle))
    return layers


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


def count_parameters(model: tf.keras.Model) -> dict[str, int]:
    """Counts the weights that training changes: in all, in circuits, and in classical layers."""

    def count(layers: Iterable[Layer]) -> int:
        return sum(math.prod(weight.shape) for layer in layers for weight in layer.trainable_weights)

    total, circuit = count([model]), count(layer for layer in model.layers if isinstance(layer, QuantumLayer))
    return {"parameters": total, "circuit_parameters": circuit, "classical_parameters": total - circuit}


def _assemble(
    name: str, settings: Settings, data: Dataset, body: list[Layer], readout: Readout | None = None
) -> Classifier:
    if settings.loss == "mse":
        # The output is fitted to labels 0 and 1, so the classes part at one half.
        readout = Readout(data.class_names, scale=8, bias=-4, trainable=False)
    elif readout is None:
        readout = Readout(data.class_names, scale=1, trainable=False)
    classifier = Classifier(name, data.train.images.shape[1:], preprocessing(settings, data), body, readout)
    classifier.model()  # Creates the weights while the seed holds, and fails early on a wrong shape.
    return classifier


def _outputs(settings: Settings, data: Dataset) -> int:
    classes = len(data.class_names)
    allowed = (1, 2) if classes == 2 else (classes,)
    outputs = getattr(settings, "readouts", None) or allowed[0]
    if outputs not in allowed:
        raise ValueError(f"{classes} classes need --readouts {' or '.join(map(str, allowed))}, got {outputs}")
    if settings.loss == "mse" and outputs > 1:
        raise ValueError(f"--loss mse needs two classes and one output, got {outputs} outputs")
    if isinstance(settings, QCNNSettings) and outputs > settings.qubits:
        raise ValueError(f"{classes} classes need at least as many --qubits, got {settings.qubits}")
    return outputs


def _qcnn_readout(settings: QCNNSettings, data: Dataset) -> Readout:
    trainable = settings.train_readout
    if trainable is None:
        trainable = settings.frozen or _outputs(settings, data) > 1
    return Readout(data.class_names, scale=settings.logit_scale, trainable=trainable)


def _with_head(convolutions: Sequence[Layer], settings: QuanvSettings, data: Dataset) -> list[Layer]:
    pooling = {"max": tf.keras.layers.MaxPooling2D, "average": tf.keras.layers.AveragePooling2D}
    layers = []
    for convolution in convolutions:
        layers.append(convolution)
        if settings.pool_size > 1:
            layers.append(pooling[settings.pooling](settings.pool_size, padding="same"))
    if settings.normalise:
        # Keras's momentum of 0.99 lags hundreds of steps behind a circuit that is still learning.
        layers.append(tf.keras.layers.BatchNormalization(momentum=0.8))
    return [*layers, tf.keras.layers.Flatten(), tf.keras.layers.Dense(_outputs(settings, data))]


def _dense_baseline(settings: QCNNSettings, data: Dataset, parameters: int) -> Classifier:
    outputs = _outputs(settings, data)
    inputs = math.prod(_encoder_shape(settings))
    size, shrink = _image_size(settings, data), []

    def units() -> int:
        return max(1, math.ceil((parameters - outputs) / (inputs + 1 + outputs)))

    # A circuit can take more pixels than it has weights. The matching network would then have too few units
    # to be a fair rival, so it gets a coarser copy of the same inputs.
    while not settings.pca and units() < max(outputs, 3) and inputs > 16:
        size = (math.ceil(size[0] / 2), math.ceil(size[1] / 2))
        inputs, shrink = math.prod(size) * _colours(settings, data), [Resize(size)]
    hidden = tf.keras.layers.Dense(units(), activation="relu")
    body = [*shrink, tf.keras.layers.Flatten(), hidden, tf.keras.layers.Dense(outputs)]
    return _assemble("dense", settings, data, body)


def _colours(settings: Settings, data: Dataset) -> int:
    return data.train.images.shape[3] if settings.colour else 1


def _encoder_shape(settings: QCNNSettings) -> tuple[int, ...]:
    return make_encoder(settings).input_shape(settings.qubits)


def _image_size(settings: Settings, data: Dataset) -> tuple[int, ...]:
    """Returns the height and width after resizing. For a QCNN without PCA they fill the encoder exactly."""
    if not isinstance(settings, QCNNSettings) or settings.pca:
        return settings.image_size or data.train.images.shape[1:3]
    values, colours = math.prod(_encoder_shape(settings)), _colours(settings, data)
    takes = f"the {settings.encoder} encoder on {settings.qubits} qubits takes {values} values"
    if settings.image_size is not None:
        height, width = settings.image_size
        if height * width * colours != values:
            raise ValueError(
                f"{takes}, but a {height}x{width}x{colours} image has {height * width * colours}; "
                "change --qubits or --image-size, or add --pca"
            )
        return settings.image_size
    pixels, spare = divmod(values, colours)
    if spare:
        raise ValueError(f"{takes}, which {colours} colours cannot fill; change --qubits, or add --pca")
    if settings.grid is not None and make_encoder(settings).rotates and colours == 1:
        rows = settings.grid[0]
    else:
        rows = max(side for side in range(1, math.isqrt(pixels) + 1) if pixels % side == 0)
    return rows, pixels // rows
