"""Layers with `device=`: their values against Aer, their gradients, their exports and their files."""

import json
import sys
from functools import cache

import cirq
import numpy as np
import pytest
import sympy
import tensorflow as tf
from qiskit import QuantumCircuit, qasm2, qasm3, transpile
from qiskit.quantum_info import Operator, Statevector
from reference import cirq_values, finite_differences, random_circuit

from tfq_qnn import QCNN, CircuitLayer, Quanv2D, load_model
from tfq_qnn.circuits import FRQI, line, observables_to_qiskit, substitute
from tfq_qnn.devices import get_device
from tfq_qnn.devices.template import Template
from tfq_qnn.engine import TooCostlyError

aer = pytest.importorskip("qiskit_aer")
pytest.importorskip("qiskit_ibm_runtime")
needs_new_aer = pytest.mark.skipif(aer.__version__ < "0.18", reason="older Aer crashes beside TensorFlow")

RNG = np.random.default_rng(0)
PATCHES = RNG.random((2, 2, 2, 1))
STATES = np.array([cirq.testing.random_superposition(4, random_state=seed) for seed in range(2)])


def mixed_bases(qubits):
    a, b = qubits[0], qubits[-1]
    return [cirq.Z(a), cirq.X(a) * cirq.Y(b) + 0.5 * cirq.Z(b) + 0.25, cirq.Y(a)]


LAYERS = {
    "qcnn": (lambda **o: QCNN(4, readouts=2, **o), PATCHES.reshape(2, 4)),
    "frqi": (lambda **o: Quanv2D(2, rotations=6, **o), PATCHES),
    "threshold": (lambda **o: Quanv2D(encoder="threshold", observables="probabilities", **o), PATCHES),
    "amplitude": (lambda **o: Quanv2D(2, encoder="amplitude", observables=mixed_bases, **o), PATCHES),
    "state": (lambda **o: QCNN(2, encoder="state", observables=lambda q: cirq.Y(q[0]), **o), STATES),
}


@cache
def made(kind, device="fake_manila"):
    make, x = LAYERS[kind]
    return make(device=device, seed=1, dtype="float64"), x


@cache
def fake(name):
    """A fake device that has run once, so that it shows the noise model that it runs with."""
    backend, program = get_device(name), QuantumCircuit(1, 1)
    program.measure(0, 0)
    backend.run(program, shots=1).result()
    return backend


def aer_values(layer, x, number, backend):
    """The means of a device's measurements, from Aer's density matrix and the listed readout errors."""
    program = layer.to_qiskit(x, number, noisy=False)
    simulator = aer.AerSimulator(method="density_matrix", noise_model=backend.options.noise_model)
    count, facts = len(program.layout.final_index_layout()), backend.properties().qubit_property

    @cache
    def mean(label):
        turn, read = QuantumCircuit(program.num_qubits), [q for q, p in enumerate(label[::-1]) if p != "I"]
        for qubit in read:
            if label[~qubit] == "Y":
                turn.sdg(qubit)
            if label[~qubit] != "Z":
                turn.h(qubit)
        whole = program.compose(transpile(turn, basis_gates=["rz", "sx"]))
        whole.save_probabilities(read)
        chances = simulator.run(whole).result().data()["probabilities"]
        for qubit in read[::-1]:
            signs = [1 - 2 * facts(qubit, "prob_meas1_prep0")[0], 2 * facts(qubit, "prob_meas0_prep1")[0] - 1]
            chances = signs @ chances.reshape(2, -1)
        return chances.item()

    operators = (
        each.apply_layout(program.layout) for each in observables_to_qiskit(layer.observables, line(count))
    )
    return [
        sum(c.real * (mean(p) if set(p) != {"I"} else 1) for p, c in each.to_list()) for each in operators
    ]


@needs_new_aer
@pytest.mark.parametrize(
    ("kind", "device"),
    [
        *((kind, "fake_manila") for kind in LAYERS),
        *((kind, device) for kind in ("qcnn", "amplitude") for device in ("fake_peekskill", "fake_prague")),
    ],
)
def test_values_are_those_of_aers_density_matrix(kind, device):
    """The three devices entangle by CX, ECR and CZ."""
    layer, x = made(kind, device)
    values = np.reshape(layer(x), (len(x), getattr(layer, "filters", 1), -1))[0]
    expected = [aer_values(layer, x[0], number, fake(device)) for number in range(len(values))]
    np.testing.assert_allclose(values, expected, atol=1e-6)
    assert np.abs(layer(x) - layer.replace(device=None)(x)).max() > 0.005


