"""Trains the QCNN as TensorFlow Quantum's own `tfq.layers.PQC`, and checks it on the fast engine."""

import argparse
import os

# PQC works only under Keras 2, which has to be chosen before TensorFlow is imported.
os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
import tensorflow as tf

from tfq_qnn import QCNN
from tfq_qnn.data import load
from tfq_qnn.layers import Readout, Resize

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", help="as for tfq-qnn; the offline digits by default")
parser.add_argument("--side", type=int, default=4, help="the image's side after resizing; one qubit a pixel")
parser.add_argument("--images", type=int, help="use at most this many images of each split")
parser.add_argument("--epochs", type=int, default=3)
args = parser.parse_args()

data = load(args.data, classes=["3", "6"], validation=0)
print(data.description)
resize = Resize(args.side)
x_train, x_test = (resize(split.images[: args.images]).numpy() for split in (data.train, data.test))
y_train, y_test = (split.labels[: args.images] for split in (data.train, data.test))

tf.keras.utils.set_random_seed(0)
qcnn = QCNN(qubits=args.side**2, seed=0)
pqc = qcnn.to_pqc()
# PQC takes each image as a serialised circuit: the cluster state, then one rotation a pixel.
train_circuits, test_circuits = qcnn.encode(x_train), qcnn.encode(x_test)
model = tf.keras.Sequential(
    [tf.keras.Input((), dtype=tf.string), pqc, Readout(data.class_names, scale=32, trainable=False)]
)
model.compile(tf.keras.optimizers.Adam(0.03), "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(train_circuits, y_train, batch_size=50, epochs=args.epochs, verbose=2)
print(f"Test accuracy: {model.evaluate(test_circuits, y_test, verbose=0)[1]:.2%}")

# A model that holds a PQC cannot be saved, but one that holds the QCNN layer can.
qcnn.set_weights(pqc.get_weights())
print(f"Largest difference from the fast engine: {np.abs(qcnn(x_test) - pqc(test_circuits)).max():.1e}")
