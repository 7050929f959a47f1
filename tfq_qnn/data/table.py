"""Reads a CSV file with one image and its label in each row."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from tfq_qnn.data.arrays import as_part
from tfq_qnn.data.limits import check_size
from tfq_qnn.data.source import Source

_LABEL_COLUMNS = ("label", "labels", "class", "target", "category", "digit", "y")
# Row numbers, as pandas and spreadsheet users add them.
_INDEX_COLUMNS = ("", "id", "index", "unnamed: 0")
# The rows at the top that are searched for the header, which may follow a title.
_TOP_ROWS = 20

Row = tuple[int, list[str]]


def read_table(path: Path) -> Source:
    """Reads UTF-8 CSV that is separated by commas, semicolons or tabs.

    The label is in the column that the header names `label`. Without a header it is in the first or the
    last column, provided that only one of them can be.
    """
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            top = "".join(islice(file, _TOP_ROWS))
            # Decimal commas can be as many as the separators between them, but not twice as many.
            delimiter = max(",;\t", key=lambda mark: top.count(mark) * (1 if mark == "," else 2))
            file.seek(0)
            check_size(sum(line.count(delimiter) for line in file), path)
            file.seek(0)
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
            rows = ((reader.line_num, row) for row in reader if any(map(str.strip, row)))
            pixels, labels = _parse(rows, path, decimal_comma=delimiter != ",")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from error
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}: not valid CSV ({error})") from error
    return Source(str(path), {"train": as_part(pixels, labels, str(path))})


def _parse(rows: Iterator[Row], path: Path, decimal_comma: bool) -> tuple[np.ndarray, np.ndarray]:
    top = list(islice(rows, _TOP_ROWS))
    if not top:
        raise ValueError(f"{path}: holds no images")
    for position, (_, cells) in enumerate(top):
        header = [cell.strip().lower() for cell in cells]
        if len(_trim(header)) > 1 and set(header) & set(_LABEL_COLUMNS):
            return _parse_with_header(_trim(header), chain(top[position + 1 :], rows), path, decimal_comma)
    return _parse_without_header(len(_trim(top[0][1])), chain(top, rows), path, decimal_comma)


def _parse_with_header(
    header: list[str], rows: Iterator[Row], path: Path, decimal_comma: bool
) -> tuple[np.ndarray, np.ndarray]:
    label = next(header.index(name) for name in _LABEL_COLUMNS if name in header)
    columns = _pixel_columns(header, label)
    pixels, labels = [], []
    for line, cells in rows:
        _check_width(cells, len(header), path, line)
        pixels.append(_numbers([cells[index] for index in columns], path, line, decimal_comma))
        labels.append(_label(cells[label], path, line))
    return np.array(pixels), np.array(labels, dtype=str)


def _pixel_columns(header: list[str], label: int) -> list[int]:
    """Returns the numbered columns, such as pixel0, pixel1, ..., if most are; otherwise all but the index."""
    others = [index for index, name in enumerate(header) if index != label and name not in _INDEX_COLUMNS]
    patterns = [re.sub(r"\d+", "#", name) for name in header]
    for pattern, count in Counter(patterns[index] for index in others).most_common(1):
        if "#" in pattern and 2 * count > len(others):
            numbered = [index for index in others if patterns[index] == pattern]
            # Sorting a table's columns by name puts pixel10 before pixel2.
            if pattern.count("#") == 1:
                numbered.sort(key=lambda index: int(re.sub(r"\D", "", header[index]) or 0))
            return numbered
    return others


def _parse_without_header(
    width: int, rows: Iterator[Row], path: Path, decimal_comma: bool
) -> tuple[np.ndarray, np.ndarray]:
    advice = "add a header row that names the label column 'label'"
    lines: list[int] = []
    middle, first, last = [], [], []
    for line, cells in rows:
        if not lines and (width < 3 or _number(cells[1]) is None):
            raise ValueError(
                f"{path}, line {line}: neither pixels nor a header with a label column; {advice}"
            )
        _check_width(cells, width, path, line)
        lines.append(line)
        middle.append(_numbers(cells[1 : width - 1], path, line, decimal_comma))
        first.append(cells[0])
        last.append(cells[width - 1])
    first_score, last_score = _label_likeness(first), _label_likeness(last)
    if first_score == last_score:
        raise ValueError(f"{path}: cannot tell whether the first or the last column is the label; {advice}")
    labels, edge = (first, last) if first_score > last_score else (last, first)
    column = np.array(
        [_numbers([cell], path, line, decimal_comma) for cell, line in zip(edge, lines, strict=True)]
    )
    pixels = np.hstack([middle, column] if labels is first else [column, middle])
    return pixels, np.array([_label(cell, path, line) for cell, line in zip(labels, lines, strict=True)])


def _label_likeness(cells: list[str]) -> int:
    """Returns 2 for text, 1 for whole numbers that vary, and 0 for what can only be pixels."""
    numbers = set(map(_number, set(cells)))
    if numbers == {None}:
        return 2
    return int(len(numbers) > 1 and all(number is None or number.is_integer() for number in numbers))


def _trim(cells: list[str]) -> list[str]:
    """Drops the empty cells that spreadsheets leave at the end of a row."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return cells[:width]


def _check_width(cells: list[str], width: int, path: Path, line: int) -> None:
    if len(cells) < width or len(_trim(cells)) > width:
        raise ValueError(
            f"{path}, line {line}: has {len(_trim(cells)):,} cells, but the first row has {width:,}"
        )


def _label(cell: str, path: Path, line: int) -> str:
    label = cell.strip()
    if not label:
        raise ValueError(f"{path}, line {line}: the label is empty")
    # A table of floats spells the label 3 as 3.0 or 3.000e+00.
    number = _number(label) if "." in label or "," in label else None
    return str(int(number)) if number is not None and number.is_integer() else label


def _numbers(cells: list[str], path: Path, line: int, decimal_comma: bool) -> np.ndarray:
    try:
        return np.array(
            [cell.replace(",", ".") for cell in cells] if decimal_comma else cells, dtype=np.float32
        )
    except ValueError as error:
        raise ValueError(f"{path}, line {line}: a pixel is not a number ({error})") from error


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
