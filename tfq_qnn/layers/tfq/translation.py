"""Turns a layer's circuits into TensorFlow Quantum's tensors."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import cirq
import numpy as np
import sympy
import tensorflow as tf
import tensorflow_quantum as tfq

from ...circuits import Noise, Part, defer_measurements, line, tfq_operations
from ...circuits.gates import is_channel
from ...engine import angle_computation
from ...simulation import Job
from ...simulation.readout import Observable
from ...simulation.spec import CircuitSpec
from ..bridges import Bridge, bridge
from ..bridges.tensorflow import call_python

_NO_EXPORT = (
    "This encoder builds TFQ's circuits in Python, which a SavedModel cannot hold. "
    "Export the layer with backend='fast'."
)


class TfqMethod:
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
        kinds = tfq.differentiators
        return kinds.ParameterShift() if self.shifts else kinds.Adjoint()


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

    def angles(self, dtype: Any) -> Callable[[Bridge, tf.Tensor, tf.Tensor], tf.Tensor]:
        """Returns the map from weights and samples to `[samples, symbols]`, for the circuit made so far."""
        spec = self._spec
        inputs = [] if spec.gates_vary else spec.inputs
        computation = angle_computation(list(self.symbols), inputs, spec.weights, dtype)

        def values(ops: Bridge, weights: tf.Tensor, samples: tf.Tensor) -> tf.Tensor:
            rows = spec.angles(samples, ops.xp) if inputs else samples[:, :0]
            return tf.cast(computation.graph_chunk(ops, [weights, rows], None, 0)[0], tf.float32)

        return values


def encode(spec: CircuitSpec, parts: Sequence[Part], noise: Noise | None, samples: tf.Tensor) -> tf.Tensor:
    """Returns the serialised circuit of `parts` for each sample. They must hold no weight."""
    translator = Translator(spec)
    if spec.gates_vary:

        def build(rows: np.ndarray) -> np.ndarray:
            distinct, inverse = np.unique(rows, axis=0, return_inverse=True)
            bound = (spec.operations(spec.bind_sample(parts, row), noise, readout=False) for row in distinct)
            return tfq.convert_to_tensor([translator.circuit(each) for each in bound]).numpy()[
                inverse.ravel()
            ]

        return tf.reshape(call_python(build, [samples], tf.string, _NO_EXPORT), [-1])
    template = tfq.convert_to_tensor([translator.circuit(spec.operations(parts, noise, readout=False))])
    names = tf.constant([symbol.name for symbol in translator.symbols.values()], tf.string)
    values = translator.angles(samples.dtype.name)(
        bridge, tf.zeros([len(spec.weights)], samples.dtype), samples
    )
    return tfq.resolve_parameters(tf.tile(template, tf.shape(samples)[:1]), names, values)
