"""Trains a quanvolutional network on all the classes of a data set, in plain Keras."""

import argparse

import tensorflow as tf

from tfq_qnn import Quanv2D
from tfq_qnn.data import load

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", help="as for tfq-qnn; the offline digits by default")
parser.add_argument("--encoder", default="frqi", help="threshold, frqi, neqr, angle or amplitude")
parser.add_argument("--filters", type=int, default=4)
parser.add_argument("--images", type=int, help="use at most this many images of each split")
parser.add_argument("--epochs", type=int, default=5)
args = parser.parse_args()

data = load(args.data)
print(data.description)
train, validation, test = (
    (split.images[: args.images], split.labels[: args.images])
    for split in (data.train, data.validation, data.test)
)

tf.keras.utils.set_random_seed(0)
model = tf.keras.Sequential(
    [
        tf.keras.Input(data.train.images.shape[1:]),
        Quanv2D(args.filters, kernel_size=2, encoder=args.encoder, rotations=10, seed=0),
        tf.keras.layers.MaxPooling2D(),
        tf.keras.layers.BatchNormalization(momentum=0.8),
        tf.keras.layers.Flatten(),
        tf.keras.layers.Dense(len(data.class_names), activation="softmax"),
    ]
)
model.compile(tf.keras.optimizers.Adam(0.003), "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(*train, batch_size=50, epochs=args.epochs, validation_data=validation, verbose=2)
print(f"Test accuracy: {model.evaluate(*test, batch_size=50, verbose=0)[1]:.2%}")
