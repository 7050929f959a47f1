"""The files beside a report."""

import base64
import io
import re
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from tfq_qnn.files import atomic_path, write_csv
from tfq_qnn.report.statistics import Row

_DPI = 130


@dataclass(frozen=True)
class Assets:
    """Writes one study's tables and pictures to `folder`, and hands each back in the form the page embeds."""

    folder: Path

    def table(self, name: str, rows: list[Row]) -> list[Row]:
        """Writes rows as CSV and returns them."""
        write_csv(self._path(name, ".csv"), rows)
        return rows

    def figure(self, name: str, figure: Figure) -> str:
        """Writes a figure as PNG and returns its data URL."""
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=_DPI)
        return self._image(self._path(name, ".png"), "image/png", buffer.getvalue())

    def drawing(self, name: str, svg: str) -> str:
        """Writes an SVG drawing and returns its data URL."""
        return self._image(self._path(name, ".svg"), "image/svg+xml", svg.encode())

    def _path(self, name: str, suffix: str) -> Path:
        return self.folder / (re.sub(r"\W+", "_", name.lower()) + suffix)

    def _image(self, path: Path, media_type: str, content: bytes) -> str:
        with atomic_path(path) as temporary:
            temporary.write_bytes(content)
        return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
