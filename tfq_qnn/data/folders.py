"""Reads a folder with one subfolder of images for each class."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfq_qnn.data.images import SUFFIXES, peek, read_images
from tfq_qnn.data.limits import MAX_FOLDER_SIDE, check_size
from tfq_qnn.data.source import SPLIT_NAMES, Part, Source, clean_name, listing, own_names, pick_classes

_SYSTEM_FILES = ("__macosx", "thumbs.db", "desktop.ini")


def read_image_folder(folder: Path, classes: Sequence[str] | None) -> Source:
    """Reads `folder/CLASS/*` or `folder/SPLIT/CLASS/*`. Only the wanted classes are decoded."""
    homes = {split: _class_folders(root) for split, root in _split_folders(folder).items()}
    names = pick_classes(own_names(name for home in homes.values() for name in home), classes, str(folder))
    files: dict[str, list[tuple[Path, str]]] = {split: [] for split in homes}
    others = 0
    for split, home in homes.items():
        for name in (name for name in names if name in home):
            found = _files_under(home[name])
            images = [path for path in found if path.suffix.lower() in SUFFIXES]
            if not images:
                raise ValueError(f"{home[name]}: this class has no images ({listing(SUFFIXES)})")
            files[split] += [(path, name) for path in images]
            others += len(found) - len(images)
    files = {split: entries for split, entries in files.items() if entries}

    headers = [peek(path) for entries in files.values() for path, _ in entries]
    height, width = _common_size([size for size, _ in headers])
    channels = 3 if any(colour for _, colour in headers) else 1
    check_size(len(headers) * height * width * channels, folder)
    pixels = {
        split: read_images([path for path, _ in entries], (height, width, channels))
        for split, entries in files.items()
    }
    # Grey pictures are often saved in a colour mode.
    if all((images == images[..., :1]).all() for images in pixels.values()):
        pixels = {split: images[..., :1] for split, images in pixels.items()}

    resized = sum(size != (height, width) for size, _ in headers)
    counts = {"images resized": resized, "other files ignored": others}
    notes = tuple(f"{what}: {count:,}" for what, count in counts.items() if count)
    parts = {split: Part(pixels[split], np.array([name for _, name in files[split]])) for split in files}
    return Source(str(folder), parts, names, notes, grouped=True)


def _visible(folder: Path) -> list[Path]:
    paths = [
        p for p in folder.iterdir() if not p.name.startswith(".") and p.name.lower() not in _SYSTEM_FILES
    ]
    # The order decides the splits, so it must not depend on the file system.
    return sorted(paths, key=lambda path: clean_name(path.name))


def _files_under(folder: Path) -> list[Path]:
    return [file for path in _visible(folder) for file in (_files_under(path) if path.is_dir() else [path])]


def _split_folders(folder: Path) -> dict[str, Path]:
    subfolders = {path.name.lower(): path for path in _visible(folder) if path.is_dir()}
    roots = {
        split: subfolders[name]
        for split, names in SPLIT_NAMES.items()
        for name in names
        if name in subfolders
    }
    # Alone among other names, "train" is a class, as in a folder of vehicles.
    if "train" in roots and len(roots) == len(subfolders):
        return roots
    if len(roots) > 1:
        raise ValueError(
            f"{folder}: split folders must be train, with val or test, and nothing else; "
            f"found {listing(subfolders)}"
        )
    return {"train": folder}


def _class_folders(root: Path) -> dict[str, Path]:
    subfolders = [path for path in _visible(root) if path.is_dir()]
    if not subfolders:
        raise ValueError(f"{root}: holds neither IDX files nor a subfolder of images for each class")
    homes = {clean_name(path.name): path for path in subfolders}
    if len(homes) < len(subfolders):
        raise ValueError(f"{root}: two class folders differ only in spaces or in how an accent is stored")
    return homes


def _common_size(sizes: list[tuple[int, int]]) -> tuple[int, int]:
    """Returns the most frequent size (the smallest, in a tie), shrunk to fit `MAX_FOLDER_SIDE`."""
    counts = Counter(sizes)
    height, width = min(counts, key=lambda size: (-counts[size], size[0] * size[1], size))
    scale = min(1, MAX_FOLDER_SIDE / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))
