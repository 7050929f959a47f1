"""Gives a job's circuits to the engine, with the encoder's state or angles as their input."""

from functools import partial
from typing import Any

import numpy as np

from .. import engine
from ..circuits import NEQR, Noise, defer_measurements
from ..engine import Computation, Engine, Operations, SparseState
from .job import Job
from .readout import Probabilities
from .routed import routed_engine, with_preparation
from .spec import CircuitSpec
from .summed import Summed
from .wrappers import Prepared, StraightThrough, Trajectories, remembering, row_by_row


def make_engine(job: Job, method: str | None = None) -> Engine:
    if job.routing:
        return routed_engine(job, method)
    spec, state = job.spec, _initial_state(job)
    parts = map(spec.after_encoder, range(len(spec.circuits))) if state else spec.circuits
    deferred = [defer_measurements(spec.operations(each, job.noise), spec.readout.bases) for each in parts]
    # As the most significant bits, spare qubits leave the meaning of a state's indices as it is.
    spares = sorted({qubit for _, own in deferred for qubit in own})
    is_joint = isinstance(spec.readout, Probabilities)
    read = engine.JointOutcomes(spec.readout.qubits) if is_joint else spec.readout.observables  # type: ignore[union-attr]
    return Engine(
        [(operations, read) for operations, _ in deferred],
        [*spares, *spec.qubits],
        [] if state else spec.inputs,
        spec.weights,
        state=state,
        dtype=job.dtype,
        batch=job.batch,
        method=method,
    )


def make_computation(job: Job, circuits: Engine) -> Computation:
    """Plans the map from `[weights]` and `[samples, spec.features]` to `[samples, spec.outputs]`."""
    spec, state = with_preparation(job.spec) if job.routing else job.spec, circuits.problem.state
    if job.samples_encoder_noise:
        assert job.noise is not None
        computation: Computation = Trajectories(partial(_noisy_rows, spec, job.noise), _shares(job, circuits))
    else:
        computation = _measured(job, circuits, job.shots)
        if circuits.outputs > spec.outputs:
            computation = Summed(computation, circuits.outputs // spec.outputs)
        if spec.encoder is not None and (job.routing or not spec.state_is_given):
            encode = remembering(row_by_row(partial(_encoded, spec, state, job.dtype)))
            computation = Prepared(encode, computation)
    return StraightThrough(computation) if spec.encoder and spec.encoder.discrete else computation


def _measured(job: Job, circuits: Engine, shots: int | None) -> Computation:
    return circuits.computation(shots, shifts=job.gradient == "parameter_shift")


def _initial_state(job: Job) -> SparseState | None:
    """The encoder's state, if it can be had without its gates."""
    encoder, shape = job.spec.encoder, job.spec.shape
    if job.samples_encoder_noise:
        if not isinstance(encoder, NEQR):
            raise ValueError("An encoder whose gates vary with the data takes noise only on backend='tfq'.")
        return SparseState(encoder.support(shape), encoder.flip_mask(shape), is_complex=True)
    has_noisy_gates = job.noise is not None and not job.spec.state_is_given
    if encoder is None or encoder.rotates or has_noisy_gates or (support := encoder.support(shape)) is None:
        return None
    _, imaginary = encoder.amplitudes(np.zeros((1, job.spec.features), job.dtype), shape, np)
    return SparseState(support, encoder.flip_mask(shape), imaginary is not None)


def _encoded(spec: CircuitSpec, state: SparseState | None, dtype: str, ops: Operations, samples: Any) -> Any:
    """The rows that the engine reads."""
    if state is None:
        return ops.cast(spec.angles(samples, ops.xp), dtype)
    assert spec.encoder is not None
    parts = [part for part in spec.encoder.amplitudes(samples, spec.shape, ops.xp) if part is not None]
    if state.flip_mask:
        parts.append(ops.cast(spec.encoder.flips(samples, spec.shape, ops.xp), dtype) / state.flip_unit)
    parts = [ops.cast(part, dtype) for part in parts]
    return parts[0] if len(parts) == 1 else ops.xp.concatenate(parts, axis=1)


def _noisy_rows(
    spec: CircuitSpec, noise: Noise, pixels: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """NEQR's gates differ from patch to patch, so its noise is sampled. The filter's stays exact."""
    assert isinstance(spec.encoder, NEQR)
    indices, amplitudes = spec.encoder.noisy_states(pixels, spec.shape, noise, count, rng)
    return np.concatenate([amplitudes.real, amplitudes.imag, indices // spec.features], 1, dtype=pixels.dtype)


def _shares(job: Job, circuits: Engine) -> list[tuple[Computation, int, float]]:
    """Shares the shots out among the trajectories, of which some take one shot more."""
    if job.shots is None:
        return [(circuits.exact, job.trajectories, 1 / job.trajectories)]
    count = min(job.trajectories, job.shots)
    each, spare = divmod(job.shots, count)
    groups = (each, count - spare), (each + 1, spare)
    return [
        (_measured(job, circuits, shots), number, shots / job.shots) for shots, number in groups if number
    ]
