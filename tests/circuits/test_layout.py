import json

import cirq
import numpy as np
import pytest
import sympy
from common_cases import NINE_SPINS
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from reference import branching_values

from tfq_qnn.circuits import (
    Conv,
    Layout,
    Pool,
    conv_block,
    defer_measurements,
    line,
    pool_block,
    qcnn_circuit,
    qcnn_layout,
    substitute,
)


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
    st.sampled_from(["ring", "tree", "grid", "hur"]),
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
        ({"layout": "cong"}, "multiple of 3"),
        ({"qubits": 9, "layout": "cong_exact", "pool": "hur"}, "takes no `pool`"),
        ({"qubits": 15, "layout": "cong", "readouts": 2}, "ends with 5 qubits"),
        ({"layout": Layout(3, [Conv([(0, 1)])])}, "has 3 qubits"),
        ({"conv": lambda a, b, c, p: []}, "two qubits"),
        ({"depth": 0}, "depth"),
        ({"uploads": 1.5}, "uploads"),
    ],
)
def test_bad_layouts_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        qcnn_layout(**{"qubits": 4, **options})


def test_hurs_wiring():
    layout = qcnn_layout(8, "hur")
    assert [pairs(layout, f"{kind} {stage}") for stage in (1, 2, 3) for kind in ("conv", "pool")] == [
        [(0, 7), (0, 1), (2, 3), (4, 5), (6, 7), (1, 2), (3, 4), (5, 6)],
        [(1, 0), (3, 2), (5, 4), (7, 6)],
        [(0, 6), (0, 2), (4, 6), (2, 4)],
        [(2, 0), (6, 4)],
        [(0, 4)],
        [(0, 4)],
    ]
    assert layout.observables == [cirq.Z(line(8)[4])]


def exact_cong(state):
    qubits = line(len(state).bit_length() - 1)
    layout = qcnn_layout(len(qubits), "cong_exact")
    operations, spares = defer_measurements(
        [op for p in layout.segments[0] for op in p.operations], layout.observables
    )
    assert not spares and not layout.symbols
    final = cirq.Circuit(operations).final_state_vector(initial_state=state, dtype=complex)
    return layout.observables[0].expectation_from_state_vector(final, {q: q.col for q in qubits}).real


@pytest.mark.parametrize(("h1", "h2", "output"), NINE_SPINS)
def test_congs_exact_circuit_on_nine_spins(h1, h2, output):
    def total(letters):
        string, free = cirq.unitary(cirq.DensePauliString(letters)).real, 9 - len(letters)
        return sum(np.kron(np.kron(np.eye(2**i), string), np.eye(2 ** (free - i))) for i in range(free + 1))

    hamiltonian = -total("ZXZ") - h1 * total("X") - h2 * total("XX")
    assert exact_cong(np.linalg.eigh(hamiltonian)[1][:, 0]) == pytest.approx(output, abs=1e-5)


@pytest.mark.parametrize("spins", [9, 15])
def test_congs_exact_circuit_corrects_an_error_on_any_site(spins):
    qubits = line(spins)
    cluster = cirq.Circuit(cirq.H.on_each(qubits), map(cirq.CZ, qubits, qubits[1:]))
    for error in [], *cirq.X.on_each(qubits):
        assert exact_cong(cirq.Circuit(cluster, error).final_state_vector()) == pytest.approx(1)


def test_congs_layouts_grow_by_stages():
    assert [len(qcnn_layout(spins, "cong").symbols) for spins in (9, 15, 27)] == [348, 1308, 633]
    for spins, middle in (15, (4, 7, 10)), (21, (7, 10, 13)), (45, (13, 22, 31)):
        string = cirq.DensePauliString("ZXZ").on(*(line(spins)[i] for i in middle))
        assert qcnn_layout(spins, "cong_exact").observables == [string]


def triple(a, b, c, p):
    yield cirq.ry(p[0])(a), cirq.CCZ(a, b, c) ** p[1], cirq.rx(p[0])(c)


def vote(a, b, sink, p):
    yield cirq.H(a), cirq.measure(a, b, key="m")
    yield cirq.ry(p[0])(sink).with_classical_controls(sympy.Symbol("m") > 1)
    yield cirq.rx(1.0)(sink).with_classical_controls(sympy.Eq(sympy.IndexedBase("m")[1], 1))


