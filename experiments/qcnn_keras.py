"""Trains the 84-parameter QCNN to tell threes from sixes, in plain Keras on the fast engine."""

import argparse

import tensorflow as tf

from tfq_qnn import QCNN
from tfq_qnn.data import load
from tfq_qnn.layers import Readout, Resize

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", help="as for tfq-qnn; the offline digits by default")
parser.add_argument("--side", type=int, default=4, help="the image's side after resizing; one qubit a pixel")
parser.add_argument("--images", type=int, help="use at most this many images of each split")
parser.add_argument("--epochs", type=int, default=5)
args = parser.parse_args()

data = load(args.data, classes=["3", "6"])
print(data.description)
train, validation, test = (
    (split.images[: args.images], split.labels[: args.images])
    for split in (data.train, data.validation, data.test)
)

tf.keras.utils.set_random_seed(0)
model = tf.keras.Sequential(
    [
        tf.keras.Input(data.train.images.shape[1:]),
        Resize(args.side),
        QCNN(qubits=args.side**2, seed=0),
        Readout(data.class_names, scale=32, trainable=False),
    ]
)
model.compile(tf.keras.optimizers.Adam(0.03), "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(*train, batch_size=50, epochs=args.epochs, validation_data=validation, verbose=2)
print(f"Test accuracy: {model.evaluate(*test, batch_size=50, verbose=0)[1]:.2%}")
