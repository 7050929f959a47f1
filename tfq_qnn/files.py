"""Result files: written whole or not at all, and marked with a format version."""

import csv
import io
import json
import os
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

FORMAT_VERSION = 2

# A spreadsheet runs a cell that starts like this as a formula. A plain signed number is harmless.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)\s*[=+\-@]|[\t\r]")


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yields a temporary path to write to, and moves that file to `path` if the block succeeds.

    The temporary path has the same suffix, because Keras and Matplotlib choose the format by it.
    Missing folders are created.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        # Without this, a power cut can leave the new name on an empty file.
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    """Writes UTF-8 text atomically."""
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def to_json(content: Any) -> str:
    """Returns JSON text, with NumPy values as numbers or lists and paths as strings."""
    return json.dumps(content, indent=1, default=_plain)


def write_json(path: str | Path, content: Mapping[str, Any]) -> None:
    """Writes a mapping as JSON, atomically, with `format_version` added."""
    write_text(path, to_json({"format_version": FORMAT_VERSION, **content}) + "\n")


def read_json(path: str | Path) -> dict[str, Any]:
    """Reads a file written by `write_json`.

    Raises:
        ValueError: If the file is damaged, is not ours, or comes from a newer version of the package.
    """
    try:
        content = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path}: not valid JSON ({error})") from error
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise ValueError(f"{path}: not a tfq_qnn result file, as it has no format_version")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path}: has format version {version}, but this tfq_qnn reads up to {FORMAT_VERSION}; "
            "upgrade tfq_qnn"
        )
    return content


def write_csv(path: str | Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Writes rows as CSV, atomically, under a header of all their keys.

    Booleans become `true` and `false`. Text that a spreadsheet would run as a formula gets a leading
    apostrophe.
    """
    columns = list(dict.fromkeys(column for row in rows for column in row))
    table: list[list[Any]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_cell, line) for line in table)
    text = buffer.getvalue()
    # Excel garbles accents without a byte-order mark; other readers are better off without one.
    write_text(path, text if text.isascii() else "\ufeff" + text)


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | Path) and _FORMULA.match(str(value)):
        return f"'{value}"
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")
