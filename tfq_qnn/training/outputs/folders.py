"""Chooses a run's output folder, so that reruns resume and nothing is overwritten unasked."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from tfq_qnn.files import write_text

_MARKER, _LOCK = ".fingerprint", ".lock"


@dataclass(frozen=True)
class Destination:
    """Where the user wants the results.

    Attributes:
        folder: The output folder, or `None` for a numbered one under `runs/`.
        overwrite: Whether results already in `folder` may be replaced.
    """

    folder: Path | None = None
    overwrite: bool = False

    @contextmanager
    def claim(
        self, name: str, fingerprint: str, results: Sequence[str], *, repeatable: bool = False
    ) -> Iterator[Path]:
        """Yields the folder to write in. One that this call made is removed if an error leaves it empty.

        Args:
            name: The stem of a numbered folder.
            fingerprint: A digest of all that decides the results. Only an equal one resumes a folder.
            results: The names of the files that the run writes. The last one marks it as finished.
            repeatable: Whether a finished run may enter its folder again, as a study does to reuse its
                stored runs.

        Raises:
            FileExistsError: If the user's folder holds results of another run, or is in use by one.
        """

        def resumes(folder: Path) -> bool:
            marker = folder / _MARKER
            same = marker.is_file() and marker.read_text(encoding="utf-8") == fingerprint
            return same and (repeatable or not (folder / results[-1]).exists())

        numbered = (Path("runs", f"{name}-{number}") for number in count(1))
        for folder in [self.folder] if self.folder else numbered:
            created = _create(folder)
            if not (self.folder or created or resumes(folder)):
                continue
            if not folder.is_dir():
                raise NotADirectoryError(f"--out must be a folder, but {folder} is a file")
            with suppress(Timeout):
                held = FileLock(folder / _LOCK).acquire(blocking=False)
                break
        else:
            raise FileExistsError(f"another run is writing to {self.folder}; wait, or choose another --out")
        try:
            with held:
                earlier = [path for result in results if (path := folder / result).exists()]
                if earlier and not self.overwrite and not resumes(folder):
                    raise FileExistsError(
                        f"{earlier[-1]} exists; choose another --out, or add --overwrite to replace it"
                    )
                write_text(folder / _MARKER, fingerprint)
                yield folder
        finally:
            if created and {path.name for path in folder.iterdir()} <= {_MARKER, _LOCK}:
                shutil.rmtree(folder)


def _create(folder: Path) -> bool:
    """Makes the folder unless it exists. Of two processes that try at once, only one succeeds."""
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        return False
    return True
