"""Decodes image files. Training and prediction share this code, so they see the same pixels."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.PpmImagePlugin import PpmImageFile
from PIL.TiffImagePlugin import TiffImageFile

from tfq_qnn.data.limits import MAX_FILE_PIXELS, check_size
from tfq_qnn.data.white import check_level, check_range, fits, pixel_range, to_unit

SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".pgm",
    ".ppm",
    ".pbm",
)
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)
_SIDEWAYS = (5, 6, 7, 8)  # The EXIF orientations that swap width and height.
_TAG = ExifTags.Base
_SIGNED = 2  # One of TIFF's sample formats.


def read_images(
    paths: Iterable[str | Path], shape: tuple[int, int, int], *, white_level: float | None = None
) -> np.ndarray:
    """Reads image files as `load` does for a folder of images.

    Args:
        paths: The files.
        shape: The height, width and channels (1 or 3) to convert each image to.
        white_level: The stored value that stands for white, in place of each file's own depth.

    Returns:
        float32 pixels, `[N, H, W, C]`, in [0, 1].
    """
    check_level(white_level)
    paths = list(paths)
    height, width, channels = shape
    if channels not in (1, 3):
        raise ValueError(f"image files have 1 or 3 channels; got shape={tuple(shape)}")
    check_size(len(paths) * height * width * channels, f"{len(paths):,} image files")
    images = np.empty((len(paths), height, width, channels), dtype=np.float32)
    for index, path in enumerate(paths):
        pixels = _read_image(Path(path), height, width, white_level)
        images[index] = pixels if pixels.shape[2] <= channels else (pixels @ _LUMA).clip(0, 1)[..., None]
    return images


def peek(path: Path) -> tuple[tuple[int, int], bool]:
    """Returns an image's upright height and width, and whether its mode allows colour, from its header."""
    with _opened(path) as image:
        width, height = image.size
        if isinstance(image, TiffImageFile):
            # Only some versions of Pillow give a TIFF's size already turned.
            width, height = image.tag_v2[_TAG.ImageWidth], image.tag_v2[_TAG.ImageLength]
        size = (width, height) if image.getexif().get(_TAG.Orientation) in _SIDEWAYS else (height, width)
        return size, Image.getmodebase(image.mode) != "L"


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = f"{path}: is over the limit of {MAX_FILE_PIXELS:,} pixels for one image; shrink it"
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            image = Image.open(file, formats=_FORMATS)
            if image.width * image.height > MAX_FILE_PIXELS:
                raise Image.DecompressionBombError
            yield image
        except Image.DecompressionBombError as error:
            raise ValueError(too_large) from error
        except UnidentifiedImageError as error:
            raise ValueError(f"{path}: damaged, or not one of {', '.join(_FORMATS)}") from error
        except (OSError, SyntaxError, ValueError) as error:
            raise ValueError(f"{path}: truncated or damaged ({error})") from error


def _read_image(path: Path, height: int, width: int, white_level: float | None) -> np.ndarray:
    """Returns `[height, width, C]`, with one channel if the picture is grey, whatever its mode."""
    with _opened(path) as stored:
        pages = _count_pages(stored)
        tags = dict(stored.tag_v2) if isinstance(stored, TiffImageFile) else {}
        maximum = _ppm_maximum(stored)
        # A JPEG photograph decodes many times faster at a fraction of its size.
        stored.draft(None, (2 * max(height, width),) * 2)
        image = ImageOps.exif_transpose(stored)
    if pages > 1:
        raise ValueError(f"{path}: holds {pages:,} pages or frames; save each image as a file of its own")
    deep = image.mode.startswith(("I", "F"))
    planes = np.asarray(image)[None] if deep else np.asarray(_flatten(image)).transpose(2, 0, 1)
    if (planes[0] == planes[1:]).all():
        planes = planes[:1]
    # Pillow's modes have no signed bytes and no unsigned 32-bit integers.
    signed = _SIGNED in tags.get(_TAG.SampleFormat, ())
    if signed and not deep:
        planes = planes.view(np.int8)
    if planes.dtype == np.int32 and tags and not signed:
        planes = planes.view(np.uint32)
    if maximum and white_level is not None:
        planes = (planes * (maximum / (65535 if deep else 255))).round()
    planes = to_unit(planes, _white(planes, tags, white_level, path))
    # Pillow inverts a white-is-zero TIFF only up to 8 bits.
    if deep and tags.get(_TAG.PhotometricInterpretation) == 0:
        planes = 1 - planes
    return np.stack([_resize(plane, height, width) for plane in planes], axis=-1)


def _count_pages(image: Image.Image) -> int:
    """Counts the pictures in a file, apart from the previews that cameras and scanners add."""
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return 1
    if not isinstance(image, TiffImageFile):
        return getattr(image, "n_frames", 1)
    previews = [image.tag_v2.get(_TAG.NewSubfileType, 0) & 1 for _ in ImageSequence.Iterator(image)]
    image.seek(previews.index(0) if 0 in previews else 0)
    return previews.count(0)


def _ppm_maximum(image: Image.Image) -> int | None:
    """Returns a PGM or PPM file's maximum, if Pillow is going to stretch its values to 8 or 16 bits."""
    if not isinstance(image, PpmImageFile) or image.mode == "1":
        return None
    decoder, _, _, arguments = image.tile[0]
    return arguments[-1] if decoder.startswith("ppm") and isinstance(arguments, tuple) else None


def _white(planes: np.ndarray, tags: dict, given: float | None, path: Path) -> float:
    """Returns the value that stands for white: the one given, or else the one that the file states."""
    low, high = pixel_range(planes, path)
    if planes.dtype.kind == "f":
        stated = 1 if fits(low, high, 1) else None
    elif planes.dtype == np.uint8:
        stated = 255
    elif not tags:
        stated = 65535  # Pillow stretches a deep PGM to this, whatever its maximum.
    else:
        stated = 2 ** tags[_TAG.BitsPerSample][0] - 1 if planes.dtype.kind == "u" else None
    if given is not None:
        if planes.dtype == np.uint8 and given > 255:
            raise ValueError(f"{path}: is read at 8 bits, so --white-level {given:g} cannot apply to it")
        check_range(low, high, given, path)
        return given
    if stated is None:
        raise ValueError(
            f"{path}: its {planes.dtype} pixels run from {low:g} to {high:g}, and it does not say which "
            "value is white; give that as --white-level"
        )
    return stated


def _flatten(image: Image.Image) -> Image.Image:
    """Returns the image in RGB, with anything transparent laid on white as a viewer shows it."""
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")

    def laid_on(colour: str) -> Image.Image:
        return Image.alpha_composite(Image.new("RGBA", image.size, colour), image).convert("RGB")

    flat = laid_on("white")
    # A white drawing would vanish.
    return laid_on("black") if np.asarray(flat).min() == 255 else flat


def _resize(plane: np.ndarray, height: int, width: int) -> np.ndarray:
    if plane.shape == (height, width):
        return plane
    shrinks = plane.shape[0] >= height and plane.shape[1] >= width
    method = Image.Resampling.BOX if shrinks else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(plane).resize((width, height), method)).clip(0, 1)
