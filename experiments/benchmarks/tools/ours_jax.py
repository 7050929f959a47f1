"""Our layers under JAX."""

import jax

import tfq_qnn.layers  # noqa: F401  (Imports are not part of the time to the first gradient.)

from ..cases import CASES
from ..frameworks.jax import steps
from ..timing import timed
from .ours_keras import time_interfaces


@timed
def plain(problem):
    case = CASES[problem.case]
    layer = case.layer(problem.weights)
    layer.build(case.shape)
    return steps(lambda w, x: layer.stateless_call([w], [], x)[0], layer.angles.value, case.batch())


def _eager_gradient(model, x):
    weights = [weight.value for weight in model.trainable_weights]
    return jax.block_until_ready(jax.grad(lambda w: model.stateless_call(w, [], x)[0].sum())(weights))


def interfaces(problem, times):
    return time_interfaces(problem, times, _eager_gradient)
