"""One worker of `test_distribute.py`. Arguments: "fit" or "loop", and the file for its weights."""

import sys

import numpy as np
import tensorflow as tf

from tfq_qnn import QCNN, Quanv2D

BATCH_SIZE = 8
X = np.random.default_rng(0).random((24, 2, 2, 1), np.float32)
Y = X.mean((1, 2))


def make_model():
    layers = [Quanv2D(encoder="angle", seed=1), QCNN(4, value_range=(-1, 1), seed=0)]
    return tf.keras.Sequential([tf.keras.Input((2, 2, 1)), *layers])


def train(strategy, how):
    """Returns all the weights after one epoch."""
    batches = tf.data.Dataset.from_tensor_slices((X, Y)).batch(BATCH_SIZE)
    with strategy.scope():
        model, optimizer = make_model(), tf.keras.optimizers.SGD(0.1)
        model.compile(optimizer, "mse")

    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum((model(x) - y) ** 2) / BATCH_SIZE
        gradients = tape.gradient(loss, model.trainable_weights)
        optimizer.apply_gradients(zip(gradients, model.trainable_weights, strict=True))

    if how == "fit":
        model.fit(batches, shuffle=False, verbose=0)
    else:
        run = tf.function(lambda batch: strategy.run(step, batch))
        for batch in strategy.experimental_distribute_dataset(batches):
            run(batch)
    return flat_weights(model)


def flat_weights(model):
    return np.concatenate([each.ravel() for each in model.get_weights()])


if __name__ == "__main__":
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    assert strategy.num_replicas_in_sync == 2
    np.save(sys.argv[2], train(strategy, sys.argv[1]))
