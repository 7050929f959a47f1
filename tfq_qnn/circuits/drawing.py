"""Circuit drawings as text or SVG, by block or by gate, in time linear in their size."""

import html
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import cirq

from ._checks import check_choice
from .gates import is_gate
from .layout import Part

_DIGITS = 3
_MAX_LISTED_ANGLES = 48
_LABEL_OPTIONS = cirq.CircuitDiagramInfoArgs(None, None, True, _DIGITS, None)
_CONTROL, _OPEN_CONTROL = "●", "○"

# SVG sizes in pixels; a character is that of a 12-pixel monospace font.
_CHARACTER, _ROW, _BOX, _GAP, _LEGEND_ROW = 7.3, 32, 22, 12, 16
_FILLS = ("#dbeafe", "#dcfce7", "#fef3c7", "#fce7f3", "#ede9fe", "#cffafe")


class _Item(NamedTuple):
    """A gate or a block: its label on each of its wires, and the kind of part that sets its colour."""

    labels: dict[int, str]
    kind: str


class _Picture(NamedTuple):
    """Wire names, columns of items that do not overlap, the column where each wire ends, and a legend."""

    wires: list[str]
    columns: list[list[_Item]]
    ends: list[int]
    legend: list[str]


def draw(
    parts: Sequence[Part], measured_qubits: Iterable[cirq.Qid], *, by: str = "block", format: str = "text"
) -> str:
    """Draws a circuit, with its angles rounded to three digits. A wire stops where it is last used.

    Args:
        parts: The circuit's labelled runs of gates, in time order.
        measured_qubits: The qubits that end in a measurement, M.
        by: "block" for a box for each part, with the angles listed below; "gate" for every gate.
        format: "text" or "svg".
    """
    check_choice("level of detail", by, ("block", "gate"))
    check_choice("format", format, ("text", "svg"))
    measured = set(measured_qubits)
    touched = [op.qubits for part in parts for op in part.operations]
    qubits = sorted(measured.union(*touched, *(part.qubits for part in parts)))
    if not qubits:
        raise ValueError("There is nothing to draw: the parts and the measurement have no qubits.")
    wire = {qubit: number for number, qubit in enumerate(qubits)}
    items, legend = _blocks(parts, wire) if by == "block" else (_gates(parts, wire), [])
    columns, ends = _pack(items, len(qubits))
    columns.append([_Item({wire[qubit]: "M"}, "measurement") for qubit in sorted(measured)])
    for qubit in measured:
        ends[wire[qubit]] = len(columns) - 1
    names = [f"q{q.col}" if isinstance(q, cirq.GridQubit) and q.row == 0 else _plain(str(q)) for q in qubits]
    return (_text if format == "text" else _svg)(_Picture(names, columns, ends, legend))


def _plain(text: str) -> str:
    """Removes line breaks and control characters, which would break a text grid or an XML file."""
    return "".join(each if each.isprintable() else " " for each in text)


def _kind(part: Part) -> str:
    return part.label.rstrip("0123456789 ")


def _gate_labels(operation: cirq.Operation) -> list[str]:
    info = cirq.circuit_diagram_info(operation, _LABEL_OPTIONS, None)
    if info is None:
        return [type(operation.gate or operation).__name__] * len(operation.qubits)
    dots = {"@": _CONTROL, "(0)": _OPEN_CONTROL}
    labels = [dots.get(s, "U" if "\n" in s else _plain(s)) for s in info.wire_symbols]
    if info.exponent != 1:
        exponent = f"{info.exponent:.{_DIGITS}g}" if isinstance(info.exponent, float) else info.exponent
        labels[-1 if info.exponent_qubit_index is None else info.exponent_qubit_index] += (
            f"^{_plain(str(exponent))}"
        )
    return labels


def _gates(parts: Sequence[Part], wire: dict[cirq.Qid, int]) -> list[_Item]:
    return [
        _Item({wire[q]: label for q, label in zip(op.qubits, _gate_labels(op), strict=False)}, _kind(part))
        for part in parts
        for op in part.operations
        if op.qubits
    ]


def _angles(part: Part) -> str:
    """Returns the labels of a part's gates that show an angle, in time order."""
    labels = [label for op in part.operations if op.qubits and is_gate(op) for label in _gate_labels(op)]
    angles = [label for label in labels if re.search(r"[(^]", label)]
    if len(angles) > _MAX_LISTED_ANGLES:
        angles[_MAX_LISTED_ANGLES:] = [f"and {len(angles) - _MAX_LISTED_ANGLES} more"]
    return " ".join(angles)


def _blocks(parts: Sequence[Part], wire: dict[cirq.Qid, int]) -> tuple[list[_Item], list[str]]:
    """Returns a box for each part, and the legend. Parts with one label and other angles get numbers."""
    variants: dict[str, dict[str, int]] = defaultdict(dict)
    described = [(part, _angles(part)) for part in parts if part.qubits]
    for part, angles in described:
        variants[part.label].setdefault(angles, len(variants[part.label]) + 1)
    items, legend = [], {}
    for part, angles in described:
        siblings = variants[part.label]
        name = _plain(part.label) + (f" #{siblings[angles]}" if len(siblings) > 1 else "")
        items.append(_Item({wire[qubit]: name for qubit in part.qubits}, _kind(part)))
        if angles:
            legend[name] = f"{name}: {angles}"
    return items, [
        row for entry in legend.values() for row in textwrap.wrap(entry, 100, subsequent_indent="    ")
    ]


