"""Works out what each column of a CSV file holds."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from tfq_qnn.data.cells import Row, number, trim
from tfq_qnn.data.source import clean_name, listing
from tfq_qnn.data.split_names import parse_split, snake_case

LABEL_NAMES = ("label", "labels", "class", "target", "category", "digit", "y")
_SPLIT_COLUMNS = ("split", "partition")
_LIKELY_SPLIT_COLUMNS = ("set", "subset", "usage")
# Row numbers and identifiers, as pandas and spreadsheet users add them.
_INDEX = re.compile(r"|index|level_0|unnamed(_\d+)+|(.*_)?id")


def key(name: str) -> str:
    """Returns the form in which column names are compared. `numpy.savetxt` starts a header with a hash."""
    return " ".join(clean_name(name).removeprefix("#").lower().split())


def find_header(top: list[Row], wanted: Collection[str]) -> int | None:
    """Returns the position of the first row of several cells that has one of the wanted names."""
    keys = set(map(key, wanted))
    found = (at for at, (_, cells) in enumerate(top) if len(trim(cells)) > 1 and keys & set(map(key, cells)))
    return next(found, None)


def is_index(name: str) -> bool:
    """Says whether a column of this name only identifies the rows."""
    return bool(_INDEX.fullmatch(snake_case(name))) and not re.search(r"[^\w\s:.#-]", name)


def only_counts(cells: list[str]) -> bool:
    """Says whether a row only numbers the columns, as pandas (0, 1, ...) and R (V1, V2, ...) do."""
    matches = [re.fullmatch(r"([^\W\d][^\d]*|)(\d+)", cell.strip()) for cell in cells]
    counts = [int(match[2]) for match in matches if match]
    if len(counts) < max(3, len(cells)) or len({match[1] for match in matches if match}) > 1:
        return False
    run = list(range(len(cells)))
    # A label column that was joined on has its own 0.
    return counts in (run, [*run[1:], len(run)], [0, *run[:-1]], [*run[:-1], 0])


def label_index(header: list[str], given: str | None, features: bool, path: Path) -> int:
    """Returns the label column of a header that has one."""
    keys = list(map(key, header))
    names = [key(given)] if given else [name for name in LABEL_NAMES if name in keys]
    # Among features, a second label would be trained on, and y beside x is a coordinate.
    if features and not given and (len(set(names) - {"y"}) > 1 or (names == ["y"] and "x" in keys)):
        raise ValueError(
            f"{path}: the label may be in {listing(names)} or another column; name it with --label-column"
        )
    if keys.count(names[0]) > 1:
        raise ValueError(f"{path}: has two columns called {names[0]!r}; rename one")
    return keys.index(names[0])


def split_index(
    header: list[str], first_row: list[str], label: int, features: bool, path: Path
) -> int | None:
    """Returns the column that is called `split` or like `is_test`, or that starts with a split's name."""
    found = []
    for index, (name, cell) in enumerate(zip(header, first_row, strict=False)):
        title, value = parse_split(name), parse_split(cell)
        if index == label:
            continue
        if features and snake_case(name) == "is_valid":
            raise ValueError(
                f"{path}: column {name!r} may be a feature or mark the validation rows; rename it, "
                "to is_validation in the second case"
            )
        # A feature may well be called test.
        flags = title and (title.rest == "is" or (title.plain and not features))
        named = key(name) in _SPLIT_COLUMNS or (value and key(name) in _LIKELY_SPLIT_COLUMNS)
        if flags or named or (value and value.plain):
            found.append(index)
    if len(found) > 1:
        raise ValueError(
            f"{path}: the columns {listing(header[index] for index in found)} all name splits; "
            "keep one, called split, with train, validation or test in each row"
        )
    return found[0] if found else None


def pixel_indices(header: list[str], others: list[int]) -> list[int]:
    """Returns the numbered columns, such as pixel0, pixel1, ..., if most are; otherwise all the others."""
    patterns = [re.sub(r"\d+", "#", key(name)) for name in header]
    for pattern, count in Counter(patterns[index] for index in others).most_common(1):
        if "#" in pattern and 2 * count > len(others):
            numbered = [index for index in others if patterns[index] == pattern]
            # Sorting a table's columns by name puts pixel10 before pixel2.
            if pattern.count("#") == 1:
                numbered.sort(key=lambda index: int(re.sub(r"\D", "", header[index]) or 0))
            return numbered
    return others


def named_indices(header: list[str], wanted: Sequence[str], path: Path) -> list[int]:
    """Returns the columns with these names, in that order."""
    keys = list(map(key, header))
    counts = Counter(keys)
    for name in wanted:
        if counts[key(name)] != 1:
            raise ValueError(f"{path}: needs one column called {name!r}, but has {counts[key(name)]}")
    positions = {name: index for index, name in enumerate(keys)}
    return [positions[key(name)] for name in wanted]


def label_likeness(cells: Collection[str]) -> int:
    """Returns 2 for text, 1 for whole numbers that vary, and 0 for what can hardly be labels."""
    numbers = set(map(number, cells))
    if numbers == {None}:
        return 2
    return int(len(numbers) > 1 and all(value is None or value.is_integer() for value in numbers))