def test_a_users_layout_is_the_circuit_written_by_hand():
    steps = [
        Conv([(0, 1, 2), (4, 3, 2)], triple),
        Conv([(0, 2, 4)], "hur1"),
        Pool([(0, 1, 2)], vote),
        Pool([(3, 2)]),
    ]
    given = Layout(5, steps, readout=[4, {2: "X", 4: "Y"}])
    loaded = Layout.from_config(json.loads(json.dumps(given.to_config())))
    assert loaded == given
    layout, q, w = qcnn_layout(5, loaded, pool="measure"), line(5), np.linspace(0.3, 2, 12)
    by_hand = [triple(*q[:3], w), triple(q[4], q[3], q[2], w)]
    for (a, b), start in zip([(0, 2), (0, 4), (2, 4)], (2, 4, 6), strict=True):
        by_hand += [cirq.ry(w[start])(q[a]), cirq.ry(w[start + 1])(q[b]), cirq.CNOT(q[a], q[b])]
    by_hand += [vote(*q[:3], w[8:]), cirq.measure(q[3], key="n")]
    by_hand += [
        (axis(q[2]) ** t).with_classical_controls("n")
        for axis, t in zip((cirq.X, cirq.Y, cirq.Z), w[9:], strict=True)
    ]
    built = substitute(
        [part.operations for part in layout.segments[0]], dict(zip(layout.symbols, w, strict=True))
    )
    assert layout.observables == [cirq.Z(q[4]), cirq.X(q[2]) * cirq.Y(q[4])]
    start, read = cirq.ry(1.0).on_each(q), [*layout.observables, cirq.Z(q[2])]
    np.testing.assert_allclose(
        *(branching_values(cirq.flatten_to_ops([start, each]), read, q) for each in (built, by_hand))
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Conv((0, 1)), "list of places"),
        (lambda: Conv([(0, 1), (2, 3, 4)]), "equally many"),
        (lambda: Conv([]), "one or more"),
        (lambda: Conv([(0, 0)]), "must differ"),
        (lambda: Conv([(0, 1)], triple), "acts on 3 qubits"),
        (lambda: Conv([range(6)], "general"), "from 1 to 5"),
        (lambda: Pool([(0,)], "trace"), "at least 2"),
        (lambda: Layout(2, [[(0, 1)]]), "Conv and Pool"),
        (lambda: Layout(2, [Conv([(0, 2)])]), "not among 0 to 1"),
        (lambda: Layout(3, [Pool([(0, 1)]), Conv([(0, 2)])]), "Step 1 uses qubit 0, which was pooled away"),
        (lambda: Layout(2, [Pool([(0, 1)])], readout=[0]), "readout uses qubit 0"),
        (lambda: Layout(2, [Pool([(0, 1)])], readout=[{1: "H"}]), "Unknown Pauli"),
    ],
)
def test_a_users_mistakes_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize("step", [Conv, Pool])
def test_every_form_of_a_two_qubit_block_fills_a_wider_place_alike(step):
    program = QuantumCircuit(2)
    program.cx(0, 1)
    circuits = [cirq.Circuit(cirq.CNOT(*pair)) for pair in (line(2), cirq.NamedQubit.range(2, prefix="n"))]
    a, b, c = line(3)
    pairs = [(a, b)] * (step is Conv) + [(a, c), (b, c)]
    for block in (program, *circuits, cirq.CNOT, lambda a, b, p: cirq.CNOT(a, b)):
        [parts] = qcnn_layout(3, Layout(3, [step([(0, 1, 2)], block)])).segments
        assert [op for part in parts for op in part.operations] == [cirq.CNOT(*pair) for pair in pairs]


def test_a_qiskit_blocks_idle_qubits_count():
    program = QuantumCircuit(3)
    program.cx(0, 2)
    a, _, c = line(3)
    assert Conv([(0, 1, 2)], program).block.on(*line(3), []) == [cirq.CNOT(a, c)]
    with pytest.raises(ValueError, match="acts on 3 qubits"):
        Conv([(0, 1)], program)


@pytest.mark.parametrize("readout", ["ZXZ", ["ZXZ"], [cirq.Z(cirq.q(0))]])
def test_a_readout_of_another_form_is_shown_the_right_one(readout):
    with pytest.raises(ValueError, match="Each `readout` is"):
        Layout(3, [Conv([(0, 1)])], readout)
