import cirq
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from tfq_qnn.circuits import conv_block, line, pool_block, qcnn_circuit, qcnn_layout


def pairs(layout, label):
    return [tuple(q.col for q in part.qubits) for part in layout.segments[-1] if part.label == label]


def light_cone(parts, readouts):
    cone = set(readouts)
    for part in reversed(parts):
        if cone.intersection(part.qubits):
            cone.update(part.qubits)
    return cone


def test_the_default_is_upadhyays_circuit():
    q, w = line(16), [sympy.Symbol(f"w{i:04}") for i in range(84)]
    operations = [
        cirq.H.on_each(q),
        [cirq.CZ(q[i], q[(i + 1) % 16]) for i in [*range(0, 16, 2), *range(1, 16, 2)]],
    ]
    operations += [cirq.rx(sympy.Symbol(f"x{i}"))(q[i]) for i in range(16)]
    for start, m in zip(range(0, 84, 21), [16, 8, 4, 2], strict=True):
        live = q[-m:]
        for i in *range(0, m, 2), *range(1, m, 2):
            operations += conv_block(live[i], live[(i + 1) % m], w[start : start + 15]).all_operations()
        for i in range(m // 2):
            operations += pool_block(live[i], live[i + m // 2], w[start + 15 : start + 21]).all_operations()
    assert qcnn_circuit() == cirq.Circuit(operations)
    assert len(list(qcnn_circuit().all_operations())) == 648
    assert (qcnn_layout(16).symbols, qcnn_layout(16).readout_qubits) == (w, q[-1:])


def test_the_plain_builder_binds_pixels_and_weights():
    pixels, weights = np.array([[0.1, 0.2], [0.3, 0.4]]), np.linspace(0, 1, 42)
    values = {f"x{i}": np.pi * p for i, p in enumerate(pixels.flat)} | {
        f"w{i:04}": w for i, w in enumerate(weights)
    }
    assert cirq.approx_eq(
        qcnn_circuit(4, pixels=pixels, weights=weights), cirq.resolve_parameters(qcnn_circuit(4), values)
    )


@given(
    st.data(),
    st.integers(1, 7),
    st.integers(2, 7),
    st.sampled_from(["ring", "tree", "grid"]),
    st.booleans(),
    st.integers(1, 2),
    st.integers(1, 3),
)
def test_every_layout_is_complete(data, rows, columns, kind, shared, depth, uploads):
    qubits = rows * columns
    readouts = data.draw(st.integers(1, qubits))
    options = {"layout": "tree", "grid": (rows, columns)} if kind == "grid" else {"layout": kind}
    layout = qcnn_layout(
        qubits,
        conv="hur1",
        pool="hur",
        readouts=readouts,
        shared=shared,
        depth=depth,
        uploads=uploads,
        **options,
    )
    parts = [part for segment in layout.segments for part in segment]
    names = [symbol.name for symbol in layout.symbols]
    assert len(layout.segments) == uploads
    assert all(layout.segments)
    assert names == sorted(cirq.parameter_names([op for part in parts for op in part.operations]))
    assert [i for slot in layout.slots for i in range(slot.start, slot.stop)] == list(range(len(names)))
    assert shared or len(layout.slots) == len(parts)
    assert sorted(layout.pixel_order) == list(range(qubits))
    assert len(set(layout.readout_qubits)) == readouts
    assert light_cone(layout.segments[-1], layout.readout_qubits) == set(line(qubits))
    pooled = set()
    for part in parts:
        assert not pooled.intersection([*part.qubits, *layout.readout_qubits])
        if part.label.startswith("pool"):
            pooled.add(part.qubits[0])


def test_an_odd_qubit_passes_on():
    ring, tree = qcnn_layout(5), qcnn_layout(5, "tree")
    assert pairs(ring, "conv 1") == [(0, 1), (2, 3), (1, 2), (3, 4), (4, 0)]
    assert [pairs(ring, f"pool {i}") for i in (1, 2, 3)] == [[(0, 3), (1, 4)], [(2, 4)], [(3, 4)]]
    for kind in "conv", "pool":
        assert [pairs(tree, f"{kind} {i}") for i in (1, 2, 3)] == [[(0, 1), (2, 3)], [(1, 3)], [(3, 4)]]


def test_slots_count_back_from_the_pooling():
    slots = [slot[:3] for slot in qcnn_layout(4, depth=2, uploads=2, readouts=2).slots]
    assert slots == [*(("conv", 0, r) for r in (3, 2, 1, 0)), ("pool", 0, 0), ("conv", 1, 1), ("conv", 1, 0)]
    assert [slot.kind for slot in qcnn_layout(10, readouts=10).slots] == ["conv"]
    assert len(qcnn_layout(4, pool="trace").symbols) == 30


def test_a_grid_pools_rectangles_that_are_runs_of_qubits():
    layout = qcnn_layout(784, "tree", conv="hur1", grid=(28, 28))
    subtree = {qubit: [qubit] for qubit in range(784)}
    first_boxes = []
    for stage in range(1, 11):
        boxes = []
        for source, sink in pairs(layout, f"pool {stage}"):
            run = subtree[sink] = subtree.pop(source) + subtree[sink]
            assert run == list(range(run[0], sink + 1))
            boxes.append(tuple(np.ptp(np.divmod(np.take(layout.pixel_order, run), 28), axis=1) + 1))
            assert np.prod(boxes[-1]) == len(run)
        first_boxes.append(boxes[0])
    assert first_boxes[:4] == [(1, 2), (2, 2), (2, 4), (4, 4)]
    assert list(subtree) == [783]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"qubits": 1}, "from 2 to 4096; got 1"),
        ({"readouts": 5}, "from 1 to 4; got 5"),
        ({"layout": "star"}, "'ring', 'tree'"),
        ({"grid": (2, 2)}, "layout='tree'"),
        ({"layout": "tree", "grid": (2, 3)}, "4 cells"),
        ({"depth": 0}, "depth"),
        ({"uploads": 1.5}, "uploads"),
    ],
)
def test_bad_layouts_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        qcnn_layout(**{"qubits": 4, **options})
