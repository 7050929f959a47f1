import cirq
import numpy as np
import pytest

from tfq_qnn.circuits import NEQR, Noise, as_noise, line

# Unlike on its two qubits, so that their order is tested.
LOPSIDED = cirq.KrausChannel(
    [np.kron(a, b) for a in cirq.kraus(cirq.amplitude_damp(0.3)) for b in cirq.kraus(cirq.phase_flip(0.1))]
)


@pytest.mark.parametrize(
    "noise",
    [
        as_noise(0.05),
        as_noise(cirq.amplitude_damp(0.15)),
        Noise([cirq.phase_damp(0.3), cirq.bit_flip(0.1)], [cirq.depolarize(0.1, n_qubits=2), cirq.S]),
        Noise(cirq.generalized_amplitude_damp(0.3, 0.4), LOPSIDED),
    ],
    ids=["depolarising", "damping", "mixed", "lopsided"],
)
def test_the_mean_is_cirqs_density_matrix(noise):
    encoder, shape, count = NEQR(2), (2, 4), 20_000
    pixels = np.array([[0, 1, 2, 3, 3, 3, 1, 0], [0] * 8, [3, 3, 3, 2, 3, 3, 3, 3]]) / 3
    indices, amplitudes = encoder.noisy_states(pixels, shape, noise, count, np.random.default_rng(0))
    assert (indices.dtype, amplitudes.dtype, indices.shape) == (np.int32, np.complex64, (3 * count, 8))
    assert (indices & ~encoder.flip_mask(shape) == encoder.support(shape)).all()
    np.testing.assert_allclose(np.linalg.norm(amplitudes, axis=1), 1, atol=1e-5)
    states = np.zeros((3 * count, 32), np.complex64)
    np.put_along_axis(states, indices, amplitudes, axis=1)
    for patch, samples in zip(pixels, np.split(states, 3), strict=True):
        circuit = cirq.Circuit(noise.apply(encoder.circuit(patch.reshape(shape))))
        expected = cirq.DensityMatrixSimulator().simulate(circuit, qubit_order=line(5)).final_density_matrix
        # The Frobenius error of a mean of pure states is about 1 / sqrt(count) at most.
        assert np.linalg.norm(samples.T @ samples.conj() / count - expected) < 2 / np.sqrt(count)


def test_no_noise_gives_the_closed_form():
    encoder, pixels = NEQR(), np.random.default_rng(1).random((5, 16))
    indices, amplitudes = encoder.noisy_states(
        pixels, (4, 4), Noise(readout=0.1), 1, np.random.default_rng(0)
    )
    np.testing.assert_array_equal(indices, encoder.support((4, 4)) ^ encoder.flips(pixels, (4, 4), np))
    np.testing.assert_array_equal(amplitudes, 0.25)
    assert encoder.noisy_states(pixels[:0], (4, 4), as_noise(0.1), 2, np.random.default_rng(0))[0].shape == (
        0,
        16,
    )


def test_a_channel_that_spreads_the_state_is_refused():
    with pytest.raises(ValueError, match="only flip qubits and scale"):
        NEQR().noisy_states(np.ones((1, 4)), (2, 2), Noise(cirq.rx(0.1)), 1, np.random.default_rng(0))
