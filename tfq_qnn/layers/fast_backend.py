"""Runs a layer's circuits on the engine. The other modules here reach the engine only through this one."""

from dataclasses import dataclass, fields
from functools import cached_property, lru_cache

import numpy as np
import tensorflow as tf

from ..circuits import NEQR, Noise, defer_measurements, to_json
from ..engine import (
    Angles,
    Engine,
    Slots,
    SparseState,
    TooCostlyError,
    memory_limit,
    unitary_function,
)
from .backend import Backend, Job
from .framework import xp
from .spec import CircuitSpec

__all__ = ["Angles", "TooCostlyError", "fast_backend", "memory_limit", "unitary_function"]


def fast_backend(job: Job) -> Backend:
    if not job.samples_encoder_noise:
        return _Exact(job)
    if not isinstance(job.spec.encoder, NEQR):
        raise ValueError("An encoder whose gates vary with the data takes noise only on backend='tfq'.")
    return _Trajectories(job)


class _Exact:
    """Exact values, or shots drawn from them."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._engine = _shared_engine(
            _Request(job.spec, job.noise, job.dtype, memory_limit(), job.samples_encoder_noise)
        )
        self.plan = self._engine.plan

    def __call__(self, samples: tf.Tensor, weights: tf.Tensor, seed: tf.Tensor | None) -> tf.Tensor:
        values = self._engine(samples, weights, shots=self._job.shots, seed=seed)
        return self._job.spec.readout.from_terms(values, xp)


class _Trajectories(_Exact):
    """For noisy NEQR, whose gates differ from patch to patch: its noise is sampled, the filter's is exact."""

    def __call__(self, samples: tf.Tensor, weights: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        job, shots = self._job, self._job.shots
        if shots is None:
            values = self._mean(samples, weights, seed, job.trajectories, None)
        else:
            count = min(job.trajectories, shots)
            each, spare = divmod(shots, count)
            values = self._mean(samples, weights, seed, count - spare, each) * (
                each * (count - spare) / shots
            )
            if spare:  # These trajectories take one shot more.
                other = tf.random.fold_in(seed, tf.constant(-1, tf.int64), "philox")
                values += self._mean(samples, weights, other, spare, each + 1) * ((each + 1) * spare / shots)
        return job.spec.readout.from_terms(values, xp)

    def _mean(
        self, samples: tf.Tensor, weights: tf.Tensor, seed: tf.Tensor, count: int, shots: int | None
    ) -> tf.Tensor:
        spec, noise = self._job.spec, self._job.noise
        encoder = spec.encoder
        assert isinstance(encoder, NEQR) and noise is not None

        def draw(pixels: np.ndarray, key: np.ndarray) -> np.ndarray:
            rng = np.random.default_rng(key.view(np.uint64))
            indices, amplitudes = encoder.noisy_states(pixels, spec.shape, noise, count, rng)
            colours = indices // spec.features
            return np.concatenate([amplitudes.real, amplitudes.imag, colours], 1, dtype=pixels.dtype)

        rows = tf.numpy_function(draw, [tf.stop_gradient(samples), seed], samples.dtype, stateful=False)
        rows = tf.ensure_shape(rows, [None, 3 * spec.features])
        values = self._engine(rows, weights, shots=shots, seed=seed)
        return tf.reduce_mean(tf.reshape(values, [-1, count, spec.outputs]), 1)


@dataclass(frozen=True, eq=False)
class _Request:
    """What an engine is made from. Two requests are equal if their circuits are, gate by gate."""

    spec: CircuitSpec
    noise: Noise | None
    dtype: str
    memory: float
    takes_trajectories: bool

    def __hash__(self) -> int:
        return hash((self.dtype, self.memory, self.takes_trajectories))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, _Request)
            and all(getattr(self, each.name) == getattr(other, each.name) for each in fields(self))
            and self._gates == other._gates
        )

    @cached_property
    def _gates(self) -> tuple[str, list[int]]:
        """The distinct gates in full and their places, as Cirq's own equality overlooks some phases."""
        parts = (
            part for number in range(len(self.spec.circuits)) for part in self.spec.after_encoder(number)
        )
        gates = [operation.gate or operation for part in parts for operation in part.operations]
        distinct = {id(gate): gate for gate in gates}
        numbers = {key: number for number, key in enumerate(distinct)}
        return to_json(list(distinct.values())), [numbers[id(gate)] for gate in gates]


@lru_cache(maxsize=8)
def _shared_engine(request: _Request) -> Engine:
    """Layers with the same circuits share their plan and their compiled code."""
    spec, noise = request.spec, request.noise
    state: SparseState | None
    if request.takes_trajectories:
        state = _trajectory_state(spec)
    else:
        state = _closed_form(spec) if noise is None or spec.state_is_given else None
    parts = map(spec.after_encoder, range(len(spec.circuits))) if state else spec.circuits
    deferred = [defer_measurements(spec.operations(each, noise), spec.readout.bases) for each in parts]
    # As the most significant bits, spare qubits leave the meaning of a state's indices as it is.
    spares = sorted({qubit for _, own in deferred for qubit in own})
    return Engine(
        [(operations, spec.readout.terms) for operations, _ in deferred],
        [*spares, *spec.qubits],
        [] if state else spec.inputs,
        spec.weights,
        features=spec.features * (3 if request.takes_trajectories else 1),
        encode=lambda samples: spec.angles(samples, xp),
        state=state,
        dtype=request.dtype,
    )


def _closed_form(spec: CircuitSpec) -> SparseState | None:
    """The encoder's state, if it can be had without its gates."""
    encoder, shape = spec.encoder, spec.shape
    if encoder is None or encoder.rotates or (support := encoder.support(shape)) is None:
        return None

    def evaluate(pixels: tf.Tensor) -> Slots:
        return Slots(*encoder.amplitudes(pixels, shape, xp), encoder.flips(pixels, shape, xp))

    is_complex = evaluate(tf.zeros([1, spec.features])).imag is not None
    return SparseState(support, evaluate, encoder.flip_mask(shape), is_complex)


def _trajectory_state(spec: CircuitSpec) -> SparseState:
    """Reads the rows that `_Trajectories` draws: real parts, imaginary parts and colours."""
    assert isinstance(spec.encoder, NEQR)

    def evaluate(rows: tf.Tensor) -> Slots:
        real, imag, colours = tf.split(rows, 3, 1)
        return Slots(real, imag, tf.cast(colours, tf.int32) * spec.features)

    support, mask = spec.encoder.support(spec.shape), spec.encoder.flip_mask(spec.shape)
    return SparseState(support, evaluate, mask, is_complex=True)
