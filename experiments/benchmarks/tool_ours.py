"""This package's layers, on whole images."""

import sys

import tensorflow as tf
from cases import CASES

import tfq_qnn.layers  # noqa: F401  (Imports are not part of the time to first result.)


def chunk_size(problem):
    return sys.maxsize


def prepare(problem, weights, rows):
    case = CASES[problem["case"]]
    layer, x = case.layer(), tf.constant(case.batch())
    layer.set_weights([weights.reshape(layer.get_weights()[0].shape)])

    def step(x):
        with tf.GradientTape() as tape:
            values = layer(x)
        return values, tape.gradient(values, layer.trainable_weights[0])

    def descend(batches):
        for batch in batches:
            layer.trainable_weights[0].assign_sub(1e-4 * step(batch)[1])
        return tf.convert_to_tensor(layer.trainable_weights[0])

    def loop(steps):
        compiled, batches = tf.function(descend, jit_compile=True), tf.stack([x] * steps)
        return lambda: compiled(batches).numpy()

    # On a few small images TensorFlow's own overhead dominates, unless XLA takes the whole step.
    forward, both = (tf.function(each, jit_compile=case.is_small, autograph=False) for each in (layer, step))
    return {
        "forward": lambda: forward(x).numpy(),
        "step": lambda: [result.numpy() for result in both(x)],
        "loop": loop,
    }
