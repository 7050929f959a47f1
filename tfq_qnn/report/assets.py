"""The files beside a report."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from tfq_qnn.files import atomic_path, write_csv, write_text
from tfq_qnn.report.statistics import Row, spread

FIGURE_SUFFIXES = (".png", ".svg")
_DPI = 130


def save_figure(figure: Figure, path: Path, suffixes: Sequence[str] = FIGURE_SUFFIXES) -> None:
    """Writes a figure atomically, by default as a PNG file at `path` and as SVG beside it."""
    for suffix in suffixes:
        # Without a date and with a fixed salt, equal figures give equal files.
        with atomic_path(path.with_suffix(suffix)) as temporary, rc_context({"svg.hashsalt": "tfq_qnn"}):
            figure.savefig(temporary, dpi=_DPI, metadata={"Date": None})
        # Solving the layout is slow, and once is enough.
        figure.set_layout_engine("none")


@dataclass(frozen=True)
class Assets:
    """Writes one study's tables and pictures to `folder`, and hands each back in the form the page embeds."""

    folder: Path

    def table(self, name: str, rows: list[Row]) -> list[Row]:
        """Writes rows as CSV and returns them."""
        write_csv(self._path(name, ".csv"), [spread(row) for row in rows])
        return rows

    def figure(self, name: str, figure: Figure) -> str:
        """Writes a figure and returns the data URL of its PNG form."""
        path = self._path(name, ".png")
        save_figure(figure, path)
        return _data_url("image/png", path.read_bytes())

    def thumbnail(self, name: str, figure: Figure) -> str:
        """Writes one of many small figures, as SVG alone to save time, and returns its data URL."""
        path = self._path(name, ".svg")
        save_figure(figure, path, [path.suffix])
        return _data_url("image/svg+xml", path.read_bytes())

    def drawing(self, name: str, svg: str) -> str:
        """Writes an SVG drawing and returns its data URL."""
        write_text(self._path(name, ".svg"), svg)
        return _data_url("image/svg+xml", svg.encode())

    def remove(self, *names: str) -> None:
        """Deletes tables and figures that an earlier study in the same folder may have had."""
        for name, suffix in product(names, (".csv", *FIGURE_SUFFIXES)):
            self._path(name, suffix).unlink(missing_ok=True)

    def _path(self, name: str, suffix: str) -> Path:
        return self.folder / (re.sub(r"\W+", "_", name.lower()) + suffix)


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
