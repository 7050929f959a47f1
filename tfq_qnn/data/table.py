"""Reads a CSV file with one sample in each row."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from tfq_qnn.data import columns
from tfq_qnn.data.arrays import as_part, divide
from tfq_qnn.data.cells import TOP_ROWS, TRUTH, Row, number, open_rows, trim
from tfq_qnn.data.features import Scaling
from tfq_qnn.data.pixels import is_emnist, square, transposed
from tfq_qnn.data.source import Request, Source, listing
from tfq_qnn.data.split_names import parse_split

_ENDS = ("first", "last")
_WIDE = 64
_MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "null")


@dataclass(frozen=True)
class _Layout:
    """Where a table keeps what.

    Attributes:
        header: The name of each column, or its number from 1 if the file names none.
        start: The line on which the samples start.
        values: The columns of pixels or features, in their order.
        label: The column of labels.
        split: The column that names each row's split.
    """

    header: list[str]
    start: int
    values: list[int]
    label: int | None = None
    split: int | None = None


def read_table(path: Path, request: Request) -> Source:
    """Reads labelled pixels or features from UTF-8 CSV, separated by commas, semicolons or tabs."""
    layout = _labelled_layout(path, request)
    assert layout.label is not None
    values, texts = _read(path, layout, np.float64 if request.features else np.float32)
    labels = np.array([_label(cells[layout.label], path, line) for line, cells in texts])
    if request.classes is None:
        _check_typed_labels(np.unique(labels).tolist(), path)
    parts = {"train": as_part(values, labels, str(path))}
    if layout.split is not None:
        name = layout.header[layout.split]
        marks = np.array([_split_mark(cells[layout.split], name) for _, cells in texts])
        parts = divide(parts["train"], marks, f"{path}, column {name!r}")
    used = {*layout.values, layout.label, layout.split}
    ignored = [name for index, name in enumerate(layout.header) if name and index not in used]
    notes = (f"columns ignored: {listing(ignored)}",) if ignored else ()
    if request.features:
        names = tuple(layout.header[index] for index in layout.values)
        return Source(str(path), parts, notes=notes, tabular=True, columns=names)
    source = Source(str(path), parts, notes=notes, tabular=True)
    return transposed(source) if is_emnist(path) else source


def read_features(path: str | Path, scaling: Scaling) -> np.ndarray:
    """Reads the rows of a CSV file, which need no labels, as `load` read those that gave `scaling`.

    Columns are found by name. A file without a header must hold just the features, in their order.

    Returns:
        float32 features, `[N, F]`, in [0, 1].
    """
    path = Path(path)
    top = _top(path)
    named = [name for name in scaling.columns if number(name) is None]
    at = columns.find_header(top, named)
    if at is None and len(scaling.columns) == 1 and columns.key(top[0][1][0]) in map(columns.key, named):
        at = 0
    if at is None:
        layout = _unnamed_layout(top, path, f"add a header row with {listing(scaling.columns)}")
        _check_count(layout.values, scaling, path)
    else:
        header = _header(top[at][1])
        layout = _Layout(header, top[at][0] + 1, columns.named_indices(header, scaling.columns, path))
    return scaling.apply(_read(path, layout, np.float64)[0])


def is_wide(path: Path) -> bool:
    """Says whether a CSV file has enough cells in a row to hold images."""
    with path.open("rb") as file:
        return any(len(re.findall(rb"[,;\t]", line)) >= _WIDE for line in islice(file, TOP_ROWS))


def _top(path: Path) -> list[Row]:
    with open_rows(path) as (rows, _):
        top = list(islice(rows, TOP_ROWS))
    if not top:
        raise ValueError(f"{path}: holds no rows of data")
    return top


def _header(cells: list[str]) -> list[str]:
    return [cell.strip().removeprefix("# ") for cell in trim(cells)]


def _labelled_layout(path: Path, request: Request) -> _Layout:
    top, given = _top(path), request.label_column
    at = columns.find_header(top, [given] if given else columns.LABEL_NAMES)
    if at is None:
        return _layout_by_ends(top, path, request)
    header = _header(top[at][1])
    label = columns.label_index(header, given, bool(request.features), path)
    first_row = top[at + 1][1] if at + 1 < len(top) else []
    split = columns.split_index(header, first_row, label, bool(request.features), path)
    values = [i for i, name in enumerate(header) if i not in (label, split) and not columns.is_index(name)]
    if isinstance(request.features, Scaling):
        values = columns.named_indices(header, request.features.columns, path)
    elif request.features:
        values = columns.named_indices(header, [header[index] for index in values], path)
    else:
        values = columns.pixel_indices(header, values)
    return _Layout(header, top[at][0] + 1, values, label, split)


def _unnamed_layout(top: list[Row], path: Path, advice: str) -> _Layout:
    """Returns all the columns of a table that has no header, or one that only numbers them."""
    # A title has one cell.
    line, cells = next((row for row in top if len(trim(row[1])) > 1), top[0])
    cells = trim(cells)
    first = next(
        index for index, cell in enumerate(cells) if not columns.is_index(cell) or index == len(cells) - 1
    )
    if columns.only_counts(cells[first:]):
        line += 1
    elif all(number(cell) is None for cell in cells) or None in map(number, cells[1:-1]):
        raise ValueError(f"{path}, line {line}: starts with {listing(cells, 6)}; {advice}")
    else:
        first = 0
    header = [""] * first + [str(count + 1) for count in range(len(cells) - first)]
    return _Layout(header, line, list(range(first, len(cells))))


def _layout_by_ends(top: list[Row], path: Path, request: Request) -> _Layout:
    """Returns the layout of a table whose header names no label, which must then be at one end."""
    end = request.label_column or ("first" if is_emnist(path) else None)
    if end is not None and end not in _ENDS:
        raise ValueError(f"{path}: has no column {end!r}; its first row has {listing(trim(top[0][1]))}")
    advice = "name the label's column with --label-column, or call it 'label' in a header row"
    layout = _unnamed_layout(top, path, advice)
    first, last = layout.values[0], layout.values[-1]
    if not request.features and square(len(layout.values)) and not square(len(layout.values) - 1):
        raise ValueError(f"{path}: its {len(layout.values):,} columns are all pixels, so it has no labels")
    if end is None:
        with open_rows(path) as (rows, _):
            ends = [(cells[first], cells[last]) for _, cells in _samples(rows, layout, path)]
        scores = [columns.label_likeness({pair[side] for pair in ends}) for side in (0, 1)]
        # A feature may well be a whole number, so only text settles it.
        if scores[0] == scores[1] or (request.features and max(scores) < 2):
            raise ValueError(
                f"{path}: cannot tell whether the first or the last column is the label; "
                "give --label-column first or last, or call it 'label' in a header row"
            )
        end = _ENDS[scores.index(max(scores))]
    label = first if end == "first" else last
    values = [index for index in layout.values if index != label]
    if isinstance(request.features, Scaling):
        _check_count(values, request.features, path)
    return _Layout(layout.header, layout.start, values, label)


def _check_count(values: list[int], scaling: Scaling, path: Path) -> None:
    if len(values) != len(scaling.columns):
        raise ValueError(
            f"{path}: has {len(values):,} columns of features, but {len(scaling.columns):,} are needed: "
            f"{listing(scaling.columns)}"
        )


def _samples(rows: Iterator[Row], layout: _Layout, path: Path) -> Iterator[Row]:
    """Yields the rows below the header, of which there must be some, each as wide as it."""
    width = len(layout.header)
    below = (row for row in rows if row[0] >= layout.start)
    if (first := next(below, None)) is None:
        raise ValueError(f"{path}: holds no rows of data")
    for line, cells in chain([first], below):
        if len(cells) < width or len(trim(cells)) > width:
            raise ValueError(
                f"{path}, line {line}: has {len(trim(cells)):,} cells, but the first row has {width:,}"
            )
        yield line, cells


def _read(path: Path, layout: _Layout, dtype: type) -> tuple[np.ndarray, list[tuple[int, dict[int, str]]]]:
    """Returns the values, and each row's line number with its label and split cells by column."""
    names = [layout.header[index] for index in layout.values]
    values, texts = [], []
    with open_rows(path) as (rows, numbers):
        for line, cells in _samples(rows, layout, path):
            values.append(numbers.read([cells[index] for index in layout.values], line, names, dtype))
            texts.append((line, {i: cells[i] for i in (layout.label, layout.split) if i is not None}))
    return np.array(values), texts


