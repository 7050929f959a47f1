"""Runs a layer's circuits on TensorFlow Quantum, or through it on any Cirq sampler."""

from collections.abc import Callable
from typing import Any

import cirq
import numpy as np
import sympy
import tensorflow as tf

from ..circuits import to_z_basis
from ..engine import TooCostlyError, basis_groups, expectations_of, memory_limit
from .spec import ENCODER
from .tfq_circuits import TfqOptions, Translator, encode, import_tfq

Run = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]

# Three complex64 state vectors, for the adjoint gradient.
_BYTES_AN_AMPLITUDE = 24


class TfqBackend:
    """A `ControlledPQC` for each filter; with noise, trajectories; with shots, parameter shifts."""

    def __init__(self, options: TfqOptions, sampler: cirq.Sampler | None) -> None:
        spec, noise, shots, is_noisy = options.spec, options.noise, options.shots, options.is_noisy
        needed = _BYTES_AN_AMPLITUDE * 2.0 ** min(len(spec.qubits), 1000)
        if sampler is None and needed > memory_limit():
            raise TooCostlyError(
                f"TensorFlow Quantum would need about {needed / 1e9:.3g} GB for {len(spec.qubits)} qubits; "
                f"the limit is {memory_limit() / 1e9:.3g} GB. Use backend='fast'."
            )
        self._spec, self._noise = spec, noise
        self._runs: list[tuple[Translator, Run]] = []
        tfq = import_tfq()
        for number, parts in enumerate(spec.circuits):
            operations = spec.operations(spec.after_encoder(number) if spec.gates_vary else parts, noise)
            translator = Translator(spec, options.shifts)
            circuit = translator.circuit(operations)
            if not translator.symbols:  # TFQ insists on one.
                translator.symbols[sympy.S.Zero] = sympy.Symbol("unused")
                circuit.append(cirq.Z(translator.qubits[0]) ** translator.symbols[sympy.S.Zero])
            differentiator = options.differentiator()
            if shots:
                sample = tfq.noise.samples if is_noisy and sampler is None else tfq.get_sampling_op(sampler)
                run = _sampled(translator, circuit, sample, shots, differentiator)
            else:
                runs = {"repetitions": options.trajectories, "sample_based": False} if is_noisy else {}
                kind = tfq.layers.NoisyControlledPQC if is_noisy else tfq.layers.ControlledPQC
                run = _called(kind(circuit, translator.observables, differentiator=differentiator, **runs))
            self._runs.append((translator, run))
        self._empty = tfq.convert_to_tensor([cirq.Circuit()])

    def __call__(self, samples: tf.Tensor, weights: tf.Tensor, shots: int | None, seed: Any) -> tf.Tensor:
        spec = self._spec
        if spec.gates_vary:
            parts = [part for part in spec.circuits[0] if part.label == ENCODER]
            starts = encode(spec, parts, self._noise, tf.stop_gradient(samples))
        else:
            starts = tf.tile(self._empty, tf.shape(samples)[:1])
        outputs = [run(starts, translator.values(samples, weights)) for translator, run in self._runs]
        width = len(spec.observables)
        return tf.cast(tf.concat([tf.reshape(each, [-1, width]) for each in outputs], 1), samples.dtype)


def _called(layer: Any) -> Run:
    return lambda starts, values: layer([starts, values])


def _sampled(
    translator: Translator, circuit: cirq.Circuit, sample: Any, shots: int, differentiator: Any
) -> Run:
    """TFQ's own estimator takes fresh shots for each Pauli string, which loses their correlations."""
    tfq = import_tfq()
    readout = expectations_of(translator.observables, {qubit: i for i, qubit in enumerate(translator.qubits)})
    groups = []
    for bases, terms in basis_groups(readout):
        turns = to_z_basis({translator.qubits[qubit]: "IXYZ"[pauli] for qubit, pauli in bases.items()})
        masks = np.sign([readout.paulis_on(qubit) for qubit in range(len(translator.qubits))])[:, terms]
        groups.append((tfq.convert_to_tensor([cirq.Circuit(turns)]), masks, readout.weights[terms]))

    def estimate(
        programs: Any, symbol_names: Any, symbol_values: Any, pauli_sums: Any, num_samples: Any
    ) -> tf.Tensor:
        total = 0
        for turns, masks, weights in groups:
            turned = tfq.append_circuit(programs, tf.tile(turns, tf.shape(programs)))
            bits = sample(turned, symbol_names, symbol_values, tf.constant([shots])).to_tensor()
            bits = tf.reshape(tf.cast(bits, tf.float32), [-1, shots, len(masks)])
            signs = 1 - 2 * (tf.tensordot(bits, masks.astype(np.float32), 1) % 2)
            total += tf.reduce_mean(signs, 1) @ weights.astype(np.float32)
        return total

    operation = differentiator.generate_differentiable_op(sampled_op=estimate)
    model, observables = tfq.convert_to_tensor([circuit]), tfq.convert_to_tensor([translator.observables])
    names = tf.constant([symbol.name for symbol in translator.symbols.values()])

    def run(starts: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        count = tf.shape(starts)[0]
        programs = tfq.append_circuit(starts, tf.tile(model, [count]))
        return operation(
            programs, names, values, tf.tile(observables, [count, 1]), tf.fill([count, readout.size], shots)
        )

    return run
