"""What the commands share in presenting results."""

from argparse import Namespace
from collections.abc import Mapping, Sequence

from tfq_qnn.report.study import SCORES, Scores

FAILED = "failed to train"


def print_table(rows: Sequence[Mapping[str, object]], text_columns: int = 1) -> None:
    """Prints rows under the first one's keys, leaving out columns that are all None.

    The first `text_columns` columns are aligned left, and the numbers after them right.
    """
    keys = [key for key in rows[0] if any(row.get(key) is not None for row in rows)]
    lines = [
        keys,
        *(["" if row.get(key) is None else _printable(str(row[key])) for key in keys] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def percent(share: float | None) -> str | None:
    """Returns a share as a percentage with two decimals."""
    return None if share is None else f"{share:.2%}"


def score_cells(scores: Scores) -> dict[str, str | None]:
    """Returns the cells that every table of test scores has."""
    return {title: percent(getattr(scores, name)) for name, title in SCORES.items()}


def majority_row(first_column: str, accuracy: float | None) -> dict[str, str | None]:
    """Returns the row of a model that always answers the commonest class."""
    return {first_column: "majority class", SCORES["test_accuracy"]: percent(accuracy)}


def check_out_file(arguments: Namespace) -> None:
    """Refuses, before any work is done, an `--out` file that must not be written."""
    if arguments.out is not None and arguments.out.is_dir():
        raise IsADirectoryError(f"--out must be a file, but {arguments.out} is a folder")
    if arguments.out is not None and arguments.out.exists() and not arguments.overwrite:
        raise FileExistsError(
            f"{arguments.out} exists; choose another --out, or add --overwrite to replace it"
        )


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)
