"""The engine through NumPy."""

import cirq
import numpy as np
import pytest
import sympy
from reference import cirq_values, finite_differences, random_circuit
from scipy.optimize import minimize

from tfq_qnn import Simulator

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
