"""The fixed layers that turn a sample into a circuit's input."""

import math

import numpy as np

from tfq_qnn.circuits import NEQR, Threshold
from tfq_qnn.data import Dataset
from tfq_qnn.data.limits import check_size
from tfq_qnn.layers import PCA, Binarise, Greyscale, Resize
from tfq_qnn.layers.framework import keras
from tfq_qnn.training.models.classifier import Layer, apply_layers
from tfq_qnn.training.models.quantum import make_encoder
from tfq_qnn.training.models.states import Marginals, check_fit
from tfq_qnn.training.settings import QCNNSettings, Settings


def preprocessing(settings: Settings, data: Dataset) -> list[Layer]:
    """Returns the fixed layers between the data's samples and the circuit. PCA sees training samples only."""
    check_fit(settings, data)
    layers = _image_layers(settings, data) if data.kind == "pixels" else []
    if isinstance(settings, QCNNSettings):
        if settings.binarise:
            layers.append(Binarise())
        if settings.pca:
            pca = PCA(_encoder_size(settings))
            pca.adapt(apply_layers(layers, data.train.images))
            layers.append(pca)
        elif data.kind == "features":
            layers += _padding(settings, data.train.images.shape[1])
        if settings.white_angle:
            layers.append(keras.layers.Rescaling(settings.white_angle))
    return layers


def classical_preprocessing(settings: Settings, data: Dataset) -> list[Layer]:
    """Returns a control's fixed layers. It sees what the circuit sees or, of a state, local measurements."""
    return [*preprocessing(settings, data), *([Marginals()] if data.kind == "states" else [])]


def as_encoded(settings: Settings, inputs: np.ndarray) -> np.ndarray:
    """Returns what the encoder keeps of the preprocessed `inputs`, with black as 0 and white as 1."""
    encoder = make_encoder(settings)
    if isinstance(encoder, Threshold):
        return (inputs > encoder.threshold).astype(inputs.dtype)
    if isinstance(encoder, NEQR):
        return np.round(inputs * (2**encoder.bits - 1)) / (2**encoder.bits - 1)
    return inputs / (getattr(settings, "white_angle", None) or 1)


def qubits_for_features(settings: QCNNSettings, data: Dataset) -> int:
    """Returns the fewest qubits that hold a row of features and read out its class."""
    holding = make_encoder(settings).num_qubits(data.train.images.shape[1:])
    return max(2, holding, settings.measured_qubits(len(data.class_names)))


def _image_layers(settings: Settings, data: Dataset) -> list[Layer]:
    height, width, stored_colours = data.train.images.shape[1:]
    colours = stored_colours if settings.colour else 1
    layers: list[Layer] = [Greyscale()] if colours != stored_colours else []
    if isinstance(settings, QCNNSettings) and settings.fills_encoder:
        size = _filling_size(settings, colours)
    else:
        size = settings.image_size or (height, width)
    if size != (height, width):
        images = len(data.train) + len(data.validation) + len(data.test)
        check_size(images * math.prod(size) * colours, f"{images:,} images resized to {size[0]}x{size[1]}")
        layers.append(Resize(size, settings.resize))
    return layers


def _padding(settings: QCNNSettings, features: int) -> list[Layer]:
    """Fills the encoder's spare inputs with zeros."""
    spare = _encoder_size(settings) - features
    if spare < 0:
        raise ValueError(
            f"{_capacity(settings)}, but a row has {features} features; "
            "add --pca, or change --qubits or --encoder"
        )
    layers = keras.layers
    return (
        [layers.Reshape((features, 1)), layers.ZeroPadding1D((0, spare)), layers.Flatten()] if spare else []
    )


def _encoder_size(settings: QCNNSettings) -> int:
    return math.prod(make_encoder(settings).input_shape(settings.qubits))


def _capacity(settings: QCNNSettings) -> str:
    return (
        f"the {settings.encoder} encoder on {settings.qubits} qubits takes {_encoder_size(settings)} values"
    )


def _filling_size(settings: QCNNSettings, colours: int) -> tuple[int, ...]:
    """Returns the height and width of an image that fills the encoder exactly."""
    values, takes = _encoder_size(settings), _capacity(settings)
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
