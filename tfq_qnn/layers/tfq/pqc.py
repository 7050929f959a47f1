"""Splits a layer into a real `tfq.layers.PQC` and the data circuits that it takes."""

from collections.abc import Mapping
from typing import Any

import cirq
import numpy as np
import sympy
import tensorflow as tf
import tensorflow_quantum as tfq

from ...circuits import Part
from ...simulation import Job
from ...simulation.spec import CLUSTER, ENCODER, CircuitSpec
from .translation import TfqMethod, Translator, encode


def split_at_data(spec: CircuitSpec, number: int) -> tuple[Part, Part]:
    """Returns the gates that prepare a sample's state, and those that follow."""
    inputs, weights = ({symbol.name for symbol in symbols} for symbols in (spec.inputs, spec.weights))
    reached: set[cirq.Qid] = set()
    data: list[cirq.Operation] = []
    model: list[cirq.Operation] = []
    for part in reversed(spec.circuits[number]):
        for operation in reversed(part.operations):
            names = cirq.parameter_names(operation)
            if (
                part.label not in (CLUSTER, ENCODER)
                and not names & inputs
                and reached.isdisjoint(operation.qubits)
            ):
                model.append(operation)
                continue
            if names & weights:
                raise ValueError(
                    "PQC cannot express a data gate that follows or shares a trained gate, "
                    f"here {operation}. Use the layer itself with backend='tfq'."
                )
            if cirq.is_measurement(operation) or operation.classical_controls:
                raise ValueError(
                    f"PQC cannot express a data gate that follows a measurement, here {operation}. "
                    "Use the layer itself with backend='tfq'."
                )
            reached.update(operation.qubits)
            data.append(operation)
    qubits = tuple(spec.qubits)
    return Part(ENCODER, qubits, tuple(data[::-1])), Part("model", qubits, tuple(model[::-1]))


def encode_samples(job: Job, samples: np.ndarray) -> tf.Tensor:
    """Returns the circuit tensor that the PQC takes."""
    data, _ = split_at_data(job.spec, 0)
    return encode(job.spec, [data], job.noise, tf.constant(samples))


def make_pqc(job: Job, number: int, weights: Mapping[sympy.Symbol, float]) -> Any:
    spec, shots, method = job.spec, job.shots, TfqMethod(job)
    _, model = split_at_data(spec, number)
    if tf.keras.layers.Layer.__module__.startswith("keras."):
        raise ValueError(
            "tfq.layers.PQC works only under Keras 2. Set TF_USE_LEGACY_KERAS=1 in the environment before "
            "TensorFlow is imported, or use this layer with backend='tfq', which works under Keras 3."
        )
    translator = Translator(spec, method.shifts)
    circuit = translator.circuit(spec.operations([model], job.noise), keep_names=True)
    kind, runs = tfq.layers.PQC, {"repetitions": shots}
    if method.is_noisy:
        kind = tfq.layers.NoisyPQC
        runs = {"repetitions": shots or job.trajectories, "sample_based": bool(shots)}
    observables = translator.observables(spec.readout.observables)
    pqc = kind(circuit, observables, differentiator=method.differentiator(), **runs)
    pqc.parameters.assign([weights[symbol] for symbol in pqc.symbols])
    return pqc
