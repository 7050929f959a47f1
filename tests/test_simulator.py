"""The engine through NumPy."""

import pickle

import cirq
import numpy as np
import pytest
import sympy
from reference import cirq_values, finite_differences, random_circuit
from scipy.optimize import minimize

from tfq_qnn import Simulator, TooCostlyError

A, B = sympy.symbols("a b")
Q = cirq.q(0)


@pytest.mark.parametrize("method", [None, "state", "transfer"])
def test_values_and_gradients(method):
    operations, observables, inputs, _ = random_circuit(3)
    simulator = Simulator(cirq.Circuit(operations), observables, inputs, method=method)
    rng = np.random.default_rng(0)
    w, x, upstream = (rng.normal(size=shape) for shape in (len(simulator.symbols), (2, 3), (2, 3)))
    values, of_w, of_x = simulator.gradient(w, x, upstream)
    expected = cirq_values(
        operations, observables, dict(zip([*inputs, *simulator.symbols], [*x[1], *w], strict=True))
    )
    np.testing.assert_allclose(values[1], expected, atol=1e-10)
    np.testing.assert_allclose(simulator(w, x), values, atol=1e-12)
    np.testing.assert_allclose(
        of_w, finite_differences(lambda w: np.sum(upstream * simulator(w, x)), w), atol=1e-5
    )
    np.testing.assert_allclose(
        of_x, finite_differences(lambda x: np.sum(upstream * simulator(w, x)), x), atol=1e-5
    )


def test_hessian():
    simulator = Simulator(cirq.Circuit(cirq.rx(A)(Q), cirq.ry(B)(Q)), cirq.Z(Q))
    np.testing.assert_allclose(
        simulator.hessian([0.1, 0.2]), [[-0.975170, 0.019834], [0.019834, -0.975170]], atol=1e-6
    )


def test_scipy_finds_a_ground_state():
    a, b = cirq.LineQubit.range(2)
    energy = -cirq.Z(a) * cirq.Z(b) - 0.5 * (cirq.X(a) + cirq.X(b))
    t = sympy.symbols("t:4")
    circuit = cirq.Circuit(
        cirq.ry(t[0])(a), cirq.ry(t[1])(b), cirq.CNOT(a, b), cirq.ry(t[2])(a), cirq.ry(t[3])(b)
    )
    simulator = Simulator(circuit, energy)
    found = minimize(lambda w: simulator.gradient(w)[:2], [0.1, 0.2, 0.3, 0.4], jac=True)
    assert found.fun == pytest.approx(np.linalg.eigvalsh(energy.matrix())[0], abs=1e-8)


def test_complex_states_and_noise():
    simulator = Simulator(cirq.Circuit(cirq.rx(A)(Q)), cirq.Z(Q), encoder="state", noise=0.03)
    state = np.array([[0.6, 0.8j]])
    values, _, of_state = simulator.gradient([0.4], state)
    turn = cirq.unitary(cirq.rx(0.4))
    observable = (1 - 4 / 3 * 0.03) * turn.conj().T @ np.diag([1, -1]) @ turn
    assert values[0, 0] == pytest.approx((state[0].conj() @ observable @ state[0]).real)
    np.testing.assert_allclose(of_state[0], 2 * observable @ state[0], atol=1e-12)


def test_symbols_sort_as_numbers_do():
    circuit = cirq.Circuit(cirq.rx(sympy.Symbol(name))(Q) for name in ("t10", "t2", "x"))
    assert [symbol.name for symbol in Simulator(circuit, cirq.Z(Q), "x").symbols] == ["t2", "t10"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.1, 0.2], [[0.0]]), "1 finite real numbers"),
        (([np.nan], [[0.0]]), "1 finite real numbers"),
        (([0.1],), "pass `x`"),
        (([0.1], [0.0]), "add a batch axis"),
        (([0.1], [[np.inf]]), "finite values"),
        (([0.1], [[1j]]), "encoder='state'"),
        (([0.1], [[0.0]], [1, 2]), "`upstream`"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Simulator(cirq.Circuit(cirq.rx(A * B)(Q)), cirq.Z(Q), [B]).gradient(*arguments)


@pytest.mark.parametrize("method", ["state", "transfer"])
def test_a_hessian_is_finite_where_only_an_input_has_an_infinite_slope(method):
    simulator = Simulator(cirq.Circuit(cirq.ry(A + sympy.acos(B))(Q)), cirq.Z(Q), [B], method=method)
    np.testing.assert_allclose(simulator.hessian([2.0], [[1.0]]), [[-np.cos(2)]])


@pytest.mark.parametrize("observables", [cirq.Z(cirq.q("a")), [cirq.Z(Q), cirq.Z(cirq.GridQubit(0, 0))]])
def test_observables_on_the_wrong_qubits_are_refused(observables):
    with pytest.raises(ValueError, match="which the circuit does not use"):
        Simulator(cirq.Circuit(cirq.rx(A)(Q)), observables)


def test_the_identity_is_an_observable_and_a_gate_is_not():
    circuit = cirq.Circuit(cirq.rx(A)(Q))
    assert Simulator(circuit, cirq.I(Q))([1.0]) == pytest.approx(1)
    for wrong in cirq.Z, cirq.H(Q), [cirq.Z(Q), 1.5j]:
        with pytest.raises(ValueError, match="bservable"):
            Simulator(circuit, wrong)


@pytest.mark.parametrize("observables", ["probabilities", [cirq.Z(Q) + 2 * cirq.Y(Q), cirq.Z(Q)]])
def test_it_can_be_sent_to_another_process(observables):
    simulator = Simulator(cirq.Circuit(cirq.rx(A * B)(Q)), observables, [B], noise=0.1)
    copy = pickle.loads(pickle.dumps(simulator))
    np.testing.assert_array_equal(copy([0.3], [[2.0]]), simulator([0.3], [[2.0]]))


def test_a_raised_memory_limit_counts_at_the_next_run(monkeypatch):
    monkeypatch.setenv("TFQ_QNN_MEMORY_GB", "1e-9")
    simulator = Simulator(cirq.Circuit(cirq.rx(A)(Q)), cirq.Z(Q))
    with pytest.raises(TooCostlyError):
        simulator([1.0])
    monkeypatch.delenv("TFQ_QNN_MEMORY_GB")
    assert simulator.gradient([1.0], upstream=[2.0]).weights == pytest.approx(-2 * np.sin(1))
    assert simulator.plan.multiply_adds > 0
