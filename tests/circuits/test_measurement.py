import cirq
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import qasm2, qasm3, transpile
from reference import branching_values, cirq_values

from tfq_qnn.circuits import (
    Noise,
    defer_measurements,
    estimate,
    flat_circuit,
    from_json,
    is_gate,
    line,
    to_cirq_json,
    to_json,
    to_qasm,
    to_qiskit,
)

A, B, C = QUBITS = line(3)


def random_operations(seed, noisy):
    rng = np.random.default_rng(seed)
    widths = {}

    def pick(options):
        return options[rng.integers(len(options))]

    def on_some(gate):
        return gate.on(*(QUBITS[i] for i in rng.permutation(3)[: cirq.num_qubits(gate)]))

    def measurement():
        key = pick("mn")
        width = widths.setdefault(key, [1 + (key == "n")])[0]
        widths[key].append(width)
        confusion = pick([{}, {}, {(0,): np.array([[0.9, 0.1], [0.3, 0.7]])}]) if noisy else {}
        return on_some(cirq.MeasurementGate(width, key, pick([(), (True,)]), confusion_map=confusion))

    def condition():
        key = pick(list(widths))
        first = cirq.KeyCondition(cirq.MeasurementKey(key), 0)
        return pick([key, first, sympy.Eq(sympy.Symbol(key), 0), sum(map(sympy.Symbol, widths)) > 1])

    gates = [
        cirq.ry(1.0),
        cirq.rx(0.7),
        cirq.H,
        cirq.T,
        cirq.CNOT,
        cirq.CZ,
        cirq.ISWAP**0.3,
        cirq.ResetChannel(),
    ]
    gates += [cirq.ControlledGate(cirq.ry(0.8)), *[cirq.amplitude_damp(0.3)] * noisy]
    operations = [cirq.ry(1 + qubit.col / 3)(qubit) for qubit in QUBITS] + [cirq.CNOT(A, B), measurement()]
    for kind in rng.integers(5, size=6):
        operation = on_some(pick(gates)) if kind else measurement()
        operations.append(operation.with_classical_controls(condition()) if kind in (1, 2) else operation)
    return operations, [pick([cirq.Z(C), cirq.X(C), cirq.Z(A) * cirq.Y(B), cirq.Z(A) * cirq.Z(B)])]


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_deferring_keeps_the_mean_over_all_results(seed, noisy, pure):
    operations, observables = random_operations(seed, noisy)
    loaded = from_json(to_json(flat_circuit(operations)))
    deferred, _ = defer_measurements(loaded.all_operations(), observables, pure=pure)
    expected = branching_values(operations, observables, QUBITS)
    np.testing.assert_allclose(cirq_values(deferred, observables), expected, atol=1e-8)


OPENING = [cirq.ry(1.0)(A), cirq.measure(A, key="m"), cirq.X(B).with_classical_controls("m")]


@pytest.mark.parametrize(
    ("rest", "observable", "spares", "channels"),
    [
        ([], cirq.Z(B), 0, 0),
        ([cirq.CNOT(A, C), cirq.H(B)], cirq.Z(A) * cirq.X(B), 0, 0),
        ([cirq.H(A)], cirq.Z(B), 0, 0),
        ([cirq.H(A)], cirq.Z(A), 0, 1),
        ([], cirq.X(A), 0, 1),
        ([cirq.H(A), cirq.X(C).with_classical_controls("m")], cirq.Z(A), 1, 0),
    ],
)
def test_deferring_adds_only_what_is_needed(rest, observable, spares, channels):
    deferred = defer_measurements(OPENING + rest, [observable])
    assert (len(deferred.spares), sum(not is_gate(each) for each in deferred.operations)) == (
        spares,
        channels,
    )
    assert all(map(is_gate, defer_measurements(OPENING + rest, [observable], pure=True).operations))


def test_a_measured_qubit_is_reset_without_a_channel():
    operations = [*OPENING, cirq.reset(A), cirq.CNOT(B, A)]
    deferred, _ = defer_measurements(operations, [cirq.Z(A)], pure=True)
    assert all(map(is_gate, deferred))
    np.testing.assert_allclose(cirq_values(deferred, [cirq.Z(A)]), np.cos(1))


