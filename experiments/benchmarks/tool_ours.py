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

    # On a few small images TensorFlow's own overhead dominates, unless XLA takes the whole step.
    xla = case.kind == "quanv" and x.shape.num_elements() < 1000

    @tf.function(jit_compile=xla)
    def step(x):
        with tf.GradientTape() as tape:
            values = layer(x)
        return values, tape.gradient(values, layer.trainable_weights[0])

    forward = tf.function(layer, jit_compile=xla)
    return lambda: forward(x).numpy(), lambda: [result.numpy() for result in step(x)]
