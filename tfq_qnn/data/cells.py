"""Reads the rows of a CSV file, and the numbers in their cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np

from tfq_qnn.data.limits import check_size

# The rows at the top that are searched for the header, which may follow a title.
TOP_ROWS = 20
TRUTH = {"true": 1.0, "false": 0.0}

Row = tuple[int, list[str]]


class Numbers:
    """Turns the cells of one file into numbers, and refuses marks that could group thousands.

    A comma is a decimal mark where it is not the separator. Semicolons come from countries where a point may
    group thousands.
    """

    def __init__(self, path: Path, delimiter: str) -> None:
        self._path = path
        self._decimal_comma = delimiter != ","
        self._unproven = {",": "", "\t": ",", ";": ",."}[delimiter]
        self._doubts: dict[str, str] = {}

    def read(self, cells: list[str], line: int, columns: Sequence[str], dtype: type) -> np.ndarray:
        """Returns the cells of one row, which lie in `columns`."""
        for mark in self._unproven:
            if mark in "".join(cells):
                self._weigh(mark, cells, line)
        texts = [cell.replace(",", ".") for cell in cells] if self._decimal_comma else cells
        try:
            values: np.ndarray = np.array(texts, dtype=dtype)
        except ValueError:
            values = np.array([TRUTH.get(text.strip().lower(), _float(text)) for text in texts], dtype=dtype)
        if not np.isfinite(values).all():
            index = np.isfinite(values).argmin()
            cell = cells[index].strip()
            fault = f"holds {cell!r}, which is not a plain number" if cell else "is empty"
            raise ValueError(
                f"{self._path}, line {line}: column {columns[index]!r} {fault}; "
                "write a number there, or remove the row or the column"
            )
        return values

    def finish(self) -> None:
        """Refuses the file if a mark never showed itself to be a decimal one."""
        for mark in self._unproven:
            if mark in self._doubts:
                raise ValueError(
                    f"{self._path}, {self._doubts[mark]} may have decimals or thousands; save the file with "
                    "commas between the cells and no thousands marks"
                )

    def _weigh(self, mark: str, cells: list[str], line: int) -> None:
        for cell in (cell.strip() for cell in cells if mark in cell):
            if not re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell):
                self._unproven = self._unproven.replace(mark, "")
                return
            self._doubts.setdefault(mark, f"line {line}: {cell}")


@contextmanager
def open_rows(path: Path) -> Iterator[tuple[Iterator[Row], Numbers]]:
    """Yields the rows that are not empty, each with its line number, and the reader of their numbers."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            top = "".join(islice(file, TOP_ROWS))
            # Decimal commas can be as many as the separators between them, but not twice as many.
            delimiter = max(",;\t", key=lambda mark: top.count(mark) * (1 if mark == "," else 2))
            file.seek(0)
            check_size(sum(line.count(delimiter) for line in file), path)
            file.seek(0)
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
            numbers = Numbers(path, delimiter)
            yield ((reader.line_num, row) for row in reader if any(map(str.strip, row))), numbers
            numbers.finish()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from error
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}: not valid CSV ({error})") from error


def trim(cells: list[str]) -> list[str]:
    """Drops the empty cells that spreadsheets leave at the end of a row."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return cells[:width]


def number(cell: str) -> float | None:
    """Returns a cell's value with either decimal mark, or `None` for text."""
    value = _float(cell.replace(",", "."))
    return None if np.isnan(value) else value


def _float(text: str) -> float:
    try:
        return float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.nan
