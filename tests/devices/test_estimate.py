"""`estimate` and `resources` on local simulators."""

import sys
from types import SimpleNamespace
from unittest.mock import Mock

import cirq
import numpy as np
import pytest
import sympy
from common_cases import OBSERVABLES, Q, bound_circuits
from qiskit.primitives import BackendEstimatorV2, StatevectorEstimator

from tfq_qnn import QCNN, CircuitLayer, Quanv2D, circuits
from tfq_qnn.circuits import (
    FRQI,
    NEQR,
    as_noise,
    controlled,
    elementary,
    line,
    to_qiskit,
)
from tfq_qnn.devices import JobError, Resources, estimate, get_device, resources

RANDOM = np.random.default_rng(0)
RING, FILTERS = bound_circuits(RANDOM)
PATCHES = RANDOM.random((3, 2, 2, 1))[[2, 0, 2, 1, 0]]


def exact(circuit, observables=OBSERVABLES):
    simulator = cirq.DensityMatrixSimulator(dtype=np.complex128)
    return np.real(simulator.simulate_expectation_values(circuit, observables, qubit_order=Q))


class Recording(StatevectorEstimator):
    def __init__(self):
        super().__init__()
        self.calls = []

    def run(self, pubs, *, precision=None):
        self.calls.append((pubs, precision))
        return super().run(pubs)


def test_resources_as_written():
    gates = [cirq.H(Q[0]), cirq.H(Q[1]), controlled(cirq.X, Q[2], Q[:2]), cirq.X(Q[0])]
    assert resources(cirq.Circuit(as_noise(0.1).apply(gates), cirq.measure(Q[2]))) == Resources(3, 3, 4, 1)
    assert resources(elementary(cirq.Circuit(gates))).two_qubit_gates == 6
    assert resources(RING).depth == to_qiskit(RING).depth()


def test_the_default_estimator_is_exact():
    circuits = [RING, *FILTERS, cirq.Circuit(cirq.X(Q[3]))]
    np.testing.assert_allclose(estimate(circuits, OBSERVABLES), [exact(each) for each in circuits], atol=1e-8)
    assert estimate([], OBSERVABLES).shape == (0, 3)


def test_aer_is_exact_and_runs_channels():
    pytest.importorskip("qiskit_aer")
    circuits = [RING, *FILTERS]
    np.testing.assert_allclose(
        estimate(circuits, OBSERVABLES, device="aer"), [exact(each) for each in circuits], atol=1e-6
    )
    noisy = cirq.Circuit(as_noise(cirq.amplitude_damp(0.1)).apply(FILTERS[0]))
    np.testing.assert_allclose(
        estimate([noisy], OBSERVABLES, device="aer", seed=0)[0], exact(noisy), atol=0.06
    )


def test_a_fake_device_follows_the_layout():
    pytest.importorskip("qiskit_ibm_runtime")
    device = get_device("fake_manila")
    # A star does not fit the device's line, so the qubits must move.
    star = cirq.Circuit(cirq.X(Q[0]), cirq.ry(1.0)(Q[3]), cirq.H(Q[1]), [cirq.CNOT(Q[3], q) for q in Q[:3]])
    observables = [cirq.Z(q) for q in Q]
    values = estimate([star], observables, device=device, precision=0.02, seed=0)
    np.testing.assert_allclose(values[0], exact(star, observables), atol=0.2)
    assert resources(star, device).two_qubit_gates > resources(star).two_qubit_gates
    with pytest.raises(ValueError, match="needs 6 qubits; fake_manila has 5"):
        resources(cirq.Circuit(cirq.H.on_each(line(6))), device)
    with pytest.raises(ValueError, match=r"'manilla'.*'fake_manila'"):
        get_device("manilla")


def test_an_old_aer_runs_apart_from_tensorflow(monkeypatch):
    aer = pytest.importorskip("qiskit_aer")
    monkeypatch.setattr(aer, "__version__", "0.17.2")
    monkeypatch.setitem(sys.modules, "tensorflow", sys.modules.get("tensorflow"))
    monkeypatch.setattr(aer.AerSimulator, "run", lambda *args, **options: pytest.fail("It would crash."))
    np.testing.assert_allclose(estimate([RING], OBSERVABLES, device="aer")[0], exact(RING), atol=1e-6)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "qiskit_aer", None)
    with pytest.raises(ImportError, match=r"tfq_qnn\[hardware\]"):
        get_device("aer")


