import base64
import csv
import re

import numpy as np
import pytest

from tfq_qnn.files import write_json
from tfq_qnn.papers import report_sections
from tfq_qnn.report import write_report

HOSTILE = "=<script>$\\oops$ é"


def record(model, seed, accuracy, epochs=3, **result):
    rising = np.linspace(0, accuracy, epochs)
    history = {"loss": 1 - rising, "accuracy": rising, "val_loss": 2 - rising, "val_accuracy": rising / 2}
    result |= {"parameters": 1234, "test_accuracy": accuracy, "test_images": 1968, "history": history}
    return {
        "task": {"model": model, "seed": seed},
        "result": result,
        "seconds": 30,
        "peak_memory_mb": 500 + seed,
    }


def comparison(**changes):
    records = [record("QCNN", seed, score) for seed, score in enumerate([0.97, 0.98, 0.99])]
    records += [
        record(HOSTILE, seed, score, epochs=2 + seed) for seed, score in enumerate([0.87, 0.87, 0.87])
    ]
    records.append(record("logistic regression", 0, 0.98, epochs=0))
    study = {"study": "compare", "title": HOSTILE, "data": HOSTILE, "settings": {"classes": [HOSTILE, "6"]}}
    return study | {"records": records, "published": {"QCNN": "about 87%"}} | changes


def mattern():
    """One circuit and two seeds, with figures that are easy to follow through the tables."""
    gates = (["RY 2", "CNOT 2 0"], ["RX 0", "CNOT 0 1", "CNOT 1 2", "CNOT 2 0"])
    records = [
        record(
            f"NEQR 2x2 {kind}",
            seed,
            score,
            epochs=21,
            official_test_accuracy=score / 2,
            qubits=3,
            gates=gates[seed],
            angles=[0.5],
            feature_maps=np.zeros((2, 13, 13, 3)),
        )
        for kind, scores in (("frozen", [0.6, 0.8]), ("trained", [0.8, 0.8]))
        for seed, score in enumerate(scores)
    ]
    columns = ("train_mean", "train_max", "validation_mean", "validation_max", "test_mean", "test_max")
    counts = {
        "gates": 100,
        "elementary_gates": 200,
        "unminimised_gates": 300,
        "unminimised_elementary_gates": 4000,
    }
    circuit = {"name": "NEQR 2x2", "frozen": "NEQR 2x2 frozen", "trained": "NEQR 2x2 trained"}
    paper = {"qubits": 10, "gates": "< 83,486", "dense_parameters": 16900}
    return {
        "study": "mattern",
        "title": "Mattern",
        "data": "digits",
        "settings": {"seeds": 2, "epochs": 21, "images_for_gate_counts": 1},
        "circuits": [circuit | {"counts": counts | {"patches": 10}, "paper": paper}],
        "paper": {
            circuit[kind]: dict.fromkeys(columns, score) | {"hours": 3.51}
            for kind, score in (("frozen", 0.76), ("trained", 0.75))
        },
        "samples": np.zeros((2, 14, 14)),
        "records": records,
    }


def table_rows(page):
    rows = re.findall(r"<tr>(.*?)</tr>", page, re.DOTALL)
    return [" ".join(re.sub(r"<[^>]*>", " ", row).split()).replace("\N{MINUS SIGN}", "-") for row in rows]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "mes résultats"
    write_json(folder / "study.json", comparison())
    write_json(folder / "paper one" / "study.json", mattern())
    write_json(folder / "too" / "deep" / "study.json", {})
    assert write_report(folder, report_sections()) == folder / "report.html"
    return folder


