"""Every method of the engine against Cirq, in values and gradients."""

import cirq
import numpy as np
import pytest
import sympy
import tensorflow as tf
from reference import cirq_values, finite_differences, random_circuit

from tfq_qnn.engine import Engine, Slots, SparseState, TooCostlyError, planning


@pytest.fixture
def force(monkeypatch):
    """Leaves the planner one kind of method, so that each is tested whatever it would choose."""

    def force(kind):
        candidates = planning._candidates
        accepts = {
            "transfer": lambda method: method.name.startswith("Pauli transfer"),
            "direct": lambda method: method.name == "state network" and len(method.networks) == 1,
            "pulled back": lambda method: len(method.networks) == 2,
        }
        if kind == "strings":
            monkeypatch.setattr(planning, "_SHALLOW_PATHS", 10**5)
            monkeypatch.setattr(planning, "_candidates", lambda *_: [])
        else:
            monkeypatch.setattr(planning, "_SHALLOW_PATHS", 0)
            # The last candidates are those that keep lone gates as diagonals.
            monkeypatch.setattr(
                planning, "_candidates", lambda *a: [*filter(accepts[kind], candidates(*a))][-1:]
            )

    return force


def assert_matches_cirq(operations, observables, inputs, weights, seed=0):
    qubits = sorted({q for op in operations for q in op.qubits}.union(*(o.qubits for o in observables)))
    engine = Engine([(operations, observables)], qubits, inputs, weights)
    rng = np.random.default_rng(seed)
    x, w, mix = (
        rng.uniform(-1, 1, shape) for shape in ((2, len(inputs)), len(weights), (2, len(observables)))
    )

    def expected(x, w):
        rows = [dict(zip([*inputs, *weights], [*row, *w], strict=True)) for row in x]
        return np.array([cirq_values(operations, observables, row) for row in rows])

    tensors = [tf.constant(x, tf.float32), tf.constant(w, tf.float32)]
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        values = engine(*tensors)
        loss = tf.reduce_sum(values * mix)
    np.testing.assert_allclose(values, expected(x, w), atol=1e-5)
    of_x, of_w = tape.gradient(loss, tensors)
    # Random directions test every entry at the price of a few simulations.
    for dx, dw in [(rng.normal(size=x.shape), 0 * w), (0 * x, rng.normal(size=w.shape))]:
        slope = finite_differences(
            lambda t, dx=dx, dw=dw: np.sum(expected(x + t * dx, w + t * dw) * mix), 0.0, 1e-5
        )
        assert np.sum(of_x * dx) + np.sum(of_w * dw) == pytest.approx(slope, rel=1e-4, abs=1e-4)
    return engine


@pytest.mark.parametrize(
    ("kind", "seed"), [("transfer", 0), ("direct", 1), ("direct", 2), ("pulled back", 3)]
)
def test_random_circuits(force, kind, seed):
    force(kind)
    operations, observables, inputs, weights = random_circuit(seed)
    a, b, c, d = cirq.LineQubit.range(4)
    operations += [cirq.CNOT(b, d), cirq.rx(weights[0]).on(d), cirq.CZ(a, c), cirq.YY(a, d) ** weights[1]]
    assert_matches_cirq(operations, observables, inputs, weights, seed)


@pytest.mark.parametrize("outputs", [1, 2])
def test_observables_that_stay_diagonal_on_dropped_qubits(force, monkeypatch, outputs):
    force("pulled back")
    monkeypatch.setattr(planning, "_OPERATOR_WIDTHS", (2,))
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
    observables = [cirq.X(a) * cirq.Z(b), cirq.Y(b)][:outputs]
    [method] = assert_matches_cirq(operations, observables, inputs, weights).plan.methods
    assert method._controls == [2, 3]


def test_noisy_random_circuit():
    assert_matches_cirq(*random_circuit(4, noisy=True, gates=22))


@pytest.mark.parametrize("seed", range(2))
def test_pauli_strings_on_a_noisy_product_state(force, seed):
    force("strings")
    operations, observables, inputs, weights = random_circuit(seed, qubits=3, gates=10, noisy=True)
    later = [cirq.resolve_parameters(op, dict.fromkeys(inputs, 0.4)) for op in operations[3:]]
    early = [
        *operations[:3],
        cirq.amplitude_damp(0.2).on(cirq.q(1)),
        cirq.rx(inputs[0] * weights[0]).on(cirq.q(1)),
    ]
    assert_matches_cirq(early + later, observables, inputs, weights)


