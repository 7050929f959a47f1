import csv

import cirq
import numpy as np
import pytest
from common_cases import NINE_SPINS

from tfq_qnn import QCNN
from tfq_qnn.circuits import line, states
from tfq_qnn.cli import main
from tfq_qnn.data import cluster_boundaries, spin_chain
from tfq_qnn.papers.cong.data import grid
from tfq_qnn.papers.cong.study import reproduce
from tfq_qnn.report import Study, summarise

TABLE = np.array(NINE_SPINS)


def test_the_exact_layer_gives_the_nine_spin_table():
    outputs = QCNN(9, "cong_exact", encoder="state")(spin_chain("cluster", 9, TABLE[:, :2]).states)
    np.testing.assert_allclose(np.ravel(outputs), TABLE[:, 2], atol=1e-5)


@pytest.mark.parametrize("spins", [9, 15])
def test_the_exact_layer_corrects_an_error_on_any_site(spins):
    qubits, layer = line(spins), QCNN(spins, "cong_exact", encoder="state")
    cluster = cirq.Circuit(cirq.H.on_each(qubits), map(cirq.CZ, qubits, qubits[1:]))
    # Z breaks the symmetry, and on the middle site it flips the answer.
    errors = [[], *cirq.X.on_each(qubits), cirq.Z(qubits[spins // 2])]
    outputs = layer(states([cirq.Circuit(cluster, error) for error in errors]))
    np.testing.assert_allclose(np.ravel(outputs), [1] * (spins + 1) + [-1], atol=1e-5)


def test_the_diagram_has_the_true_ground_states():
    # As on 15 spins, this antiferromagnet is not in the sector where both parities are +1.
    qubits, data = line(7), grid(7)
    zxz, x, xx = (
        sum(cirq.DensePauliString(s).on(*qubits[i : i + len(s)]) for i in range(8 - len(s))).matrix().real
        for s in ("ZXZ", "X", "XX")
    )
    for (h1, h2), state in zip(data.couplings[::5], data.images[::5], strict=True):
        hamiltonian = -zxz - h1 * x - h2 * xx
        assert state @ hamiltonian @ state == pytest.approx(np.linalg.eigvalsh(hamiltonian)[0], abs=1e-5)


def test_reproduce_draws_the_phases_and_resumes(tmp_path):
    options = {"spins": 9, "seeds": 2, "epochs": 60, "jobs": 1}
    study = reproduce(None, tmp_path, **options)
    # The seconds of a repeated run would differ.
    assert reproduce(None, tmp_path, **options) == study == Study.read(tmp_path / "study.json")
    trained, exact, _ = (runs[0].result for runs in study.by_model().values())
    assert trained.history["loss"][-1] < 0.1 < trained.history["loss"][0]
    assert all(row.scores["test_auc"].mean > 0.7 for row in summarise(study)[:2])

    data = grid(9)
    h1, h2 = data.couplings.T
    assert (h1[::16].tolist(), h2[:16].tolist()) == (study.extras["h1"], study.extras["h2"])
    lower, upper = cluster_boundaries(h1)
    for result, layout in (trained, "cong"), (exact, "cong_exact"):
        layer = QCNN(9, layout, encoder="state")
        layer.set_weights([np.array(result.extras.get("weights", []))])
        outputs = np.ravel(layer(data.images))
        np.testing.assert_allclose(np.ravel(result.extras["diagram"]), outputs, atol=1e-4)
        assert result.test_accuracy == np.mean((outputs > 0.5) == ((lower < h2) & (h2 < upper)))

    assert main(["report", str(tmp_path)]) == 0
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<img") == 3
    with (tmp_path / "report_files" / "outputs.csv").open() as file:
        found = [float(row["exact circuit, 9 spins"]) for row in csv.DictReader(file)]
    np.testing.assert_allclose(found, np.ravel(exact.extras["diagram"]))


def test_reproduce_takes_no_data(tmp_path, capsys):
    assert main(["reproduce", "cong", "--data", "mnist", "--out", str(tmp_path)]) == 1
    assert "drop --data" in capsys.readouterr().err
