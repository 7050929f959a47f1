import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from scipy.special import expit, softmax

from tfq_qnn.layers.classical import PCA, Binarise, Greyscale, Readout, Resize


def images(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, dtype=np.float32)


@pytest.mark.parametrize("size", [(4, 4), (5, 3), (32, 32), (1, 40), (28, 21)])
def test_area_resize_matches_tensorflow(size):
    x = images(2, 28, 21, 3)
    np.testing.assert_allclose(Resize(size)(x), tf.image.resize(x, size, "area"), atol=1e-5)


def test_picking_takes_the_papers_pixels():
    x = images(2, 28, 28, 1)
    np.testing.assert_array_equal(Resize(4, "pick")(x), x[:, 3::7, 3::7])


def test_greyscale_matches_pillow_and_leaves_grey_alone():
    pixels = (images(6, 5, 3) * 255).astype(np.uint8)
    grey = np.asarray(Image.fromarray(pixels).convert("L"))[None, ..., None] / np.float32(255)
    np.testing.assert_allclose(Greyscale()(pixels[None] / np.float32(255)), grey, atol=0.51 / 255)
    np.testing.assert_array_equal(Greyscale()(grey), grey)


def test_binarise_is_strict_and_keeps_nan():
    np.testing.assert_array_equal(Binarise()(np.float32([[0.2, 0.5, 0.51, np.nan]])), [[0, 0, 1, np.nan]])


def test_pca_spans_the_unit_interval_along_the_principal_axes():
    x = images(60, 3, 2, 1) * np.float32([5, 1, 0.2, 3, 0.1, 0.1]).reshape(3, 2, 1)
    layer = PCA(2)
    layer.adapt(x)
    found = layer(x).numpy()

    centred = x.reshape(60, 6) - x.reshape(60, 6).mean(axis=0)
    scores = np.linalg.svd(centred, full_matrices=False)[0]
    for axis in range(2):
        assert abs(np.corrcoef(found[:, axis], scores[:, axis])[0, 1]) == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose([found.min(axis=0), found.max(axis=0)], [[0, 0], [1, 1]], atol=1e-5)
    outliers = layer(10 * x - 20).numpy()
    assert outliers.min() == 0 and outliers.max() <= 1


def test_pca_zeroes_components_without_variance():
    x = images(30, 1) * np.float32([1, 2, 3])
    layer = PCA(3)
    layer.adapt(x)
    np.testing.assert_array_equal(layer(x)[:, 1:], 0)


def test_pca_gives_nan_until_adapted():
    assert np.isnan(PCA(2)(images(3, 4))).all()


def test_one_readout_is_the_logit_of_the_second_class():
    z = np.float32([[-0.3], [0.8]])
    second = expit(4 * z - 1)
    found = Readout(["a", "b"], scale=4, bias=-1)(z)
    np.testing.assert_allclose(found, np.hstack([1 - second, second]), atol=1e-6)


def test_each_readout_has_its_own_scale_and_bias():
    z, scale, bias = images(4, 3), np.float32([1, -2, 3]), np.float32([0.5, 0, -1])
    layer = Readout("abc")
    layer.build(z.shape)
    layer.set_weights([scale, bias])
    np.testing.assert_allclose(layer(z), softmax(z * scale + bias, axis=1), atol=1e-6)


def test_a_saved_model_keeps_the_projection_and_the_names(tmp_path):
    x, names = images(20, 9, 7, 3), ["<b>", "é $x$", "=1+1"]
    front = [Greyscale(), Resize((4, 3)), Binarise(0.45)]
    pca = PCA(3)
    pca.adapt(tf.keras.Sequential(front)(x).numpy())
    model = tf.keras.Sequential([tf.keras.Input(x.shape[1:]), *front, pca, Readout(names, trainable=False)])
    model.save(tmp_path / "model.keras")

    loaded = tf.keras.models.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(x), model(x))
    np.testing.assert_allclose(tf.function(loaded, jit_compile=True)(x), model(x), atol=1e-5)
    assert list(loaded.layers[-1].class_names) == names
    assert not loaded.trainable_weights


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Resize((4, 0)), "positive"),
        (lambda: Resize(4, "cubic"), "area, pick"),
        (lambda: Resize(4)(images(2, 8, 8)), r"\(2, 8, 8\)"),
        (lambda: Greyscale()(images(1, 2, 2, 4)), "1 or 3 colours, got 4"),
        (lambda: PCA(5).adapt(images(4, 9)), "4 samples of 9 values"),
        (lambda: Readout(["a"]), "two classes"),
        (lambda: Readout("abc")(images(2, 1)), "readouts=3"),
    ],
)
def test_bad_arguments(action, message):
    with pytest.raises(ValueError, match=message):
        action()
