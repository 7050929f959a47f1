"""Circuit drawings as text or SVG, by block or by gate, wrapped to a page's width.

Cirq gives each gate's label. Its drawer does not wrap, and the time that Qiskit's takes grows with the cube
of the width, so the packing is done here, in time linear in the drawing's size.
"""

import html
import textwrap
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import cirq

from ._checks import check_choice, check_count
from .assembly import Part
from .measurement import measurement_of, with_keys

_DIGITS = 3
# A larger block's gates are listed and not drawn.
_MAX_SHOWN_GATES, _MAX_SHOWN_QUBITS = 48, 5
_LABEL_OPTIONS = cirq.CircuitDiagramInfoArgs(None, None, True, _DIGITS, None)
_CONTROL, _OPEN_CONTROL = "●", "○"

# SVG sizes in pixels; a character is that of a 12-pixel monospace font.
_CHARACTER, _ROW, _BOX, _GAP, _LEGEND_ROW = 7.3, 32, 22, 12, 16
_FILLS = ("#dbeafe", "#dcfce7", "#fef3c7", "#fce7f3", "#ede9fe", "#cffafe")


class _Item(NamedTuple):
    """A gate or a block: its label on each wire, the kind of part that sets its colour, and its keys."""

    labels: dict[int, str]
    kind: str
    keys: frozenset[Hashable] = frozenset()


class _Panel(NamedTuple):
    """Lines of text, and under them wires with columns of items, up to the column where each wire ends."""

    caption: list[str]
    wires: Sequence[str] = ()
    columns: Sequence[list[_Item]] = ()
    ends: Sequence[int] = ()


def draw(
    parts: Sequence[Part],
    measured_qubits: Iterable[cirq.Qid],
    *,
    by: str = "block",
    format: str = "text",
    width: int = 120,
) -> str:
    """Draws a circuit, with its angles rounded to three digits. A wire stops where it is last used.

    Args:
        parts: The circuit's labelled runs of gates, in time order.
        measured_qubits: The qubits that end in a measurement, M.
        by: "block" for a box for each part, with each distinct box's gates below; "gate" for every gate.
        format: "text" or "svg".
        width: About how many characters wide the drawing may be before it wraps.
    """
    check_choice("level of detail", by, ("block", "gate"))
    check_choice("format", format, ("text", "svg"))
    check_count("width", width, low=20)
    measured = set(measured_qubits)
    touched = [op.qubits for part in parts for op in part.operations]
    qubits = sorted(measured.union(*touched, *(part.qubits for part in parts)))
    if not qubits:
        raise ValueError("There is nothing to draw: the parts and the measurement have no qubits.")
    wire = {qubit: number for number, qubit in enumerate(qubits)}
    items, legend = _blocks(parts, wire, width) if by == "block" else (_gates(parts, wire), [])
    columns, ends = _pack(items, len(qubits))
    columns.append([_Item({wire[qubit]: "M"}, "measurement") for qubit in sorted(measured)])
    for qubit in measured:
        ends[wire[qubit]] = len(columns) - 1
    whole = _Panel([], list(map(_wire_name, qubits)), columns, ends)
    panels = [band for panel in (whole, *legend) for band in _wrapped(panel, width)]
    return "\n\n".join(map(_text, panels)) if format == "text" else _svg(panels)


def _wire_name(qubit: cirq.Qid) -> str:
    return f"q{qubit.col}" if isinstance(qubit, cirq.GridQubit) and qubit.row == 0 else _plain(str(qubit))


def _plain(text: str) -> str:
    """Removes line breaks and control characters, which would break a text grid or an XML file."""
    return "".join(each if each.isprintable() else " " for each in text)


def _kind(part: Part) -> str:
    return part.label.rstrip("0123456789 ")


def _gate_labels(operation: cirq.Operation) -> list[str]:
    if conditions := operation.classical_controls:
        *others, last = _gate_labels(operation.without_classical_controls())
        return [*others, _plain(f"{last} if {' and '.join(sorted(map(str, conditions)))}")]
    if measurement := measurement_of(operation):
        return [_plain(f"{'!' * flip}M({measurement.key})") for flip in measurement.full_invert_mask()]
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


def _keys(operations: Iterable[cirq.Operation]) -> frozenset[Hashable]:
    dynamic = [each for each in operations if measurement_of(each) or each.classical_controls]
    return frozenset(key for each in dynamic for key in cirq.measurement_keys_touched(each))


