import itertools
import json
import subprocess
import sys

import cirq
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tfq_qnn.circuits import (
    ENCODERS,
    FRQI,
    NEQR,
    Amplitude,
    Angle,
    DenseAngle,
    Encoder,
    Threshold,
    as_encoder,
    line,
)

CLOSED_FORMS = [
    (FRQI(), (1, 1)),
    (FRQI(), (2, 2)),
    (FRQI(), (2, 4)),
    (FRQI(), (4, 4)),
    (FRQI(), (8, 8)),
    (FRQI(ancillas=False), (4, 4)),
    (FRQI(angle="linear"), (4, 2)),
    (NEQR(), (2, 2)),
    (NEQR(), (4, 4)),
    (NEQR(2), (8, 8)),
    (NEQR(3), (2, 4)),
    (NEQR(2), (4,)),
    (NEQR(3), (1, 1)),
    (Amplitude(), (1,)),
    (Amplitude(), (3, 3)),
    (Amplitude(), (4, 4)),
    (Amplitude(complex_input=True), (16,)),
]
CASES = [(Angle(), (2, 3)), (DenseAngle(), (3, 3)), (Threshold(0.3), (3, 2)), *CLOSED_FORMS]
TRACED = [case for case in CASES if case[1] in [(2, 3), (3, 3), (3, 2), (2, 4), (4, 2), (16,)]]


def patches(shape):
    """A random patch with a black and a white pixel, then an all-black and an all-white one."""
    mixed = np.random.default_rng(0).random(np.prod(shape))
    mixed[-1], mixed[0] = 0, 1
    return np.stack([mixed, 0 * mixed, 0 * mixed + 1]).astype(np.float32)


def simulate(circuit, qubits):
    return circuit.final_state_vector(qubit_order=line(qubits), dtype=np.complex128)


def state_of(encoder, patch, **options):
    patch = np.asarray(patch)
    return simulate(encoder.circuit(patch, **options), encoder.num_qubits(patch.shape))


def closed_form(encoder, patch):
    pixels, shape = patch.reshape(1, -1), patch.shape
    real, imaginary = encoder.amplitudes(pixels, shape, np)
    flips = encoder.flips(pixels, shape, np)
    state = np.zeros(2 ** encoder.num_qubits(shape), complex)
    state[encoder.support(shape) ^ (0 if flips is None else flips[0])] = real[0] + 1j * (
        0 if imaginary is None else imaginary[0]
    )
    return state


def assert_same_state(actual, expected):
    cirq.testing.assert_allclose_up_to_global_phase(actual, np.asarray(expected, complex), atol=1e-6)


@pytest.mark.parametrize(("encoder", "shape"), CLOSED_FORMS, ids=str)
def test_circuit_and_template_give_the_closed_form(encoder, shape):
    template, symbols = encoder.template(shape)
    assert [symbol.name for symbol in symbols] == [f"x{i}" for i in range(len(symbols))]
    assert not (encoder.support(shape) & encoder.flip_mask(shape)).any()
    pixels = patches(shape)
    for patch in pixels.reshape(-1, *shape):
        assert_same_state(state_of(encoder, patch), closed_form(encoder, patch))
    bound = cirq.resolve_parameters(
        template, dict(zip(symbols, encoder.angles(pixels, shape, np)[0].tolist(), strict=True))
    )
    assert_same_state(
        simulate(bound, encoder.num_qubits(shape)), closed_form(encoder, pixels[0].reshape(shape))
    )


def test_rotation_encoders_give_the_stated_gates():
    a, b = line(2)
    assert Angle().circuit(np.array([0.5, -2])) == cirq.Circuit(cirq.rx(np.pi / 2)(a), cirq.rx(-2 * np.pi)(b))
    assert DenseAngle().circuit(np.array([1, 0.5, 0.25])) == cirq.Circuit(
        cirq.rx(np.pi)(a), cirq.ry(np.pi / 2)(a), cirq.rx(np.pi / 4)(b)
    )
    for dtype in np.float32, np.float64:
        assert Threshold(0.3).circuit(np.array([0.3, 0.31], dtype)) == cirq.Circuit(
            cirq.rx(0)(a), cirq.rx(np.pi)(b)
        )


