"""Finds the studies in a folder and renders their page."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, UndefinedError

from tfq_qnn import __version__
from tfq_qnn.files import write_text
from tfq_qnn.report.assets import Assets
from tfq_qnn.report.comparison import comparison_values
from tfq_qnn.report.study import Study, incomplete


class Section(NamedTuple):
    """How one kind of study is shown.

    Example:
        section = Section(lambda study, assets: {"rows": summarise(study)}, Path("mine.html"))
        write_report("runs/mine", {"mine": section})

    Attributes:
        values: Prepares the tables and figures.
        template: The Jinja file that lays them out. It can import "parts.html".
    """

    values: Callable[[Study, Assets], dict[str, Any]]
    template: Path


_COMPARISON = Section(comparison_values, Path(__file__).with_name("comparison.html"))


def write_report(folder: str | Path, sections: Mapping[str, Section] | None = None) -> Path:
    """Writes `report.html` for every study.json in `folder` or its direct subfolders, and returns its path.

    The page needs no other file. Its tables and figures are also written, as CSV and images, to
    `report_files/`.

    Args:
        folder: The output folder of a study, or one that holds several.
        sections: The kinds of study that have their own, such as `tfq_qnn.papers.report_sections()`. All
            others are shown as a comparison of their models.

    Raises:
        FileNotFoundError: If there is no study.
        ValueError: If a study is damaged.
    """
    folder = Path(folder)
    paths = [*folder.glob("study.json"), *sorted(folder.glob("*/study.json"))]
    if not paths:
        raise FileNotFoundError(
            f"{folder}: no study.json here or in a subfolder; `tfq-qnn reproduce` and `compare` write one"
        )
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": _percent, "points": _points, "number": _number}
    articles = [_article(environment, path, folder, sections or {}) for path in paths]
    page = environment.get_template("page.html").render(sections=articles, version=__version__)
    write_text(folder / "report.html", page)
    return folder / "report.html"


def _article(
    environment: Environment, path: Path, folder: Path, sections: Mapping[str, Section]
) -> dict[str, Any]:
    study, subfolder = Study.read(path), path.parent.relative_to(folder)
    try:
        section = sections.get(study.kind, _COMPARISON)
        values = section.values(study, Assets(folder / "report_files" / subfolder))
        template = environment.from_string(section.template.read_text(encoding="utf-8"))
        return {
            "title": study.title,
            "subfolder": subfolder.name,
            "body": template.render(study=study, **values),
        }
    except (KeyError, IndexError, TypeError, UndefinedError) as error:
        raise incomplete(path, error) from error


def _number(value: float | None, style: str = ",.0f") -> str:
    return "\N{EN DASH}" if value is None or math.isnan(value) else format(value, style)


def _percent(value: float | None, digits: int = 1) -> str:
    return _number(None if value is None else 100 * value, f".{digits}f")


def _points(value: float | None, digits: int = 1) -> str:
    # Adding zero turns a rounded -0.0 into 0.0.
    points = None if value is None else round(100 * value, digits) + 0.0
    return _number(points, f"+.{digits}f").replace("-", "\N{MINUS SIGN}")