def _pack(items: list[_Item], wires: int) -> tuple[list[list[_Item]], list[int]]:
    """Puts each item in the first column after all others that touch or cross its wires."""
    columns: list[list[_Item]] = []
    free, ends = [0] * wires, [0] * wires
    for item in items:
        top, stop = min(item.labels), max(item.labels) + 1
        column = max(free[top:stop])
        free[top:stop] = [column + 1] * (stop - top)
        if column == len(columns):
            columns.append([])
        columns[column].append(item)
        for wire in item.labels:
            ends[wire] = column
    return columns, ends


def _width(column: list[_Item]) -> int:
    return max((len(label) for item in column for label in item.labels.values()), default=0)


def _text(picture: _Picture) -> str:
    margin = max(map(len, picture.wires)) + 2
    # Even rows are wires, and odd rows the gaps between them.
    rows = [[text.rjust(margin)] for name in picture.wires for text in (f"{name}: ", "")][:-1]
    for number, column in enumerate(picture.columns):
        marks = {}
        for item in column:
            for row in range(2 * min(item.labels), 2 * max(item.labels)):
                marks[row] = "┼" if row % 2 == 0 and number <= picture.ends[row // 2] else "│"
            marks.update({2 * wire: label for wire, label in item.labels.items()})
        width = _width(column) + 2
        for row, cells in enumerate(rows):
            end = -1 if row % 2 else picture.ends[row // 2]
            mark = marks.get(row, "")
            lead = "─" if number <= end else " "
            cells.append(
                (lead * ((width - len(mark)) // 2) + mark).ljust(width, "─" if number < end else " ")
            )
    legend = ["", *picture.legend] if picture.legend else []
    return "\n".join(["".join(cells).rstrip() for cells in rows] + legend)


def _svg(picture: _Picture) -> str:
    margin = _CHARACTER * max(map(len, picture.wires)) + 2 * _GAP
    widths = [max(_BOX, _CHARACTER * _width(column) + _GAP) for column in picture.columns]
    lefts = list(accumulate((width + _GAP for width in widths), initial=margin + _GAP))
    centres = [left + width / 2 for left, width in zip(lefts, widths, strict=False)]
    kinds = dict.fromkeys(item.kind for column in picture.columns for item in column)
    fills = {kind: _FILLS[number % len(_FILLS)] for number, kind in enumerate(kinds)}

    shapes = []
    for wire, (name, end) in enumerate(zip(picture.wires, picture.ends, strict=True)):
        shapes.append(_svg_text(margin - _GAP / 2, _y(wire), name, "end"))
        shapes.append(f'<path d="M{margin:.1f} {_y(wire)}H{centres[end]:.1f}" stroke="#64748b"/>')
    for column, x, width in zip(picture.columns, centres, widths, strict=True):
        for item in column:
            shapes += _svg_item(item, x, width, fills[item.kind])
    top = _y(len(picture.wires))
    for number, row in enumerate(picture.legend):
        indent = _CHARACTER * (len(row) - len(row.lstrip()))  # SVG collapses leading spaces.
        shapes.append(_svg_text(_GAP + indent, top + _LEGEND_ROW * number, row.lstrip(), "start"))
    width = max(lefts[-1], _CHARACTER * max(map(len, picture.legend), default=0) + 2 * _GAP)
    height = top + _LEGEND_ROW * len(picture.legend)
    header = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        f'viewBox="0 0 {width:.0f} {height}" font-family="monospace" font-size="12">'
    )
    return "\n".join([header, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>"])


def _y(wire: int) -> int:
    return _ROW * (wire + 1)


def _svg_text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.0f}" text-anchor="{anchor}">{html.escape(text)}</text>'


def _svg_item(item: _Item, x: float, width: float, fill: str) -> list[str]:
    top, bottom = min(item.labels), max(item.labels)
    names = set(item.labels.values())
    if len(names) == 1 and len(item.labels) == bottom - top + 1 and not names & {_CONTROL, _OPEN_CONTROL}:
        return _svg_box(x, width, top, bottom, names.pop(), fill)
    shapes = [f'<path d="M{x:.1f} {_y(top)}V{_y(bottom)}" stroke="#0f172a"/>']
    for wire, label in item.labels.items():
        if label in (_CONTROL, _OPEN_CONTROL):
            inside = "#0f172a" if label == _CONTROL else "white"
            shapes.append(f'<circle cx="{x:.1f}" cy="{_y(wire)}" r="4" fill="{inside}" stroke="#0f172a"/>')
        else:
            shapes += _svg_box(x, width, wire, wire, label, fill)
    return shapes


def _svg_box(x: float, width: float, top: int, bottom: int, label: str, fill: str) -> list[str]:
    box = (
        f'<rect x="{x - width / 2:.1f}" y="{_y(top) - _BOX // 2}" width="{width:.1f}" '
        f'height="{_y(bottom) - _y(top) + _BOX}" rx="3" fill="{fill}" stroke="#0f172a"/>'
    )
    return [box, _svg_text(x, (_y(top) + _y(bottom)) / 2, label)]
