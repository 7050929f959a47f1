"""Runs a layer's circuits on the engine."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from ..circuits import NEQR, Encoder, Noise
from ..engine import Engine, Slots, SparseState
from .spec import CircuitSpec

tnp = tf.experimental.numpy


class FastBackend:
    """Exact values. An encoder with a closed form gives its state directly, unless it is noisy."""

    def __init__(self, spec: CircuitSpec, noise: Noise | None, dtype: str) -> None:
        state = _closed_form(spec.encoder, spec.shape) if spec.encoder and noise is None else None
        numbers = range(len(spec.circuits))
        parts = [spec.after_encoder(number) for number in numbers] if state else spec.circuits
        self.engine = Engine(
            [(spec.operations(each, noise), spec.observables) for each in parts],
            spec.qubits,
            [] if state else spec.inputs,
            spec.weights,
            features=spec.features,
            encode=spec.angles,
            state=state,
            dtype=dtype,
        )

    def __call__(self, samples: tf.Tensor, weights: tf.Tensor, shots: int | None, seed: Any) -> tf.Tensor:
        return self.engine(samples, weights, shots=shots, seed=seed)


class TrajectoryBackend:
    """For noisy NEQR, whose gates differ from patch to patch: its noise is sampled, the filter's is exact."""

    def __init__(self, spec: CircuitSpec, noise: Noise, dtype: str, trajectories: int) -> None:
        if not isinstance(spec.encoder, NEQR):
            raise ValueError("An encoder whose gates vary with the data takes noise only on backend='tfq'.")
        self._encoder, self._shape, self._noise, self._trajectories = (
            spec.encoder,
            spec.shape,
            noise,
            trajectories,
        )
        self._support = spec.encoder.support(spec.shape)

        def evaluate(rows: tf.Tensor) -> Slots:
            real, imag, colours = tf.split(rows, 3, 1)
            return Slots(real, imag, tf.cast(colours, tf.int32) * len(self._support))

        self.engine = Engine(
            [
                (spec.operations(spec.after_encoder(i), noise), spec.observables)
                for i in range(len(spec.circuits))
            ],
            spec.qubits,
            [],
            spec.weights,
            features=3 * len(self._support),
            state=SparseState(self._support, evaluate, spec.encoder.flip_mask(spec.shape), is_complex=True),
            dtype=dtype,
        )

    def __call__(self, samples: tf.Tensor, weights: tf.Tensor, shots: int | None, seed: Any) -> tf.Tensor:
        count = self._trajectories
        if shots:  # They are shared out evenly.
            count = next(n for n in range(min(count, shots), shots + 1) if shots % n == 0)

        def draw(pixels: np.ndarray, key: np.ndarray) -> np.ndarray:
            rng = np.random.default_rng(key.view(np.uint64))
            indices, amplitudes = self._encoder.noisy_states(pixels, self._shape, self._noise, count, rng)
            colours = indices // len(self._support)
            return np.concatenate([amplitudes.real, amplitudes.imag, colours], 1, dtype=pixels.dtype)

        rows = tf.numpy_function(draw, [tf.stop_gradient(samples), seed], samples.dtype, stateful=False)
        rows = tf.ensure_shape(rows, [None, 3 * len(self._support)])
        values = self.engine(rows, weights, shots=shots and shots // count, seed=seed)
        return tf.reduce_mean(tf.reshape(values, [-1, count, self.engine.outputs]), 1)


@dataclass(frozen=True)
class Request:
    """What a backend is made from. Requests with equal keys describe the same circuits and noise."""

    key: str
    spec: CircuitSpec = field(compare=False)
    noise: Noise | None = field(compare=False)
    dtype: str
    trajectories: int


@lru_cache(maxsize=8)
def shared_backend(request: Request) -> FastBackend | TrajectoryBackend:
    """Layers with the same circuits share their plan and their compiled code."""
    if request.noise is not None and request.spec.gates_vary:
        return TrajectoryBackend(request.spec, request.noise, request.dtype, request.trajectories)
    return FastBackend(request.spec, request.noise, request.dtype)


def _closed_form(encoder: Encoder, shape: tuple[int, ...]) -> SparseState | None:
    support = encoder.support(shape)
    if support is None or encoder.rotates:
        return None

    def evaluate(pixels: tf.Tensor) -> Slots:
        return Slots(*encoder.amplitudes(pixels, shape, tnp), encoder.flips(pixels, shape, tnp))

    is_complex = evaluate(tf.zeros([1, int(np.prod(shape))])).imag is not None
    return SparseState(support, evaluate, encoder.flip_mask(shape), is_complex)
