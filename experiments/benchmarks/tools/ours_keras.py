"""Times a layer with one dense unit through Keras's interfaces, on any back end."""

from time import perf_counter

import keras
import numpy as np

from ..cases import CASES
from ..timing import alternating, steady

_SECONDS = 0.15
_FEWEST_BATCHES, _MOST_BATCHES, _MOST_VALUES = 8, 100, 10**6


def time_interfaces(problem, times, eager_gradient):
    """The batch is `times` the case's. `eager_gradient(model, x)` differentiates in the back end's way."""
    case = CASES[problem.case]
    rng, shape = np.random.default_rng(0), (times * case.shape[0], *case.shape[1:])
    x = rng.random(shape, np.float32)
    layers = [keras.Input(x.shape[1:]), case.layer(), keras.layers.Flatten(), keras.layers.Dense(1)]
    model, batch = (
        keras.Sequential(layers),
        alternating(x, lambda rows: keras.ops.convert_to_tensor(rows.copy())),
    )
    model.compile("adam", "mse")
    calls = {"call": lambda: model(batch()), "eager_gradient": lambda: eager_gradient(model, batch())}
    figures = {}
    for name, call in calls.items():
        call()
        figures[name] = steady(call, _SECONDS)
    batches = int(np.clip(_MOST_VALUES / x.size, _FEWEST_BATCHES, _MOST_BATCHES))
    many = rng.random((batches * len(x), *shape[1:]), np.float32)
    for name, data in (("fit", (many, np.zeros(len(many), np.float32))), ("predict", (many,))):
        figures[name] = _batch_time(getattr(model, name), data, len(x))
    return figures


def _batch_time(method, data, size):
    """The time of a batch in a second run, to its end. After that, Keras may wait for tf.data's tuner."""
    moments, clock = [], keras.callbacks.Callback()
    for name in ("on_train_begin", "on_train_end", "on_predict_begin", "on_predict_end"):
        setattr(clock, name, lambda logs: moments.append(perf_counter()))
    method(*(each[: 2 * size] for each in data), batch_size=size, verbose=0)
    method(*data, batch_size=size, verbose=0, callbacks=[clock])
    return (moments[-1] - moments[0]) * size / len(data[0])
