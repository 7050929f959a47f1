"""The results as Markdown. A number in brackets is that time over ours, so above 1x we are faster."""

from statistics import median

from .cases import CASES
from .lineup import INTERFACE_CASES, INTERFACE_SIZES, LAYER_COUNTS, MEMORY_CASES, matching
from .timing import TRAINED_CASES

FRAMEWORK_PEERS = {
    "tensorflow": ["tfq", "tensorcircuit-tensorflow"],
    "jax": ["tensorcircuit", "pennylane-jax"],
    "torch": ["pennylane-torch", "deepquantum"],
}
# A few cases of each kind, for those who choose a tool.
OVERVIEW = (
    *("ring-4", "ring-8", "ring-16", "ring-16-batch-1", "tree-64"),
    *("layered-4x6", "layered-8x10", "layered-12x10", "random-6", "random-20", "filter-3x3", "frqi-2x2"),
)
_LAYERED = matching(["layered-*"])
_MS = 1e3


def markdown(figures):
    sections = {
        "Ratios": _ratios,
        "Overview: values and gradients (ms a batch)": _overview,
        "Time to the first gradient (s)": _first_gradient,
        "A training step with Adam (ms)": _training,
        "Interfaces (ms a batch)": _interfaces,
        "Memory (MB)": _memory,
        "Commands, from start to exit (s)": _commands,
        "Values and gradients: ours (ms a batch)": _ours,
        "Values and gradients: the peers, beside Simulator or else our TensorFlow layer (ms a batch)": _peers,
    }
    tables = {title: _table(*section(figures)) for title, section in sections.items()}
    return "\n".join(f"## {title}\n\n{table}\n" for title, table in tables.items() if table)


def rounded(value):
    return f"{float(f'{value:.3g}'):,.10g}"


def _table(heading, rows, labels=1):
    """Leaves out the rows and columns that hold nothing after the `labels` of each row."""
    rows = [row for row in rows if any(row[labels:])]
    columns = [column for column in zip(heading, *rows, strict=True) if any(column[1:])]
    lines = list(zip(*columns, strict=True))
    if not lines:
        return ""
    return "\n".join(f"| {' | '.join(line)} |" for line in [lines[0], ["---"] * len(columns), *lines[1:]])


def _cell(figure, unit=1, ours=None):
    if figure.value is None:
        return figure.note
    ratio = f" ({rounded(figure.value / ours.value)}x)" if ours and ours.value else ""
    return rounded(figure.value * unit) + figure.note + ratio


def _named(figures, figure, unit, ours):
    return f"{_cell(figure, unit, ours)}, {figures.tools[figure.tool].label}" if figure.tool else ""


def _labels(figures, tools):
    return [figures.tools[tool].label for tool in tools]


def _ratios(figures):
    circuits = matching(["ring-*", "random-*", "layered-*"])
    comparisons = [
        ("TFQ over our layer, ring-16", "tfq", "tensorflow", ["ring-16"]),
        ("fastest peer over Simulator: ring, random, layered", figures.peers, "simulator", circuits),
        ("fastest peer over our layer, all cases", figures.peers, "tensorflow", CASES),
        ("earlier over our layer, all cases", "earlier", "tensorflow", CASES),
        ("earlier over our layer, layered", "earlier", "tensorflow", _LAYERED[1:]),
        ("earlier over our layer, filter-3x3", "earlier", "tensorflow", ["filter-3x3"]),
        ("earlier over our layer, first gradient, layered", "earlier", "tensorflow", _LAYERED[1:], "first"),
        ("TFQ over our layer, first gradient, layered", "tfq", "tensorflow", _LAYERED, "first"),
        ("earlier over the graph runtime", ["earlier", "earlier-jit"], "graph", CASES),
    ]
    for ours, peers in FRAMEWORK_PEERS.items():
        label = f"fastest peer over our training step, {figures.tools[ours].label}"
        comparisons.append((label, peers, ours, TRAINED_CASES, "training_step"))
    rows = []
    for label, *arguments in comparisons:
        if ratios := figures.ratios(*arguments):
            least, most = (pick(ratios, key=ratios.get) for pick in (min, max))
            cells = [f"{rounded(ratios[case])}x, {case}" for case in (least, most)]
            rows.append([label, cells[0], f"{rounded(median(ratios.values()))}x", cells[1], str(len(ratios))])
    return ["time", "least", "median", "most", "cases"], rows


