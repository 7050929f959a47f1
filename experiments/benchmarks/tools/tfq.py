"""`tfq.layers.PQC` on circuits that are serialised beforehand, or `ControlledPQC`, which takes angles."""

from importlib import import_module

import cirq
import tensorflow as tf

from tfq_qnn.circuits import as_encoder

from .. import to_cirq
from ..cases import CASES
from ..frameworks.tensorflow import steps
from ..timing import timed


def _tfq():
    """Importing TFQ starts TensorFlow's threads, which a fork would lose."""
    return import_module("tensorflow_quantum")


def pqc(problem):
    _tfq()
    return _pqc(problem)


def controlled(problem):
    _tfq()
    return _controlled(problem)


@timed
def _pqc(problem):
    split = [gate.source for gate in problem.gates].index("w")
    if problem.starts_from_states:
        split, circuits = 0, _encoders(problem)
    else:
        opening, symbols = (
            to_cirq.circuit(problem.gates[:split], problem.qubits),
            to_cirq.data_symbols(problem.gates),
        )
        circuits = _tfq().resolve_parameters(
            tf.repeat(_tfq().convert_to_tensor([opening]), len(problem.rows)),
            [symbol.name for symbol in symbols],
            problem.rows,
        )
    circuit = to_cirq.circuit(problem.gates[split:], problem.qubits)
    layer = _tfq().layers.PQC(circuit, to_cirq.observables(problem.measured, problem.qubits))
    layer.set_weights([problem.weights])
    return steps(layer, layer.parameters, circuits)


@timed
def _controlled(problem):
    circuit, count = to_cirq.circuit(problem.gates, problem.qubits), len(problem.rows)
    layer = _tfq().layers.ControlledPQC(circuit, to_cirq.observables(problem.measured, problem.qubits))
    weights, empty = tf.Variable(problem.weights), _tfq().convert_to_tensor([cirq.Circuit()] * count)
    return steps(
        lambda x: layer([empty, tf.concat([tf.tile(weights[None], [count, 1]), x], 1)]), weights, problem.rows
    )


def _encoders(problem):
    """The circuits that prepare a filter's patches."""
    case = CASES[problem.case]
    patches = case.patches()[: len(problem.rows)]
    encoder = as_encoder(case.options["encoder"])
    return _tfq().convert_to_tensor([encoder.circuit(patch) for patch in patches])