def test_frqi_has_the_papers_qubit_layout():
    patch = np.zeros((4, 4))
    patch[0, 1], patch[3, 0] = 0.6, 1  # Pixels 1 and 12.
    state = 4 * state_of(FRQI(), patch)
    np.testing.assert_allclose(
        state[[0b1000_000_0, 0b1000_000_1, 0b0011_000_0, 0b0011_000_1]], [0.8, 0.6, 0, 1], atol=1e-7
    )
    assert max(len(op.qubits) for op in FRQI().circuit(patch).all_operations()) == 3


def test_neqr_has_the_papers_qubit_layout():
    patch = np.zeros((4, 4))
    patch[1, 2] = 200 / 255
    assert state_of(NEQR(), patch)[0b11001000_10_01] == pytest.approx(0.25)


def test_neqr_minimises_every_small_plane_correctly():
    for bits in itertools.product((0.0, 1.0), repeat=4):
        patch = np.reshape(bits, (2, 2))
        assert_same_state(state_of(NEQR(1), patch), closed_form(NEQR(1), patch))
    assert len(list(NEQR().circuit(np.ones((4, 4))).all_operations())) == 4 + 8


@given(
    arrays(np.int64, st.sampled_from([(4, 4), (2, 8), (8, 4)]), elements=st.integers(0, 3), fill=st.nothing())
)
def test_neqr_minimising_keeps_the_state_and_adds_no_gates(levels):
    encoder, patch = NEQR(2), levels / 3
    plain, short = encoder.circuit(patch, minimize=False), encoder.circuit(patch)
    qubits = encoder.num_qubits(patch.shape)
    assert_same_state(simulate(short, qubits), simulate(plain, qubits))
    assert len(list(short.all_operations())) <= len(list(plain.all_operations()))
    assert len(list(plain.all_operations())) == qubits - 2 + np.bitwise_count(levels).sum()


@given(arrays(np.float64, st.integers(1, 20), elements=st.integers(-9, 9)))
def test_amplitude_prepares_any_signed_vector(values):
    expected = np.zeros(2 ** Amplitude().num_qubits(values.shape))
    expected[: len(values)] = values / np.linalg.norm(values) if values.any() else np.arange(len(values)) == 0
    np.testing.assert_allclose(state_of(Amplitude(), values), expected, atol=1e-9)


def test_amplitude_prepares_a_given_state_vector():
    state = cirq.testing.random_superposition(16, random_state=1)
    assert_same_state(
        state_of(Amplitude(complex_input=True), np.concatenate([state.real, state.imag])), state
    )


@pytest.mark.parametrize("encoder", [FRQI(), FRQI(False, "linear"), NEQR(4)], ids=str)
def test_decoding_returns_the_image(encoder):
    patch = np.random.default_rng(2).permutation(16)[:8].reshape(2, 4) / 15
    qubits = encoder.num_qubits(patch.shape)
    np.testing.assert_allclose(encoder.decode(state_of(encoder, patch), patch.shape), patch, atol=1e-7)
    measured = encoder.circuit(patch) + cirq.measure(*line(qubits), key="m")
    counts = cirq.Simulator(seed=0).run(measured, repetitions=20_000).histogram(key="m")
    for keyed in counts, {f"{state:0{qubits}b}": count for state, count in counts.items()}:
        np.testing.assert_allclose(encoder.decode(keyed, patch.shape), patch, atol=0.04)
    assert np.isnan(encoder.decode({0: 5}, patch.shape)).sum() == 7


@pytest.mark.parametrize(("encoder", "shape"), TRACED, ids=str)
def test_xla_gives_numpys_values_and_finite_gradients(encoder, shape):
    import tensorflow as tf

    def outputs(pixels, xp):
        found = [encoder.angles(pixels, shape, xp), encoder.flips(pixels, shape, xp)]
        if encoder.support(shape) is not None:
            found.extend(encoder.amplitudes(pixels, shape, xp))
        return [each for each in found if each is not None]

    @tf.function(jit_compile=True, autograph=False, input_signature=[tf.TensorSpec([None, np.prod(shape)])])
    def compiled(pixels):
        values = outputs(pixels, tf.experimental.numpy)
        total = sum(tf.reduce_sum(tf.sin(each + 1)) for each in values if each.dtype.is_floating)
        return values, tf.gradients(total, pixels, unconnected_gradients="zero")[0]

    pixels = patches(shape)
    values, gradient = compiled(pixels)
    for actual, expected in zip(values, outputs(pixels, np), strict=True):
        assert actual.numpy().dtype == expected.dtype
        assert expected.dtype in (np.float32, np.int32)
        np.testing.assert_allclose(actual, expected, atol=2e-6)
    assert np.isfinite(gradient).all()
    assert np.any(gradient) != encoder.discrete


