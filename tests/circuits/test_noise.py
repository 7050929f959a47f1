import json

import cirq
import pytest
import sympy

from tfq_qnn.circuits import Noise, as_noise, controlled, line

A, B, C = line(3)
FLIP, DAMP, PAIR = cirq.bit_flip(0.1), cirq.amplitude_damp(0.2), cirq.depolarize(0.3, n_qubits=2)


def test_a_number_depolarises_each_touched_qubit():
    gates, channel = [cirq.rx(sympy.Symbol("t"))(B), cirq.CZ(A, C)], cirq.depolarize(0.1)
    assert as_noise(0.1).apply(gates) == [gates[0], channel(B), gates[1], channel(A), channel(C)]


def test_channels_follow_gates_by_their_width():
    noise = Noise([FLIP, DAMP], [PAIR, DAMP], readout=0.1)
    assert noise.after(cirq.H(A)) == [FLIP(A), DAMP(A)]
    assert noise.after(controlled(cirq.X, A, [B, C])) == [PAIR(B, A), PAIR(C, A), DAMP(B), DAMP(C), DAMP(A)]
    assert noise.after(DAMP(A)) == noise.after(cirq.measure(A)) == []
    assert noise.readout_operations([cirq.Z(A), cirq.Z(C)]) == [FLIP(A), FLIP(C)]
    assert Noise.from_config(json.loads(json.dumps(noise.to_config()))) == noise


def test_shorthands():
    assert as_noise(None) is as_noise(0) is as_noise(Noise()) is None
    assert as_noise(DAMP) == Noise(DAMP, DAMP)
    assert as_noise(PAIR) == Noise(two_qubit=PAIR)
    assert as_noise(DAMP).readout_operations([cirq.Z(A)]) == []


@pytest.mark.parametrize(
    "call",
    [
        lambda: as_noise(1.5),
        lambda: as_noise(float("nan")),
        lambda: as_noise("high"),
        lambda: Noise(PAIR),
        lambda: Noise(0.1),
        lambda: Noise(readout=-1),
    ],
)
def test_bad_noise_is_refused(call):
    with pytest.raises(ValueError, match="got"):
        call()
