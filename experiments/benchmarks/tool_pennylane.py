"""PennyLane's lightning simulator in single precision, with adjoint gradients."""

import numpy as np
import pennylane as qml


def chunk_size(problem):
    return 1 if problem["qubits"] > 12 else 8


def block(name, p, a, b):
    def xyz(start, wire):
        for offset, gate in enumerate((qml.RX, qml.RY, qml.RZ)):
            gate(p[start + offset], wire)

    if name == "POOL":
        xyz(0, b), xyz(3, a), qml.CNOT([a, b])
        for offset, gate in ((2, qml.RZ), (1, qml.RY), (0, qml.RX)):
            gate(-p[offset], b)
    else:
        xyz(0, a), xyz(3, b)
        for offset, gate in enumerate((qml.IsingZZ, qml.IsingYY, qml.IsingXX), 6):
            gate(p[offset], [a, b])
        xyz(9, a), xyz(12, b)


def prepare(problem, weights, rows):
    count, measured = problem["qubits"], problem["measured"]
    device = qml.device("lightning.qubit", wires=count, c_dtype=np.complex64)
    samples = [dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]

    @qml.qnode(device, diff_method="adjoint", device_vjp=True)
    def one(w, row):
        if "indices" in row:
            state = np.zeros(2**count, np.complex64)
            state[row["indices"]] = row["amplitudes"]
            qml.StatePrep(state, range(count))
        for name, wires, source, index in problem["gates"]:
            if name in ("CONV", "POOL"):
                block(name, np.pi * w[index : index + 15], *wires)
            else:
                angle = [w[index] if source == "w" else float(row["x"][index])] if source else []
                getattr(qml, name)(*angle, wires=wires)
        return [qml.expval(qml.Z(qubit)) for qubit in measured]

    def step():
        values = []

        def total(w):
            values.extend(qml.numpy.stack(one(w, row)) for row in samples)
            return sum(each.sum() for each in values)

        gradient = qml.grad(total)(qml.numpy.array(weights, requires_grad=True))
        return np.array([qml.math.to_numpy(each) for each in values]), gradient

    return {"forward": lambda: [one(weights, row) for row in samples], "step": step}