def test_the_functions_are_also_among_the_circuits():
    assert (circuits.estimate, circuits.resources, circuits.get_device) == (estimate, resources, get_device)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: estimate([RING.with_noise(cirq.bit_flip(0.1))], OBSERVABLES), "device='aer'"),
        (lambda: estimate([RING], OBSERVABLES, precision=0), "positive"),
        (lambda: estimate([cirq.Circuit(cirq.X(Q[0]) ** sympy.Symbol("t"))], OBSERVABLES), "bound"),
        (lambda: estimate([RING], OBSERVABLES, Recording(), shots=10**8), "10,000,000 executions"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_nothing_is_sent_for_weights_that_are_not_finite():
    layer, estimator = Quanv2D(), Recording()
    layer.set_weights([layer.get_weights()[0] * np.nan])
    with pytest.raises(ValueError, match="not finite"):
        layer.estimate(PATCHES, estimator)
    assert not estimator.calls


@pytest.mark.parametrize("encoder", ["angle", "threshold", "frqi", "amplitude", NEQR(2)], ids=str)
def test_each_encoder_gives_the_layers_output(encoder):
    layer = Quanv2D(2, encoder=encoder, rotations=6, seed=1)
    np.testing.assert_allclose(layer.estimate(PATCHES), layer(PATCHES), atol=1e-5)
    assert layer.estimate(PATCHES[:0]).shape == (0, *layer(PATCHES).shape[1:])


def test_states_are_prepared_by_one_circuit_whose_symbols_are_its_own():
    x0 = sympy.Symbol("state_x0")
    qubits = cirq.NamedQubit.range(2, prefix="n")
    layer = CircuitLayer(
        cirq.Circuit(cirq.ry(x0)(qubits[0]), cirq.CNOT(*qubits)), "probabilities", encoder="state"
    )
    states = np.array(
        [[0, 0, 1, 0], *(cirq.testing.random_superposition(4, random_state=n) for n in range(2))]
    )
    np.testing.assert_allclose(layer.estimate(states), layer(states), atol=1e-5)


def test_an_estimator_gets_one_circuit_for_each_filter_and_each_distinct_input_once(capsys):
    layer, estimator = Quanv2D(2, shots=49, seed=1), Recording()
    np.testing.assert_allclose(
        layer.estimate(PATCHES, estimator), layer.replace(shots=None)(PATCHES), atol=1e-5
    )
    [(pubs, precision)] = estimator.calls
    assert [len(values) for _, _, values in pubs] == [3, 3] and np.ceil(1 / precision**2) == 49
    assert "6 circuits of 49 shots (294 executions)" in capsys.readouterr().err


def test_an_estimator_gets_bound_circuits_of_neqr():
    estimator = Recording()
    Quanv2D(encoder=NEQR(4), seed=1).estimate(PATCHES, estimator)
    assert [pub[0].num_parameters for pub in estimator.calls[0][0]] == [0, 0, 0]


@pytest.mark.parametrize("size", [2, 4])
def test_frqi_runs_on_an_estimator_without_a_device(size):
    aer = pytest.importorskip("qiskit_aer.primitives")
    layer, x = Quanv2D(1, size, encoder=FRQI(ancillas=False), seed=1), RANDOM.random((1, size, size, 1))
    np.testing.assert_allclose(layer.estimate(x, aer.EstimatorV2()), layer(x), atol=1e-5)


@pytest.mark.parametrize(
    ("encoder", "device"),
    [("angle", None), (NEQR(1), None), ("angle", "aer"), ("angle", "fake_manila")],
    ids=str,
)
def test_shots_are_the_layers_and_fresh_for_each_call_and_input(encoder, device):
    if device:
        pytest.importorskip("qiskit_ibm_runtime")
    layer, x = Quanv2D(encoder=encoder, rotations=8, shots=25, seed=1), np.tile(PATCHES[:1], (40, 1, 1, 1))
    first, second, again = (each.estimate(x, device=device) for each in (layer, layer, layer.replace()))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, second)
    np.testing.assert_allclose((first + 1) * 12.5, np.round((first + 1) * 12.5), atol=1e-4)
    both = np.concatenate([first, second])
    np.testing.assert_allclose(both.std(0), np.sqrt((1 - both.mean(0) ** 2) / 25), rtol=0.3, atol=0.02)


def test_shots_on_state_vectors_read_every_basis():
    np.testing.assert_allclose(estimate([RING], OBSERVABLES, shots=10**8, seed=0)[0], exact(RING), atol=1e-3)


@pytest.mark.parametrize("where", ["its calibration", "its device", "an estimator", "not yet routed"])
def test_shots_on_a_device_average_to_the_layers_values(where):
    runtime = pytest.importorskip("qiskit_ibm_runtime")
    layer = QCNN(4, readouts=2, observables=lambda q: [cirq.Z(q[0]), cirq.X(q[0]) * cirq.Y(q[1])], seed=1)
    routed, x = layer.replace(device="fake_manila"), PATCHES[:2].reshape(2, 4)
    options = {"precision": 0.004} | ({} if where == "its calibration" else {"device": "fake_manila"})
    if where == "an estimator":
        # Runtime's local mode would replace a fake device's errors by this simulator's.
        backend = pytest.importorskip("qiskit_aer").AerSimulator.from_backend(get_device("fake_manila"))
        routed, own = (
            layer.replace(device=backend),
            {"resilience_level": 0, "simulator": {"seed_simulator": 0}},
        )
        options = {"precision": 0.004, "estimator": runtime.EstimatorV2(backend, options=own)}
    found = (layer if where == "not yet routed" else routed).estimate(x, **options)
    np.testing.assert_allclose(found, routed(x), atol=0.016)
    assert np.abs(found - layer(x)).max() > 0.05


