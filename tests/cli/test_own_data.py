"""Users' own data, from training to `evaluate` and `predict`."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits, load_wine

import tfq_qnn
from tfq_qnn.data import load
from tfq_qnn.files import read_json

QUICK = "--qubits 4 --pca --epochs 2 --no-baseline"


def save_pictures(folder, images, labels, first=0):
    paths = [folder / str(label) / f"{first + index:03}.png" for index, label in enumerate(labels)]
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(np.round(image[..., 0] * 255))).save(path)
    return paths


def save_table(path, header, *columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *np.column_stack(columns).tolist()])
    return path


def read_csv(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def digits():
    return load(classes=["3", "6"])


@pytest.fixture
def evaluate(run, tmp_path):
    def evaluate(flags, *paths):
        run(f"evaluate {flags} --overwrite --out {{}}", *paths, tmp_path / "evaluation.json")
        found = read_json(tmp_path / "evaluation.json")
        return found["results"][0] | {"data": found["data"]}

    return evaluate


def scores(result):
    return [result[name] for name in ("test_images", "test_accuracy", "test_auc")]


def test_evaluate_finds_the_runs_test_images_after_the_folder_has_changed(run, evaluate, digits, tmp_path):
    pictures, out = tmp_path / "pictures", tmp_path / "out"
    save_pictures(pictures, digits.train.images[:150], digits.train.labels[:150], first=1)
    run(f"qcnn {QUICK} --data {{}} --out {{}}", pictures, out)
    expected = read_json(out / "metrics.json")["models"]["qcnn"]
    save_pictures(pictures, digits.test.images[:1], digits.test.labels[:1])
    assert scores(evaluate("{}", out)) == pytest.approx(scores(expected))

    renamed = evaluate("{} --data {}", out, pictures.rename(tmp_path / "moved"))
    assert renamed["test_images"] == expected["test_images"] + 1
    assert f"{150 - expected['test_images']} that the model was trained on are left out" in renamed["data"]

    # As a run of format 1, which cannot know its images again.
    (out / "splits.npz").unlink()
    (tmp_path / "moved").rename(pictures)
    run("evaluate {}", out, status=1)
    next(pictures.glob("*/000.png")).unlink()
    assert scores(evaluate("{}", out)) == pytest.approx(scores(expected))


def test_a_limit_does_not_hide_that_the_data_of_a_format_1_run_have_changed(run, digits, tmp_path, capsys):
    pictures, out = tmp_path / "pictures", tmp_path / "out"
    save_pictures(pictures, digits.train.images[:100], digits.train.labels[:100], first=1)
    run(f"qcnn {QUICK} --limit 6 --data {{}} --out {{}}", pictures, out)
    (out / "splits.npz").unlink()
    run("evaluate {}", out)
    save_pictures(pictures, digits.test.images[:1], digits.test.labels[:1])
    run("evaluate {}", out, status=1)
    assert "has changed since training" in capsys.readouterr().err


def test_the_limit_of_evaluate_replaces_that_of_the_run(run, evaluate, tmp_path):
    run(f"qcnn {QUICK} --limit 30 --out {{}}", tmp_path / "out")
    found = [
        evaluate(f"{{}} {flags}", tmp_path / "out")
        for flags in ("", "--limit 9", "--limit 70", "--limit 900")
    ]
    assert [each["test_images"] for each in found] == [30, 9, 70, 200]


def test_evaluate_scores_all_of_a_test_csv(run, evaluate, qcnn_run, digits, tmp_path, capsys):
    def table(name, split, white=255):
        pixels = np.round(split.images.reshape(len(split), -1) * 255) * (white // 255)
        header = ["label", *(f"pixel{index}" for index in range(784))]
        return save_table(tmp_path / name, header, 3 + 3 * split.labels, pixels.astype(int))

    expected = pytest.approx(scores(read_json(qcnn_run / "metrics.json")["models"]["qcnn"]))
    assert scores(evaluate("{} --data {}", qcnn_run, table("test.csv", digits.test))) == expected
    deep = table("deep.csv", digits.test, white=4080)
    assert scores(evaluate("{} --data {} --white-level 4080", qcnn_run, deep)) == expected
    alone = shutil.copy(qcnn_run / "model.keras", tmp_path)
    assert scores(evaluate("{} --data digits", alone)) == expected
    run("evaluate {} --data {}", qcnn_run, table("seen.csv", digits.train.take(slice(20))), status=1)
    assert "trained on all of these" in capsys.readouterr().err


def test_other_digits_need_their_white_level_and_keep_all_ten_classes(run, evaluate, tmp_path, capsys):
    small = load_digits()
    np.savez(tmp_path / "small.npz", x=small.images[:300], y=small.target[:300])
    flags = "--qubits 10 --layout tree --conv hur1 --initializer uniform --epochs 1 --no-baseline"
    run(f"qcnn {flags} --data {{}}", tmp_path / "small.npz", status=1)
    assert "--white-level" in capsys.readouterr().err
    run(f"qcnn {flags} --white-level 16 --data {{}} --out {{}}", tmp_path / "small.npz", tmp_path / "out")
    found = read_json(tmp_path / "out" / "metrics.json")
    assert found["class_names"] == list("0123456789")
    assert scores(evaluate("{}", tmp_path / "out")) == pytest.approx(scores(found["models"]["qcnn"]))

    images, labels = small.images[300:400], small.target[300:400]
    results = []
    for pixels in (images / 16, np.uint8(images)):
        np.savez(tmp_path / "more.npz", x=pixels, y=labels)
        results.append(scores(evaluate("{} --data {}", tmp_path / "out", tmp_path / "more.npz")))
    assert results[1] == pytest.approx(results[0])

    # The level described that file, and ordinary pictures have their own.
    files = save_pictures(tmp_path / "new", small.images[300:303, ..., None] / 16, small.target[300:303])
    run("predict {} {} --out {}", tmp_path / "out", files[0], tmp_path / "out.csv")
    expected = tfq_qnn.load_model(tmp_path / "out" / "model.keras")(small.images[300:301, ..., None] / 16)
    predicted = float(read_csv(tmp_path / "out.csv")[0]["probability of 0"])
    assert predicted == pytest.approx(float(expected[0, 0]), abs=0.01)
    assert evaluate("{} --data {}", tmp_path / "out", tmp_path / "new")["test_images"] == 3


def test_test_images_that_copy_training_images_are_counted(run, evaluate, digits, tmp_path, capsys):
    train, test = digits.train.take(slice(60)), digits.train.take(slice(53, 80))
    splits = {"x_train": train.images, "y_train": train.labels, "x_test": test.images, "y_test": test.labels}
    np.savez(tmp_path / "copies.npz", **splits)
    run(f"qcnn {QUICK} --data {{}} --out {{}}", tmp_path / "copies.npz", tmp_path / "out")
    found = read_json(tmp_path / "out" / "metrics.json")
    right = [row["class"] == row["predicted"] for row in read_csv(tmp_path / "out" / "predictions.csv")]
    assert found["test_copies"] == 7 and "7 test images are copies" in capsys.readouterr().out
    assert found["models"]["qcnn"]["test_accuracy_without_copies"] == np.mean(right[7:])
    assert "7 test images are copies" in evaluate("{}", tmp_path / "out")["data"]


@pytest.mark.parametrize("paper", [1, 0.75, 0.45])
def test_dark_digits_on_paper_are_refused_until_inverted(paper, run, qcnn_run, digits, tmp_path, capsys):
    model = shutil.copy(qcnn_run / "model.keras", tmp_path)
    files = save_pictures(
        tmp_path / "scans", paper * (1 - digits.test.images[:30]), 3 + 3 * digits.test.labels[:30]
    )
    many = " {}" * len(files)
    for command, paths in ((f"predict {{}}{many}", files), ("evaluate {} --data {}", [tmp_path / "scans"])):
        run(command, model, *paths, status=1)
        [line] = capsys.readouterr().err.splitlines()
        assert "trained on a dark background" in line and "add --invert" in line
    run(f"predict {{}}{many} --invert --out {{}}", model, *files, tmp_path / "out.csv")
    found, own = read_csv(tmp_path / "out.csv"), read_csv(qcnn_run / "predictions.csv")[:30]
    sixes = [[float(row["probability of 6"]) for row in rows] for rows in (found, own)]
    np.testing.assert_allclose(*sixes, atol=0.02)
    run("predict {} {} --no-invert", model, files[0])
    run("predict {} {} --invert", model, *save_pictures(tmp_path, digits.test.images[:1], "3"), status=1)


def test_a_table_of_features_is_scaled_as_its_training_rows_were(run, evaluate, tmp_path, capsys):
    wine = load_wine()
    columns, names = [0, 6, 12], wine.target_names[wine.target]
    header, rows = [wine.feature_names[column] for column in columns], wine.data[:, columns]
    table, out = save_table(tmp_path / "wine.csv", [*header, "grape"], rows, names), tmp_path / "out"
    flags = "--features --label-column grape --encoder dense_angle --depth 2 --logit-scale 4 --epochs 8"
    run(f"qcnn {flags} --data {{}} --image-size 2", table, status=1)
    assert "--image-size needs data that are images" in capsys.readouterr().err
    run(f"qcnn {flags} --data {{}} --out {{}}", table, out)
    found = read_json(out / "metrics.json")
    assert found["settings"]["qubits"] == 3
    assert min(model["test_balanced_accuracy"] for model in found["models"].values()) > 0.8
    assert scores(evaluate("{}", out)) == pytest.approx(scores(found["models"]["qcnn"]))

    # A few rows of one class, whose own range is not that of the training rows.
    few = save_table(tmp_path / "few.csv", header[::-1], rows[:9, ::-1])
    for path in (table, few):
        run("predict {} {} --out {}", out, path, path.with_suffix(".out"))
    among, alone = (read_csv(path.with_suffix(".out"))[:9] for path in (table, few))
    assert [float(row["probability of class_0"]) for row in alone] == pytest.approx(
        [float(row["probability of class_0"]) for row in among], abs=1e-5
    )
