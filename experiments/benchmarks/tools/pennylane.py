"""PennyLane: `lightning.qubit` with adjoint gradients, and `default.qubit` on whole batches."""

import warnings

import numpy as np
import pennylane as qml
import torch

from ..frameworks import jax as with_jax
from ..frameworks import torch as with_torch
from ..gates import elementary, matrices, permutations, stacked
from ..timing import Steps, timed

warnings.filterwarnings("ignore", "Explicitly requested dtype")  # JAX keeps to single precision.

_NAMES = {"RXX": "IsingXX", "RYY": "IsingYY", "RZZ": "IsingZZ"}


def _apply(gate, *angle):
    getattr(qml, _NAMES.get(gate.name, gate.name))(*angle, wires=gate.wires)


@timed
def lightning(problem):
    device = qml.device("lightning.qubit", wires=problem.qubits, c_dtype=np.complex64)
    gates, rows = list(elementary(problem.gates)), problem.inputs()

    @qml.qnode(device, diff_method="adjoint", device_vjp=True)
    def one(weights, row):
        if problem.starts_from_states:
            qml.StatePrep(row, range(problem.qubits))
        for gate in gates:
            if gate.source == "w":
                _apply(gate, gate.factor * weights[gate.index])
            else:
                _apply(gate, *([float(row[gate.index])] if gate.source else []))
        return [qml.expval(qml.Z(qubit)) for qubit in problem.measured]

    def gradient():
        values = []

        def total(weights):
            values.extend(qml.numpy.stack(one(weights, row)) for row in rows)
            return sum(each.sum() for each in values)

        slopes = qml.grad(total)(qml.numpy.array(problem.weights, requires_grad=True))
        return np.array([qml.math.to_numpy(each) for each in values]), slopes

    return Steps(gradient)


def _gate_by_gate(problem, interface, ops):
    """Each block is one gate, and all outputs come from one set of probabilities."""

    @qml.qnode(qml.device("default.qubit", wires=problem.qubits), interface=interface, diff_method="backprop")
    def probabilities(trained, x):
        if problem.starts_from_states:
            qml.StatePrep(x, range(problem.qubits))
        for gate in problem.gates:
            if gate.source == "w":
                qml.QubitUnitary(trained[gate.name, gate.index], gate.wires)
            else:
                _apply(gate, *([x[:, gate.index]] if gate.source else []))
        return qml.probs(range(problem.qubits))

    signs = ops.constant(problem.signs())
    return lambda w, x: qml.math.cast_like(probabilities(matrices(problem.gates, w, ops), x), signs) @ signs


@timed
def jax_plain(problem):
    return with_jax.steps(_gate_by_gate(problem, "jax", with_jax.OPS), problem.weights, problem.inputs())


@timed
def torch_plain(problem):
    model, weights = _gate_by_gate(problem, "torch", with_torch.OPS), torch.tensor(problem.weights)
    return with_torch.steps(lambda x: model(weights, x), weights.requires_grad_(), problem.inputs())


@timed
def jax_scan(problem):
    """A scan compiles one layer only. The rings of CNOTs differ, so each enters as a permutation."""
    wires, reuploads = range(problem.qubits), problem.uploads > 1

    @qml.qnode(qml.device("default.qubit", wires=wires), interface="jax", diff_method="backprop")
    def run(states, x, turns):
        if states is not None:
            qml.StatePrep(states, wires)
        if x is not None:
            qml.AngleEmbedding(x, wires)
        for wire, turn in enumerate(turns):
            qml.QubitUnitary(turn, wire)
        return qml.state()

    def model(weights, x):
        def layer(states, turns, ring):
            return run(states, x if reuploads else None, turns)[:, ring]

        turns = stacked("ROT", np.arange(0, len(weights), 3), weights, with_jax.OPS)
        layers = turns.reshape(-1, problem.qubits, 2, 2), permutations(problem.gates, problem.qubits)
        states = with_jax.OPS.scan(layer, run(None, 0 * x if reuploads else x, []), layers)
        return (states.real**2 + states.imag**2) @ problem.signs()

    return with_jax.steps(model, problem.weights, problem.inputs())