def test_a_route_is_not_sent_to_a_device_that_cannot_run_it():
    runtime = pytest.importorskip("qiskit_ibm_runtime")
    layer = Quanv2D(device="fake_manila", seed=1)
    with pytest.raises(ValueError, match="routed for fake_manila, and fake_prague has no"):
        layer.estimate(PATCHES, runtime.EstimatorV2(get_device("fake_prague")))
    np.testing.assert_allclose(
        layer.estimate(PATCHES, device="aer"), layer.replace(device=None)(PATCHES), atol=1e-5
    )


@pytest.mark.parametrize("device", [None, "fake_manila"])
def test_state_vectors_are_sent_no_reset(device):
    """They would return one random outcome, +1 or -1, where the mean is 0."""
    aer = pytest.importorskip("qiskit_aer.primitives")
    circuit, estimator = cirq.Circuit(cirq.H(Q[0]), cirq.CNOT(*Q[:2]), cirq.reset(Q[0])), Recording()
    with pytest.raises(ValueError, match="device='aer'"):
        estimate([circuit], [cirq.Z(Q[1])], estimator, device)
    assert not estimator.calls
    assert abs(estimate([circuit], [cirq.Z(Q[1])], aer.EstimatorV2(), device).item()) < 0.2


@pytest.mark.parametrize("how", ["device", "calibration", "estimator"])
def test_a_store_tells_simulators_of_one_name_apart(how, tmp_path):
    aer = pytest.importorskip("qiskit_aer")
    layer = CircuitLayer(cirq.Circuit(cirq.X(Q[0])), cirq.Z(Q[0]), shots=4000)
    for chance in (0.1, 0.4, 0.1):
        model = aer.noise.NoiseModel()
        model.add_all_qubit_quantum_error(
            aer.noise.pauli_error([("X", chance), ("I", 1 - chance)]), "measure"
        )
        backend = aer.AerSimulator(noise_model=model)
        own = layer.replace(device=backend) if how == "calibration" else layer
        options = {
            "device": {"device": backend},
            "estimator": {"estimator": BackendEstimatorV2(backend=backend)},
        }
        found = own.estimate(np.zeros((1, 0)), store=tmp_path, **options.get(how, {}))
        assert found.item() == pytest.approx(2 * chance - 1, abs=0.1)
    assert len(list(tmp_path.glob("*.json"))) == 2


def test_a_dry_run_for_a_device_does_not_answer_for_that_device(tmp_path, capsys):
    pytest.importorskip("qiskit_ibm_runtime")
    layer, x = Quanv2D(shots=100, seed=1), PATCHES[:1]
    layer.estimate(x, Recording(), "fake_manila", store=tmp_path)
    assert "to Recording in 1 job" in capsys.readouterr().err
    layer.estimate(x, BackendEstimatorV2(backend=get_device("fake_manila")), store=tmp_path)
    assert "to fake_manila in 1 job" in capsys.readouterr().err


def test_an_interrupted_simulation_runs_again(tmp_path, monkeypatch):
    layer, estimator = Quanv2D(seed=1), Recording()
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(estimator, "run", Mock(side_effect=KeyboardInterrupt))
        layer.estimate(PATCHES, estimator, store=tmp_path)
    np.testing.assert_allclose(layer.estimate(PATCHES, estimator, store=tmp_path), layer(PATCHES), atol=1e-5)


def test_a_job_that_cannot_be_looked_up_gets_advice_that_works(tmp_path):
    layer, lost = Quanv2D(seed=1), Mock(side_effect=ConnectionError("the line dropped"))
    with pytest.raises(JobError, match="may have been paid for") as raised:
        layer.estimate(PATCHES, SimpleNamespace(run=lost), store=tmp_path)
    (tmp_path / str(raised.value).partition("delete ")[2].split()[0]).unlink()
    found = layer.estimate(PATCHES, SimpleNamespace(run=Recording().run), store=tmp_path)
    np.testing.assert_allclose(found, layer(PATCHES), atol=1e-5)


def test_a_result_that_is_not_a_number_is_kept_with_the_rest_of_its_job(tmp_path):
    """Error mitigation gives NaN where its fit fails."""
    job = Mock(**{"job_id.return_value": "job0"})
    job.result.return_value = [SimpleNamespace(data=SimpleNamespace(evs=np.array([[np.nan], [0.5]])))]
    estimator, layer = SimpleNamespace(run=Mock(return_value=job)), QCNN(2)
    for _ in range(2):
        found = layer.estimate(np.eye(2), estimator, store=tmp_path)
        np.testing.assert_array_equal(found, [[np.nan], [0.5]])
    assert estimator.run.call_count == 1
