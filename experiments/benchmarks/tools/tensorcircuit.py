"""TensorCircuit-NG, compiled and vectorised, with each block as one gate."""

from functools import partial

import cotengra
import numpy as np
import tensorcircuit as tc
import tensorflow as tf

from ..frameworks import jax as with_jax
from ..frameworks import tensorflow as with_tensorflow
from ..gates import matrices, permutations, stacked
from ..timing import timed

_SEARCH_SECONDS = 8


def _gate_by_gate(problem, weights, x, ops):
    trained, backend = matrices(problem.gates, weights, ops), tc.backend

    def one(row):
        circuit = tc.Circuit(problem.qubits, inputs=row if problem.starts_from_states else None)
        for name, wires, source, index, _ in problem.gates:
            if source == "w":
                circuit.any(*wires, unitary=trained[name, index])
            else:
                getattr(circuit, name.lower())(*wires, **({"theta": row[index]} if source else {}))
        if len(problem.measured) == 1 and not problem.starts_from_states:
            return backend.real(circuit.expectation_ps(z=problem.measured, reuse=False))[None]
        return _read(problem, circuit.state()[None])[0]

    return backend.vmap(one)(x)


def _layer_by_layer(problem, weights, x, ops):
    """A scan compiles one layer only. The rings of CNOTs differ, so each enters as a permutation."""
    qubits, backend, reuploads = problem.qubits, tc.backend, problem.uploads > 1
    rings = ops.constant(permutations(problem.gates, qubits))
    turns = stacked("ROT", np.arange(0, len(problem.weights), 3), weights, ops)

    def run(state, row, turns, uploads):
        circuit = tc.Circuit(qubits, inputs=state)
        for qubit in range(qubits):
            if uploads:
                circuit.rx(qubit, theta=row[qubit])
            if turns is not None:
                circuit.any(qubit, unitary=turns[qubit])
        return circuit.state()

    def layer(states, turns, ring):
        states = backend.vmap(lambda state, row: run(state, row, turns, reuploads), (0, 1))(states, x)
        return ops.take(states, ring)

    zero = ops.constant(np.eye(1, 2**qubits, dtype=np.complex64).repeat(len(problem.rows), axis=0))
    states = zero if reuploads else backend.vmap(lambda row: run(None, row, None, True))(x)
    return _read(problem, ops.scan(layer, states, (backend.reshape(turns, [-1, qubits, 2, 2]), rings)))


def _read(problem, states):
    return (tc.backend.real(states) ** 2 + tc.backend.imag(states) ** 2) @ problem.signs()


@timed
def _on_jax(problem, model):
    tc.set_backend("jax")
    return with_jax.steps(partial(model, problem, ops=with_jax.OPS), problem.weights, problem.inputs())


@timed
def _on_tensorflow(problem, model):
    """Without XLA, which fails on the scan's gradient and takes seconds for each step of a QCNN."""
    tc.set_backend("tensorflow")
    weights = tf.keras.Variable(problem.weights)
    function = partial(model, problem, weights.value, ops=with_tensorflow.OPS)
    return with_tensorflow.steps(function, weights, problem.inputs())


def plain(problem):
    return _on_jax(problem, _gate_by_gate)


def scan(problem):
    return _on_jax(problem, _layer_by_layer)


def tensorflow_plain(problem):
    return _on_tensorflow(problem, _gate_by_gate)


def tensorflow_scan(problem):
    return _on_tensorflow(problem, _layer_by_layer)


def search(problem, attempt):
    """Contracts along a path from cotengra. Its search is random, so each attempt finds another."""
    paths = cotengra.ReusableHyperOptimizer(
        methods=["greedy"], max_time=_SEARCH_SECONDS, max_repeats=256, minimize="combo", parallel=False
    )
    tc.set_contractor("custom", optimizer=paths, preprocessing=True)
    return plain(problem)
