"""Decodes image files. Training and prediction share this code, so they see the same pixels."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from tfq_qnn.data.arrays import to_unit, white_level
from tfq_qnn.data.limits import MAX_FILE_PIXELS, check_size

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


def read_images(paths: Iterable[str | Path], shape: tuple[int, int, int]) -> np.ndarray:
    """Reads image files as `load` does for a folder of images.

    Args:
        paths: The files.
        shape: The height, width and channels (1 or 3) to convert each image to.

    Returns:
        float32 pixels, `[N, H, W, C]`, in [0, 1].
    """
    paths = list(paths)
    height, width, channels = shape
    if channels not in (1, 3):
        raise ValueError(f"image files have 1 or 3 channels; got shape={tuple(shape)}")
    check_size(len(paths) * height * width * channels, f"{len(paths):,} image files")
    images = np.empty((len(paths), height, width, channels), dtype=np.float32)
    for index, path in enumerate(paths):
        pixels = _read_image(Path(path), height, width)
        images[index] = pixels if pixels.shape[2] <= channels else (pixels @ _LUMA).clip(0, 1)[..., None]
    return images


def peek(path: Path) -> tuple[tuple[int, int], bool]:
    """Returns an image's upright height and width, and whether its mode allows colour, from its header."""
    with _opened(path) as image:
        # Pillow gives a TIFF's size already turned.
        sideways = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
        size = (image.width, image.height) if sideways else (image.height, image.width)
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


def _read_image(path: Path, height: int, width: int) -> np.ndarray:
    """Returns `[height, width, C]`, with one channel if the picture is grey, whatever its mode."""
    with _opened(path) as stored:
        # A JPEG photograph decodes many times faster at a fraction of its size.
        stored.draft(None, (2 * max(height, width),) * 2)
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith(("I", "F")):
        planes = np.asarray(image)[None]
        white = 65535 if image.mode.startswith("I;16") else white_level([planes], path)
    else:
        planes, white = np.asarray(_flatten(image)).transpose(2, 0, 1), 255
        if (planes[0] == planes[1:]).all():
            planes = planes[:1]
    return np.stack([_resize(to_unit(plane, white), height, width) for plane in planes], axis=-1)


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
