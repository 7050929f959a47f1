"""Runs this package beside TensorFlow Quantum, TensorCircuit-NG and PennyLane, on Linux.

It checks that all give the same numbers, then writes results.md and benchmark.png. Running it again with the
same --out measures only what is missing.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

HERE = Path(__file__).parent / "benchmarks"
sys.path.insert(0, str(HERE))

from cases import CASES  # noqa: E402
from worker import LOOP_STEPS, rounded  # noqa: E402

TOOLS = {"ours": "tfq_qnn", "tfq": "TFQ", "tensorcircuit": "TensorCircuit", "pennylane": "PennyLane"}
CHARTED = ["ring-16", *(f"{encoder}-{k}x{k}" for encoder in ("threshold", "frqi", "neqr") for k in (2, 4))]


def applies(tool, name):
    """State-vector simulators cannot hold a wide tree, and no peer has exact noise at 16 qubits."""
    options = CASES[name].options
    if tool != "ours" and "noise" in options:
        return False
    return tool in ("ours", "tensorcircuit") or options.get("qubits", 0) <= 20


def peers_python(folder):
    """Installs the peers into their own environment, as TFQ holds JAX and NumPy back."""
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", HERE / "peers.txt"], check=True)
    return python


def check_agreement(folder, name, tool):
    ours, theirs = (np.load(folder / f"{name}.{each}.npz") for each in ("ours", tool))
    count, message = len(theirs["values"]), f"{TOOLS[tool]} disagrees on {name}"
    np.testing.assert_allclose(theirs["values"], ours["values"][:count], atol=1e-4, err_msg=message)
    if count == len(ours["values"]):
        tolerance = 1e-4 + 2e-3 * np.abs(ours["gradient"]).max()
        np.testing.assert_allclose(theirs["gradient"], ours["gradient"], atol=tolerance, err_msg=message)


def table(results, key, unit, title):
    lines = [
        f"### {title}",
        "",
        "| case | " + " | ".join(TOOLS.values()) + " |",
        "|---" * (len(TOOLS) + 1) + "|",
    ]
    for name, row in results.items():
        if key not in row["ours"] and "missing" not in row["ours"]:
            continue
        cells = []
        for tool in TOOLS:
            result = row.get(tool, {})
            cells.append(rounded(result[key] * unit) if key in result else result.get("missing", ""))
            if tool != "ours" and key in ("step", "forward", "loop") and key in result and key in row["ours"]:
                cells[-1] += "*" * result["scaled"] + f" ({rounded(result[key] / row['ours'][key])}x)"
        lines.append(f"| {name} | " + " | ".join(cells) + " |")
    return "\n".join(lines) + "\n"


def chart(results, path):
    names = [name for name in CHARTED if name in results]
    figure, axes = plt.subplots(figsize=(9, 3.4), layout="constrained")
    for number, (tool, label) in enumerate(TOOLS.items()):
        times = [1e3 * results[name].get(tool, {}).get("step", np.nan) for name in names]
        axes.bar(np.arange(len(names)) + 0.2 * (number - 1.5), times, 0.19, label=label)
    axes.set(yscale="log", ylabel="ms (lower is better)", title="Values and gradients for one batch")
    axes.set_xticks(range(len(names)), [name.replace("-", "\n") for name in names])
    figure.legend(loc="outside right upper")
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark"))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers"), help="the peers' environment")
    parser.add_argument("--gigabytes", default="12", help="the memory cap of each measurement")
    parser.add_argument("--seconds", default="60", help="the time cap of each measurement")
    parser.add_argument("--interfaces", action="store_true", help="also time fit, predict and the CLI")
    parser.add_argument("--quick", action="store_true", help="one small case beside TFQ, as a check")
    args = parser.parse_args()
    if args.quick:
        args.cases, args.tools = ["threshold-2x2"], ["tfq"]
    raw = args.out / "raw"
    raw.mkdir(parents=True, exist_ok=True)
    for name in args.cases:
        problem, arrays = CASES[name].describe()
        (raw / f"{name}.json").write_text(json.dumps(problem))
        np.savez(raw / f"{name}.npz", **arrays)
    results = {name: {} for name in args.cases}
    environment = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3"}
    for tool in dict.fromkeys(["ours", *args.tools]):
        names = [name for name in args.cases if applies(tool, name)]
        if todo := [name for name in names if not (raw / f"{name}.{tool}.json").exists()]:
            python = sys.executable if tool in ("ours", "tfq") else peers_python(args.peers)
            command = [python, HERE / "worker.py", tool, raw, args.gigabytes, args.seconds, *todo]
            subprocess.run(command, check=True, env=environment)
        for name in names:
            results[name][tool] = json.loads((raw / f"{name}.{tool}.json").read_text())
            if "step" in results[name][tool]:
                check_agreement(raw, name, tool)
    sections = [
        table(results, "step", 1e3, "Values and gradients (ms a batch)"),
        table(results, "loop", 1e3, f"In one compiled loop of {LOOP_STEPS} training steps (ms a step)"),
        table(results, "forward", 1e3, "Values alone (ms a batch)"),
        table(results, "first", 1, "Time to the first gradient (s)"),
        table(results, "memory", 1, "Peak memory of the process (GB)"),
    ]
    if args.interfaces:
        command = [sys.executable, HERE / "interfaces.py"]
        output = subprocess.run(
            command, check=True, env=environment, stdout=subprocess.PIPE, text=True
        ).stdout
        sections.append("### Interfaces\n" + output)
    (args.out / "results.md").write_text("\n".join(sections))
    chart(results, args.out / "benchmark.png")
    print("\n".join(sections))


if __name__ == "__main__":
    main()
