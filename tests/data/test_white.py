"""The value that stands for white in arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from tfq_qnn.data import load

RAMP = np.linspace(0, 1, 64).reshape(4, 4, 4)
LABELS = [0, 1, 0, 1]


def archive(folder, train, test=None):
    test = train if test is None else test
    np.savez(folder / "a.npz", x_train=train, y_train=LABELS, x_test=test, y_test=LABELS)
    return folder / "a.npz"


@given(st.sampled_from([1, 255, 65535]), st.floats(0.5, 1), st.floats(0.5, 1))
def test_a_level_is_clear_if_every_split_reaches_its_upper_half(tmp_path_factory, level, train, test):
    data = load(archive(tmp_path_factory.mktemp("data"), RAMP * train * level, RAMP * test * level))
    assert data.white_level == level
    np.testing.assert_allclose(data.test.images[..., 0], RAMP * test, atol=1e-6)


@pytest.mark.parametrize(
    ("pixels", "level"),
    [(np.uint8(RAMP * 20), 255), (np.uint8(RAMP > 0.5), 1), (RAMP > 0.5, 1), (RAMP * 0, 1)],
)
def test_dark_bytes_and_masks_are_clear(tmp_path, pixels, level):
    np.testing.assert_allclose(load(archive(tmp_path, pixels)).test.images[..., 0], pixels / level, atol=1e-7)


@pytest.mark.parametrize(
    ("train", "test", "level"),
    [
        (RAMP * 1.001, None, 1),
        (RAMP * 1.04 - 0.02, None, 1),
        (RAMP * 0.3, None, 1),
        (RAMP * 16, None, 16),
        (RAMP * 256, None, 255),
        (np.uint16(RAMP * 4095), None, 4095),
        (RAMP * 255, RAMP * 100, 255),
    ],
    ids=["overshoot", "ringing", "dark", "0-16", "just over 255", "12-bit", "dark test split"],
)
def test_an_unclear_level_must_be_given(tmp_path, train, test, level):
    path = archive(tmp_path, train, test)
    with pytest.raises(ValueError, match=r"a\.npz: pixels run from .* give it as --white-level"):
        load(path)
    found = load(path, white_level=level, validation=0).train.images[..., 0]
    np.testing.assert_allclose(found, (train / level).clip(0, 1), atol=1e-6)


@pytest.mark.parametrize("level", [None, 255])
@pytest.mark.parametrize(
    ("train", "test"),
    [
        (RAMP * 255 - 128, None),
        (RAMP * 255, RAMP),
        (np.uint8(RAMP * 255), np.uint8(RAMP > 0.5)),
        (RAMP * 4095, None),
    ],
    ids=["centred", "two scales", "bytes and masks", "beyond the level"],
)
def test_no_level_hides_a_wrong_range(tmp_path, train, test, level):
    with pytest.raises(ValueError, match=r"a\.npz: pixels run from .*--white-level"):
        load(archive(tmp_path, train, test), white_level=level)


@pytest.mark.parametrize("bright", [(0, 0, 0), slice(2)], ids=["one stray pixel", "half the images"])
def test_images_on_two_scales_within_a_split_are_refused(tmp_path, bright):
    pixels = RAMP.T.copy()
    pixels[bright] = 200
    with pytest.raises(ValueError, match=r"seem scaled to \[0, 1\].*--white-level 255"):
        load(archive(tmp_path, pixels))
    found = load(archive(tmp_path, pixels), white_level=255).test.images[..., 0]
    np.testing.assert_allclose(found, pixels / 255, atol=1e-7)
    assert load(archive(tmp_path, pixels.round())).white_level == 255


@pytest.mark.parametrize("level", [0, -1, np.nan, np.inf])
def test_a_level_must_be_positive(level):
    with pytest.raises(ValueError, match="--white-level must be a positive number"):
        load(white_level=level)


def test_the_digits_of_scikit_learn_as_pandas_saves_them(tmp_path):
    digits = load_digits()
    table = np.column_stack([digits.data, digits.target])[:100]
    header = "," + ",".join(map(str, range(64))) + ",target"
    np.savetxt(
        tmp_path / "a.csv", np.column_stack([np.arange(100), table]), "%g", ",", header=header, comments=""
    )
    with pytest.raises(ValueError, match=r"from 0 to 16, .*--white-level"):
        load(tmp_path / "a.csv")
    test = load(tmp_path / "a.csv", white_level=16, whole=True).test
    np.testing.assert_array_equal(test.images[..., 0], digits.images[:100] / 16)
    np.testing.assert_array_equal(test.labels, digits.target[:100])
