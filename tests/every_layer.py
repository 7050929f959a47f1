"""A model with every kind of layer, which Keras's back ends pass to one another as files."""

import cirq
import numpy as np
import sympy

from tfq_qnn import QCNN, CircuitLayer, Quanv1D, Quanv2D, load_model
from tfq_qnn.layers import PCA, Binarise, Greyscale, Readout, Resize
from tfq_qnn.layers.framework import keras

X, Y = np.random.default_rng(0).random((6, 4, 4, 3), np.float32), np.arange(6) % 2


def make_model():
    """The quantum layers stand in a row, so the first one's gradient passes through all the others."""
    keras.utils.set_random_seed(0)
    (a, b, t), qubit = sympy.symbols("a b t"), cirq.q(0)
    circuit = cirq.Circuit(cirq.rx(a * t).on(qubit), cirq.ry(b + t).on(qubit))
    images, pca, signed = keras.Input(X.shape[1:]), PCA(1), {"value_range": (-1, 1)}
    pca.adapt(X)
    hidden = Quanv2D(1, (1, 2), encoder="amplitude", rotations=2, mix_channels=True)(Resize(2)(images))
    hidden = Quanv1D(encoder="angle", rotations=2, **signed)(keras.layers.Reshape((2, 1))(hidden))
    hidden = QCNN(2, conv="hur1", pool="hur", noise=0.01, **signed)(hidden)
    hidden = CircuitLayer(circuit, cirq.Z(qubit), [a, b])(keras.layers.Concatenate()([hidden, pca(images)]))
    bright = keras.layers.GlobalAveragePooling2D()(Binarise()(Greyscale()(images)))
    model = keras.Model(images, Readout(["a", "b"], scale=1)(keras.layers.Concatenate()([hidden, bright])))
    model.compile(keras.optimizers.SGD(1.0), "sparse_categorical_crossentropy")
    return model


def behaviour(model):
    """The loss, then the gradients of the trained weights: one step of plain descent subtracts those."""
    before = [keras.ops.convert_to_numpy(weight).copy() for weight in model.trainable_weights]
    [loss] = model.fit(X, Y, verbose=0).history["loss"]
    slopes = [
        old - keras.ops.convert_to_numpy(new)
        for old, new in zip(before, model.trainable_weights, strict=True)
    ]
    assert all(np.abs(slope).max() > 1e-4 for slope in slopes)
    return np.concatenate([[loss], *map(np.ravel, slopes)])


def save_model(folder):
    model, path = make_model(), folder / f"{keras.backend.backend()}.keras"
    model.save(path)
    np.save(path.with_suffix(".npy"), behaviour(model))


def check_saved_models(folder):
    """Each model that another back end has saved gives the same loss and gradients here."""
    paths = [path for path in folder.glob("*.keras") if path.stem != keras.backend.backend()]
    assert paths
    for path in paths:
        np.testing.assert_allclose(behaviour(load_model(path)), np.load(path.with_suffix(".npy")), atol=2e-6)