def _overview(figures):
    rows, others = [], [peer for peer in figures.peers if peer != "tfq"]
    for case in OVERVIEW:
        simulator, layer = (figures.best(tool, case) for tool in ("simulator", "tensorflow"))
        tfq, other = figures.best("tfq", case), figures.best(others, case)
        ours = simulator if simulator.value else layer
        cells = _cell(simulator, _MS), _cell(layer, _MS), _cell(tfq, _MS, layer)
        rows.append([case, *cells, _named(figures, other, _MS, ours)])
    return ["case", "Simulator", "layer", "TFQ, beside the layer", "fastest other peer"], rows


def _ours(figures):
    tools, earlier = ["simulator", "tensorflow", "jax", "torch", "graph"], ["earlier", "earlier-jit"]
    rows = [
        [
            case,
            *(_cell(figures.best(tool, case), _MS) for tool in tools),
            _cell(figures.best("earlier", case), _MS, figures.best("tensorflow", case)),
            _cell(figures.best(earlier, case), _MS, graph) if graph.value else "",
        ]
        for case, graph in ((case, figures.best("graph", case)) for case in CASES)
    ]
    return ["case", *_labels(figures, tools), "earlier, beside TensorFlow", "earlier, beside the graph"], rows


def _peers(figures):
    rows = []
    for case in CASES:
        simulator = figures.best("simulator", case)
        ours = simulator if simulator.value else figures.best("tensorflow", case)
        rows.append(
            [case, _cell(ours, _MS), *(_cell(figures.best(p, case), _MS, ours) for p in figures.peers)]
        )
    return ["case", "ours", *_labels(figures, figures.peers)], rows, 2


def _first_gradient(figures):
    ours = ["simulator", "tensorflow", "jax", "torch", "graph"]
    others = ["earlier", "tfq", "mindquantum", "tensorcircuit", "pennylane-jax"]
    rows = [
        [
            case,
            *(_cell(figures.best(tool, case, "first")) for tool in ours),
            *(
                _cell(figures.best(tool, case, "first"), 1, figures.best("tensorflow", case, "first"))
                for tool in others
            ),
        ]
        for case in ("ring-8", "ring-16", *_LAYERED, "filter-3x3", "10000-gates")
    ]
    return ["case", *_labels(figures, ours + others)], rows


def _training(figures):
    rows = []
    for tool, peers in FRAMEWORK_PEERS.items():
        for case in TRAINED_CASES:
            ours, *theirs = (figures.best(each, case, "training_step") for each in (tool, *peers))
            theirs.sort(key=lambda figure: figure.value or float("inf"))
            cells = [_named(figures, figure, _MS, ours) for figure in theirs]
            rows.append([figures.tools[tool].label, case, _cell(ours, _MS), *cells])
    return ["framework", "case", "ours", "fastest peer", "other peer"], rows, 2


def _interfaces(figures):
    keys = {"call": "eager call", "eager_gradient": "eager gradient", "fit": "`fit`", "predict": "`predict`"}

    def cell(tool, case, key):
        sizes = [_cell(figures.best(tool, case, key, f"interfaces {n}"), _MS) for n in INTERFACE_SIZES]
        return " / ".join(sizes) if any(sizes) else ""

    rows = [
        [case, figures.tools[tool].label, *(cell(tool, case, key) for key in keys)]
        for case in INTERFACE_CASES.split()
        for tool in ("simulator", "tensorflow", "jax", "torch", "earlier")
    ]
    return ["case", "usual batch / ten times that", *keys.values()], rows, 2


def _memory(figures):
    rows = [
        [
            case,
            *(_cell(figures.best("tensorflow", case, key, "memory")) for key in ("estimate", "used")),
            *(
                _cell(figures.best(tool, case, "added_megabytes"))
                for tool in ("simulator", "tensorflow", "earlier")
            ),
        ]
        for case in MEMORY_CASES.split()
    ]
    for tool, count in LAYER_COUNTS.items():
        added = _cell(figures.best(tool, "", "added_megabytes", f"many_layers {count}"))
        rows.append([f"{count} different layers", "", "", "", *(added * (t == tool) for t in LAYER_COUNTS)])
    heading = ["case", "plan's estimate", "a gradient's arrays"]
    return [*heading, *(f"process grows, {label}" for label in ("Simulator", "layer", "earlier"))], rows


def _commands(figures):
    rows = []
    for form in dict.fromkeys(job.form for job in figures.found if job.tool.endswith("commands")):
        *ours, earlier = (
            figures.best(tool, "", "seconds", form)
            for tool in ("commands", "native-commands", "earlier-commands")
        )
        name = "qcnn" if form == "demo" else f"reproduce mattern --seeds {form.split()[1]}"
        rows.append([f"`tfq-qnn {name}`", _cell(earlier), *(_cell(each, 1, earlier) for each in ours)])
    return ["command; brackets are ours over the earlier", "earlier", "now", "graph runtime"], rows
