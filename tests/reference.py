"""Independent values from Cirq, and random circuits to compare them on."""

import cirq
import numpy as np
import sympy


def cirq_values(circuit, observables, values=None):
    """The expectations in double precision, from a density matrix if the circuit is noisy."""
    circuit = cirq.resolve_parameters(cirq.Circuit(circuit), values or {})
    sums = [cirq.PauliSum.wrap(each) for each in observables]
    qubits = sorted(circuit.all_qubits().union(*(each.qubits for each in sums)))
    kind = (
        cirq.Simulator
        if all(map(cirq.has_unitary, circuit.all_operations()))
        else cirq.DensityMatrixSimulator
    )
    simulator = kind(dtype=np.complex128, split_untangled_states=False)
    return np.real(simulator.simulate_expectation_values(circuit, sums, qubit_order=qubits))


def finite_differences(function, point, step=1e-4):
    """The gradient of a scalar function of an array."""
    point = np.asarray(point, float)
    nudges = np.eye(point.size).reshape(-1, *point.shape) * step
    return np.reshape([(function(point + n) - function(point - n)) / (2 * step) for n in nudges], point.shape)


def random_circuit(seed, qubits=4, gates=18, noisy=False):
    """Returns operations, observables, inputs and weights, with shared, negated, scaled and mixed symbols."""
    rng = np.random.default_rng(seed)
    line = cirq.LineQubit.range(qubits)
    inputs, weights = sympy.symbols("x:3"), sympy.symbols("t:12")

    def pick(options):
        return options[rng.integers(len(options))]

    def angle():
        x, t = pick(inputs), pick(weights)
        return pick([t, t, -t, 0.7 * t, x, -2 * x, t * x + 0.3, t + pick(weights), float(rng.normal())])

    makers = [
        *(lambda kind=kind: kind(angle()) for kind in (cirq.rx, cirq.ry, cirq.rz)),
        *(
            lambda g=g: g ** angle()
            for g in (cirq.X, cirq.H, cirq.ZZ, cirq.YY, cirq.CZ, cirq.CNOT, cirq.ISWAP)
        ),
        *(lambda g=g: g for g in (cirq.H, cirq.T, cirq.CNOT, cirq.CZ, cirq.SWAP, cirq.TOFFOLI)),
        lambda: cirq.ControlledGate(cirq.ry(angle()), control_values=[0]),
        lambda: cirq.ControlledGate(cirq.Y ** angle(), control_values=[1, 0]),
        lambda: cirq.ControlledGate(cirq.X ** angle(), control_values=[0, 1, 0]),
        lambda: cirq.FSimGate(angle(), angle()),
        lambda: cirq.PhasedXPowGate(phase_exponent=angle(), exponent=angle()),
        lambda: cirq.MatrixGate(cirq.testing.random_unitary(4, random_state=int(rng.integers(1000)))),
    ]
    channels = [cirq.depolarize(0.05), cirq.amplitude_damp(0.1), cirq.phase_damp(0.2)]
    operations = [cirq.ry(symbol).on(line[i % qubits]) for i, symbol in enumerate(inputs)]
    while len(operations) < gates:
        gate = pick(makers)()
        if cirq.num_qubits(gate) <= qubits:
            operations.append(gate.on(*(line[i] for i in rng.permutation(qubits)[: cirq.num_qubits(gate)])))
            if noisy and rng.random() < 0.5:
                operations.append(pick(channels).on(pick(line)))
    a, b = line[0], line[-1]
    observables = [cirq.Z(b), cirq.X(a) * cirq.Y(b), 0.5 * cirq.Y(a) * cirq.Y(b) - 2 * cirq.Z(a) + 0.25]
    return operations, observables, list(inputs), list(weights)
