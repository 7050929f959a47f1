"""Reads a folder with one subfolder of images for each class."""

from collections import Counter
from pathlib import Path

import numpy as np

from tfq_qnn.data.images import SUFFIXES, peek, read_images
from tfq_qnn.data.limits import MAX_FOLDER_SIDE, check_size
from tfq_qnn.data.source import Request, Source, StoredPart, listing, own_names, pick_classes
from tfq_qnn.data.tree import check_not_splits, class_folders, files_under, is_image


def read_image_folder(folder: Path, request: Request) -> Source:
    """Reads the images of every split. Only the wanted classes are decoded."""
    homes = class_folders(folder)
    if request.classes is None and list(homes) == ["train"]:
        check_not_splits(homes["train"], folder)
    names = own_names(name for home in homes.values() for name in home)
    wanted = pick_classes(names, request, str(folder))
    files: dict[str, list[tuple[Path, str]]] = {}
    others = 0
    for split, home in homes.items():
        for name in (name for name in wanted if name in home):
            found = files_under(home[name])
            images = list(filter(is_image, found))
            if not images:
                raise ValueError(f"{home[name]}: this class has no images ({listing(SUFFIXES)})")
            files.setdefault(split, []).extend((path, name) for path in images)
            others += len(found) - len(images)
    if homes.get("test") and "test" not in files:
        raise ValueError(f"{folder}: the test split has no images of the classes {listing(wanted)}")

    headers = [peek(path) for entries in files.values() for path, _ in entries]
    height, width, channels = request.image_shape or (
        *_common_size([size for size, _ in headers]),
        3 if any(colour for _, colour in headers) else 1,
    )
    check_size(len(headers) * height * width * channels, folder)
    pixels = {
        split: read_images(
            [path for path, _ in entries], (height, width, channels), white_level=request.white_level
        )
        for split, entries in files.items()
    }
    # Grey pictures are often saved in a colour mode.
    if request.image_shape is None and all((images == images[..., :1]).all() for images in pixels.values()):
        pixels = {split: images[..., :1] for split, images in pixels.items()}

    resized = sum(size != (height, width) for size, _ in headers)
    counts = {"images resized": resized, "other files ignored": others}
    notes = tuple(f"{what}: {count:,}" for what, count in counts.items() if count)
    parts = {
        split: StoredPart(pixels[split], np.array([name for _, name in files[split]])) for split in files
    }
    return Source(str(folder), parts, names, notes, grouped=True, decoded=True)


def _common_size(sizes: list[tuple[int, int]]) -> tuple[int, int]:
    """Returns the most frequent size (the smallest, in a tie), shrunk to fit `MAX_FOLDER_SIDE`."""
    counts = Counter(sizes)
    height, width = min(counts, key=lambda size: (-counts[size], size[0] * size[1], size))
    scale = min(1, MAX_FOLDER_SIDE / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))
