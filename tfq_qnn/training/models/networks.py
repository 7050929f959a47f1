"""Builds the classifiers: the two quantum families, and a classical network to match each."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tfq_qnn.data import Dataset
from tfq_qnn.layers import Readout, Resize
from tfq_qnn.layers.framework import keras
from tfq_qnn.training.models.classifier import Classifier, Layer, apply_layers
from tfq_qnn.training.models.inputs import classical_preprocessing, preprocessing
from tfq_qnn.training.models.quantum import make_qcnn, make_quanvs
from tfq_qnn.training.settings import QCNNSettings, QuanvSettings, Settings

_LOGIT_SCALE = 32
# A state has far more marginals than a QCNN has weights, and one hidden unit would be no fair rival.
_FEWEST_UNITS_ON_STATES = 8


def build(settings: Settings, data: Dataset) -> Classifier:
    """Returns the quantum classifier that the settings describe, with its first weights."""
    keras.utils.set_random_seed(settings.seed)
    fixed = preprocessing(settings, data)
    if isinstance(settings, QCNNSettings):
        _check_readouts(settings, len(data.class_names))
        body = [make_qcnn(settings, len(data.class_names))]
        if settings.normalise:
            # A random circuit's readouts can vary by less than Keras's epsilon.
            body.append(keras.layers.BatchNormalization(epsilon=1e-10, center=False, scale=False))
        return _assemble("qcnn", settings, data, fixed, body, _qcnn_readout(settings, data))
    assert isinstance(settings, QuanvSettings)
    stages = [[layer] for layer, _ in make_quanvs(settings, _input_shape(fixed, data)[-1])]
    return _assemble("quanv", settings, data, fixed, _with_head(stages, settings, data))


def build_baseline(settings: Settings, data: Dataset, parameters: int) -> Classifier:
    """Returns a classical network on the same inputs as the quantum one, with about as many parameters.

    For a QCNN of `parameters` weights that is one hidden layer, just wide enough to have no fewer. For a
    quanvolution, each quantum layer becomes a convolution with the same kernel and channels.
    """
    keras.utils.set_random_seed(settings.seed)
    fixed = classical_preprocessing(settings, data)
    if isinstance(settings, QCNNSettings):
        return _dense_baseline(settings, data, fixed, parameters)
    assert isinstance(settings, QuanvSettings)
    window = settings.kernel_size, settings.strides, settings.padding
    stages = [
        [keras.layers.Conv2D(channels, *window), _activation(settings)]
        for _, channels in make_quanvs(settings, _input_shape(fixed, data)[-1])
    ]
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
    dtype = "complex64" if data.kind == "states" else "float32"
    classifier = Classifier(name, data.train.images.shape[1:], fixed, body, readout, dtype)
    classifier.model()  # Creates the weights while the seed holds, and fails early on a wrong shape.
    return classifier


def _input_shape(fixed: list[Layer], data: Dataset) -> tuple[int, ...]:
    return apply_layers(fixed, data.train.images[:1]).shape[1:]


def _outputs(settings: Settings, data: Dataset) -> int:
    classes = len(data.class_names)
    outputs = settings.outputs(classes)
    if settings.loss == "mse" and outputs > 1:
        raise ValueError(f"--loss mse needs two classes and one output, got {outputs} outputs")
    return outputs


def _check_readouts(settings: QCNNSettings, classes: int) -> None:
    """Refuses too few measured qubits, and a qubit or a Pauli that no class would use."""
    qubits, fewest = (
        settings.measured_qubits(classes),
        replace(settings, readouts=None).measured_qubits(classes),
    )
    paulis = len(settings.observables)
    most = max(fewest, settings.qubits) if settings.reads_probabilities else math.ceil(classes / paulis)
    if not fewest <= qubits <= most:
        allowed = fewest if fewest == most else f"{fewest} to {most}"
        raise ValueError(f"{classes} classes need --readouts {allowed}, got {qubits}")
    if paulis > classes:
        raise ValueError(f"{classes} classes take at most as many --observables, got {paulis}")
    if qubits > settings.qubits:
        raise ValueError(
            f"{classes} classes need at least {qubits} --qubits, got {settings.qubits}"
            + "; or add --observables probabilities" * (not settings.reads_probabilities)
        )


def _qcnn_readout(settings: QCNNSettings, data: Dataset) -> Readout:
    trainable = settings.train_readout
    if trainable is None:
        trainable = settings.frozen or _outputs(settings, data) > 1
    scale = settings.logit_scale or (1 if settings.reads_probabilities else _LOGIT_SCALE)
    return Readout(
        data.class_names, scale, from_probabilities=settings.reads_probabilities, trainable=trainable
    )


def _with_head(stages: Sequence[list[Layer]], settings: QuanvSettings, data: Dataset) -> list[Layer]:
    pooling = {"max": keras.layers.MaxPooling2D, "average": keras.layers.AveragePooling2D}
    layers = []
    for stage in stages:
        layers += stage
        if settings.pool_size > 1:
            layers.append(pooling[settings.pooling](settings.pool_size, padding="same"))
    if settings.normalise:
        layers.append(keras.layers.BatchNormalization())
    layers.append(keras.layers.Flatten())
    if settings.hidden_units:
        layers.append(keras.layers.Dense(settings.hidden_units, activation="relu"))
    return [*layers, keras.layers.Dense(_outputs(settings, data))]


def _activation(settings: Settings) -> Layer:
    """Pixels are never negative, so many ReLU units start below zero on every image, and never learn."""
    if settings.plain_baseline:
        return keras.layers.ReLU()
    # A leaky ReLU. TensorFlow's own op, after a convolution, makes its graph optimiser print an error.
    return keras.layers.PReLU(keras.initializers.Constant(0.1), trainable=False)


def _dense_baseline(settings: QCNNSettings, data: Dataset, fixed: list[Layer], parameters: int) -> Classifier:
    outputs = _outputs(settings, data)
    shape, shrink = _input_shape(fixed, data), []

    def units() -> int:
        fewest = _FEWEST_UNITS_ON_STATES if data.kind == "states" else 1
        return max(fewest, math.ceil((parameters - outputs) / (math.prod(shape) + 1 + outputs)))

    # A circuit can take more pixels than it has weights. The matching network would then have too few units
    # to be a fair rival, so it gets a coarser copy of the same inputs.
    while len(shape) == 3 and units() < max(outputs, 3) and math.prod(shape) > 16 and shape[:2] != (1, 1):
        shape = (math.ceil(shape[0] / 2), math.ceil(shape[1] / 2), shape[2])
        shrink = [Resize(shape[:2])]
    fixed = [*fixed, *shrink, keras.layers.Flatten()]
    if not settings.plain_baseline:
        # Where all inputs have one sign, each step moves all of a unit's weights one way, and can switch it
        # off for good. One variance serves all inputs, lest a pixel that is nearly always black be magnified.
        inputs = apply_layers(fixed, data.train.images)
        variance = np.full(inputs.shape[1], inputs.var(axis=0).mean() or 1)
        fixed.append(keras.layers.Normalization(mean=inputs.mean(axis=0), variance=variance))
    body = [keras.layers.Dense(units()), _activation(settings), keras.layers.Dense(outputs)]
    return _assemble("dense", settings, data, fixed, body)
