"""DeepQuantum on whole batches, with each block as one gate."""

import deepquantum as dq
import torch

from ..frameworks.torch import OPS, steps
from ..gates import matrices
from ..timing import timed


@timed
def plain(problem):
    circuit, trained = dq.QubitCircuit(problem.qubits), []
    for name, wires, source, index, _ in problem.gates:
        if source == "w":
            circuit.any(torch.eye(2 ** len(wires), dtype=torch.complex64), list(wires))
            trained.append((circuit.operators[-1], (name, index)))
        else:
            getattr(circuit, name.lower())(*wires, **({"encode": True} if source else {}))
    weights, signs = torch.tensor(problem.weights, requires_grad=True), torch.tensor(problem.signs())

    def model(x):
        found = matrices(problem.gates, weights, OPS)
        for gate, key in trained:
            gate.matrix = found[key]
        states = circuit(state=x[..., None]) if problem.starts_from_states else circuit(x)
        return (states.real**2 + states.imag**2)[..., 0] @ signs

    columns = [gate.index for gate in problem.gates if gate.source == "x"]
    return steps(model, weights, problem.inputs() if problem.starts_from_states else problem.rows[:, columns])
