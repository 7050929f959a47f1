import cirq
import numpy as np
import pytest
import sympy
from gate_zoo import GATES
from scipy.stats import entropy

from tfq_qnn import QCNN, CircuitLayer, Quanv2D
from tfq_qnn.analysis import entangling_capability, expressibility, gradient_variance, trend
from tfq_qnn.circuits import line

Q, T = line(4), sympy.symbols("t:8")
TURNS = [cirq.rx(t).on(qubit) for t, qubit in zip(T, Q, strict=False)]
SIM_1 = cirq.Circuit(TURNS, [cirq.rz(t).on(qubit) for t, qubit in zip(T[4:], Q, strict=True)])
SIM_9 = cirq.Circuit(cirq.H.on_each(Q), map(cirq.CZ, Q, Q[1:]), TURNS)


@pytest.mark.parametrize(("circuit", "divergence", "entanglement"), [(SIM_1, 0.30, 0), (SIM_9, 0.68, 1)])
def test_the_values_of_sim_et_al(circuit, divergence, entanglement):
    layer = CircuitLayer(circuit, cirq.Z(Q[0]))
    found = expressibility(layer)
    # Their figure comes from as many pairs, and so has the same error.
    assert abs(found.value - divergence) < 2 * np.sqrt(2) * found.error < 0.2 * divergence
    assert entangling_capability(layer).value == pytest.approx(entanglement, abs=1e-9)


def test_the_error_is_the_spread_over_seeds():
    layer = CircuitLayer(cirq.Circuit(TURNS[:2], cirq.CZ(*Q[:2])), cirq.Y(Q[0]))
    for measure in expressibility, entangling_capability, gradient_variance:
        values, errors = np.transpose([measure(layer, draws=300, seed=seed) for seed in range(20)])
        assert 0.6 < values.std(ddof=1) / errors.mean() < 1.6


def cirq_states(layer, x, weights, **options):
    for row in weights:
        all_weights = layer.get_weights()[0]
        all_weights.reshape(-1, len(row))[options.get("filter", 0)] = row
        layer.set_weights([all_weights])
        yield cirq.defer_measurements(layer.to_cirq(x, **options)).final_state_vector()


@pytest.mark.parametrize(
    ("make", "x", "options"),
    [
        (lambda: QCNN(3, conv="hur7", pool="hur"), [0.2, 0.9, 0.4], {}),
        (lambda: QCNN(2, encoder="state"), np.array([1, 1j, 0, -1]) / np.sqrt(3), {}),
        (lambda: Quanv2D(2, encoder="frqi", rotations=5), [[0.1, 0.5], [0.7, 1]], {"filter": 1}),
    ],
)
def test_the_measures_of_states_agree_with_cirq(make, x, options):
    layer, draws = make(), 6
    count = layer.get_weights()[0].shape[-1]
    weights = np.random.default_rng(0).uniform(0, 2 * np.pi, (2 * draws, count))
    states = np.array(list(cirq_states(layer, x, weights, **options)))
    qubits = states.shape[1].bit_length() - 1
    blochs = [[cirq.bloch_vector_from_state_vector(state, q) for q in range(qubits)] for state in states]
    found = entangling_capability(layer, x, draws=2 * draws, **options)
    assert found.value == pytest.approx(1 - 3 * np.mean(np.square(blochs)), abs=1e-5)
    fidelities = np.abs((states[::2].conj() * states[1::2]).sum(axis=1)) ** 2
    counts, edges = np.histogram(fidelities, 75, (0, 1))
    expected = entropy(counts, -np.diff((1 - edges) ** (2**qubits - 1)))
    assert expressibility(layer, x, draws=draws, **options).value == pytest.approx(expected)


def test_a_wide_circuit_that_hardly_moves_has_the_largest_divergence():
    layer = CircuitLayer(cirq.Circuit(cirq.rz(T[0]).on_each(line(10))), cirq.Z(Q[0]))
    assert expressibility(layer, draws=10).value == pytest.approx(1023 * np.log(75))


