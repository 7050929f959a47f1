"""Every method against Cirq, and its gradients against finite differences, on both runtimes."""

import cirq
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from reference import cirq_values, finite_differences, random_circuit

from tfq_qnn.engine import NUMPY, Engine, JointOutcomes, SparseState, TooCostlyError
from tfq_qnn.engine.methods import state as state_method


def on_every_runtime(computation, *arrays):
    """The results for a few samples, after checking that both runtimes and all kinds of chunk agree."""
    results = computation.graph(NUMPY, [np.asarray(array, computation.dtype) for array in arrays])
    tolerance = 2e-5 if computation.dtype == np.float32 else 1e-10
    for copies in (1, 17, 700):
        if copies * computation.plan.tensors[computation.plan.inputs[1]].size > 10**5:
            continue
        repeated = [np.tile(array, (copies, 1)) if np.ndim(array) == 2 else array for array in arrays]
        for found, result in zip(computation.native(repeated), results, strict=True):
            found = found[-len(result) :] if result.ndim == 2 else found / copies
            np.testing.assert_allclose(found, result, atol=tolerance * (1 + np.abs(result).max(initial=0)))
    return results


def assert_matches_cirq(operations, observables, inputs, weights, seed=0, **options):
    qubits = sorted({q for op in operations for q in op.qubits}.union(*(o.qubits for o in observables)))
    engine = Engine([(operations, observables)], qubits, inputs, weights, **options)
    rng = np.random.default_rng(seed)
    shapes = (2, len(inputs)), len(weights), (2, len(observables))
    x, w, mix = (rng.uniform(-1, 1, shape) for shape in shapes)

    def expected(x, w):
        rows = [dict(zip([*inputs, *weights], [*row, *w], strict=True)) for row in x]
        return np.array([cirq_values(operations, observables, row) for row in rows])

    np.testing.assert_allclose(on_every_runtime(engine.exact, w, x)[0], expected(x, w), atol=1e-5)
    of_w, of_x = on_every_runtime(engine.exact.gradient((0, 1)), w, x, mix)
    # A random direction tests every entry at the price of two simulations.
    dx, dw = rng.normal(size=x.shape), rng.normal(size=w.shape)
    slope = finite_differences(lambda t: np.sum(expected(x + t * dx, w + t * dw) * mix), 0.0, 1e-5)
    assert np.sum(of_x * dx) + np.sum(of_w * dw) == pytest.approx(slope, rel=1e-4, abs=1e-4)
    return engine


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("method", "qubits"), [("state", 4), ("state", 11), ("transfer", 4)])
def test_random_circuits(method, qubits, seed):
    assert_matches_cirq(*random_circuit(seed, qubits, 5 * qubits), seed, method=method)


def test_noisy_random_circuit():
    assert_matches_cirq(*random_circuit(4, noisy=True, gates=22))


def test_double_precision():
    assert_matches_cirq(*random_circuit(5, qubits=9, gates=40), dtype=np.float64)


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 40))
def test_the_runtimes_agree_on_any_circuit(seed, qubits, gates):
    operations, observables, inputs, weights = random_circuit(seed, qubits + 1, gates, noisy=qubits < 4)
    engine = Engine([(operations, observables)], cirq.LineQubit.range(qubits + 1), inputs, weights)
    rng = np.random.default_rng(seed)
    arrays = (rng.uniform(-1, 1, shape) for shape in (12, (1, 3), (1, 3)))
    on_every_runtime(engine.exact.gradient((0, 1), with_values=True), *arrays)


@pytest.mark.parametrize("outputs", [1, 2])
def test_observables_that_stay_diagonal_on_dropped_qubits(monkeypatch, outputs):
    monkeypatch.setattr(state_method, "_OPERATOR_WIDTHS", (2,))
    offer = state_method.StateMethod.candidates
    offered = []

    def only_with_controls(self, head):
        offered.extend(candidate for candidate in offer(self, head) if candidate.controls)
        return offered

    monkeypatch.setattr(state_method.StateMethod, "candidates", only_with_controls)
    qubits = cirq.LineQubit.range(8)
    inputs, weights = sympy.symbols("x:8"), sympy.symbols("t:8")
    a, b, c, d, *_ = qubits
    operations = [
        *(cirq.ry(x + 1).on(qubit) for x, qubit in zip(inputs, qubits, strict=True)),
        *(cirq.ISWAP(*qubits[i : i + 2]) ** weights[i] for i in reversed(range(7))),
        cirq.CZ(c, a),
        cirq.CZ(d, b) ** weights[7],
        cirq.ISWAP(a, b) ** weights[2],
    ]
    assert_matches_cirq(
        operations, [cirq.X(a) * cirq.Z(b), cirq.Y(b)][:outputs], inputs, weights, method="state"
    )
    assert [candidate.controls for candidate in offered] == [[2, 3]]


