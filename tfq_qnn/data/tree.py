"""Finds the splits, classes and files in a folder, without opening any file."""

from collections.abc import Collection
from pathlib import Path

from tfq_qnn.data.images import SUFFIXES
from tfq_qnn.data.source import clean_name, listing
from tfq_qnn.data.split_names import SPLITS, parse_split

_SYSTEM_FILES = ("__macosx", "__pycache__", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini")
# A folder with one of these holds a run's results or a Python environment, whose pictures are not data.
_MARKERS = (".fingerprint", "model.keras", "pyvenv.cfg")
_DEFAULT_OUTPUT = "runs"


def files_under(folder: Path) -> list[Path]:
    """Returns the files at any depth, in an order that does not depend on the file system."""
    return [file for path in _visible(folder) for file in (files_under(path) if path.is_dir() else [path])]


def is_image(path: Path) -> bool:
    """Says whether a file's name is that of an image."""
    return path.suffix.lower() in SUFFIXES


def has_image_folders(folder: Path) -> bool:
    """Says whether any subfolder holds an image."""
    return any(map(_holds_images, _subfolders(folder)))


def class_folders(folder: Path) -> dict[str, dict[str, Path]]:
    """Returns the folder of each class in each split, from `CLASS`, `SPLIT/CLASS` or `CLASS/SPLIT`."""
    if roots := _split_folders(folder):
        return {split: _classes(root) for split, root in roots.items()}
    classes = _classes(folder)
    inner = {name: _split_folders(path) for name, path in classes.items()}
    if not any(len(roots) > 1 for roots in inner.values()):
        return {"train": classes}
    for name, roots in inner.items():
        if not roots or any(map(is_image, _visible(classes[name]))):
            raise ValueError(
                f"{classes[name]}: the classes have split folders inside them, so all of this class's "
                "images must be in such folders"
            )
    return {
        split: {name: roots[split] for name, roots in inner.items() if split in roots} for split in SPLITS
    }


def check_not_splits(classes: dict[str, Path], folder: Path) -> None:
    """Refuses class folders that all hold the same subfolders, as splits under unknown names would."""
    inside = {frozenset(path.name for path in _subfolders(home)) for home in classes.values()}
    if len(classes) > 1 and len(inside) == 1 and len(shared := inside.pop()) > 1:
        raise ValueError(
            f"{folder}: {listing(classes)} each hold {listing(sorted(shared))}, so they may be splits; "
            "rename them to train, val and test, or name them with --classes if they are the classes"
        )


def split_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Returns the files of these types whose names mention a split, such as train.csv and test.csv."""
    files = [path for path in _visible(folder) if path.suffix.lower() in suffixes and path.is_file()]
    return [path for path in files if parse_split(path.name)]


def by_split(paths: list[Path], folder: Path) -> dict[str, Path]:
    """Returns the one path that mentions each split."""
    homes: dict[str, Path] = {}
    for path in paths:
        if (name := parse_split(path.name)) and homes.setdefault(name.split, path) != path:
            raise ValueError(
                f"{folder}: both {homes[name.split].name} and {path.name} name the {name.split} split; "
                "keep one"
            )
    return {split: homes[split] for split in SPLITS if split in homes}


def _visible(folder: Path) -> list[Path]:
    paths = [
        path
        for path in folder.iterdir()
        if not (path.name.startswith(".") or path.name.lower() in _SYSTEM_FILES or _is_marked(path))
    ]
    # The order decides the splits, so it must not depend on the file system.
    return sorted(paths, key=lambda path: clean_name(path.name))


def _is_marked(path: Path) -> bool:
    return path.is_dir() and any((path / marker).exists() for marker in _MARKERS)


def _holds_images(folder: Path) -> bool:
    return any(_holds_images(path) if path.is_dir() else is_image(path) for path in _visible(folder))


def _subfolders(folder: Path) -> list[Path]:
    """Returns the subfolders, apart from those that only gather results."""

    def gathers_results(path: Path) -> bool:
        return not _holds_images(path) and (
            path.name == _DEFAULT_OUTPUT or any(map(_is_marked, path.rglob("*")))
        )

    return [path for path in _visible(folder) if path.is_dir() and not gathers_results(path)]


def _split_folders(folder: Path) -> dict[str, Path]:
    """Returns the subfolders by split, or nothing if they are not splits."""
    subfolders = _subfolders(folder)
    if not _are_splits(subfolders):
        return {}
    roots = by_split(subfolders, folder)
    if len(roots) < len(subfolders):
        raise ValueError(
            f"{folder}: split folders must be train, with val or test, and nothing else; rename or move "
            f"{listing(path.name for path in subfolders if path not in roots.values())}"
        )
    return roots


def _are_splits(folders: list[Path]) -> bool:
    """Tells splits from classes that only sound like them, such as train, test_tube and train_station."""
    names = {path: name for path in folders if (name := parse_split(path.name))}
    if len(folders) == 1:
        return bool(names and _subfolders(folders[0]))
    endings = {(name.split, "" if name.plain else name.rest) for name in names.values()}
    if len({rest for _, rest in endings}) < len(endings):
        return True

    def inside(path: Path) -> set[str]:
        return {child.name for child in _subfolders(path) if not parse_split(child.name)}

    # A split holds classes that are also found beside it, or in another split.
    return any(
        inside(path) & (inside(other) | {other.name})
        for path in names
        for other in folders
        if other != path and (other not in names or names[other].split != names[path].split)
    )


def _classes(root: Path) -> dict[str, Path]:
    subfolders = _subfolders(root)
    # Unzipping often puts a folder inside one of the same name.
    if [path.name for path in subfolders] == [root.name] and _subfolders(subfolders[0]):
        return _classes(subfolders[0])
    if not subfolders:
        raise ValueError(
            f"{root}: holds neither IDX files, nor files named like train.csv and test.csv, nor a subfolder "
            "of images for each class"
        )
    homes = {clean_name(path.name): path for path in subfolders}
    if len(homes) < len(subfolders):
        raise ValueError(f"{root}: two class folders differ only in spaces or in how an accent is stored")
    return homes