def test_gradient_variances_known_in_closed_form():
    # The outputs are cos(t0) and the product of all four cosines.
    observables = [cirq.Z(Q[0]), cirq.PauliString(cirq.Z.on_each(Q))]
    layer = CircuitLayer(cirq.Circuit(TURNS), observables, shots=10)
    before = layer.get_weights()
    for options, expected in ({"weight": 0}, 1 / 2), ({"weight": 1}, 0), ({}, 1 / 8), ({"output": 1}, 1 / 16):
        value, error = gradient_variance(layer, draws=2000, **options)
        assert abs(value - expected) <= 3 * error <= 0.1 * expected
    shrunk = gradient_variance(layer.replace(noise=0.3)).value / gradient_variance(layer).value
    assert shrunk == pytest.approx((1 - 4 * 0.3 / 3) ** 2)
    assert gradient_variance(layer, weight=0, between=(-0.01, 0.01)).value == pytest.approx(1e-4 / 3, rel=0.2)
    np.testing.assert_array_equal(layer.get_weights(), before)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Quanv2D(2, encoder="neqr", rotations=4),
        lambda: Quanv2D(1, encoder="angle", mix_channels=True, channels=2, noise=0.01),
        lambda: QCNN(3, pool="measure", encoder="amplitude", observables="probabilities"),
        lambda: QCNN(3, encoder="state", shots=10, gradient="parameter_shift"),
    ],
)
def test_every_kind_of_layer_is_measured_without_a_sample(make):
    results = trend(lambda size: make(), [1], draws=8).results
    assert list(results) == ["expressibility", "entangling_capability", "gradient_variance"]
    assert all(0 <= each.value < np.inf for (each,) in results.values())


def test_a_device_shrinks_the_gradients_of_each_filter():
    pytest.importorskip("qiskit_ibm_runtime")
    layer = Quanv2D(2, (1, 2), encoder="angle", rotations=4, seed=0)
    routed = layer.replace(device="fake_manila")
    for number in 0, 1:
        noisy, exact = (gradient_variance(each, filter=number, draws=20).value for each in (routed, layer))
        assert 0.5 * exact < noisy < exact


def test_a_trend_plots_the_decay_of_a_global_cost():
    def make(qubits):
        turns = [cirq.rx(t).on(qubit) for t, qubit in zip(T, line(qubits), strict=False)]
        return CircuitLayer(cirq.Circuit(turns), cirq.PauliString(cirq.Z.on_each(line(qubits))))

    (axes,) = trend(make, [1, 3, 5], measures=[gradient_variance], draws=1000).plot().axes
    assert (axes.get_yscale(), axes.get_xlabel()) == ("log", "qubits")
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [(1, 1 / 2), (3, 1 / 8), (5, 1 / 32)], rtol=0.2)


@pytest.mark.parametrize(
    ("more", "options", "cause"),
    [
        ([cirq.depolarize(0.1).on(Q[0])], {}, "pure states"),
        ([cirq.measure(Q[0], key="m"), cirq.H(Q[0])], {}, "pure states"),
        (cirq.H.on_each(line(30)), {}, "at most"),
        ([], {"draws": 10**9}, "draws"),
        ([], {"between": (1, 0)}, "`between`"),
        ([], {"filter": 1}, "filter"),
    ],
)
def test_what_has_no_meaning_is_refused(more, options, cause):
    with pytest.raises(ValueError, match=cause):
        expressibility(CircuitLayer(cirq.Circuit(TURNS, more), cirq.Z(Q[0])), **options)


@pytest.mark.parametrize("name", GATES)
def test_every_gate_is_undone_rightly(name):
    def circuit(s, t, u):
        gate = GATES[name](s, t)
        acting = cirq.GateOperation(gate, line(6)[: cirq.num_qubits(gate)])
        return cirq.Circuit(cirq.ry(u + s * t).on_each(Q[0], *acting.qubits[1:]), acting)

    layer = CircuitLayer(circuit(*T[:3]), cirq.Z(Q[0]))
    weights = np.random.default_rng(0).uniform(0, 0.5, (4, 3))
    states = np.array([circuit(*row).final_state_vector(dtype=complex) for row in weights.tolist()])
    fidelities = np.abs((states[::2].conj() * states[1::2]).sum(axis=1)) ** 2
    counts, edges = np.histogram(fidelities, 1000, (0, 1))
    expected = entropy(counts, -np.diff((1 - edges) ** (states.shape[1] - 1)))
    assert expressibility(layer, draws=2, between=(0, 0.5), bins=1000).value == pytest.approx(expected)
