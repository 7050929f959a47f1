"""Chooses a run's output folder, so that reruns resume and nothing is overwritten unasked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tfq_qnn.files import write_text

_MARKER = ".fingerprint"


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
            FileExistsError: If the user's folder holds results of another run.
        """

        def resumes(folder: Path) -> bool:
            marker = folder / _MARKER
            same = marker.is_file() and marker.read_text() == fingerprint
            return same and (repeatable or not (folder / results[-1]).exists())

        if self.folder is None:
            numbered = (Path("runs", f"{name}-{number}") for number in count(1))
            folder = next(each for each in numbered if resumes(each) or _create(each))
            created = not resumes(folder)
        else:
            folder = self.folder
            earlier = [result for result in results if (folder / result).exists()]
            if earlier and not self.overwrite and not resumes(folder):
                raise FileExistsError(
                    f"{folder / earlier[-1]} exists; choose another --out, or add --overwrite to replace it"
                )
            created = _create(folder)
            if not folder.is_dir():
                raise NotADirectoryError(f"--out must be a folder, but {folder} is a file")
        write_text(folder / _MARKER, fingerprint)
        try:
            yield folder
        finally:
            if created and [path.name for path in folder.iterdir()] == [_MARKER]:
                (folder / _MARKER).unlink()
                folder.rmdir()


def _create(folder: Path) -> bool:
    """Makes the folder unless it exists. Of two processes that try at once, only one succeeds."""
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        return False
    return True