def _label(cell: str, path: Path, line: int) -> str:
    label = cell.strip()
    if not label:
        raise ValueError(f"{path}, line {line}: the label is empty")
    # A table of floats spells the label 3 as 3.0 or 3.000e+00.
    value = number(label) if "." in label or "," in label else None
    return str(int(value)) if value is not None and value.is_integer() else label


def _check_typed_labels(names: list[str], path: Path) -> None:
    """Refuses labels that look like slips. Single letters may differ in case, as in handwriting."""
    advice = "correct the file, or name the classes to keep with --classes"
    spellings: dict[str, str] = {}
    for name in names:
        if name.lower() in _MISSING:
            raise ValueError(f"{path}: the label {name!r} may mark a missing value; {advice}")
        if len(name) > 1 and (other := spellings.setdefault(name.casefold(), name)) != name:
            raise ValueError(f"{path}: the labels {other!r} and {name!r} differ only in case; {advice}")


def _split_mark(cell: str, column: str) -> str:
    """Returns the cell, or the split that it stands for in a column such as `is_test`."""
    name, truth = parse_split(column), TRUTH.get(cell.strip().lower(), number(cell))
    if name is None or truth not in (0, 1):
        return cell
    if truth:
        return name.split
    return "test" if name.split == "train" else "train"