def _gates(parts: Sequence[Part], wire: dict[cirq.Qid, int]) -> list[_Item]:
    return [
        _Item(
            dict(zip(map(wire.__getitem__, op.qubits), _gate_labels(op), strict=False)),
            _kind(part),
            _keys([op]),
        )
        for part in parts
        for op in part.operations
        if op.qubits
    ]


def _blocks(parts: Sequence[Part], wire: dict[cirq.Qid, int], width: int) -> tuple[list[_Item], list[_Panel]]:
    """Returns a box for each part, and a legend. Parts with one label and other gates get numbers."""
    variants: dict[str, dict[Hashable, int]] = defaultdict(dict)
    numbered = []
    for part in (part for part in parts if part.qubits):
        local = {qubit: number for number, qubit in enumerate(part.qubits)}
        # Copies of a block differ in their measurements' keys.
        names = dict.fromkeys(gate.mkey.name for op in part.operations if (gate := measurement_of(op)))
        keys = {name: f"m{number + 1}" for number, name in enumerate(names)}
        gates = _gates(
            [part._replace(operations=tuple(with_keys(part.operations, keys)))] if keys else [part], local
        )
        siblings = variants[part.label]
        content = tuple(tuple(gate.labels.items()) for gate in gates)
        numbered.append((part, gates, siblings.setdefault(content, len(siblings) + 1)))
    items, legend = [], {}
    for part, gates, number in numbered:
        name = _plain(part.label) + (f" #{number}" if len(variants[part.label]) > 1 else "")
        items.append(_Item({wire[qubit]: name for qubit in part.qubits}, _kind(part), _keys(part.operations)))
        if gates and name not in legend:
            legend[name] = _inside(name, part, gates, width)
    return items, list(legend.values())


def _inside(name: str, part: Part, gates: list[_Item], width: int) -> _Panel:
    """Shows the gates of a block's first copy."""
    if len(gates) <= _MAX_SHOWN_GATES and len(part.qubits) <= _MAX_SHOWN_QUBITS:
        columns, _ = _pack(gates, len(part.qubits))
        return _Panel(
            [f"{name}:"], list(map(_wire_name, part.qubits)), columns, [len(columns)] * len(part.qubits)
        )
    listed = ["─".join(gate.labels.values()) for gate in gates[:_MAX_SHOWN_GATES]]
    rest = [f"and {len(gates) - len(listed)} more"] * (len(gates) > len(listed))
    return _Panel(textwrap.wrap(" ".join([f"{name}:", *listed, *rest]), width, subsequent_indent="    "))


def _pack(items: list[_Item], wires: int) -> tuple[list[list[_Item]], list[int]]:
    """Puts each item in the first column after all others that touch or cross its wires, or share a key."""
    columns: list[list[_Item]] = []
    free, ends = [0] * wires, [0] * wires
    after_key: dict[Hashable, int] = {}
    for item in items:
        top, stop = min(item.labels), max(item.labels) + 1
        column = max(free[top:stop] + [after_key.get(key, 0) for key in item.keys])
        free[top:stop] = [column + 1] * (stop - top)
        after_key.update(dict.fromkeys(item.keys, column + 1))
        if column == len(columns):
            columns.append([])
        columns[column].append(item)
        for wire in item.labels:
            ends[wire] = column
    return columns, ends


def _width(column: list[_Item]) -> int:
    return max((len(label) for item in column for label in item.labels.values()), default=0)


def _wrapped(panel: _Panel, width: int) -> Iterator[_Panel]:
    """Cuts a panel into bands, each without the wires that have ended before it."""
    room = width - max(map(len, panel.wires), default=0) - 2
    starts, used = [0], 0
    for number, column in enumerate(panel.columns):
        if used and used + _width(column) + 2 > room:
            starts.append(number)
            used = 0
        used += _width(column) + 2
    for start, stop in zip(starts, [*starts[1:], len(panel.columns)], strict=True):
        row = {w: number for number, w in enumerate(w for w, end in enumerate(panel.ends) if end >= start)}
        columns = [
            [item._replace(labels={row[w]: label for w, label in item.labels.items()}) for item in column]
            for column in panel.columns[start:stop]
        ]
        caption = [] if start else panel.caption
        yield _Panel(caption, [panel.wires[w] for w in row], columns, [panel.ends[w] - start for w in row])


