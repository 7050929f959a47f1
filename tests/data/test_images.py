"""Image files and folders of them."""

import struct
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, TiffImagePlugin

from tfq_qnn.data import images, limits, load, read_images

GREY = np.random.default_rng(0).integers(0, 256, (4, 6), dtype=np.uint8)
COLOUR = np.random.default_rng(1).integers(0, 256, (4, 6, 3), dtype=np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def orientation(value):
    exif = Image.Exif()
    exif[0x0112] = value
    return exif


def palette(pixels):
    """A palette image whose indices are not its grey levels."""
    image = Image.fromarray(255 - pixels).convert("P")
    image.putpalette([255 - index for index in range(256) for _ in range(3)])
    return image


def fill(folder, names=("cat", "dog")):
    for level, name in enumerate(names, 1):
        for number in range(3):
            save(folder / name / f"{number}.png", np.full((4, 6), 50 * level, np.uint8))


GREY_FORMS = {
    "plain.png": (GREY, {}),
    "UPPER.PNG": (GREY, {}),
    "rgb.bmp": (Image.fromarray(GREY).convert("RGB"), {}),
    "opaque alpha.png": (Image.fromarray(GREY).convert("RGBA"), {}),
    "grey alpha.png": (Image.fromarray(GREY).convert("LA"), {}),
    "black ink.png": (np.dstack([np.zeros_like(COLOUR), 255 - GREY]), {}),
    "white ink.png": (np.dstack([np.full_like(COLOUR, 255), GREY]), {}),
    "palette.png": (palette(GREY), {}),
    "palette.gif": (palette(GREY), {}),
    "16 bit.png": (GREY.astype(np.uint16) * 257, {}),
    "float.tif": ((GREY / 255).astype(np.float32), {}),
    "turned.png": (np.rot90(GREY), {"exif": orientation(6)}),
    "turned.tif": (np.rot90(GREY), {"exif": orientation(6)}),
    "mirrored.png": (GREY[:, ::-1], {"exif": orientation(2)}),
    "larger.png": (GREY.repeat(2, 0).repeat(2, 1), {}),
}


@pytest.mark.parametrize("name", GREY_FORMS)
def test_every_form_gives_the_clean_pixels(tmp_path, name):
    pixels, options = GREY_FORMS[name]
    for label in "ab":
        for number in range(3):
            path = save(tmp_path / label / f"{number} {name}", pixels, **options)
    np.testing.assert_allclose(read_images([path], (4, 6, 1))[0, ..., 0], GREY / 255, atol=1e-7)
    assert load(tmp_path).test.images.shape[1:] == ((8, 12, 1) if name == "larger.png" else (4, 6, 1))


def tiff(pixels, bits, photometric=1, sample_format=1):
    """A grey TIFF, written by hand from the specification."""
    if bits == 12:
        content = int("".join(f"{value:012b}" for value in pixels.ravel()), 2).to_bytes(
            pixels.size * 3 // 2, "big"
        )
    else:
        content = pixels.astype(f"<{'uif'[sample_format - 1]}{bits // 8}").tobytes()
    height, width = pixels.shape
    tags = {
        256: width,
        257: height,
        258: bits,
        262: photometric,
        273: 8,
        279: len(content),
        339: sample_format,
    }
    entries = b"".join(struct.pack("<HHIHxx", tag, 3, 1, value) for tag, value in tags.items())
    return (
        b"II*\0" + struct.pack("<I", 8 + len(content)) + content + struct.pack("<H", 7) + entries + bytes(4)
    )


def pgm(pixels, maximum):
    return b"P5 6 4 %d\n" % maximum + pixels.astype(">u2" if maximum > 255 else "u1").tobytes()


# Dark, so that only the file can say where white is.
DARK = GREY.astype(int) // 16
DEPTHS = {
    "16 bit.pgm": (pgm(DARK, 65535), DARK / 65535),
    "12 bit.pgm": (pgm(DARK, 4095), DARK / 4095),
    "4 bit.pgm": (pgm(DARK, 15), DARK / 15),
    "8 bit.tif": (tiff(DARK, 8), DARK / 255),
    "12 bit.tif": (tiff(DARK, 12), DARK / 4095),
    "16 bit.tif": (tiff(DARK, 16), DARK / 65535),
    "32 bit.tif": (tiff(DARK << 28, 32), DARK / 16),
    "float.tif": (tiff(DARK / 100, 32, sample_format=3), DARK / 100),
    "8 bit negative.tif": (tiff(DARK, 8, photometric=0), 1 - DARK / 255),
    "16 bit negative.tif": (tiff(DARK, 16, photometric=0), 1 - DARK / 65535),
    "float negative.tif": (tiff(DARK / 100, 32, photometric=0, sample_format=3), 1 - DARK / 100),
}


@pytest.mark.parametrize("name", DEPTHS)
def test_a_file_has_the_depth_that_it_states(tmp_path, name):
    content, expected = DEPTHS[name]
    (tmp_path / name).write_bytes(content)
    np.testing.assert_allclose(read_images([tmp_path / name], (4, 6, 1))[0, ..., 0], expected, atol=1e-5)


@pytest.mark.parametrize(("bits", "sample_format"), [(32, 3), (32, 2), (16, 2), (8, 2)])
def test_a_file_that_states_no_white_needs_the_level(tmp_path, bits, sample_format):
    (tmp_path / "a.tif").write_bytes(tiff(DARK, bits, sample_format=sample_format))
    with pytest.raises(ValueError, match=r"a\.tif: .*--white-level"):
        read_images([tmp_path / "a.tif"], (4, 6, 1))
    found = read_images([tmp_path / "a.tif"], (4, 6, 1), white_level=16)
    np.testing.assert_allclose(found[0, ..., 0], DARK / 16)


def test_a_given_level_replaces_the_stated_depth(tmp_path):
    for label in "ab":
        save(tmp_path / label / "0.png", GREY.astype(np.uint16) * 16)
    data = load(tmp_path, white_level=4080, whole=True)
    np.testing.assert_allclose(data.test.images[0, ..., 0], GREY / 255, atol=1e-7)
    assert "divided by 4080" in data.description
    with pytest.raises(ValueError, match="with --white-level 255 they must lie between"):
        load(tmp_path, white_level=255, whole=True)
    save(tmp_path / "a" / "1.png", GREY)
    with pytest.raises(ValueError, match=r"1\.png: is read at 8 bits"):
        load(tmp_path, white_level=4080, whole=True)


@pytest.mark.parametrize("maximum", [15, 16, 100, 255, 4095, 65535])
@pytest.mark.parametrize("as_text", [False, True])
def test_a_given_level_counts_in_the_stored_values_of_a_pgm(tmp_path, maximum, as_text):
    text = f"P2 6 4 {maximum}\n{' '.join(map(str, DARK.ravel()))}".encode()
    (tmp_path / "a.pgm").write_bytes(text if as_text else pgm(DARK, maximum))
    found = read_images([tmp_path / "a.pgm"], (4, 6, 1), white_level=40)
    np.testing.assert_allclose(found[0, ..., 0], DARK / 40, atol=1e-7)


@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp"])
def test_a_stack_of_pages_is_refused(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", GREY, save_all=True, append_images=[Image.fromarray(255 - GREY)])
    with pytest.raises(ValueError, match=rf"a\.{suffix}: holds 2 pages"):
        read_images([path], (4, 6, 1))


def test_a_preview_is_not_a_page(tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(str(tmp_path / "a.tif"), new=True) as file:
        for pixels, reduced in ((GREY, 0), (GREY[::2, ::2], 1)):
            Image.fromarray(pixels).save(file, "TIFF", tiffinfo={254: reduced})
            file.newFrame()
    np.testing.assert_allclose(read_images([tmp_path / "a.tif"], (4, 6, 1))[0, ..., 0], GREY / 255, atol=1e-7)


def test_a_turned_jpeg_photograph_comes_upright(tmp_path):
    upright = COLOUR.repeat(64, 0).repeat(64, 1)
    path = save(tmp_path / "IMG.JPG", np.rot90(upright), exif=orientation(6), quality=95, subsampling=0)
    np.testing.assert_allclose(read_images([path], (4, 6, 3))[0], COLOUR / 255, atol=0.02)


def test_grey_and_colour_convert_to_each_other(tmp_path):
    grey, colour = save(tmp_path / "g.png", GREY), save(tmp_path / "c.png", COLOUR)
    np.testing.assert_allclose(
        read_images([grey, colour], (4, 6, 3)) * 255, [np.dstack([GREY] * 3), COLOUR], atol=1e-4
    )
    expected = np.asarray(Image.fromarray(COLOUR).convert("L"))
    np.testing.assert_allclose(read_images([colour], (4, 6, 1))[0, ..., 0] * 255, expected, atol=0.51)


@given(
    st.lists(
        st.tuples(st.integers(1, 200), st.integers(1, 200), st.sampled_from(["L", "RGB"])),
        min_size=6,
        max_size=6,
    )
)
def test_prediction_reads_exactly_what_training_read(tmp_path_factory, forms):
    folder = tmp_path_factory.mktemp("mixed")
    paths = [
        save(folder / "ab"[number % 2] / f"{number}.jpg", Image.fromarray(COLOUR).resize(size).convert(mode))
        for number, (*size, mode) in enumerate(forms)
    ]
    data = load(folder)
    shape = data.train.images.shape[1:]
    loaded = [
        (label, image.tobytes())
        for split in (data.train, data.validation, data.test)
        for image, label in zip(split.images, split.labels, strict=True)
    ]
    assert sorted(loaded) == sorted(
        (n % 2, image.tobytes()) for n, image in enumerate(read_images(paths, shape))
    )
    assert max(shape) <= limits.MAX_FOLDER_SIDE


def test_stray_files_and_accents(tmp_path):
    folder = tmp_path / "mes données"
    fill(folder, ["train", unicodedata.normalize("NFD", "vélo")])
    for stray in (
        "train/._0.png",
        "train/Thumbs.db",
        "train/notes.txt",
        ".git/x.png",
        "__MACOSX/x.png",
        "README",
    ):
        (folder / stray).parent.mkdir(exist_ok=True)
        (folder / stray).write_text("not an image")
    save(folder / "train" / "more" / "big.png", np.full((9, 9), 50, np.uint8))
    data = load(folder, classes=["vélo", "train"])
    assert (data.name, data.class_names, len(data.train)) == ("mes données", ("vélo", "train"), 3)
    np.testing.assert_allclose(
        data.train.images.mean((1, 2, 3)) * 255, np.array([100, 50])[data.train.labels], atol=1e-3
    )
    assert "images resized: 1; other files ignored: 1; 4x6x1 images" in data.description


def test_split_folders_are_used(tmp_path):
    fill(tmp_path / "Train")
    save(tmp_path / "valid" / "cat" / "0.png", GREY)
    save(tmp_path / "test" / "dog" / "0.png", COLOUR)
    data = load(tmp_path)
    assert (len(data.train), data.validation.labels.tolist(), data.test.labels.tolist()) == (6, [0], [1])
    np.testing.assert_allclose(data.test.images[0], COLOUR / 255, atol=1e-7)
    save(tmp_path / "test" / "fox" / "0.png", GREY)
    with pytest.raises(ValueError, match="class 'fox' needs at least 1 image"):
        load(tmp_path)
    (tmp_path / "extra").mkdir()
    with pytest.raises(ValueError, match=r"split folders must be .* extra"):
        load(tmp_path)


def test_an_empty_class_is_named_unless_it_is_left_out(tmp_path):
    with pytest.raises(ValueError, match=r"neither IDX files, .* nor a subfolder"):
        load(tmp_path)
    fill(tmp_path)
    (tmp_path / "fox").mkdir()
    with pytest.raises(ValueError, match="fox: this class has no images"):
        load(tmp_path)
    assert load(tmp_path, classes=["dog", "cat"]).class_names == ("dog", "cat")


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_truncated_image_is_named(tmp_path, suffix, kept):
    fill(tmp_path)
    path = save(tmp_path / "cat" / f"cut.{suffix}", Image.fromarray(COLOUR).resize((90, 90)))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=rf"cut\.{suffix}: .*damaged"):
        load(tmp_path)


def test_limits(tmp_path, monkeypatch):
    fill(tmp_path)
    monkeypatch.setattr(limits, "MAX_VALUES", 100)
    with pytest.raises(ValueError, match=r"144 values .* over the limit of 100"):
        load(tmp_path)
    monkeypatch.setattr(images, "MAX_FILE_PIXELS", 23)
    with pytest.raises(ValueError, match=r"0\.png: is over the limit of 23 pixels"):
        load(tmp_path)
