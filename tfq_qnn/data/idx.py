"""Reads a folder of IDX files, the format of MNIST and its relatives."""

import gzip
import math
import re
import zlib
from pathlib import Path

import numpy as np

from tfq_qnn.data.arrays import as_part
from tfq_qnn.data.limits import check_size
from tfq_qnn.data.pixels import is_emnist, transposed
from tfq_qnn.data.source import Source, listing
from tfq_qnn.data.split_names import SPLITS, parse_split

_NAME = re.compile(
    r"(?!\.)(?P<prefix>.*?)(?P<split>[a-z0-9]+)[-_](?P<kind>images|labels)[-._]idx\d-ubyte(\.gz)?"
)
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def find_idx_files(folder: Path) -> dict[tuple[str, str], Path]:
    """Returns the folder's IDX files by split and by `images` or `labels`."""
    files: dict[tuple[str, str], Path] = {}
    prefixes = set()
    for path in sorted(folder.iterdir()):
        match = _NAME.fullmatch(path.name.lower())
        if match and (name := parse_split(match["split"])) and path.is_file():
            # Where a file is there both unzipped and zipped, the unzipped one sorts first.
            files.setdefault((name.split, match["kind"]), path)
            prefixes.add(f"{match['prefix']}*")
    if len(prefixes) > 1:
        raise ValueError(f"{folder}: holds several IDX data sets ({listing(sorted(prefixes))}); keep one")
    return files


def read_idx_folder(folder: Path) -> Source:
    """Reads the files of each split that the folder has."""
    files = find_idx_files(folder)
    splits = [split for split in SPLITS if any(key[0] == split for key in files)]
    parts = {}
    values = 0
    for split in splits:
        for kind in ("images", "labels"):
            if (split, kind) not in files:
                raise FileNotFoundError(f"{folder}: the IDX file of {split} {kind} is missing")
        images = _read_idx(files[split, "images"], values)
        values += images.size
        parts[split] = as_part(images, _read_idx(files[split, "labels"], 0), str(files[split, "images"]))
    source = Source(str(folder), parts)
    return transposed(source) if all(map(is_emnist, files.values())) else source


def _read_idx(path: Path, values_so_far: int) -> np.ndarray:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:

            def take(size: int) -> bytes:
                content = file.read(size)
                if len(content) < size:
                    raise EOFError(f"it ends {size - len(content):,} bytes or more too soon")
                return content

            magic = take(4)
            if magic[:2] != b"\0\0" or magic[2] not in _TYPES:
                raise ValueError(f"{path}: not an IDX file; if it is zipped, its name must end in .gz")
            shape = np.frombuffer(take(4 * magic[3]), ">u4").tolist()
            check_size(values_so_far + math.prod(shape), path)
            dtype = np.dtype(_TYPES[magic[2]])
            array = np.frombuffer(take(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
            # Reading to the end also makes gzip verify its checksum.
            if file.read(1):
                raise ValueError(f"{path}: holds more data than its header says")
            return array
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path}: truncated or damaged ({error})") from error