def test_noise_reaches_results_and_conditional_gates():
    deferred, _ = defer_measurements(Noise(cirq.bit_flip(0.05), readout=0.1).apply(OPENING), [cirq.Z(B)])
    np.testing.assert_allclose(cirq_values(deferred, [cirq.Z(B)]), np.cos(1) * 0.9 * 0.8 * 0.9)


def test_a_pauli_measurement_reads_a_parity():
    parity = cirq.PauliMeasurementGate(-cirq.DensePauliString("XX"), key="m")
    given = flat_circuit([cirq.ry(1.0).on_each(A, B), parity(A, B), cirq.X(C).with_classical_controls("m")])
    observables = [cirq.Z(C), cirq.Z(A) * cirq.Z(B), cirq.Z(A)]
    deferred, _ = defer_measurements(given.all_operations(), observables)
    np.testing.assert_allclose(
        cirq_values(deferred, observables), [-(np.sin(1) ** 2), np.cos(1) ** 2, 0], atol=1e-8
    )


def test_a_repeated_sub_circuit_reads_its_own_results():
    repeated = cirq.CircuitOperation(cirq.FrozenCircuit(OPENING), repetitions=2, use_repetition_ids=True)
    deferred, _ = defer_measurements(from_json(to_json(cirq.Circuit(repeated))).all_operations(), [cirq.Z(B)])
    np.testing.assert_allclose(
        cirq_values(deferred, [cirq.Z(B)]), branching_values(OPENING * 2, [cirq.Z(B)], QUBITS)
    )


DYNAMIC = [
    *cirq.ry(2.0).on_each(A, B),
    cirq.measure(A, B, key="c", invert_mask=(False, True)),
    cirq.H(A),
    (cirq.ISWAP(A, C) ** 0.7).with_classical_controls(sympy.Eq(sympy.Symbol("c"), 2)),
    cirq.reset(B).with_classical_controls("c"),
    cirq.measure(A, key="2 if"),
    cirq.ry(1.0)(C).with_classical_controls("2 if"),
]
READ = [cirq.Z(B), cirq.Z(C)]


@pytest.mark.parametrize("form", ["qiskit", "qasm2", "qasm3", "json"])
def test_exports_keep_the_measurements(form):
    aer = pytest.importorskip("qiskit_aer").AerSimulator(seed_simulator=0)
    operations = DYNAMIC + [cirq.X(B).with_classical_controls("c", "2 if")] * (form != "qasm2")
    circuit, shots = cirq.Circuit(operations), 4000
    expected = branching_values(operations, READ, QUBITS)
    if form == "json":
        *read, last = cirq.read_json(json_text=to_cirq_json(circuit, READ)).all_operations()
        assert last == cirq.measure(B, C, key="c")
        np.testing.assert_allclose(branching_values(read, READ, QUBITS), expected, atol=1e-8)
        return
    if form == "qiskit":
        program = to_qiskit(circuit + cirq.Moment(cirq.measure(B, C, key="last")))
    else:
        program = {"qasm2": qasm2, "qasm3": qasm3}[form].loads(to_qasm(circuit, READ, int(form[-1])))
    rows = (
        aer.run(transpile(program, aer, optimization_level=0), shots=shots, memory=True).result().get_memory()
    )
    signs = [[1 - 2 * int(bit) for bit in row.split()[0][::-1]] for row in rows]
    np.testing.assert_allclose(np.mean(signs, 0), expected, atol=3.5 / np.sqrt(shots))


def test_the_estimator_takes_measurements():
    np.testing.assert_allclose(estimate([cirq.Circuit(OPENING)], cirq.Z(B)), [[np.cos(1)]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: defer_measurements(OPENING[::-1], READ), "no earlier measurement"),
        (
            lambda: defer_measurements([cirq.measure(*line(13), key="m"), OPENING[2]], READ),
            "at most 12 measured bits",
        ),
        (
            lambda: to_qasm(cirq.Circuit(DYNAMIC, cirq.X(B).with_classical_controls("c", "2 if")), READ),
            "use version 3",
        ),
        (lambda: to_qiskit(cirq.Circuit(Noise(readout=0.1).apply(OPENING))), "without noise"),
    ],
)
def test_bad_measurements_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
