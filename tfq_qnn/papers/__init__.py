"""The papers behind the layers. Each has a package with its preset, its data and its study.

Importing this needs no NumPy, as the command line reads it for `--help`.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfq_qnn.papers.mattern.preset import MatternSettings
from tfq_qnn.papers.upadhyay.preset import UpadhyaySettings
from tfq_qnn.training.settings import Settings, from_json

if TYPE_CHECKING:
    from tfq_qnn.report import Section, Study


@dataclass(frozen=True)
class Paper:
    """What the command line knows of a paper.

    Attributes:
        name: That of its package here, whose `study.reproduce` reruns it, and the `kind` of its study.
        preset: What `--preset paper` means for the command of its family, if the paper has one.
        seeds: How many a reproduction has by default.
        epochs: Likewise, for each of its runs.
        has_section: Whether its package has a `report.SECTION`, in place of the plain comparison.
    """

    name: str
    preset: Settings | None
    seeds: int
    epochs: int
    has_section: bool = False

    def reproduce(self, source: str | None, folder: Path, **options: Any) -> "Study":
        """Reruns the paper's experiments."""
        return pkgutil.resolve_name(f"{__name__}.{self.name}.study:reproduce")(source, folder, **options)


_MATTERN, _UPADHYAY = MatternSettings.preset(), UpadhyaySettings.preset()
PAPERS = {
    paper.name: paper
    for paper in (
        Paper("mattern", _MATTERN, seeds=10, epochs=_MATTERN.epochs, has_section=True),
        Paper("upadhyay", _UPADHYAY, seeds=5, epochs=_UPADHYAY.epochs, has_section=True),
        Paper("cong", None, seeds=3, epochs=100, has_section=True),
    )
}


def presets(family: str) -> dict[str, Settings]:
    """Returns the preset that a family takes from its paper, by its name on the command line."""
    [preset] = (paper.preset for paper in PAPERS.values() if paper.preset and paper.preset.family == family)
    return {"paper": preset}


def read_settings(family: str, values: Mapping[str, Any]) -> Settings:
    """Does what `from_json` does, but gives the settings of a paper's run their protocol back."""
    return from_json(family, values, type(presets(family)["paper"]) if values.get("paper") else None)


def report_sections() -> "dict[str, Section]":
    """Returns the papers' own sections, for `write_report`."""
    named = (name for name, paper in PAPERS.items() if paper.has_section)
    return {name: pkgutil.resolve_name(f"{__name__}.{name}.report:SECTION") for name in named}
