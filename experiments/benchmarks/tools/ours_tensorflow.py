"""Our layers under TensorFlow, on whole images and with their input checks."""

import gc
import tracemalloc

import numpy as np
import tensorflow as tf

import tfq_qnn.layers  # noqa: F401  (Imports are not part of the time to the first gradient.)

from ..cases import CASES, random_circuit
from ..frameworks.tensorflow import steps
from ..timing import megabytes, timed
from .ours_keras import time_interfaces


def _steps(problem, jit):
    case = CASES[problem.case]
    layer = case.layer(problem.weights)
    return steps(layer, layer.trainable_weights[0], case.batch(), jit)


@timed
def plain(problem):
    return _steps(problem, jit=False)._replace(train=None)


@timed
def jit(problem):
    return _steps(problem, jit=True)._replace(train=None)


def reference(problem, *counts):
    """Adds training to `plain`, and the gradients of the first `counts` circuits, which some peers run."""
    figures, case = timed(_steps)(problem, False), CASES[problem.case]
    layer = case.layer(problem.weights)
    for count in counts:
        with tf.GradientTape() as tape:
            values = tf.reshape(layer(case.batch()), [len(problem.rows), -1])[:count]
        figures[f"gradient_{count}"] = np.ravel(tape.gradient(values, layer.trainable_weights[0]))
    return figures


def _eager_gradient(model, x):
    with tf.GradientTape() as tape:
        values = model(x)
    return tape.gradient(values, model.trainable_weights)


def interfaces(problem, times):
    return time_interfaces(problem, times, _eager_gradient)


def memory(problem):
    """The plan's estimate, beside the peak of what NumPy allocates for the first gradient after planning."""
    case = CASES[problem.case]
    layer, x = case.layer(), case.batch()
    estimate = layer.plan.bytes
    tracemalloc.start()
    _eager_gradient(layer, x)
    return {"estimate": estimate / 1e6, "used": tracemalloc.get_traced_memory()[1] / 1e6}


def many_layers(count):
    """The memory that stays after `count` different layers, beyond a first one, have given a gradient."""
    for seed in range(count + 1):
        case = random_circuit(4, 12, seed=seed)
        _eager_gradient(case.layer(), case.batch())
        if seed == 0:
            before = megabytes()
    gc.collect()
    return {"added_megabytes": megabytes() - before}