@pytest.mark.parametrize("kind", ["strings", "direct", "pulled back"])
@pytest.mark.parametrize("is_complex", [False, True])
def test_sparse_states(force, kind, is_complex):
    force(kind)
    operations, observables, inputs, weights = random_circuit(7, gates=8)
    operations = [cirq.resolve_parameters(op, dict.fromkeys(inputs, 0.4)) for op in operations]
    qubits, support, rng = cirq.LineQubit.range(4), np.array([1, 2, 0]), np.random.default_rng(0)
    amplitudes = rng.normal(size=(3, 3)) + 1j * is_complex * rng.normal(size=(3, 3))
    amplitudes /= np.linalg.norm(amplitudes, axis=1, keepdims=True)
    flips, w = 4 * rng.integers(4, size=(3, 3)), rng.normal(size=len(weights))

    def evaluate(rows):
        real, imag, bits = tf.split(rows, 3, 1)
        return Slots(real, imag if is_complex else None, tf.cast(bits, tf.int32))

    state = SparseState(support, evaluate, 0b1100, is_complex)
    engine = Engine([(operations, observables)], qubits, [], weights, features=9, state=state)
    values = engine(np.hstack([amplitudes.real, amplitudes.imag, flips]), w)
    for row, amplitude, flip in zip(values, amplitudes, flips, strict=True):
        vector = np.zeros(16, complex)
        vector[support ^ flip] = amplitude
        expected = cirq.Simulator(dtype=np.complex128).simulate_expectation_values(
            cirq.Circuit(operations), observables, dict(zip(weights, w, strict=True)), qubits, vector
        )
        np.testing.assert_allclose(row, np.real(expected), atol=1e-5)


def test_wide_gates_named_qubits_and_subcircuits():
    qubits = cirq.NamedQubit.range(7, prefix="q")
    x, t = sympy.symbols("x t")
    operations = [
        *cirq.ry(2 * x + 2).on_each(qubits),
        cirq.ControlledGate(cirq.Z**t, control_values=[1, 1, 1, 1, 1]).on(*qubits[:6]),
        cirq.CircuitOperation(
            cirq.FrozenCircuit(cirq.CNOT(qubits[5], qubits[6]) ** sympy.sin(t)), repetitions=2
        ),
        cirq.PauliStringPhasor(cirq.X(qubits[0]) * cirq.Y(qubits[6]), exponent_neg=t**2),
        cirq.global_phase_operation(1j),
    ]
    assert_matches_cirq(operations, [cirq.X(qubits[5]), cirq.Z(qubits[6])], [x], [t])


def test_circuits_that_need_different_methods_keep_their_order():
    deep, observables, inputs, weights = random_circuit(5, qubits=3, gates=8)
    shallow = deep[:3]
    circuits = [(shallow, observables), ([*deep, deep[0]], observables[:2]), ([], observables[:1])]
    engine = Engine(circuits, cirq.LineQubit.range(3), inputs, weights, dtype=tf.float64)
    point = np.random.default_rng(0).normal(size=15)
    values = dict(zip([*inputs, *weights], point, strict=True))
    assert len(engine.plan.methods) == 2
    expected = np.concatenate([cirq_values(*circuit, values) for circuit in circuits])
    np.testing.assert_allclose(engine(point[None, :3], point[3:])[0], expected, atol=1e-10)


@pytest.mark.parametrize("count", [0, 1, 1024, 1025, 20_000])
@pytest.mark.parametrize("in_graph", [False, True])
def test_any_batch_size_gives_exact_values_and_gradients(count, in_graph):
    x, t = sympy.symbols("x t")
    q = cirq.q(0)
    # The filler of the last chunk must not be zero, where the logarithm would spoil the gradient.
    engine = Engine([([cirq.rx(sympy.log(x)).on(q), cirq.rx(t).on(q)], [cirq.Z(q)])], [q], [x], [t])
    inputs, weight = np.linspace(0.5, 2, count, dtype=np.float32)[:, None], tf.Variable([0.3])

    def step(inputs):
        with tf.GradientTape() as tape:
            values = engine(inputs, weight)
        return values, tape.gradient(values, weight)

    values, gradient = (tf.function(step) if in_graph else step)(inputs)
    np.testing.assert_allclose(values, np.cos(np.log(inputs) + 0.3), atol=1e-6)
    np.testing.assert_allclose(gradient, -np.sin(np.log(inputs) + 0.3).sum(), rtol=1e-4)


