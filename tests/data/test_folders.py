"""Which subfolders are splits, which are classes and which are neither."""

import numpy as np
import pytest
from PIL import Image

from tfq_qnn.data import load


def fill(folder, *subfolders, count=3, size=(4, 4)):
    """Writes images that all differ."""
    for name in subfolders:
        (folder / name).mkdir(parents=True, exist_ok=True)
        for _ in range(count):
            number = len(list(folder.rglob("*.png")))
            pixels = np.random.default_rng(number).integers(0, 256, size, dtype=np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{number}.png")


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("training_set/{}", "test_set/{}"),
        ("training_set/training_set/{}", "test_set/test_set/{}"),
        ("Training Data/{}", "Testing Data/{}"),
        ("seg_train/{}", "seg_test/{}"),
        ("TrainImages/{}", "test1/{}"),
        ("trainset/{}", "holdout/{}"),
        ("pets-train/{}", "final test/{}"),
        ("trn/{}", "tst/{}"),
        ("{}/train", "{}/test"),
    ],
)
def test_split_folders_are_not_classes(tmp_path, train, test):
    fill(tmp_path, *map(train.format, ("cat", "dog")))
    fill(tmp_path, *map(test.format, ("cat", "dog")), count=2)
    data = load(tmp_path, validation=0)
    assert (data.class_names, len(data.train), len(data.test)) == (("cat", "dog"), 6, 4)


@pytest.mark.parametrize(
    "names",
    [
        ("car", "train"),
        ("invalid", "valid"),
        ("test_tube", "train_station"),
        ("freight_train", "night_train"),
        ("runs", "walks"),
    ],
)
def test_classes_may_sound_like_something_else(tmp_path, names):
    fill(tmp_path, *names)
    assert load(tmp_path).class_names == names


@pytest.mark.parametrize(
    ("subfolders", "cause"),
    [
        (("training_set", "test_set"), "training_set: holds neither"),
        (("train/cat", "train/dog", "unseen/cat", "unseen/dog"), "rename or move unseen"),
        (("cat", "dog", "test/cat", "test/dog"), "rename or move cat, dog"),
        (("train/cat", "test/cat", "test_old/cat"), "both test and test_old name the test split"),
        (("cat/train", "cat/test", "dog"), "dog: the classes have split folders"),
        (("test/cat", "test/dog"), "has no training split"),
    ],
)
def test_unclear_layouts_are_refused(tmp_path, subfolders, cause):
    fill(tmp_path, *subfolders)
    with pytest.raises(ValueError, match=cause):
        load(tmp_path)


def test_folders_with_the_same_subfolders_are_classes_only_if_named(tmp_path):
    fill(tmp_path, "learn/cat", "learn/dog", "check/cat", "check/dog")
    with pytest.raises(
        ValueError, match=r"check, learn each hold cat, dog, so they may be splits.*--classes"
    ):
        load(tmp_path)
    assert len(load(tmp_path, classes=["learn", "check"], whole=True).test) == 12


@pytest.mark.parametrize("layout", [("cat", "dog"), ("train/cat", "train/dog", "test/cat")])
def test_results_in_the_folder_change_nothing(tmp_path, layout):
    fill(tmp_path, *layout)
    before = load(tmp_path)
    (tmp_path / "runs").mkdir()
    assert load(tmp_path).description == before.description
    for name, marker in (
        ("runs/qcnn-1", ".fingerprint"),
        ("out", ".fingerprint"),
        ("old/june/a", "model.keras"),
        ("env", "pyvenv.cfg"),
    ):
        fill(tmp_path, name, count=1)
        (tmp_path / name / marker).touch()
    assert load(tmp_path).description == before.description


def test_a_table_beside_folders_is_the_data_only_if_it_can_hold_images(tmp_path):
    fill(tmp_path, "figures", "plots")
    (tmp_path / "train.csv").write_text("file,label\n0.png,figures\n")
    np.savez(tmp_path / "test_scores.npz", [1])
    assert load(tmp_path).class_names == ("figures", "plots")
    (tmp_path / "test_scores.npz").unlink()
    (tmp_path / "train.csv").write_text("".join(name + ",255" * 64 + "\n" for name in "ababab"))
    assert load(tmp_path).class_names == ("a", "b")


def test_fingerprints_survive_new_files_at_the_shape_of_training(tmp_path):
    fill(tmp_path, "cat", "dog")
    train = load(tmp_path).train
    fill(tmp_path, "cat", count=7, size=(9, 9, 3))
    test = load(tmp_path, whole=True, image_shape=train.images.shape[1:]).test
    assert (len(test), np.isin(test.fingerprints(), train.fingerprints()).sum()) == (13, len(train))
