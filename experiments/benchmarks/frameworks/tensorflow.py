"""Steps in a `tf.function`."""

from functools import cache
from types import SimpleNamespace

import tensorflow as tf

from ..timing import Steps, alternating
from . import LEARNING_RATE, TARGET

OPS = SimpleNamespace(
    constant=tf.constant,
    complex=lambda array: tf.complex(array, tf.zeros_like(array)),
    cos=tf.cos,
    scan=lambda step, state, arrays: tf.foldl(lambda state, own: step(state, *own), arrays, state),
    sin=tf.sin,
    take=lambda array, indices: tf.gather(array, indices, axis=len(array.shape) - 1),
    unstack=tf.unstack,
)


def steps(model, weights, x, jit=False):
    """`model` maps a batch to the outputs, with the variable `weights`."""
    batch, compiled = alternating(x, tf.convert_to_tensor), tf.function(jit_compile=jit, autograph=False)

    @compiled
    def gradient(x):
        with tf.GradientTape() as tape:
            values = model(x)
        return values, tf.convert_to_tensor(tape.gradient(values, weights))

    @cache
    def training_step():
        optimiser = tf.keras.optimizers.Adam(LEARNING_RATE)
        optimiser.build([weights])

        @compiled
        def descend(x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((model(x) - TARGET) ** 2)
            optimiser.apply_gradients([(tf.convert_to_tensor(tape.gradient(loss, weights)), weights)])
            return loss

        return descend

    return Steps(
        lambda: [result.numpy() for result in gradient(batch())], lambda: training_step()(batch()).numpy()
    )