def test_data_angles_of_any_size_are_exact_to_rounding():
    x, q = sympy.Symbol("x"), cirq.q(0)
    engine = Engine([([cirq.rx(x).on(q)], [cirq.Z(q), cirq.Y(q)])], [q], [x], [])
    angles = np.float32([*np.linspace(-7, 7, 2001), *np.logspace(-20, 6, 500)])[:, None]
    expected = np.hstack([np.cos(angles, dtype=float), -np.sin(angles, dtype=float)])
    np.testing.assert_allclose(engine(angles, tf.zeros([0])), expected, atol=1e-7)


def test_input_gradient_that_is_asked_for_after_tracing():
    x, q = sympy.Symbol("x"), cirq.q(0)
    engine = Engine([([cirq.rx(x).on(q)], [cirq.Z(q)])], [q], [x], [])
    function, inputs = tf.function(lambda x: engine(x, tf.zeros([0]))), tf.constant([[0.4]])
    function(inputs)
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        values = function(inputs)
    np.testing.assert_allclose(tape.gradient(values, inputs), -np.sin(inputs), atol=1e-6)


@pytest.mark.parametrize("xla", [False, True])
def test_a_persistent_tape_around_a_graph(xla):
    (x, t), q = sympy.symbols("x t"), cirq.q(0)
    engine = Engine([([cirq.rx(x).on(q), cirq.rx(t).on(q)], [cirq.Z(q)])], [q], [x], [t])
    inputs, weight = tf.Variable([[0.4]]), tf.Variable([0.3])
    with tf.GradientTape(persistent=True) as tape:
        value = tf.function(engine, jit_compile=xla)(inputs, weight)
    for source in (inputs, weight):
        np.testing.assert_allclose(tape.gradient(value, source), -np.sin(0.7), atol=1e-6)


def test_forward_mode_raises():
    t, q = sympy.Symbol("t"), cirq.q(0)
    engine, weight = Engine([([cirq.rx(t).on(q)], [cirq.Z(q)])], [q], [], [t]), tf.constant([0.4])
    with pytest.raises(LookupError, match="reverse mode"), tf.autodiff.ForwardAccumulator(weight, weight):
        engine(tf.zeros([1, 0]), weight)


def test_a_second_derivative_raises():
    t, q = sympy.Symbol("t"), cirq.q(0)
    engine, weight = Engine([([cirq.rx(t).on(q)], [cirq.Z(q)])], [q], [], [t]), tf.Variable([0.4])
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            value = engine(tf.zeros([1, 0]), weight)
        slope = inner.gradient(value, weight)
    np.testing.assert_allclose(slope, -np.sin(weight), atol=1e-6)
    with pytest.raises(LookupError, match="first derivatives only"):
        outer.gradient(slope, weight)


@pytest.mark.parametrize(
    ("operation", "observable", "message"),
    [
        (cirq.measure(cirq.q(0)), cirq.Z(cirq.q(0)), "measurements"),
        (cirq.rx(sympy.Symbol("stray")).on(cirq.q(0)), cirq.Z(cirq.q(0)), "stray"),
        (cirq.H(cirq.q(0)), 1j * cirq.Z(cirq.q(0)), "real coefficients"),
    ],
)
def test_bad_circuits_are_refused(operation, observable, message):
    with pytest.raises(ValueError, match=message):
        Engine([([operation], [observable])], [cirq.q(0)], [], [])


def test_memory_limit_is_a_setting(monkeypatch):
    operations, observables, inputs, weights = random_circuit(0)
    monkeypatch.setenv("TFQ_QNN_MEMORY_GB", "0.000001")
    with pytest.raises(TooCostlyError, match=r"need about .* GB .* the limit is 1e-06 GB"):
        Engine([(operations, observables)], cirq.LineQubit.range(4), inputs, weights)
