"""MindQuantum's `mqvector` in single precision. It reads only the outputs' sum, which is its best case."""

import os

import mindquantum as mq

from ..gates import elementary
from ..timing import Steps, timed

_NAMES = {"RXX": "Rxx", "RYY": "Ryy", "RZZ": "Rzz"}


def _gate(name, wires, source, index, factor):
    if source:
        rotation = getattr(mq, _NAMES.get(name, name))({f"{source}{index}": factor}).on(list(wires))
        return rotation.no_grad() if source == "x" else rotation
    return mq.H.on(wires[0]) if name == "H" else (mq.X if name == "CNOT" else mq.Z).on(wires[1], wires[0])


@timed
def plain(problem):
    circuit = mq.Circuit()
    for gate in elementary(problem.gates):
        part = mq.Circuit(_gate(*gate))
        circuit += part.as_encoder() if gate.source == "x" else part
    total = sum((mq.QubitOperator(f"Z{qubit}") for qubit in problem.measured), mq.QubitOperator())
    run = mq.Simulator("mqvector", problem.qubits, dtype=mq.complex64).get_expectation_with_grad(
        mq.Hamiltonian(total, dtype=mq.complex64), circuit, parallel_worker=len(os.sched_getaffinity(0))
    )
    columns, order = (
        [int(name[1:]) for name in names]
        for names in (circuit.encoder_params_name, circuit.ansatz_params_name)
    )
    x, weights = problem.rows[:, columns], problem.weights[order]
    places = sorted(range(len(order)), key=order.__getitem__)

    def gradient():
        values, _, slopes = run(x, weights)
        return values.real, slopes.real.sum((0, 1))[places]

    return Steps(gradient)
