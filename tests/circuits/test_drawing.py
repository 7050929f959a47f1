from xml.etree import ElementTree

import cirq
import pytest

from tfq_qnn.circuits import Part, controlled, draw, line, qcnn_layout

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


def test_blocks_list_their_angles():
    legend = ["encoder: Rx(0.318π)", "conv #1: ZZ^0.123", "conv #2: Y^0.25"]
    assert draw(PARTS, [C]).splitlines()[-3:] == legend
    assert svg_texts(draw(PARTS, [C], format="svg"))[-3:] == legend


@pytest.mark.parametrize("by", ["block", "gate"])
def test_user_text_stays_text(by):
    name = '<script>"&\x00</script>'
    qubit = cirq.NamedQubit(name)
    gate = cirq.MatrixGate(cirq.unitary(cirq.H), name=name)
    svg = draw([Part(name, (qubit,), (gate(qubit),))], [qubit], by=by, format="svg")
    assert svg_texts(svg)[:2] == [name.replace("\x00", " ")] * 2


def test_a_wide_tree_has_a_column_for_each_layer():
    layout = qcnn_layout(1024, "tree", conv="hur1", pool="trace")
    rows = draw(layout.segments[0], layout.readout_qubits).splitlines()
    assert rows[2046].startswith("q1023: ")
    assert rows[2046].count("conv") == rows[2046].count("pool") == 10
    assert len(rows[2046]) < 200


def test_unknown_options_are_refused():
    with pytest.raises(ValueError, match="'text', 'svg'"):
        draw(PARTS, [C], format="png")
