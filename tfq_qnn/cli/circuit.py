"""The `draw` and `export` commands."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from tfq_qnn.circuits import to_cirq_json
from tfq_qnn.cli.output import check_out_file, print_table
from tfq_qnn.files import write_text
from tfq_qnn.layers import QuantumLayer, Quanv2D
from tfq_qnn.training.saved.model import SavedModel


def draw(arguments: Namespace) -> None:
    """Draws one circuit with its trained angles, and counts its gates."""
    layer, sample, options = _choose(arguments)
    written = layer.replace(device=None) if layer.device else layer
    counts = {"as written": written.resources(sample, **options)}
    if device := arguments.device or layer.device:
        counts[f"transpiled for {device}"] = layer.resources(sample, device=arguments.device, **options)
    form = arguments.format or ("svg" if _suffix(arguments) == ".svg" else "text")
    _write(arguments, layer.draw(sample, by=arguments.by, format=form, **options))
    rows = [
        {
            "circuit": name,
            "qubits": n.qubits,
            "depth": n.depth,
            "gates": n.gates,
            "two-qubit gates": n.two_qubit_gates,
        }
        for name, n in counts.items()
    ]
    # The counts must not end up inside an SVG that is piped to a file.
    with redirect_stdout(sys.stderr if form == "svg" and arguments.out is None else sys.stdout):
        print_table(rows)


def export(arguments: Namespace) -> None:
    """Writes one circuit with its encoder, trained weights and measurement."""
    layer, sample, options = _choose(arguments)
    form = arguments.format or ("cirq" if _suffix(arguments) == ".json" else "qasm3")
    if form == "cirq":
        _write(arguments, to_cirq_json(layer.to_cirq(sample, **options), layer.observables))
    else:
        _write(arguments, layer.to_qasm(sample, version=int(form[-1]), **options))


def _choose(arguments: Namespace) -> tuple[QuantumLayer, np.ndarray, dict[str, Any]]:
    """Returns the chosen layer, its circuit's input, and the options that pick the circuit."""
    check_out_file(arguments)
    saved = SavedModel.load(arguments.model)
    layer = saved.quantum_layer(arguments.layer)
    options = {"filter": arguments.filter or 0} if isinstance(layer, Quanv2D) else {}
    if not options and (arguments.filter, arguments.channel, arguments.patch) != (None, None, None):
        raise ValueError(f"--filter, --channel and --patch need a quanvolution, not a {type(layer).__name__}")
    sample, origin = saved.circuit_input(
        layer, arguments.image, arguments.invert, arguments.patch, arguments.channel
    )
    print(f"The circuit encodes {origin}", file=sys.stderr)
    return layer, sample, options


def _suffix(arguments: Namespace) -> str:
    return arguments.out.suffix.lower() if arguments.out else ""


def _write(arguments: Namespace, text: str) -> None:
    text = text.rstrip("\n") + "\n"
    if arguments.out is None:
        sys.stdout.write(text)
    else:
        write_text(arguments.out, text)
        print(f"Wrote {arguments.out}")
