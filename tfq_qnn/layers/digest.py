"""Tells whether stored weights belong to a circuit.

The digest is a few numbers taken from the gates' matrices and places. Unlike a hash of Cirq's text, it stays
the same when another version of Cirq spells a gate differently. Weights files hold it: never change it.
"""

import hashlib
import json
from collections import Counter
from contextlib import suppress
from functools import cache
from typing import Any

import cirq
import numpy as np

from ..circuits import substitute
from ..simulation.spec import ENCODER, CircuitSpec

_LENGTH = 4
_MAX_MATRIX_QUBITS = 10


def circuit_digest(spec: CircuitSpec, encoding: Any) -> np.ndarray:
    """Returns the digest of a layer's gates. `encoding` is JSON-ready data on how samples reach them."""
    symbols = [*spec.weights, *spec.inputs]
    values = {
        symbol.name: value for symbol, value in zip(symbols, _numbers("values", len(symbols)), strict=True)
    }
    index = {qubit: number for number, qubit in enumerate(spec.qubits)}
    # Blocks with shared weights hold the same gate objects.
    signatures: dict[int, tuple[Any, np.ndarray]] = {}
    total = _numbers([encoding, spec.shape, spec.channels])
    for number, parts in enumerate(spec.circuits):
        depth: Counter[cirq.Qid] = Counter()
        for part in parts:
            if part.label == ENCODER:
                depth.update(part.qubits)
                continue
            for operation in part.operations:
                gate = operation.gate or operation
                if id(gate) not in signatures:
                    signatures[id(gate)] = gate, _signature(operation, values)
                depth.update(operation.qubits)
                place = [number, [(index[qubit], depth[qubit]) for qubit in operation.qubits]]
                total += _numbers(place) * signatures[id(gate)][1]
    return total


def check_digest(stored: Any, own: np.ndarray, layer: str) -> None:
    if np.shape(stored) != own.shape or not np.allclose(stored, own, rtol=0, atol=1e-6):
        raise ValueError(
            f"These weights were trained on another circuit than that of the layer {layer!r}. Make the layer "
            "with the same arguments, `seed` included, or save and load the whole model."
        )


def _signature(operation: cirq.Operation, values: dict[str, float]) -> np.ndarray:
    """Some transition probabilities of the gate; for one without a small matrix, only its symbols count."""
    own = {name: values[name] for name in cirq.parameter_names(operation)}
    # An angle such as asin(3 * t) has no value here.
    with suppress(TypeError, ValueError):
        if len(operation.qubits) <= _MAX_MATRIX_QUBITS:
            matrices = cirq.kraus(substitute(operation.without_classical_controls(), own)[0])
            left, right = _probes(len(matrices[0]))
            signature = np.sum([np.abs(np.sum(left @ each * right, 1)) ** 2 for each in matrices], 0)
            if np.isfinite(signature).all():
                return signature
    return np.full(_LENGTH, 1 + sum(own.values()))


@cache
def _probes(size: int) -> np.ndarray:
    phases = _numbers("probes", 2 * _LENGTH * size).reshape(2, _LENGTH, size)
    return (0.5 + phases[::-1]) * np.exp(2j * np.pi * phases) / size**0.25


def _numbers(label: Any, count: int = _LENGTH) -> np.ndarray:
    """Arbitrary numbers in [0, 1) that depend on `label` alone."""
    stream = hashlib.shake_128(json.dumps(label, sort_keys=True).encode()).digest(4 * count)
    return np.frombuffer(stream, "<u4") / 2**32
