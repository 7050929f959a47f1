"""Tables of plain features."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.preprocessing import MinMaxScaler

from tfq_qnn.data import Scaling, load, read_features

IRIS = load_iris()
NAMES = tuple(IRIS.feature_names)
COLUMNS = {
    "Sample ID": np.arange(150),
    **dict(zip(NAMES, IRIS.data.T, strict=True)),
    "species": IRIS.target_names[IRIS.target],
}
OPTIONS = {"features": True, "label_column": "species"}


def write(path, columns, rows=slice(None), header=True):
    table = list(zip(*(np.asarray(values)[rows] for values in columns.values()), strict=True))
    path.write_text("\n".join(",".join(map(str, row)) for row in [columns] * header + table), "utf-8")
    return path


def test_features_are_scaled_on_the_training_rows_alone(tmp_path):
    splits = np.array(["train", "val", "test"])[np.arange(150) % 3]
    data = load(write(tmp_path / "iris.csv", COLUMNS | {"split": splits}), **OPTIONS)
    scaler = MinMaxScaler(clip=True).fit(IRIS.data[::3])
    for start, split in enumerate((data.train, data.validation, data.test)):
        np.testing.assert_allclose(split.images, scaler.transform(IRIS.data[start::3]), atol=1e-6)
        np.testing.assert_array_equal(split.labels, IRIS.target[start::3])
    assert (data.kind, data.scaling.columns, data.train.images.dtype) == ("features", NAMES, np.float32)
    assert "columns ignored: Sample ID" in data.description


@pytest.mark.parametrize("options", [{}, {"fold": (0, 3)}, {"fold": (2, 3)}])
def test_held_out_rows_never_set_the_scale(tmp_path, options):
    # Each row holds the only high value of one feature.
    np.savez(tmp_path / "a.npz", x=np.eye(30) * 5 - 2, y=np.arange(30) % 2)
    data = load(tmp_path / "a.npz", features=True, **options)
    assert data.train.images.sum() == len(data.train) == data.scaling.high.count(3)
    assert not data.test.images.any() and not data.validation.images.any()


def test_a_stored_scaling_reads_other_files_alike(tmp_path):
    data = load(write(tmp_path / "iris.csv", COLUMNS), **OPTIONS)
    scaling = Scaling(**json.loads(json.dumps(asdict(data.scaling))))
    assert scaling == data.scaling
    expected = MinMaxScaler(clip=True).fit([scaling.low, scaling.high]).transform(IRIS.data[:5])
    shuffled = write(tmp_path / "new.csv", dict(reversed(COLUMNS.items())) | {"note": ["a"] * 150}, slice(5))
    bare = write(tmp_path / "bare.csv", {name: COLUMNS[name] for name in NAMES}, slice(5), header=False)
    scored = load(shuffled, features=scaling, label_column="species", whole=True, classes=data.class_names)
    for found in (scored.test.images, read_features(shuffled, scaling), read_features(bare, scaling)):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    with pytest.raises(ValueError, match="needs one column called 'sepal width"):
        read_features(write(tmp_path / "few.csv", {name: COLUMNS[name] for name in NAMES[::2]}), scaling)
    with pytest.raises(ValueError, match="has 5 columns of features, but 4 are needed"):
        read_features(write(tmp_path / "more.csv", dict(list(COLUMNS.items())[:5]), header=False), scaling)


def test_split_files_may_order_their_columns_differently(tmp_path):
    write(tmp_path / "train.csv", COLUMNS)
    write(tmp_path / "test.csv", dict(reversed(COLUMNS.items())))
    data = load(tmp_path, validation=0, **OPTIONS)
    np.testing.assert_array_equal(data.test.images, data.train.images)
    write(tmp_path / "test.csv", COLUMNS | {"age": IRIS.target})
    with pytest.raises(ValueError, match=r"test\.csv: its columns differ .* in age"):
        load(tmp_path, **OPTIONS)


def test_large_offsets_truth_values_and_constants(tmp_path):
    columns = {
        "time": 1.7e9 + np.arange(4),
        "on": [True, False] * 2,
        "same": ["\N{MINUS SIGN}7"] * 4,
        "label": list("abab"),
    }
    for name in ("train.csv", "test.csv"):
        write(tmp_path / name, columns)
    found = load(tmp_path, features=True, validation=0).test.images
    np.testing.assert_allclose(found.T, [[0, 1 / 3, 2 / 3, 1], [1, 0, 1, 0], [0] * 4], atol=1e-7)


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({}, {"features": True}, "line 1: .*--label-column"),
        ({"sex": ["f"] * 150}, OPTIONS, "line 2: column 'sex' holds 'f'"),
        ({"age": [1] * 149 + [""]}, OPTIONS, "line 151: column 'age' is empty"),
        ({"target": IRIS.target, "class": IRIS.target}, {"features": True}, "may be in class, target"),
        ({"x": IRIS.target, "y": IRIS.target}, {"features": True}, "may be in y or another"),
        ({"is_valid": IRIS.target % 2}, OPTIONS, "may be a feature or mark the validation rows"),
        ({"age": IRIS.target}, {"label_column": "species"}, "if they are not pixels, give --features"),
        ({}, {"label_column": "species"}, "--white-level.*--features"),
        ({}, OPTIONS | {"white_level": 8}, "--white-level applies only to pixels"),
        ({}, OPTIONS | {"whole": True}, "no training rows to scale by"),
    ],
)
def test_unclear_tables_are_refused(tmp_path, columns, options, cause):
    with pytest.raises(ValueError, match=rf"iris\.csv.*{cause}"):
        load(write(tmp_path / "iris.csv", COLUMNS | columns), **options)