def _text(panel: _Panel) -> str:
    margin = max(map(len, panel.wires), default=0) + 2
    # Even rows are wires, and odd rows the gaps between them.
    rows = [[text.rjust(margin)] for name in panel.wires for text in (f"{name}: ", "")][:-1]
    for number, column in enumerate(panel.columns):
        marks = {}
        for item in column:
            for row in range(2 * min(item.labels), 2 * max(item.labels)):
                marks[row] = "┼" if row % 2 == 0 and number <= panel.ends[row // 2] else "│"
            marks.update({2 * wire: label for wire, label in item.labels.items()})
        width = _width(column) + 2
        for row, cells in enumerate(rows):
            end = -1 if row % 2 else panel.ends[row // 2]
            mark = marks.get(row, "")
            lead = "─" if number <= end else " "
            cells.append(
                (lead * ((width - len(mark)) // 2) + mark).ljust(width, "─" if number < end else " ")
            )
    return "\n".join(panel.caption + ["".join(cells).rstrip() for cells in rows])


def _svg(panels: list[_Panel]) -> str:
    kinds = dict.fromkeys(item.kind for panel in panels for column in panel.columns for item in column)
    fills = {kind: _FILLS[number % len(_FILLS)] for number, kind in enumerate(kinds)}
    shapes: list[str] = []
    width, top = 0.0, _GAP
    for panel in panels:
        for row in panel.caption:
            indent = _CHARACTER * (len(row) - len(row.lstrip()))  # SVG collapses leading spaces.
            shapes.append(_svg_text(_GAP + indent, top + _LEGEND_ROW / 2, row.lstrip(), "start"))
            width, top = max(width, _CHARACTER * len(row) + 2 * _GAP), top + _LEGEND_ROW
        if panel.wires:
            own, right = _svg_wires(panel, fills)
            shapes += [f'<g transform="translate(0 {top})">', *own, "</g>"]
            width, top = max(width, right), top + _ROW * len(panel.wires)
        top += _LEGEND_ROW
    header = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{top}" '
        f'viewBox="0 0 {width:.0f} {top}" font-family="monospace" font-size="12">'
    )
    return "\n".join([header, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>"])


def _svg_wires(panel: _Panel, fills: dict[str, str]) -> tuple[list[str], float]:
    """Returns the shapes of a panel's wires and items, and their right edge."""
    margin = _CHARACTER * max(map(len, panel.wires)) + 2 * _GAP
    widths = [max(_BOX, _CHARACTER * _width(column) + _GAP) for column in panel.columns]
    lefts = list(accumulate((width + _GAP for width in widths), initial=margin + _GAP))
    centres = [left + width / 2 for left, width in zip(lefts, widths, strict=False)]
    shapes = []
    for wire, (name, end) in enumerate(zip(panel.wires, panel.ends, strict=True)):
        stop = centres[end] if end < len(centres) else lefts[-1]
        shapes.append(_svg_text(margin - _GAP / 2, _y(wire), name, "end"))
        shapes.append(f'<path d="M{margin:.1f} {_y(wire)}H{stop:.1f}" stroke="#64748b"/>')
    for column, x, width in zip(panel.columns, centres, widths, strict=True):
        for item in column:
            shapes += _svg_item(item, x, width, fills[item.kind])
    return shapes, lefts[-1] + _GAP


def _y(wire: int) -> int:
    return _ROW * wire + _ROW // 2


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
        elif label == "X" and names & {_CONTROL, _OPEN_CONTROL}:
            shapes.append(f'<circle cx="{x:.1f}" cy="{_y(wire)}" r="8" fill="white" stroke="#0f172a"/>')
            shapes.append(f'<path d="M{x - 8:.1f} {_y(wire)}h16m-8 -8v16" stroke="#0f172a"/>')
        else:
            shapes += _svg_box(x, width, wire, wire, label, fill)
    return shapes


def _svg_box(x: float, width: float, top: int, bottom: int, label: str, fill: str) -> list[str]:
    box = (
        f'<rect x="{x - width / 2:.1f}" y="{_y(top) - _BOX // 2}" width="{width:.1f}" '
        f'height="{_y(bottom) - _y(top) + _BOX}" rx="3" fill="{fill}" stroke="#0f172a"/>'
    )
    return [box, _svg_text(x, (_y(top) + _y(bottom)) / 2, label)]
