"""The tools, and which of their forms run on which cases.

A slow peer runs only on the cases where it comes close, or that show how far behind it is.
"""

from dataclasses import dataclass, field
from fnmatch import fnmatch

from .cases import CASES
from .results import Job
from .timing import TRAINED_CASES

REFERENCE = "tensorflow"
INTERFACE_CASES, INTERFACE_SIZES = "ring-8 layered-8x10 frqi-28x28", (1, 10)
MEMORY_CASES = "ring-16 ring-24 layered-12x10 random-20 10000-gates"
LAYER_COUNTS = {"tensorflow": 200, "earlier": 8}

_TRAINED = " ".join(TRAINED_CASES)
_CIRCUITS = "ring-* unshared-* layered-* random-* filter-3x3"
_ON_EACH_BACK_END = "ring-[48] ring-16 layered-* filter-3x3 frqi-2x2 frqi-28x28"


@dataclass(frozen=True)
class Tool:
    """A column of the tables.

    Attributes:
        module: Its file in `tools`.
        forms: Maps each form to the patterns of its cases; "!" excludes some, and "" means a form without a
            case. A form is a function's name and any whole numbers that it takes. The best form counts.
        home: "ours", "earlier" for an earlier checkout, or "peers" for the peers' environment.
        amplitudes: A tool that slows down on large batches gets only the first circuits, with this many
            amplitudes in all, and its time is scaled. So does one that runs at most `circuits`.
    """

    label: str
    module: str
    forms: dict
    home: str = "ours"
    environment: dict = field(default_factory=dict)
    amplitudes: int | None = None
    circuits: int = 2**15

    @property
    def is_peer(self):
        return self.amplitudes is not None

    def rows(self, problem):
        """How many of the problem's circuits it runs."""
        if not self.is_peer or problem.qubits > 24:
            return len(problem.rows)
        return min(len(problem.rows), self.circuits, max(self.amplitudes >> problem.qubits, 1))


def _interfaces(cases=INTERFACE_CASES):
    return {f"interfaces {times}": cases for times in INTERFACE_SIZES}


def _layers(label, backend):
    forms = {"plain": _ON_EACH_BACK_END, **_interfaces()}
    return Tool(label, f"ours_{backend}", forms, environment={"KERAS_BACKEND": backend})


def _peer(label, module, forms, amplitudes=10 * 2**16, **options):
    return Tool(label, module, forms, "peers", amplitudes=amplitudes, **options)


def lineup(searches=2, seeds=None):
    """`searches` counts the attempts of a random search, and `seeds` those of Mattern et al., if they run."""
    mattern = {f"mattern {seeds}": ""} if seeds else {}
    on_tensorflow = {"environment": {"KERAS_BACKEND": "tensorflow"}}
    return {
        "simulator": Tool(
            "Simulator",
            "ours_simulator",
            {"plain": f"{_CIRCUITS} amplitude-qcnn-* tree-64 frqi-2x2 10000-gates", **_interfaces()},
        ),
        REFERENCE: Tool(
            "TensorFlow",
            "ours_tensorflow",
            {
                "reference": "*",
                "memory": MEMORY_CASES,
                f"many_layers {LAYER_COUNTS[REFERENCE]}": "",
                **_interfaces(),
            },
            **on_tensorflow,
        ),
        "jax": _layers("JAX", "jax"),
        "torch": _layers("PyTorch", "torch"),
        "graph": Tool(
            "graph runtime",
            "ours_tensorflow",
            {"jit": "ring-8 ring-16 tree-64 layered-8x10 filter-3x3 frqi-2x2 neqr-4x4 frqi-28x28"},
            **on_tensorflow,
        ),
        "earlier": Tool(
            "earlier",
            "ours_tensorflow",
            {
                "plain": "* !10000-gates",
                f"many_layers {LAYER_COUNTS['earlier']}": "",
                **_interfaces("ring-8 frqi-28x28"),
            },
            "earlier",
            **on_tensorflow,
        ),
        "earlier-jit": Tool(
            "earlier with XLA", "ours_tensorflow", {"jit": "frqi-2x2 neqr-4x4"}, "earlier", **on_tensorflow
        ),
        "commands": Tool("now", "ours_commands", {"demo": "", **mattern}),
        "native-commands": Tool(
            "native runtime", "ours_commands", mattern, environment={"TFQ_QNN_RUNTIME": "native"}
        ),
        "earlier-commands": Tool("earlier", "ours_commands", {"demo": "", **mattern}, "earlier"),
        "tfq": Tool(
            "TFQ",
            "tfq",
            {
                "pqc": "ring-[48] ring-1[26] ring-16-batch-1 layered-* !layered-6x10 frqi-2x2 neqr-4x4",
                "controlled": "layered-6x10 random-* filter-3x3 threshold-2x2",
            },
            environment={"TF_USE_LEGACY_KERAS": "1"},
            amplitudes=50 * 2**16,
            circuits=338,
        ),
        "tensorcircuit": _peer(
            "TensorCircuit",
            "tensorcircuit",
            {
                "plain": "ring-[48] unshared-* amplitude-qcnn-* layered-[46]x* random-6 random-12 "
                "filter-3x3 *-2x2 frqi-4x4 frqi-28x28 dense_angle-28x28 frqi-200-gates",
                "scan": "layered-*",
                **{f"search {number}": "ring-16" for number in range(2, searches + 1)},
                "search 1": "ring-12 ring-16 ring-16-batch-1 ring-20 tree-64",
            },
        ),
        "tensorcircuit-tensorflow": _peer(
            "TensorCircuit, TensorFlow",
            "tensorcircuit",
            {"tensorflow_plain": "ring-8", "tensorflow_scan": "layered-8x10"},
        ),
        "lightning": _peer(
            "PennyLane, lightning",
            "pennylane",
            {
                "lightning": "ring-8 ring-16 ring-16-batch-1 ring-20 layered-* random-16 random-20 "
                "filter-3x3 frqi-2x2"
            },
            amplitudes=2**14,
            circuits=4,
        ),
        "pennylane-jax": _peer(
            "PennyLane, JAX", "pennylane", {"jax_plain": "ring-[48] random-6", "jax_scan": "layered-*"}
        ),
        "pennylane-torch": _peer("PennyLane, PyTorch", "pennylane", {"torch_plain": _TRAINED}),
        "deepquantum": _peer("DeepQuantum", "deepquantum", {"plain": f"{_TRAINED} filter-3x3"}),
        "mindquantum": _peer(
            "MindQuantum",
            "mindquantum",
            {"plain": f"{_CIRCUITS} !ring-24 10000-gates"},
            amplitudes=2**18,
            circuits=1024,
        ),
    }


def matching(patterns, names=CASES):
    """The names that fit a pattern, less those that fit one which starts with "!"."""
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")] or ["*"]
    excluded = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    return [
        name
        for name in names
        if any(fnmatch(name, each) for each in wanted) and not any(fnmatch(name, each) for each in excluded)
    ]


def jobs(name, tool):
    """Every measurement of one tool."""
    return [
        Job(name, form, case)
        for form, patterns in tool.forms.items()
        for case in (matching(patterns.split()) if patterns else [""])
    ]
