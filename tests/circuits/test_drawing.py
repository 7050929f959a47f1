import re
from xml.etree import ElementTree

import cirq
import pytest

from tfq_qnn.circuits import Part, controlled, draw, line, qcnn_layout, substitute

A, B, C = line(3)
PARTS = [
    Part("encoder", (A, B, C), (cirq.rx(1.0)(A), cirq.H(B))),
    Part("conv", (A, C), (cirq.ZZ(A, C) ** 0.123456,)),
    Part("conv", (B, C), (controlled(cirq.Y**0.25, C, [B], [0]),)),
]


def svg_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_text_by_gate():
    assert draw(PARTS, [C], by="gate").splitlines() == [
        "q0: ─Rx(0.318π)─────ZZ",
        "                    │",
        "q1: ─────H──────────┼────────○",
        "                    │        │",
        "q2: ─────────────ZZ^0.123──Y^0.25──M",
    ]


def test_blocks_show_their_gates():
    part = qcnn_layout(2).segments[0][-1]
    pool = part._replace(
        operations=substitute(part.operations, {f"w{15 + i:04}": (i + 1) / 8 for i in range(6)})
    )
    assert draw([pool], [B]).splitlines()[-4:] == [
        "pool 1:",
        "q0: ──X^0.5───Y^0.625──Z^0.75───●──────────────────────────────",
        "                                │",
        "q1: ─X^0.125──Y^0.25───Z^0.375──X──Z^-0.375──Y^-0.25──X^-0.125─",
    ]
    assert len(ElementTree.fromstring(draw([pool], [B], format="svg")).findall(".//{*}circle")) == 2
    assert {"encoder:", "conv #1:", "conv #2:", "ZZ^0.123"} <= set(svg_texts(draw(PARTS, [C], format="svg")))


def test_a_long_circuit_wraps_and_loses_no_gate():
    layout = qcnn_layout(8)
    drawn = {
        width: draw(layout.segments[0], layout.readout_qubits, by="gate", width=width) for width in (80, 9999)
    }
    assert max(map(len, drawn[80].splitlines())) <= 80 < max(map(len, drawn[9999].splitlines()))
    assert sorted(re.findall(r"w\d+|●", drawn[80])) == sorted(re.findall(r"w\d+|●", drawn[9999]))
    assert "q0" not in drawn[80].split("\n\nq")[-1]
    svg = ElementTree.fromstring(draw(layout.segments[0], layout.readout_qubits, by="gate", format="svg"))
    assert int(svg.get("width")) < 1200


def test_a_conditional_gate_stands_after_its_measurement():
    operations = cirq.H(A), cirq.measure(A, key="m"), cirq.X(B).with_classical_controls("m")
    assert draw([Part("circuit", (A, B), operations)], [B], by="gate").splitlines() == [
        "q0: ─H──M(m)",
        "",
        "q1: ──────────X if m──M",
    ]


def test_copies_of_a_measuring_block_share_their_legend():
    text = draw(qcnn_layout(4, "tree", pool="measure").segments[0], [])
    assert "#" not in text
    assert text.count("M(m1)") == 2


@pytest.mark.parametrize("by", ["block", "gate"])
def test_user_text_stays_text(by):
    name = '<script>"&\x00</script>'
    qubit = cirq.NamedQubit(name)
    gate = cirq.MatrixGate(cirq.unitary(cirq.H), name=name)
    svg = draw([Part(name, (qubit,), (gate(qubit),))], [qubit], by=by, format="svg")
    assert svg_texts(svg)[:2] == [name.replace("\x00", " ")] * 2


def test_a_wide_tree_has_a_column_for_each_layer():
    layout = qcnn_layout(1024, "tree", conv="hur1", pool="trace")
    rows = draw(layout.segments[0], layout.readout_qubits, width=200).splitlines()
    assert rows[2046].startswith("q1023: ")
    assert rows[2046].count("conv") == rows[2046].count("pool") == 10
    assert len(rows[2046]) < 200


def test_unknown_options_are_refused():
    with pytest.raises(ValueError, match="'text', 'svg'"):
        draw(PARTS, [C], format="png")
