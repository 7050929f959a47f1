"""Builds the classifiers: the two quantum families, and a classical network to match each."""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfq_qnn.data import Dataset
from tfq_qnn.layers import Readout, Resize
from tfq_qnn.training.models.classifier import Classifier, Layer, apply_layers
from tfq_qnn.training.models.inputs import preprocessing
from tfq_qnn.training.models.quantum import make_encoder, make_qcnn, make_quanv
from tfq_qnn.training.settings import QCNNSettings, QuanvSettings, Settings

# Keras's momentum of 0.99 lags hundreds of steps behind a circuit that is still learning.
_MOMENTUM = 0.8


def build(settings: Settings, data: Dataset) -> Classifier:
    """Returns the quantum classifier that the settings describe, with its first weights."""
    tf.keras.utils.set_random_seed(settings.seed)
    fixed = preprocessing(settings, data)
    if isinstance(settings, QCNNSettings):
        body = [make_qcnn(settings, _outputs(settings, data))]
        if settings.normalise:
            # A random circuit's readouts can vary by less than Keras's epsilon.
            options = {"epsilon": 1e-10, "center": False, "scale": False}
            body.append(tf.keras.layers.BatchNormalization(momentum=_MOMENTUM, **options))
        return _assemble("qcnn", settings, data, fixed, body, _qcnn_readout(settings, data))
    assert isinstance(settings, QuanvSettings)
    stages = [[make_quanv(settings, index)] for index in range(len(settings.filters))]
    return _assemble("quanv", settings, data, fixed, _with_head(stages, settings, data))


def build_baseline(settings: Settings, data: Dataset, parameters: int) -> Classifier:
    """Returns a classical network on the same inputs as the quantum one, with about as many parameters.

    For a QCNN of `parameters` weights that is one hidden layer, just wide enough to have no fewer. For a
    quanvolution, each quantum layer becomes a convolution with the same kernel and channels.
    """
    tf.keras.utils.set_random_seed(settings.seed)
    fixed = preprocessing(settings, data)
    if isinstance(settings, QCNNSettings):
        return _dense_baseline(settings, data, fixed, parameters)
    assert isinstance(settings, QuanvSettings)
    channels = apply_layers(fixed, data.train.images[:1]).shape[-1]
    stages = []
    for filters in settings.filters:
        channels *= filters * make_encoder(settings).num_qubits(settings.kernel_size)
        convolution = tf.keras.layers.Conv2D(
            channels, settings.kernel_size, settings.strides, settings.padding
        )
        stages.append([convolution, _activation(settings)])
    return _assemble("conv", settings, data, fixed, _with_head(stages, settings, data))


def _assemble(
    name: str,
    settings: Settings,
    data: Dataset,
    fixed: list[Layer],
    body: list[Layer],
    readout: Readout | None = None,
) -> Classifier:
    if settings.loss == "mse":
        # The output is fitted to labels 0 and 1, so the classes part at one half.
        readout = Readout(data.class_names, scale=8, bias=-4, trainable=False)
    elif readout is None:
        readout = Readout(data.class_names, scale=1, trainable=False)
    classifier = Classifier(name, data.train.images.shape[1:], fixed, body, readout)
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


def _with_head(stages: Sequence[list[Layer]], settings: QuanvSettings, data: Dataset) -> list[Layer]:
    pooling = {"max": tf.keras.layers.MaxPooling2D, "average": tf.keras.layers.AveragePooling2D}
    layers = []
    for stage in stages:
        layers += stage
        if settings.pool_size > 1:
            layers.append(pooling[settings.pooling](settings.pool_size, padding="same"))
    if settings.normalise:
        layers.append(tf.keras.layers.BatchNormalization(momentum=_MOMENTUM))
    return [*layers, tf.keras.layers.Flatten(), tf.keras.layers.Dense(_outputs(settings, data))]


def _activation(settings: Settings) -> Layer:
    """Pixels are never negative, so many ReLU units start below zero on every image, and never learn."""
    return tf.keras.layers.ReLU(negative_slope=0.0 if settings.plain_baseline else 0.1)


def _dense_baseline(settings: QCNNSettings, data: Dataset, fixed: list[Layer], parameters: int) -> Classifier:
    outputs = _outputs(settings, data)
    shape, shrink = apply_layers(fixed, data.train.images[:1]).shape[1:], []

    def units() -> int:
        return max(1, math.ceil((parameters - outputs) / (math.prod(shape) + 1 + outputs)))

    # A circuit can take more pixels than it has weights. The matching network would then have too few units
    # to be a fair rival, so it gets a coarser copy of the same inputs.
    while len(shape) == 3 and units() < max(outputs, 3) and math.prod(shape) > 16 and shape[:2] != (1, 1):
        shape = (math.ceil(shape[0] / 2), math.ceil(shape[1] / 2), shape[2])
        shrink = [Resize(shape[:2])]
    fixed = [*fixed, *shrink, tf.keras.layers.Flatten()]
    if not settings.plain_baseline:
        # Where all inputs have one sign, each step moves all of a unit's weights one way, and can switch it
        # off for good. One variance serves all inputs, lest a pixel that is nearly always black be magnified.
        inputs = apply_layers(fixed, data.train.images)
        variance = np.full(inputs.shape[1], inputs.var(axis=0).mean() or 1)
        fixed.append(tf.keras.layers.Normalization(mean=inputs.mean(axis=0), variance=variance))
    body = [tf.keras.layers.Dense(units()), _activation(settings), tf.keras.layers.Dense(outputs)]
    return _assemble("dense", settings, data, fixed, body)
