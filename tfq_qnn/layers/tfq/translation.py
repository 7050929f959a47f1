"""Turns a layer's circuits into TensorFlow Quantum's tensors."""

import platform
from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import Any

import cirq
import numpy as np
import sympy
import tensorflow as tf

from ...circuits import Noise, Part, defer_measurements, line, tfq_operations
from ...circuits.gates import is_channel
from ..backend import Job
from ..fast_backend import Angles
from ..framework import xp
from ..readout import Observable
from ..spec import CircuitSpec


class Method:
    """How TensorFlow Quantum runs a job.

    Attributes:
        is_noisy: Whether there is noise, or a channel in the circuit itself.
        shifts: Whether gradients take parameter shifts. The adjoint method needs an exact, pure state.
    """

    def __init__(self, job: Job) -> None:
        spec = job.spec
        deferred = (
            defer_measurements(spec.operations(parts, None), spec.readout.bases, pure=True)
            for parts in spec.circuits
        )
        own = (operation for operations, _ in deferred for operation in operations)
        self.is_noisy = job.noise is not None or any(map(is_channel, own))
        self.shifts = job.gradient == "parameter_shift" or bool(job.shots) or self.is_noisy

    def differentiator(self) -> Any:
        kinds = import_tfq().differentiators
        return kinds.ParameterShift() if self.shifts else kinds.Adjoint()


def import_tfq() -> ModuleType:
    try:
        import tensorflow_quantum
    except ModuleNotFoundError as error:
        raise ValueError(
            f"TensorFlow Quantum is not installed ({error}). It has wheels only for Linux on x86-64, "
            f"and this is {platform.system()} on {platform.machine()}. "
            "backend='fast' gives the same results without it."
        ) from error
    return tensorflow_quantum


class Translator:
    """Moves circuits onto grid qubits, and gives each distinct angle a plain symbol."""

    def __init__(self, spec: CircuitSpec, shiftable: bool = False) -> None:
        on_grid = all(isinstance(qubit, cirq.GridQubit) for qubit in spec.qubits)
        self.qubits: Sequence[cirq.Qid] = spec.qubits if on_grid else line(len(spec.qubits))
        self._place = dict(zip(spec.qubits, self.qubits, strict=True))
        self._spec, self._shiftable = spec, shiftable
        self.symbols: dict[sympy.Expr, sympy.Symbol] = {}

    def observables(self, observables: Iterable[Observable]) -> list[cirq.PauliSum]:
        return [
            sum((term.map_qubits(self._place) for term in cirq.PauliSum.wrap(each)), cirq.PauliSum())
            for each in observables
        ]

    def circuit(self, operations: Iterable[cirq.Operation], keep_names: bool = False) -> cirq.Circuit:
        """Returns the circuit with a gate on every qubit, as TFQ needs of those that it measures."""

        def symbol_for(angle: sympy.Expr) -> sympy.Symbol:
            if keep_names and not angle.is_Symbol:
                raise ValueError(
                    f"PQC takes only sums of scaled symbols as angles; got {angle}. Use backend='tfq'."
                )
            name = angle if keep_names else sympy.Symbol(f"s{len(self.symbols):06}")
            return self.symbols.setdefault(angle, name)

        deferred, spares = defer_measurements(operations, self._spec.readout.bases, pure=True)
        # Below the others, so that they are the last bits of a sample.
        below = cirq.GridQubit.rect(1, len(spares), top=self.qubits[-1].row + 1)  # type: ignore[attr-defined]
        place = {**self._place, **dict(zip(spares, below, strict=True))}
        placed = (operation.transform_qubits(place) for operation in deferred)
        gates = tfq_operations(placed, symbol_for, self._shiftable)
        used = {qubit for gate in gates for qubit in gate.qubits}
        return cirq.Circuit(cirq.I.on_each(qubit for qubit in self.qubits if qubit not in used), gates)

    def values(self, samples: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """Returns `[samples, symbols]`, differentiable in both arguments."""
        spec = self._spec
        inputs = [] if spec.gates_vary else spec.inputs
        columns = [
            spec.angles(samples, xp) if inputs else samples[:, :0],
            tf.tile(weights[None], [tf.shape(samples)[0], 1]),
        ]
        rows = {symbol: row for row, symbol in enumerate([*inputs, *spec.weights])}
        values = tf.ensure_shape(tf.transpose(tf.concat(columns, 1)), [len(rows), None])
        return tf.cast(tf.transpose(Angles(list(self.symbols), rows)(values)), tf.float32)


def encode(spec: CircuitSpec, parts: Sequence[Part], noise: Noise | None, samples: tf.Tensor) -> tf.Tensor:
    """Returns the serialised circuit of `parts` for each sample. They must hold no weight."""
    tfq, translator = import_tfq(), Translator(spec)
    if spec.gates_vary:

        def build(rows: np.ndarray) -> np.ndarray:
            distinct, inverse = np.unique(rows, axis=0, return_inverse=True)
            bound = (spec.operations(spec.bind_sample(parts, row), noise, readout=False) for row in distinct)
            return tfq.convert_to_tensor([translator.circuit(each) for each in bound]).numpy()[
                inverse.ravel()
            ]

        return tf.reshape(tf.numpy_function(build, [samples], tf.string, stateful=False), [-1])
    template = tfq.convert_to_tensor([translator.circuit(spec.operations(parts, noise, readout=False))])
    names = tf.constant([symbol.name for symbol in translator.symbols.values()], tf.string)
    values = translator.values(samples, tf.zeros([len(spec.weights)], samples.dtype))
    return tfq.resolve_parameters(tf.tile(template, tf.shape(samples)[:1]), names, values)
