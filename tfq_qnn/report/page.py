"""Finds the studies in a folder and renders their page."""

import math
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, UndefinedError

from tfq_qnn import __version__
from tfq_qnn.files import read_json, write_text
from tfq_qnn.report.assets import Assets
from tfq_qnn.report.comparison import comparison_section
from tfq_qnn.report.mattern import mattern_section

# Each kind of study has a function that prepares its values and a template that lays them out.
_SECTIONS = {
    "mattern": (mattern_section, "mattern.html"),
    "upadhyay": (comparison_section, "comparison.html"),
    "compare": (comparison_section, "comparison.html"),
}


def write_report(folder: str | Path) -> Path:
    """Writes `report.html` for every study.json in `folder` or its direct subfolders, and returns its path.

    The page needs no other file. Its tables and figures are also written, as CSV and images, to
    `report_files/`.

    Raises:
        FileNotFoundError: If there is no study.
        ValueError: If a study is damaged or of an unknown kind.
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
    sections = [_section(environment, path, folder) for path in paths]
    page = environment.get_template("page.html").render(sections=sections, version=__version__)
    write_text(folder / "report.html", page)
    return folder / "report.html"


def _section(environment: Environment, path: Path, folder: Path) -> dict[str, Any]:
    study = read_json(path)
    if str(study.get("study")) not in _SECTIONS:
        raise ValueError(f"{path}: unknown study {study.get('study')!r}; known are {', '.join(_SECTIONS)}")
    if not study.get("records"):
        raise ValueError(f"{path}: has no runs")
    prepare, template = _SECTIONS[study["study"]]
    subfolder = path.parent.relative_to(folder)
    try:
        values = prepare(study, Assets(folder / "report_files" / subfolder))
        body = environment.get_template(template).render(study=study, **values)
        return {"title": study["title"], "subfolder": subfolder.name, "body": body}
    except (KeyError, IndexError, TypeError, UndefinedError) as error:
        raise ValueError(f"{path}: not a complete study ({type(error).__name__}: {error})") from error


def _number(value: float | None, style: str = ",.0f") -> str:
    return "\N{EN DASH}" if value is None or math.isnan(value) else format(value, style)


def _percent(value: float | None, digits: int = 1) -> str:
    return _number(None if value is None else 100 * value, f".{digits}f")


def _points(value: float | None, digits: int = 1) -> str:
    # Adding zero turns a rounded -0.0 into 0.0.
    points = None if value is None else round(100 * value, digits) + 0.0
    return _number(points, f"+.{digits}f").replace("-", "\N{MINUS SIGN}")
