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


def branching_values(operations, observables, qubits):
    """The expectations of bound operations with measurements, by following every result in NumPy."""

    def apply(matrices, state, targets):
        rows = [qubits.index(qubit) for qubit in targets]
        shape = (2,) * (2 * len(rows))
        total = 0
        for matrix in matrices:
            left = cirq.targeted_left_multiply(matrix.reshape(shape), state, rows)
            total += cirq.targeted_left_multiply(
                matrix.conj().reshape(shape), left, [r + len(qubits) for r in rows]
            )
        return total

    start = cirq.one_hot(shape=(2,) * (2 * len(qubits)), index=(0,) * (2 * len(qubits)), dtype=complex)
    branches = [(start, cirq.ClassicalDataDictionaryStore())]
    for operation in operations:
        gate, targets, grown = operation.gate, operation.qubits, []
        for state, store in branches:
            if not isinstance(gate, cirq.MeasurementGate):
                acts = all(condition.resolve(store) for condition in operation.classical_controls)
                matrices = cirq.kraus(operation.without_classical_controls())
                grown.append((apply(matrices, state, targets) if acts else state, store))
                continue
            outcomes = np.array(list(np.ndindex((2,) * len(targets))))
            for read in outcomes:
                chances = np.ones(len(outcomes))
                for places, confusion in gate.confusion_map.items():
                    index = 2 ** np.arange(len(places))[::-1]
                    chances *= confusion[outcomes[:, places] @ index, read[list(places)] @ index]
                exact = [i for i in range(len(targets)) if not any(i in p for p in gate.confusion_map)]
                chances *= (outcomes[:, exact] == read[exact]).all(1)
                record = store.copy()
                record._records = {key: list(rows) for key, rows in record._records.items()}
                record.record_measurement(gate.mkey, (read ^ gate.full_invert_mask()).tolist(), targets)
                grown.append((apply(map(np.diag, np.diag(np.sqrt(chances))), state, targets), record))
        branches = [(state, store) for state, store in grown if np.abs(state).max() > 1e-14]
    density = sum(state for state, _ in branches).reshape(2 ** len(qubits), -1)
    return np.array(
        [np.trace(cirq.PauliSum.wrap(each).matrix(qubits) @ density).real for each in observables]
    )
