"""Circuits and figures that tests in more than one folder use."""

import cirq

from tfq_qnn.circuits import FRQI, NEQR, line, qcnn_circuit, random_ansatz

# h1, h2, and the output of Cong's exact circuit on nine spins, from Cirq.
NINE_SPINS = [
    (0.5, -1.5, 0.251722),
    (0.5, -0.5, 0.873366),
    (0.5, 0, 0.790915),
    (0.5, 0.423, 0.389914),
    (1.0, 0, 0.426388),
    (1.5, 0, 0.300629),
]

Q = line(4)
OBSERVABLES = [cirq.Z(Q[3]), cirq.X(Q[0]) * cirq.Y(Q[2]), 0.5 * cirq.Y(Q[2]) - cirq.X(Q[0]) + 2]


def bound_circuits(rng):
    """Returns a QCNN and two filters with their encoders, all on `Q`."""
    ring = qcnn_circuit(4, pixels=rng.random(4), weights=rng.uniform(0, 2, 42))
    filters = [
        encoder.circuit(rng.random(shape)) + random_ansatz(4, 12, 1).on(rng.uniform(-2, 2, 12))
        for encoder, shape in [(FRQI(ancillas=False), (2, 4)), (NEQR(1), (4, 2))]
    ]
    return ring, filters
