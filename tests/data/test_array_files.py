"""IDX folders and .npz archives."""

import gzip
import struct
import zipfile

import numpy as np
import pytest

from tfq_qnn.data import load

X = np.random.default_rng(0).integers(0, 256, (12, 4, 4), dtype=np.uint8)
Y = np.arange(12, dtype=np.uint8) % 3
CLEAN = (X / 255).astype(np.float32)[..., None]


def idx(array):
    return struct.pack(f">xxBB{array.ndim}I", 8, array.ndim, *array.shape) + array.tobytes()


def write_idx(folder, pattern="{}-{}-idx{}-ubyte", test="t10k"):
    pack = gzip.compress if pattern.lower().endswith(".gz") else bytes
    for split, flip in (("train", slice(None, None, -1)), (test, slice(None))):
        (folder / pattern.format(split, "images", 3)).write_bytes(pack(idx(X[flip])))
        (folder / pattern.format(split, "labels", 1)).write_bytes(pack(idx(Y[flip])))


def npz(folder, x=X, y=Y, **others):
    np.savez(folder / "mes données.npz", x_train=x, y_train=y, x_test=x, y_test=y, **others)
    return folder / "mes données.npz"


@pytest.mark.parametrize(
    ("pattern", "test"),
    [
        ("{}-{}-idx{}-ubyte", "t10k"),
        ("{}-{}-idx{}-ubyte.GZ", "t10k"),
        ("{}-{}.idx{}-ubyte", "t10k"),
        ("kuzushiji-{}-{}-idx{}-ubyte.gz", "test"),
    ],
)
def test_idx_folders(tmp_path, pattern, test):
    write_idx(tmp_path, pattern, test)
    (tmp_path / "._train-images-idx3-ubyte").write_bytes(b"resource fork")
    data = load(tmp_path, validation=0)
    np.testing.assert_array_equal(data.test.images, CLEAN)
    np.testing.assert_array_equal(data.train.images, CLEAN[::-1])
    assert (data.test.labels.tolist(), data.class_names) == (Y.tolist(), ("0", "1", "2"))


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        ("", idx(X)[:-1], "truncated"),
        ("", b"", "truncated"),
        (".gz", gzip.compress(idx(X))[:-4], "truncated"),
        (".gz", idx(X), "damaged"),
        ("", gzip.compress(idx(X)), "must end in .gz"),
        ("", idx(X) + b"\0", "more data than its header"),
        ("", idx(X[:5]), "5 images but 12 labels"),
        ("", struct.pack(">xxBB3I", 8, 3, 2**31, 28, 28), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_idx_files_are_named(tmp_path, suffix, content, cause):
    write_idx(tmp_path, "{}-{}-idx{}-ubyte" + suffix)
    (tmp_path / f"t10k-images-idx3-ubyte{suffix}").write_bytes(content)
    with pytest.raises(ValueError, match=f"t10k-images-idx3-ubyte{suffix}: .*{cause}"):
        load(tmp_path)


def test_emnist_comes_upright(tmp_path):
    write_idx(tmp_path, "emnist-digits-{}-{}-idx{}-ubyte.gz", "test")
    np.testing.assert_array_equal(load(tmp_path).test.images, CLEAN.swapaxes(1, 2))


def test_incomplete_or_mixed_idx_folders_are_refused(tmp_path):
    write_idx(tmp_path)
    (tmp_path / "t10k-labels-idx1-ubyte").unlink()
    with pytest.raises(FileNotFoundError, match="test labels is missing"):
        load(tmp_path)
    write_idx(tmp_path, "emnist-{}-{}-idx{}-ubyte")
    with pytest.raises(ValueError, match="several IDX data sets"):
        load(tmp_path)


@pytest.mark.parametrize(
    "x",
    [
        X,
        X[..., None],
        X[:, None],
        X.reshape(12, 16),
        X / 255,
        X.astype(float),
        X.astype(">u2") * 257,
        X.astype(int),
    ],
    ids=["plain", "last", "first", "flat", "unit", "float", "16-bit", "int64"],
)
def test_npz_pixel_layouts(tmp_path, x):
    images = load(npz(tmp_path, x)).test.images
    assert images.dtype == np.float32
    np.testing.assert_array_equal(images, CLEAN)


def test_colour_is_kept_and_rounding_does_not_change_the_scale(tmp_path):
    colour = np.random.default_rng(1).random((12, 4, 5, 3), dtype=np.float32)
    colour[0, 0, 0] = 1.000001
    for x in (colour, colour.transpose(0, 3, 1, 2)):
        np.testing.assert_array_equal(load(npz(tmp_path, x)).test.images, colour.clip(0, 1))


@pytest.mark.parametrize(
    ("y", "others", "names"),
    [
        (Y[:, None], {}, ("0", "1", "2")),
        (Y.astype(float), {}, ("0", "1", "2")),
        (np.eye(3)[Y], {}, ("0", "1", "2")),
        (np.array([-1, 2, 10])[Y], {}, ("-1", "2", "10")),
        (np.array(["ant", "bee", "élan"])[Y], {}, ("ant", "bee", "élan")),
        (np.array([b"ant", b"bee", "élan".encode()])[Y], {}, ("ant", "bee", "élan")),
        (Y, {"class_names": ["z", "y", "x"]}, ("z", "y", "x")),
        (np.array(["z", "y", "x"])[Y], {"class_names": ["z", "y", "x"]}, ("z", "y", "x")),
    ],
)
def test_npz_label_forms(tmp_path, y, others, names):
    data = load(npz(tmp_path, y=y, **others))
    assert (data.class_names, data.test.labels.tolist()) == (names, Y.tolist())


@pytest.mark.parametrize(
    "keys",
    [
        "X_train Y_train X_test Y_test",
        "xtrain ytrain xtest ytest",
        "trainX trainY testX testY",
        "train_data train_labels test_data test_labels",
        "images labels images_test labels_test",
        "x y test_imgs test_targets",
        "train_set_x train_set_y test_set_x test_set_y",
        "training_images training_labels holdout_images holdout_labels",
        "train train_labels test test_labels",
    ],
)
def test_the_test_keys_are_found_however_they_are_spelt(tmp_path, keys):
    np.savez(
        tmp_path / "a.npz", masks=X, **dict(zip(keys.split(), (X[:9], Y[:9], X[9:], Y[9:]), strict=True))
    )
    data = load(tmp_path / "a.npz")
    np.testing.assert_array_equal(data.test.images, CLEAN[9:])
    assert "keys ignored: masks" in data.description


@pytest.mark.parametrize("flat", [False, True])
def test_a_split_under_unknown_keys_is_not_dropped(tmp_path, flat):
    x = X.reshape(len(X), -1) if flat else X
    np.savez(tmp_path / "a.npz", x=x[:9], y=Y[:9], masks=x[:9], ids=range(9), unlabelled=x[9:])
    assert "keys ignored: masks, ids, unlabelled" in load(tmp_path / "a.npz").description
    np.savez(tmp_path / "a.npz", x=x[:9], y=Y[:9], x_te=x[9:], y_te=Y[9:])
    with pytest.raises(ValueError, match="x_te, y_te look like another split; name them x_test and y_test"):
        load(tmp_path / "a.npz")


def test_a_split_array_or_a_file_for_each_split(tmp_path):
    np.savez(tmp_path / "all.npz", x=X, y=Y, split=["train"] * 9 + ["test"] * 3)
    np.savez(tmp_path / "train.npz", x=X[:9], y=Y[:9])
    np.savez(tmp_path / "test.npz", x_test=X[9:], y_test=Y[9:])
    for source in (tmp_path / "all.npz", tmp_path):
        np.testing.assert_array_equal(load(source).test.images, CLEAN[9:])
    with pytest.raises(ValueError, match=r"test\.npz: has no training split"):
        load(tmp_path / "test.npz")


@pytest.mark.parametrize("planes", [False, True])
def test_flat_colour_rows_run_by_pixel_or_by_plane(real_data, tmp_path, planes):
    photos = np.load(real_data / "cifar10-slice.npz")["x_test"][:12]
    rows = (photos.transpose(0, 3, 1, 2) if planes else photos).reshape(12, -1)
    header = "label," + ",".join(f"pixel{index}" for index in range(3072))
    np.savetxt(tmp_path / "a.csv", np.column_stack([Y, rows]), "%d", ",", header=header)
    for path in (npz(tmp_path, rows), tmp_path / "a.csv"):
        np.testing.assert_allclose(load(path, whole=True).test.images, photos / 255, atol=1e-7)


def test_breastmnist_keeps_its_three_splits(real_data):
    stored, data = np.load(real_data / "breastmnist.npz"), load(real_data / "breastmnist.npz", seed=3)
    for name, split in (("train", data.train), ("val", data.validation), ("test", data.test)):
        np.testing.assert_allclose(split.images[..., 0], stored[f"{name}_images"] / 255, atol=1e-7)
        np.testing.assert_array_equal(split.labels, stored[f"{name}_labels"].ravel())


def test_medmnist_keys_and_their_own_validation_split(tmp_path):
    rows = {"train": slice(0, 6), "val": slice(6, 9), "test": slice(9, 12)}
    arrays = {f"{name}_images": X[part] for name, part in rows.items()}
    np.savez_compressed(
        tmp_path / "a.npz", **arrays, **{f"{name}_labels": Y[part, None] for name, part in rows.items()}
    )
    data = load(tmp_path / "a.npz", seed=5)
    for split, part in zip((data.train, data.validation, data.test), rows.values(), strict=True):
        np.testing.assert_array_equal(split.images, CLEAN[part])
    assert "3 validation (the data's own)" in data.description
    assert data.own_splits == ("test", "train", "validation")
    assert load(tmp_path / "a.npz", fold=(0, 2)).own_splits == ("train",)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"y": Y.astype(object)}, "pickled"),
        ({"y": np.ones((12, 3))}, "not one-hot"),
        ({"y": Y + 0.5}, "0.5 is not a whole number"),
        ({"y": Y[:5]}, "12 images but 5 labels"),
        ({"x": X[:0], "y": Y[:0]}, "no images"),
        ({"x": X * np.nan}, "NaN"),
        ({"x": X / 127.5 - 1}, "pixels run from -"),
        ({"x": np.zeros((12, 28, 28, 28))}, "1 or 3 channels"),
        ({"x": np.zeros((12, 15))}, "no square"),
        ({"x_val": X}, "has x_val, but the validation split needs both"),
        ({"holdout_images": X, "holdout_labels": Y}, "holdout_images and x_test name the same split"),
        ({"x_holdout": X}, "x_holdout and x_test name the same split"),
        ({"val_indices": Y}, "has val_indices, but the validation split needs both"),
        ({"x_val": X[:, :2], "y_val": Y}, "different shapes"),
        ({"class_names": ["a", "b"]}, "labels 2 have no name"),
        ({"class_names": ["a", "b", "b"]}, "same name twice"),
        ({"class_names": ["a", "b", "c", "d"]}, "class 'd' needs at least 2 images to train on; it has 0"),
    ],
)
def test_bad_npz_contents_are_named(tmp_path, arrays, cause):
    with pytest.raises(ValueError, match=rf"\A.*mes données\.npz.*{cause}.*\Z"):
        load(npz(tmp_path, **arrays))


def test_bad_npz_files_are_named(tmp_path):
    path = npz(tmp_path)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(ValueError, match="npz: truncated"):
        load(path)
    np.savez(path, X, Y)
    with pytest.raises(ValueError, match=r"needs the keys x_train .* it has arr_0, arr_1"):
        load(path)


def test_a_huge_npz_is_refused_from_its_header(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        for key in "xy":
            with archive.open(f"{key}.npy", "w") as file:
                header = {"descr": "|u1", "fortran_order": False, "shape": (10**9, 28, 28)}
                np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(ValueError, match=r"a\.npz: .* over the limit"):
        load(tmp_path / "a.npz")