@pytest.mark.parametrize("kind", LAYERS)
def test_a_route_computes_the_circuit_as_written(kind):
    layer, x = made(kind)
    exact = np.reshape(layer.replace(device=None)(x), (len(x), -1))[0, : len(layer.observables)]
    np.testing.assert_allclose(
        cirq_values(layer.to_cirq(x[0], noisy=False), layer.observables), exact, atol=1e-6
    )


@pytest.mark.parametrize("seed", range(6))
def test_any_gates_and_expressions_survive_the_transpiler(seed):
    operations, observables, inputs, weights = random_circuit(seed, gates=10)
    operations.append(cirq.rx(sympy.sin(weights[0] * inputs[0]) ** 2).on(cirq.q(0)))
    layer = CircuitLayer(cirq.Circuit(operations), observables, inputs, seed=seed, device="fake_manila")
    x = np.random.default_rng(seed).random(3)
    values = dict(zip([*inputs, *layer.symbols], [*x, *layer.get_weights()[0].tolist()], strict=True))
    found = cirq_values(layer.to_cirq(x, noisy=False), observables)
    np.testing.assert_allclose(found, cirq_values(operations, observables, values), atol=1e-5)


A, B, C = sympy.symbols("a b c")
Q = cirq.LineQubit.range(8)


@pytest.mark.parametrize(
    ("operations", "most_cnots"),
    [
        ([cirq.XX(*Q[:2]) ** A, cirq.YY(Q[1], Q[0]) ** B, cirq.ZZ(*Q[:2]) ** C], 3),
        ([cirq.ZZ(*Q[:2]) ** A, cirq.XX(*Q[:2]) ** 0.3, cirq.ZZ(*Q[:2]) ** B], 3),
        (
            [
                cirq.rx(t).on(Q[0]).controlled_by(Q[2], Q[1], control_values=v)
                for t, v in [(A, [0, 1]), (B, [1, 1])]
            ],
            4,
        ),
        (list(substitute(FRQI().template((2, 2))[0], {"x0": A, "x1": B, "x2": C, "x3": 1.0})), 4),
        ([cirq.ry(A).on(Q[7]).controlled_by(*Q[:7], control_values=[0, 1] * 3 + [1])], None),
    ],
    ids=["three couplings", "two couplings", "two controlled", "frqi", "seven controls"],
)
def test_runs_of_gates_with_symbols_are_shortened(operations, most_cnots):
    circuit, values = cirq.Circuit(operations), {A: 0.3, B: -1.1, C: 0.7}
    template = Template.of(circuit, sorted(circuit.all_qubits()), [])
    bound = template.program.assign_parameters(
        {f"a{n}": float(t.subs(values)) for n, t in enumerate(template.angles)}
    )
    assert Operator(bound.reverse_bits()).equiv(cirq.unitary(cirq.resolve_parameters(circuit, values)))
    assert most_cnots is None or template.program.count_ops()["cx"] <= most_cnots


@pytest.mark.parametrize(
    ("kind", "device"),
    [
        ("qcnn", "fake_peekskill"),
        ("frqi", "fake_prague"),
        ("amplitude", "fake_manila"),
        ("state", "fake_manila"),
    ],
)
def test_gradients_match_finite_differences(kind, device):
    layer, x = made(kind, device)
    layer, mix = layer.replace(), np.random.default_rng(1).normal(size=layer(x).shape)
    with tf.GradientTape() as tape:
        tape.watch(watched := tf.constant(x))
        total = tf.reduce_sum(layer(watched) * mix)
    of_x, of_weights = tape.gradient(total, [watched, layer.trainable_weights[0]])
    if kind != "state":
        np.testing.assert_allclose(of_x, finite_differences(lambda x: np.sum(layer(x) * mix), x), atol=1e-6)

    def at(weights):
        layer.set_weights([weights])
        return np.sum(layer(x) * mix)

    np.testing.assert_allclose(of_weights, finite_differences(at, layer.get_weights()[0]), atol=1e-6)


def test_several_bases_have_shots_second_derivatives_and_a_graph():
    layer, x = made("amplitude")
    np.testing.assert_allclose(layer.replace(shots=10**7)(x), layer(x), atol=2e-3)
    np.testing.assert_allclose(tf.function(layer, jit_compile=True)(x), layer(x), atol=1e-9)

    def slope_size(layer):
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(layer(x) ** 2)
        return tf.reduce_sum(tape.gradient(total, layer.trainable_weights[0]) ** 2)

    def at(weights, copy=layer.replace()):  # noqa: B008
        copy.set_weights([weights])
        return slope_size(copy)

    with tf.GradientTape() as tape:
        size = slope_size(layer)
    found = tape.gradient(size, layer.trainable_weights[0])
    np.testing.assert_allclose(found, finite_differences(at, layer.get_weights()[0]), atol=1e-5)


