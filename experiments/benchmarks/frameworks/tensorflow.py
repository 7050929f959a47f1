"""Steps in a `tf.function`."""

from functools import cache
from types import SimpleNamespace

import tensorflow as tf

from ..timing import Steps, alternating
from . import LEARNING_RATE, TARGET


def _scan(step, state, arrays):
    """XLA cannot differentiate `tf.scan`, which does not tell it the number of steps."""
    count = arrays[0].shape[0]
    return tf.while_loop(
        lambda number, _: number < count,
        lambda number, state: (number + 1, step(state, *(array[number] for array in arrays))),
        (0, state),
        maximum_iterations=count,
    )[1]


OPS = SimpleNamespace(
    constant=tf.constant,
    complex=lambda array: tf.complex(array, tf.zeros_like(array)),
    cos=tf.cos,
    scan=_scan,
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
