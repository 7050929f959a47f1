import json

import cirq
import numpy as np
import pytest
import sympy

from tfq_qnn.circuits import FRQI, defer_measurements, from_json, line, qcnn_circuit, substitute, to_json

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


def test_a_repeated_key_hides_no_code(tmp_path):
    marker = tmp_path / "ran"
    hidden = json.dumps({"cirq_type": "sympy.Not", "args": [f"open({str(marker)!r}, 'w')"]})
    valid = to_json(cirq.Circuit(cirq.X(A)))
    for text in f'{{"moments": {hidden}, {valid[1:]}', f'{{"cirq_type": "sympy.Not", {valid[1:]}':
        with pytest.raises(ValueError, match="allowed"):
            from_json(text)
    assert not marker.exists()


def test_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "open('ran', 'w')"
    name = sympy.Symbol(code)
    circuit = cirq.Circuit(
        cirq.rx(sympy.sin(name))(cirq.NamedQubit(code)).with_tags(code),
        cirq.measure(A, key=code),
        cirq.X(B).with_classical_controls(sympy.Eq(name, 1)),
    )
    assert from_json(to_json(circuit)) == circuit
    named = json.loads(to_json(cirq.NamedQubit(code)))
    for kind in "sin", "Not", "IndexedBase":
        with pytest.raises(ValueError, match="Cannot load"):
            from_json(json.dumps({"cirq_type": f"sympy.{kind}", "args": [named]}))
    defer_measurements(substitute(from_json(to_json(circuit)), {code: 1.0}), [cirq.Z(B)])
    assert not list(tmp_path.iterdir())


def test_a_huge_gate_is_refused_before_it_is_built():
    with pytest.raises(ValueError, match="at most 8; got 40"):
        from_json('{"cirq_type": "DepolarizingChannel", "p": 0.1, "n_qubits": 40}')


@pytest.mark.parametrize(
    "angle",
    [
        *(getattr(sympy, name)(T / 2) for name in "sin cos tan asin acos atan tanh exp log Abs".split()),  # noqa: SIM905
        sympy.tan(T + sympy.pi / 2),
        sympy.Abs(sympy.exp(T)),
        sympy.sqrt(2) * sympy.Symbol("t", positive=True) ** sympy.EulerGamma,
        sympy.pi / 3,
    ],
    ids=str,
)
def test_each_function_of_an_angle_is_saved(angle):
    [operation] = substitute(from_json(to_json(cirq.Circuit(cirq.ry(angle)(A)))), {"t": 0.7})
    value = float(angle.subs(dict.fromkeys(angle.free_symbols, 0.7)))
    np.testing.assert_allclose(cirq.unitary(operation), cirq.unitary(cirq.ry(value)), atol=1e-12)


def test_an_angle_without_a_value_is_refused():
    with pytest.raises(ValueError, match=r"asin\(t\) has no finite real value"):
        substitute(cirq.ry(sympy.asin(T))(A), {"t": 2.0})


def test_what_would_load_as_something_else_is_refused(monkeypatch):
    fields = {"pauli0": cirq.X, "invert0": False, "pauli1": cirq.Y, "invert1": False}
    monkeypatch.setattr(cirq.PauliInteractionGate, "_json_dict_", lambda _: fields)  # As in Cirq 1.5.
    with pytest.raises(ValueError, match="load as something else"):
        to_json(cirq.PauliInteractionGate(cirq.X, False, cirq.Y, False, exponent=0.3)(A, B))


def test_saving_names_what_it_cannot_save():
    with pytest.raises(ValueError, match="NoIdentifierQubit"):
        to_json(cirq.Circuit(cirq.X(cirq.testing.NoIdentifierQubit())))