@pytest.mark.parametrize("kind", ["qcnn", "threshold", "state"])
def test_the_noisy_export_gives_the_layers_output(kind):
    layer, x = made(kind)
    np.testing.assert_allclose(
        cirq_values(layer.to_cirq(x[0]), layer.observables), np.ravel(layer(x)[0]), atol=1e-6
    )
    assert "kraus" in layer.to_qiskit(x[0]).count_ops()


def test_exports_and_counts_are_those_of_the_route():
    layer, x = made("qcnn")
    program, target = layer.to_qiskit(x[0], noisy=False), get_device("fake_manila").target
    assert all(
        target.instruction_supported(s.name, tuple(program.find_bit(q).index for q in s.qubits))
        for s in program.data
    )
    counts, plain = layer.resources(x[0]), layer.replace(device=None)
    assert counts == (counts.qubits, program.depth(), program.size(), program.count_ops()["cx"])
    assert counts == plain.resources(x[0], device="fake_manila")
    assert counts.two_qubit_gates > plain.resources(x[0]).two_qubit_gates
    assert layer.draw(x[0], by="gate") != plain.draw(x[0], by="gate") and layer.draw() == plain.draw()
    with pytest.raises(ValueError, match="each basis"):
        made("amplitude")[0].to_cirq(PATCHES[0])


@pytest.mark.parametrize("version", [2, 3])
def test_qasm_measures_the_physical_qubits(version):
    layer, x = made("state")
    text = layer.to_qasm(x[0], version=version)
    program = (
        qasm3.loads(text)
        if version == 3
        else qasm2.loads(text, custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
    )
    assert set(program.count_ops()) <= {"rz", "sx", "x", "cx", "measure"}
    read = program.find_bit(program.data[-1].qubits[0]).index
    zero, one = Statevector(program.remove_final_measurements(inplace=False)).probabilities([read])
    assert zero - one == pytest.approx(float(layer.replace(device=None)(x)[0, 0]), abs=1e-6)


def test_measurements_and_resets_inside_a_circuit_are_routed():
    a, b = line(2)
    circuit = cirq.Circuit(
        *(cirq.ry(A).on(a), cirq.measure(a, key="m"), cirq.H(a), cirq.X(b).with_classical_controls("m")),
        *(cirq.reset(a), cirq.ry(B).on(a)),
    )
    layer = CircuitLayer(circuit, [cirq.Z(a), cirq.Z(b)], [A], seed=0, device="aer")
    np.testing.assert_allclose(layer(np.ones((1, 1))), [np.cos([layer.get_weights()[0][0], 1])], atol=1e-6)
    np.testing.assert_allclose(
        layer.replace(device="fake_manila")(np.ones((1, 1))), layer(np.ones((1, 1))), atol=0.25
    )


def test_a_simulators_own_noise_model_is_taken():
    model = aer.noise.NoiseModel()
    model.add_all_qubit_quantum_error(aer.noise.amplitude_damping_error(0.25), "x")
    model.add_all_qubit_quantum_error(aer.noise.amplitude_damping_error(1 / 3), "measure")
    model.add_all_qubit_readout_error([[0.9, 0.1], [0.2, 0.8]])
    layer = CircuitLayer(
        cirq.Circuit(cirq.X(Q[0])), "probabilities", device=aer.AerSimulator(noise_model=model)
    )
    np.testing.assert_allclose(layer(np.zeros((1, 0))), [[0.55, 0.45]], atol=1e-6)
    for device in (None, aer.AerSimulator(noise_model=model)):
        found = layer.estimate(np.zeros((1, 0)), device=device, precision=0.005)
        np.testing.assert_allclose(found, [[0.55, 0.45]], atol=0.01)


def test_only_the_qubits_in_use_are_simulated_and_too_many_are_refused():
    layer = Quanv2D(device="fake_sherbrooke", seed=0)
    assert layer.resources(PATCHES[0]).qubits == 3 and np.isfinite(layer(PATCHES)).all()
    qubits = line(24)
    steps = [[cirq.ry(A).on_each(qubits), map(cirq.CZ, qubits, qubits[1:])] for _ in range(30)]
    wide = CircuitLayer(cirq.Circuit(steps), cirq.Z(qubits[12]), device="fake_sherbrooke")
    with pytest.raises(TooCostlyError, match="GB"):
        wide(np.zeros((1, 0)))


def test_a_saved_model_needs_no_extra_and_keeps_its_calibration(tmp_path, monkeypatch):
    backend = get_device("fake_manila")
    backend.set_options(noise_model=(own := aer.noise.NoiseModel()))
    own.add_all_qubit_quantum_error(aer.noise.depolarizing_error(0.1, 2), "cx")
    layers = [made("amplitude")[0].replace(dtype="float32", device=each) for each in ("fake_manila", backend)]
    inputs = tf.keras.Input((2, 2, 1))
    model = tf.keras.Model(inputs, [layer.replace(name=f"n{n}")(inputs) for n, layer in enumerate(layers)])
    model.save(tmp_path / "model.keras")
    for name in [name for name in sys.modules if name.startswith(("qiskit_aer", "qiskit_ibm_runtime"))]:
        monkeypatch.setitem(sys.modules, name, None)
    loaded = load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(PATCHES), model(PATCHES))
    assert np.abs(np.subtract(*loaded(PATCHES))).max() > 0.01
    layer = loaded.layers[1]
    assert layer.device == "fake_manila"
    np.testing.assert_allclose(layer.replace(shots=10**7)(PATCHES), layer(PATCHES), atol=2e-3)
    for change in ({"entangle": False}, {"observables": lambda q: cirq.X(q[-1])}):
        with pytest.raises(ValueError, match="Pass `device` too"):
            layer.replace(**change)


