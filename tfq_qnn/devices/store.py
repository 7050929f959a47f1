"""A folder that remembers every job, so that nothing that was paid for is lost or sent again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ..files import read_json, write_json


@dataclass
class Record:
    """One job. It is written before the job is sent, when its id is known, and when it ends.

    Attributes:
        tag: Our own name for it, which goes with the job. It finds one whose id never reached the disk.
        keys: Names each of its circuits, by all that decides the result.
        id: The service's name for it.
        values: The expectations of each circuit.
        failure: Why it has no result, and never will.
    """

    tag: str
    keys: list[str]
    id: str | None = None
    values: list[list[float]] | None = None
    failure: str | None = None


class Store:
    """One file for each job. Without a folder, nothing is kept."""

    def __init__(self, folder: str | Path | None) -> None:
        self.folder = None if folder is None else Path(folder)

    @contextmanager
    def opened(self) -> Iterator[list[Record]]:
        """Yields the records, and keeps out another process, which would send the same circuits."""
        if self.folder is None:
            yield []
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.folder / ".lock").acquire(timeout=0)
        except Timeout:
            raise BlockingIOError(
                f"{self.folder} is in use by another process; wait for it to end."
            ) from None
        with held:
            yield [_read(path) for path in sorted(self.folder.glob("tfq-qnn-*.json"))]

    def write(self, record: Record) -> None:
        if self.folder is not None:
            write_json(self.folder / f"{record.tag}.json", vars(record))


def _read(path: Path) -> Record:
    content = read_json(path)
    try:
        record = Record(path.stem, *(content[name] for name in ("keys", "id", "values", "failure")))
        if record.values is not None and len(record.values) != len(record.keys):
            raise TypeError
    except (KeyError, TypeError):
        raise ValueError(f"{path}: damaged. Delete it to send its circuits again.") from None
    return record