def test_neqr_rounds_ties_to_even_in_float32():
    import tensorflow as tf

    quarters = np.random.default_rng(3).integers(0, 256, (4, 5000, 4)).astype(np.float32) / 255 / 4
    pixels = quarters[0] + quarters[1] + quarters[2] + quarters[3]
    compiled = tf.function(
        lambda p: NEQR().flips(p, (2, 2), tf.experimental.numpy), jit_compile=True, autograph=False
    )
    for flips in NEQR().flips(pixels, (2, 2), np), compiled(pixels).numpy():
        np.testing.assert_array_equal(flips >> 2, np.rint(pixels * np.float32(255)))


@pytest.mark.parametrize(("encoder", "shape"), [case for case in CASES if case[1] != (1, 1)], ids=str)
def test_tfq_simulates_templates_and_circuits(encoder, shape):
    tfq = pytest.importorskip("tensorflow_quantum")
    pixels = patches(shape)[:1]
    template, symbols = encoder.template(shape)
    circuits = [
        template,
        encoder.circuit(pixels.reshape(shape)) + cirq.I.on_each(line(encoder.num_qubits(shape))),
    ]
    values = np.repeat(encoder.angles(pixels, shape, np), 2, axis=0)
    states = tfq.get_state_op()(tfq.convert_to_tensor(circuits), [symbol.name for symbol in symbols], values)
    for state in states.numpy():
        assert abs(np.vdot(state, state_of(encoder, pixels.reshape(shape)))) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    "encoder", [*map(as_encoder, ENCODERS), FRQI(False), NEQR(3), Amplitude(True)], ids=str
)
def test_config_and_input_shape_round_trip(encoder):
    assert type(encoder).from_config(json.loads(json.dumps(encoder.get_config()))) == encoder
    assert encoder.num_qubits(encoder.input_shape(10)) == 10


def test_a_users_encoder_needs_three_methods():
    class Mean(Encoder):
        def __init__(self, gain):
            self.gain = gain

        def num_qubits(self, shape):
            return 1

        def template(self, shape):
            return cirq.Circuit(cirq.ry(sympy.Symbol("x0"))(*line(1))), [sympy.Symbol("x0")]

        def angles(self, pixels, shape, xp):
            return self.gain * xp.mean(pixels, axis=1, keepdims=True)

    assert as_encoder(Mean(2)).circuit(np.eye(2)) == cirq.Circuit(cirq.ry(1)(*line(1)))
    assert Mean(2).get_config() == {"gain": 2}
    assert Mean(2).support((2, 2)) is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: as_encoder("nerq"), "'nerq'.*'neqr'"),
        (lambda: FRQI().num_qubits((3, 3)), r"powers of two.*\(3, 3\)"),
        (lambda: FRQI().input_shape(5), "one of .* got 5"),
        (lambda: FRQI(angle="sine"), "'sine'"),
        (lambda: NEQR().num_qubits((128, 128)), "at most 4096"),
        (lambda: NEQR().input_shape(4), "from 8 to 20"),
        (lambda: NEQR(0), "bits"),
        (lambda: NEQR().decode(np.ones(8), (2, 2)), r"\(1024,\)"),
        (lambda: NEQR().decode({"01": 3}, (2, 2)), "10-bit"),
        (lambda: Amplitude(True).num_qubits((6,)), "got 6"),
        (lambda: Threshold(np.nan), "finite"),
        (lambda: Angle().circuit(np.array([np.nan])), "finite"),
        (lambda: Angle().num_qubits((2, 2, 3)), "rows, columns"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_importing_loads_no_heavy_library():
    code = "import sys, tfq_qnn.circuits; assert not {'tensorflow', 'qiskit', 'pyeda'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