def test_replace_routes_again_only_if_the_circuit_or_the_device_changes():
    layer, x = made("qcnn")
    assert layer.replace(shots=5).routing is layer.routing
    assert layer.replace(device="fake_manila").get_config() == layer.get_config()
    assert layer.replace(entangle=False).resources(x[0]).two_qubit_gates == 0
    np.testing.assert_allclose(layer.replace(device="fake_prague")(x), made("qcnn", "fake_prague")[0](x))


def test_a_loaded_layer_exports_each_of_its_bases_on_the_same_route():
    layer, x = made("amplitude")
    loaded = Quanv2D.from_config(layer.get_config())
    loaded.set_weights(layer.get_weights())
    one = loaded.replace(observables=lambda q: mixed_bases(q)[2])
    assert one.routing is loaded.routing and "c[0] is Y" in one.to_qasm(x[0])
    np.testing.assert_allclose(one(x), layer(x)[..., 2::3], atol=1e-9)


def test_weights_files_move_between_devices(tmp_path):
    plain, routed = (
        tf.keras.Sequential([tf.keras.Input((4,)), QCNN(4, device=device)])
        for device in (None, "fake_manila")
    )
    plain.save_weights(tmp_path / "plain.weights.h5")
    routed.load_weights(tmp_path / "plain.weights.h5")
    np.testing.assert_array_equal(routed.get_weights()[0], plain.get_weights()[0])


@pytest.mark.parametrize(
    "damage",
    [
        lambda device: "ibm_torino",
        lambda device: device | {"width": 2},
        lambda device: json.loads(json.dumps(device).replace('"sx ', '"__import__ ')),
        lambda device: json.loads(json.dumps(device).replace('"chances": [[0.9', '"chances": [[0.5')),
        lambda device: json.loads(json.dumps(device).replace('"real": [[[', '"real": [[[1, ')),
    ],
    ids=["a name", "width", "gate", "readout", "channel"],
)
def test_a_damaged_device_is_refused_and_no_name_is_looked_up(damage, monkeypatch):
    config = made("qcnn")[0].get_config()
    monkeypatch.setitem(sys.modules, "qiskit_ibm_runtime", None)
    with pytest.raises(ValueError, match="device is damaged"):
        QCNN.from_config(config | {"device": damage(config["device"])})


def test_mixed_channels_are_routed_once_they_are_known():
    layer = Quanv2D(encoder="angle", mix_channels=True, device="fake_manila")
    with pytest.raises(ValueError, match="call the layer"):
        layer.get_config()
    x = RNG.random((1, 2, 2, 2))
    values, copy = layer(x), Quanv2D.from_config(layer.get_config())
    copy.set_weights(layer.get_weights())
    np.testing.assert_array_equal(copy(x), values)
    assert np.abs(values - layer.replace(device=None)(x)).max() > 0.005


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Quanv2D(encoder="neqr", kernel_size=1, device="fake_guadalupe"), "NEQR's gates vary"),
        (lambda: QCNN(8, device="fake_manila"), "needs 8 qubits; fake_manila has 5"),
        (lambda: QCNN(4, device="fake_manila", noise=0.01), "its own noise"),
        (lambda: QCNN(4, device="manilla"), "'fake_manila'"),
        (lambda: QCNN(4, device=5), "Qiskit backend"),
        (
            lambda: CircuitLayer(cirq.Circuit(cirq.bit_flip(0.1)(Q[0])), cirq.Z(Q[0]), device="aer"),
            "channels",
        ),
        (lambda: made("qcnn")[0].to_pqc(), "device=None"),
    ],
)
def test_what_a_device_cannot_take_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
