"""Splits a layer into a real `tfq.layers.PQC` and the data circuits that it takes."""

from collections.abc import Mapping
from typing import Any

import cirq
import sympy
import tensorflow as tf

from ..circuits import Part
from .spec import CLUSTER, ENCODER, CircuitSpec
from .tfq_circuits import TfqOptions, Translator, import_tfq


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
            reached.update(operation.qubits)
            data.append(operation)
    qubits = tuple(spec.qubits)
    return Part(ENCODER, qubits, tuple(data[::-1])), Part("model", qubits, tuple(model[::-1]))


def make_pqc(options: TfqOptions, number: int, weights: Mapping[sympy.Symbol, float]) -> Any:
    spec, shots = options.spec, options.shots
    _, model = split_at_data(spec, number)
    tfq = import_tfq()
    if tf.keras.layers.Layer.__module__.startswith("keras."):
        raise ValueError(
            "tfq.layers.PQC works only under Keras 2. Set TF_USE_LEGACY_KERAS=1 in the environment before "
            "TensorFlow is imported, or use this layer with backend='tfq', which works under Keras 3."
        )
    translator = Translator(spec, options.shifts)
    circuit = translator.circuit(spec.operations([model], options.noise), keep_names=True)
    kind, runs = tfq.layers.PQC, {"repetitions": shots}
    if options.is_noisy:
        kind = tfq.layers.NoisyPQC
        runs = {"repetitions": shots or options.trajectories, "sample_based": bool(shots)}
    pqc = kind(circuit, translator.observables, differentiator=options.differentiator(), **runs)
    pqc.parameters.assign([weights[symbol] for symbol in pqc.symbols])
    return pqc
