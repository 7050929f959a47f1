"""Steps under `jax.jit`."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
from jax.example_libraries.optimizers import adam

from ..timing import Steps, alternating
from . import LEARNING_RATE, TARGET

OPS = SimpleNamespace(
    constant=jnp.asarray,
    complex=lambda array: array.astype("complex64"),
    cos=jnp.cos,
    scan=lambda step, state, arrays: jax.lax.scan(lambda s, own: (step(s, *own), None), state, arrays)[0],
    sin=jnp.sin,
    take=lambda array, indices: array[..., indices],
    unstack=jnp.unstack,
)


def steps(model, weights, x):
    """`model` maps the weights and a batch to the outputs."""
    weights, batch = jnp.asarray(weights), alternating(x, jnp.asarray)
    start, update, read = adam(LEARNING_RATE)
    state = start(weights), 0

    @jax.jit
    def gradient(weights, x):
        values, pull_back = jax.vjp(lambda weights: model(weights, x), weights)
        return values, pull_back(jnp.ones_like(values))[0]

    @jax.jit
    def descend(moments, number, x):
        loss, slopes = jax.value_and_grad(lambda w: jnp.mean((model(w, x) - TARGET) ** 2))(read(moments))
        return loss, (update(number, slopes, moments), number + 1)

    def train():
        nonlocal state
        loss, state = descend(*state, batch())
        return loss.block_until_ready()

    return Steps(lambda: jax.block_until_ready(gradient(weights, batch())), train)