@pytest.mark.parametrize("seed", range(2))
def test_pauli_strings_on_a_noisy_product_state(seed):
    operations, observables, inputs, weights = random_circuit(seed, qubits=3, gates=10, noisy=True)
    later = [cirq.resolve_parameters(op, dict.fromkeys(inputs, 0.4)) for op in operations[3:]]
    early = [*operations[:3], cirq.amplitude_damp(0.2)(cirq.q(1)), cirq.rx(inputs[0] * weights[0])(cirq.q(1))]
    assert_matches_cirq(early + later, observables, inputs, weights, method="pauli")


@pytest.mark.parametrize(("method", "noisy"), [("pauli", True), ("state", False), ("transfer", True)])
@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("flip_mask", [0, 0b1100])
def test_sparse_states(method, noisy, is_complex, flip_mask):
    operations, observables, inputs, weights = random_circuit(7, gates=8, noisy=noisy)
    operations = [cirq.resolve_parameters(op, dict.fromkeys(inputs, 0.4)) for op in operations]
    qubits, support, rng = cirq.LineQubit.range(4), np.array([1, 2, 0]), np.random.default_rng(0)
    amplitudes = rng.normal(size=(3, 3)) + 1j * is_complex * rng.normal(size=(3, 3))
    amplitudes /= np.linalg.norm(amplitudes, axis=1, keepdims=True)
    flips, w = bool(flip_mask) * rng.integers(4, size=(3, 3)), rng.normal(size=len(weights))
    state = SparseState(support, flip_mask, is_complex)
    engine = Engine([(operations, observables)], qubits, [], weights, state=state, method=method)
    rows = np.hstack([amplitudes.real, *[amplitudes.imag] * is_complex, *[flips] * bool(flip_mask)])
    [values] = on_every_runtime(engine.exact, w, rows)
    on_every_runtime(engine.exact.gradient((0, 1)), w, rows, values)
    for row, amplitude, flip in zip(values, amplitudes, flips, strict=True):
        vector = np.zeros(16, complex)
        vector[support ^ 4 * flip] = amplitude
        expected = cirq.DensityMatrixSimulator(dtype=np.complex128).simulate_expectation_values(
            cirq.Circuit(operations), observables, dict(zip(weights, w, strict=True)), qubits, vector
        )
        np.testing.assert_allclose(row, np.real(expected), atol=1e-5)


@pytest.mark.parametrize(("method", "gates"), [("pauli", 3), ("state", 25), ("transfer", 25)])
def test_probabilities(method, gates):
    operations, _, inputs, weights = random_circuit(2, gates=gates)
    qubits, point = cirq.LineQubit.range(4), np.random.default_rng(0).normal(size=15)
    engine = Engine(
        [(operations, JointOutcomes([qubits[2], qubits[0]]))], qubits, inputs, weights, method=method
    )
    bound = cirq.resolve_parameters(
        cirq.Circuit(operations), dict(zip([*inputs, *weights], point, strict=True))
    )
    joint = np.abs(bound.final_state_vector(qubit_order=qubits).reshape(2, 2, 2, 2)) ** 2
    [values] = on_every_runtime(engine.exact, point[3:], point[None, :3])
    np.testing.assert_allclose(values[0], joint.sum((1, 3)).T.ravel(), atol=1e-5)
    assert values.min() >= 0


def test_every_function_of_an_angle():
    (x, t), qubits = sympy.symbols("x t"), cirq.LineQubit.range(3)
    u = x * t / 2
    plain = (f(u) for f in (sympy.sin, sympy.cos, sympy.tan, sympy.asin, sympy.acos, sympy.atan, sympy.tanh))
    angles = [*plain, sympy.exp(u), sympy.log(2 + u), sympy.Abs(u), x**3, 1 / (2 + t), (2 + x) ** t, 2**t]
    operations = [(cirq.rx, cirq.ry)[i % 2](angle).on(qubits[i % 3]) for i, angle in enumerate(angles)]
    assert_matches_cirq(operations, [cirq.Z(qubit) for qubit in qubits], [x], [t])


