"""The models and the protocol of Mattern et al., against the authors' weights and logs."""

import csv

import numpy as np
import pytest
import tensorflow as tf

from tfq_qnn.cli import main
from tfq_qnn.data import Dataset, Split
from tfq_qnn.papers.mattern import study
from tfq_qnn.papers.mattern.data import paper_data
from tfq_qnn.papers.mattern.draws import epoch_rows, first_angles
from tfq_qnn.papers.mattern.study import reproduce
from tfq_qnn.papers.mattern.training import paper_model, train_and_score
from tfq_qnn.report import Study, summarise


@pytest.fixture(scope="module")
def authors(real_data):
    return np.load(real_data / "mattern_weights.npz")


@pytest.fixture(scope="module")
def images(real_data):
    return paper_data(real_data / "mnist")


@pytest.mark.parametrize("kernel_size", [2, 4])
@pytest.mark.parametrize("encoder", ["threshold", "frqi", "neqr"])
def test_the_authors_weights_give_their_logged_accuracies(authors, images, encoder, kernel_size):
    test = images[0].test
    for seed in range(10):
        model = paper_model(encoder, kernel_size, True, seed)
        for kind in ("trained", "fixed"):
            run = f"{encoder}/{kernel_size}/{kind}/{seed}"
            model.set_weights(
                [authors[f"{run}/angles"][None], authors[f"{run}/kernel"], authors[f"{run}/bias"]]
            )
            accuracy = np.mean(np.argmax(model(test.images), axis=1) == test.labels)
            assert accuracy == pytest.approx(authors[f"{run}/test"][0], abs=0.002), run


# Only stable runs can be retraced. Where the loss stays high, rounding errors grow until the runs part.
@pytest.mark.parametrize(("encoder", "kernel_size", "kind"), [("frqi", 2, "trained"), ("neqr", 4, "fixed")])
def test_training_afresh_retraces_the_authors_run(authors, images, encoder, kernel_size, kind):
    run = f"{encoder}/{kernel_size}/{kind}/0"
    model = paper_model(encoder, kernel_size, kind == "trained", 0)
    result = train_and_score(model, *images).result.to_json()
    assert [result["test_accuracy"], result["test_loss"]] == pytest.approx(authors[f"{run}/test"], abs=0.002)
    assert np.corrcoef(model.get_weights()[1].ravel(), authors[f"{run}/kernel"].ravel())[0, 1] > 0.98
    assert set(result["history"]) == {"loss", "accuracy", "val_loss", "val_accuracy"}
    assert {len(values) for values in result["history"].values()} == {50}


@pytest.mark.parametrize(("trainable", "runtime"), [(True, "native"), (False, "auto")])
def test_each_score_is_taken_on_the_right_images(trainable, runtime, monkeypatch):
    monkeypatch.setenv("TFQ_QNN_RUNTIME", runtime)
    rng = np.random.default_rng(0)
    train, validation, test, official = (
        Split(rng.random((count, 14, 14, 1), dtype=np.float32), rng.integers(0, 10, count))
        for count in (1000, 200, 300, 400)
    )

    def score(split, rows=slice(None)):
        logits, labels = model(split.images[rows]).numpy(), split.labels[rows]
        loss = np.mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        return pytest.approx((loss, np.mean(logits.argmax(1) == labels)), rel=1e-4)

    model = paper_model("frqi", 2, trainable, 0)
    data = Dataset(train, validation, test, tuple("0123456789"), "", "")
    result = train_and_score(model, data, official, epochs=3, learning_rate=0.0).result.to_json()
    history = result["history"]
    for epoch in range(3):
        assert (history["loss"][epoch], history["accuracy"][epoch]) == score(
            train, epoch_rows(3, 1000, 200)[epoch]
        )
        assert (history["val_loss"][epoch], history["val_accuracy"][epoch]) == score(
            validation, epoch_rows(3, 200, 100)[epoch]
        )
    assert (result["test_loss"], result["test_accuracy"]) == score(test)
    assert result["official_test_accuracy"] == pytest.approx(score(official).expected[1])
    assert result["parameters"] == 4 * trainable + 5080
    train_and_score(model, data, official, epochs=1)
    assert np.allclose(model.get_weights()[0], first_angles(4)) != trainable


def test_reproduce_writes_its_files_and_resumes(real_data, authors, tmp_path, monkeypatch):
    monkeypatch.setattr(study, "VARIANTS", (("frqi", 2, False), ("frqi", 2, True)))
    flags = ["--seeds", "1", "--epochs", "2", "--data", str(real_data / "mnist"), "--out", str(tmp_path)]
    assert main(["reproduce", "mattern", *flags]) == 0
    stored = Study.read(tmp_path / "study.json")
    (frozen, trained), results = summarise(stored), [run.result for run in stored.runs]
    assert (frozen.model, frozen.published, frozen.difference) == ("FRQI 2x2 frozen", "80.6%", None)
    assert trained.difference.mean == pytest.approx(results[1].test_accuracy - results[0].test_accuracy)
    assert results[1].extras["official_test_accuracy"] > 0.2 and results[1].test_auc > 0.6

    with (tmp_path / "results.csv").open() as ours, (real_data / "mattern_per_seed.csv").open() as theirs:
        row, logged = next(csv.DictReader(ours)), next(csv.DictReader(theirs))
    assert {name: row[name] for name in logged} == logged | {"test_accuracy": str(results[0].test_accuracy)}

    assert results[0].extras["gates"] == authors["frqi/2/fixed/0/gates"].tolist()
    assert np.shape(results[0].extras["feature_maps"]) == (2, 13, 13, 3)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Does training the circuit help?" in page and "Balanced accuracy" in page
    assert reproduce(real_data / "mnist", tmp_path, seeds=1, epochs=2) == stored


def test_other_settings_and_data_are_refused(tmp_path):
    with pytest.raises(ValueError, match="encoder='angle'"):
        paper_model("angle", 2, True, 0)
    with pytest.raises(ValueError, match="kernel_size=3"):
        paper_model("frqi", 3, True, 0)
    with pytest.raises(ValueError, match="not the full MNIST"):
        reproduce("digits", tmp_path)
    with pytest.raises(ValueError, match="seeds=0"):
        reproduce("digits", tmp_path, seeds=0)
