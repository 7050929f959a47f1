import json

import cirq
import numpy as np
import pytest
import sympy

from tfq_qnn.circuits import FRQI, from_json, line, qcnn_circuit, to_json

A, B = line(2)
T = sympy.Symbol("t")


@pytest.mark.parametrize(
    "value",
    [
        T,
        qcnn_circuit(2),
        FRQI().template((2, 2))[0],
        cirq.testing.random_circuit(4, 30, 0.9, random_state=0).freeze(),
        cirq.Circuit(
            cirq.rx(T**2 / 3 + 0.5)(A).with_tags("note"), cirq.FSimGate(T, 1)(A, B), cirq.measure(A, key="m")
        ),
        [cirq.Z(A), 0.5 * cirq.X(A) * cirq.Y(B), cirq.Z(A) - 2 * cirq.X(B) + 1],
        [cirq.asymmetric_depolarize(0.1, 0.2, 0), cirq.phase_damp(0.1), cirq.X.with_probability(0.1)],
        [cirq.KrausChannel.from_channel(cirq.amplitude_damp(0.1)), cirq.MatrixGate(np.eye(2) * 1j, name="U")],
    ],
    ids=lambda value: type(value).__name__,
)
def test_round_trip(value):
    assert from_json(to_json(value)) == value


@pytest.mark.parametrize(
    "build",
    [
        lambda code: {"cirq_type": "sympy.Add", "args": [code, 1]},
        lambda code: {"cirq_type": "sympy.Mul", "args": {code: 1}},
        lambda code: {"cirq_type": "sympy.Rational", "p": code, "q": 1},
        lambda code: {"cirq_type": "Rx", "rads": code},
        lambda code: {"cirq_type": "ParamResolver", "param_dict": [["t", code]]},
        lambda code: {
            "cirq_type": "BooleanHamiltonianGate",
            "parameter_names": [],
            "boolean_strs": [code],
            "theta": 1,
        },
    ],
)
def test_loading_runs_no_code(build, tmp_path):
    marker = tmp_path / "ran"
    with pytest.raises(ValueError, match="allowed"):
        from_json(json.dumps(build(f"open({str(marker)!r}, 'w')")))
    assert not marker.exists()


@pytest.mark.parametrize(
    "text", ["{", '{"cirq_type": "Circuit"}', '{"cirq_type": []}', '{"cirq_type": "REF", "key": 0}']
)
def test_damaged_text_is_refused(text):
    with pytest.raises(ValueError, match="Cannot load"):
        from_json(text)


@pytest.mark.parametrize("number", ["NaN", "Infinity", "null"])
def test_an_angle_that_is_no_number_is_refused(number):
    with pytest.raises(ValueError, match=f"exponent of XPowGate must be a finite number; got {number}"):
        from_json(to_json(cirq.X**0.25).replace("0.25", number))


def test_saving_names_what_it_cannot_save():
    class Mystery(cirq.Gate):
        def _num_qubits_(self):
            return 1

    with pytest.raises(ValueError, match="Mystery"):
        to_json(cirq.Circuit(Mystery()(A)))
    with pytest.raises(ValueError, match="BooleanHamiltonianGate"):
        to_json(cirq.BooleanHamiltonianGate(["a"], ["a"], 1))