@pytest.fixture(scope="module")
def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def test_the_page_embeds_exactly_the_image_files_and_loads_nothing(folder, page):
    sources = re.findall(r'(?:src|<link[^>]*href)="([^"]*)"', page)
    assert all(source.startswith("data:") for source in sources)
    embedded = sorted(base64.b64decode(source.split(",")[1]) for source in sources if "base64" in source)
    pictures = list((folder / "report_files").rglob("*.png"))
    assert all("<svg" in path.with_suffix(".svg").read_text(encoding="utf-8") for path in pictures)
    files = [*pictures, *(folder / "report_files").rglob("seed_*.svg")]
    assert embedded == sorted(path.read_bytes() for path in files)
    assert len(files) == 2 + 2 + 2 + 4


def test_a_comparison_has_intervals_differences_and_the_papers_figure(page):
    rows = table_rows(page)
    assert "QCNN 1,234 3 98.00 (95.52 to 100.00) about 87% \N{EN DASH} 30.0" in rows
    assert "logistic regression 1,234 1 98.00 \N{EN DASH} +1.00 30.0" in rows
    assert "<strong>\N{MINUS SIGN}11.00</strong>" in page


def test_a_control_that_failed_to_train_has_no_score(tmp_path):
    records = [record("QCNN", 0, 0.9), record("dense", 0, 0.5123, failed_to_train=True)]
    write_json(tmp_path / "study.json", comparison(records=records, controls=["dense"], published={}))
    page = write_report(tmp_path).read_text(encoding="utf-8")
    assert "dense 1,234 0 failed to train \N{EN DASH} 30.0" in table_rows(page)
    assert "0.5123" not in (tmp_path / "report_files" / "summary.csv").read_text()


def test_a_replaced_study_leaves_no_table_or_figure_of_its_own(tmp_path):
    stale = [
        tmp_path / "report_files" / name for name in ("learning_rates.csv", "test_balanced_accuracy.svg")
    ]
    own = tmp_path / "report_files" / "notes.csv"
    own.parent.mkdir()
    for path in (*stale, own):
        path.touch()
    write_json(tmp_path / "study.json", comparison())
    write_report(tmp_path)
    assert own.exists() and not any(path.exists() for path in stale)


def test_names_stay_text(folder, page):
    assert "<script" not in page
    assert "=&lt;script&gt;$\\oops$ é" in page
    with (folder / "report_files" / "summary.csv").open(encoding="utf-8-sig") as file:
        assert [row["model"] for row in csv.DictReader(file)] == [
            "QCNN",
            f"'{HOSTILE}",
            "logistic regression",
        ]


def test_the_three_tables_of_mattern_and_the_gains(folder, page):
    rows = table_rows(page)
    # The last 20 of 21 epochs that rise evenly from 0 average 52.5% of the final value.
    assert "NEQR 2x2 trained 42.0 75.0 80.0 75.0 21.0 75.0 40 75 80.0 75.0 80.0 75.0 40.0" in rows
    assert "NEQR 2x2 +10.0 (-100.0 to +100.0) -1.0 1 / 1 / 0 +5.0 (-58.5 to +68.5)" in rows
    assert "NEQR 2x2 3 10 130 230 &lt; 83,486 330 4,030 1,234 16,900" in rows
    assert "NEQR 2x2 frozen 30.0 3.51 501" in rows
    assert "not like for like" in " ".join(page.split())
    files = folder / "report_files" / "paper one"
    assert {path.stem for path in files.glob("*.csv")} == {"accuracies", "gains", "resources", "times"}
    assert "Rx(" in (files / "seed_neqr_2x2_1_circuit.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"study": "mattern"}, "not a complete"),
        ({"records": []}, "no runs"),
        ({"records": [{}]}, "not a complete"),
    ],
)
def test_a_bad_study_is_named(tmp_path, changes, cause):
    with pytest.raises(FileNotFoundError, match=r"no study\.json"):
        write_report(tmp_path)
    write_json(tmp_path / "study.json", comparison(**changes))
    with pytest.raises(ValueError, match=rf"study\.json: .*{cause}"):
        write_report(tmp_path, report_sections())
    assert not (tmp_path / "report.html").exists()