def test_a_power_of_zero_or_of_a_negative_number():
    (x, t), q = sympy.symbols("x t"), cirq.q(0)
    exact = Engine([([cirq.rx(x**t).on(q)], [cirq.Y(q)])], [q], [x], [t]).exact
    bases = np.array([[0], [-0.5], [0.5]])
    values, of_t = on_every_runtime(exact.gradient((0,), with_values=True), [3.0], bases, [[1], [0], [0]])
    np.testing.assert_allclose(values, -np.sin(bases**3), atol=1e-6)
    assert of_t == 0


def test_wide_gates_and_named_qubits():
    qubits = cirq.NamedQubit.range(7, prefix="q")
    x, t = sympy.symbols("x t")
    operations = [
        *cirq.ry(2 * x + 2).on_each(qubits),
        cirq.ControlledGate(cirq.Z**t, control_values=[1, 1, 1, 1, 1]).on(*qubits[:6]),
        cirq.MatrixGate(cirq.testing.random_unitary(64, random_state=0)).on(*qubits[1:]),
        cirq.global_phase_operation(1j),
    ]
    assert_matches_cirq(operations, [cirq.X(qubits[5]), cirq.Z(qubits[6])], [x], [t])


def test_circuits_that_need_different_methods_keep_their_order():
    deep, observables, inputs, weights = random_circuit(5, qubits=3, gates=8)
    circuits = [(deep[:3], observables), ([*deep, deep[0]], observables[:2]), ([], observables[:1])]
    engine = Engine(circuits, cirq.LineQubit.range(3), inputs, weights, dtype=np.float64)
    point = np.random.default_rng(0).normal(size=15)
    values = dict(zip([*inputs, *weights], point, strict=True))
    assert len(engine.summary.methods) >= 2
    expected = np.concatenate([cirq_values(*circuit, values) for circuit in circuits])
    np.testing.assert_allclose(
        on_every_runtime(engine.exact, point[3:], point[None, :3])[0][0], expected, atol=1e-10
    )


def test_second_derivatives_are_the_gradient_of_the_gradient():
    operations, observables, inputs, weights = random_circuit(1)
    first = Engine([(operations, observables)], cirq.LineQubit.range(4), inputs, weights, dtype=float).exact
    first = first.gradient((0, 1))
    rng = np.random.default_rng(0)
    point, change, mix = ([rng.normal(size=shape) for shape in (12, (2, 3), (2, 3))] for _ in range(3))

    def projected(t):
        slopes = first.native([at + t * step for at, step in zip(point, change, strict=True)])
        return sum(np.sum(slope * weight) for slope, weight in zip(slopes, mix, strict=False))

    second = on_every_runtime(first.gradient((0, 1, 2)), *point, *mix[:2])
    along = sum(np.sum(slope * step) for slope, step in zip(second, change, strict=True))
    assert along == pytest.approx(finite_differences(projected, 0.0, 1e-5), rel=1e-6)


def test_data_angles_of_any_size_are_exact_to_rounding():
    x, q = sympy.Symbol("x"), cirq.q(0)
    engine = Engine([([cirq.rx(x).on(q)], [cirq.Z(q), cirq.Y(q)])], [q], [x], [])
    angles = np.float32([*np.linspace(-7, 7, 2001), *np.logspace(-20, 30, 500)])[:, None]
    expected = np.hstack([np.cos(angles, dtype=float), -np.sin(angles, dtype=float)])
    np.testing.assert_allclose(engine.exact.native([[], angles])[0], expected, atol=1e-7)


@pytest.mark.parametrize(
    ("operation", "observable", "message"),
    [
        (cirq.rx(sympy.Symbol("stray")).on(cirq.q(0)), cirq.Z(cirq.q(0)), "stray"),
        (cirq.H(cirq.q(0)), 1j * cirq.Z(cirq.q(0)), "real coefficients"),
    ],
)
def test_bad_circuits_are_refused(operation, observable, message):
    with pytest.raises(ValueError, match=message):
        Engine([([operation], [observable])], [cirq.q(0)], [], [])


def test_a_method_that_cannot_serve_says_so():
    operations, observables, inputs, weights = random_circuit(4, noisy=True)
    engine = Engine([(operations, observables)], cirq.LineQubit.range(4), inputs, weights, method="state")
    with pytest.raises(TooCostlyError, match="the state network method takes no noise"):
        engine.computation()
