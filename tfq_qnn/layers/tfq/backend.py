"""Runs a layer's circuits on TensorFlow Quantum, or through it on any Cirq sampler."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import cirq
import numpy as np
import sympy
import tensorflow as tf
import tensorflow_quantum as tfq

from ...circuits import to_z_basis
from ...engine import TooCostlyError, memory_limit
from ...simulation import Job
from ...simulation.inputs import nan_unless
from ...simulation.spec import ENCODER
from ..backend import Feed
from ..bridges import Bridge
from .translation import TfqMethod, Translator, encode

Run = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]

# Three complex64 state vectors, for the adjoint gradient.
_BYTES_AN_AMPLITUDE = 24


class TfqBackend:
    """A `ControlledPQC` for each filter; with noise, trajectories; with shots, parameter shifts."""

    plan = None

    def __init__(self, job: Job, feed: Feed) -> None:
        self._job, self._feed = job, feed
        with tf.init_scope():
            self._translate(job)

    def _translate(self, job: Job) -> None:
        spec, noise, shots, sampler, method = job.spec, job.noise, job.shots, job.sampler, TfqMethod(job)
        is_noisy = method.is_noisy
        needed = _BYTES_AN_AMPLITUDE * 2.0 ** min(len(spec.qubits), 1000)
        if sampler is None and needed > memory_limit():
            raise TooCostlyError(
                f"TensorFlow Quantum would need about {needed / 1e9:.3g} GB for {len(spec.qubits)} qubits; "
                f"the limit is {memory_limit() / 1e9:.3g} GB. Use backend='fast'."
            )
        self._spec, self._noise = spec, noise
        self._runs: list[tuple[Callable[..., tf.Tensor], Run]] = []
        for number, parts in enumerate(spec.circuits):
            operations = spec.operations(spec.after_encoder(number) if spec.gates_vary else parts, noise)
            translator = Translator(spec, method.shifts)
            observables = translator.observables(spec.readout.terms)
            circuit = translator.circuit(operations)
            if not translator.symbols:  # TFQ insists on one.
                translator.symbols[sympy.S.Zero] = sympy.Symbol("unused")
                circuit.append(cirq.Z(translator.qubits[0]) ** translator.symbols[sympy.S.Zero])
            differentiator = method.differentiator()
            if shots:
                sample = tfq.noise.samples if is_noisy and sampler is None else tfq.get_sampling_op(sampler)
                run = _sampled(translator, circuit, observables, sample, shots, differentiator)
            else:
                runs = {"repetitions": job.trajectories, "sample_based": False} if is_noisy else {}
                kind = tfq.layers.NoisyControlledPQC if is_noisy else tfq.layers.ControlledPQC
                run = _called(kind(circuit, observables, differentiator=differentiator, **runs))
            self._runs.append((translator.angles(job.dtype), run))
        self._empty = tfq.convert_to_tensor([cirq.Circuit()])

    def __call__(self, bridge: Bridge, weights: tf.Tensor, values: tf.Tensor, seed: Any) -> tf.Tensor:
        samples, encoder, dtype = self._feed.samples(bridge, values), self._spec.encoder, self._job.dtype
        if encoder and encoder.discrete:
            outputs = self._outputs(bridge, weights, tf.stop_gradient(samples))
            held = partial(self._outputs, bridge, tf.stop_gradient(weights))
            [zeros] = bridge.attach(
                lambda *_: [tf.zeros_like(outputs)],
                lambda _, __, upstream, ___: [
                    bridge.black_to_white(held, tf.stop_gradient(samples), upstream[0], dtype)
                ],
                [samples],
                None,
            )
            outputs = outputs + zeros
        else:
            outputs = self._outputs(bridge, weights, samples)
        # A sampler would turn NaN into a valid outcome.
        return nan_unless(bridge, tf.reduce_all(tf.math.is_finite(weights)), outputs, dtype)

    def _outputs(self, bridge: Bridge, weights: tf.Tensor, samples: tf.Tensor) -> tf.Tensor:
        spec = self._spec
        if spec.gates_vary:
            parts = [part for part in spec.circuits[0] if part.label == ENCODER]
            starts = encode(spec, parts, self._noise, tf.stop_gradient(samples))
        else:
            starts = tf.tile(self._empty, tf.shape(samples)[:1])
        outputs = [run(starts, angles(bridge, weights, samples)) for angles, run in self._runs]
        values = tf.concat([tf.reshape(each, [-1, spec.readout.size]) for each in outputs], 1)
        return spec.readout.from_terms(tf.cast(values, samples.dtype), bridge.xp)


def _called(layer: Any) -> Run:
    return lambda starts, values: layer([starts, values])


def _sampled(
    translator: Translator,
    circuit: cirq.Circuit,
    observables: list[cirq.PauliSum],
    sample: Any,
    shots: int,
    differentiator: Any,
) -> Run:
    """TFQ's own estimator takes fresh shots for each Pauli string, which loses their correlations."""
    # Each distinct Pauli string, with its coefficient in each observable.
    strings: dict[cirq.PauliString, np.ndarray] = defaultdict(lambda: np.zeros(len(observables)))
    for column, observable in enumerate(observables):
        for term in observable:
            strings[term.with_coefficient(1)][column] += complex(term.coefficient).real
    settings = cirq.work.observables_to_settings(strings, translator.qubits)
    groups = []
    for basis, members in cirq.work.group_settings_greedy(settings).items():
        turns = cirq.Circuit(to_z_basis(dict(basis.observable)))
        masks = np.array([[qubit in each.observable for each in members] for qubit in translator.qubits])
        weights = np.array([strings[each.observable] for each in members])
        groups.append((tfq.convert_to_tensor([turns]), masks, weights))

    def estimate(
        programs: Any, symbol_names: Any, symbol_values: Any, pauli_sums: Any, num_samples: Any
    ) -> tf.Tensor:
        total = 0
        for turns, masks, weights in groups:
            turned = tfq.append_circuit(programs, tf.tile(turns, tf.shape(programs)))
            bits = sample(turned, symbol_names, symbol_values, tf.constant([shots])).to_tensor()
            bits = tf.reshape(tf.cast(bits[:, :, : len(masks)], tf.float32), [-1, shots, len(masks)])
            signs = 1 - 2 * (tf.tensordot(bits, masks.astype(np.float32), 1) % 2)
            total += tf.reduce_mean(signs, 1) @ weights.astype(np.float32)
        return total

    operation = differentiator.generate_differentiable_op(sampled_op=estimate)
    model, sums = tfq.convert_to_tensor([circuit]), tfq.convert_to_tensor([observables])
    names = tf.constant([symbol.name for symbol in translator.symbols.values()])

    def run(starts: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        count = tf.shape(starts)[0]
        programs = tfq.append_circuit(starts, tf.tile(model, [count]))
        return operation(
            programs, names, values, tf.tile(sums, [count, 1]), tf.fill([count, len(observables)], shots)
        )

    return run
