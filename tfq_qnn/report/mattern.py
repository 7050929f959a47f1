"""The section for a reproduction of Mattern et al.: their three tables and their figures, with ours."""

from typing import Any

import numpy as np

from tfq_qnn.report import plots
from tfq_qnn.report.assets import Assets
from tfq_qnn.report.statistics import (
    Row,
    Study,
    by_model,
    paired_differences,
    scores,
    summarise,
    table_interval,
)
from tfq_qnn.runs.task import Record

# The paper averages its training and validation accuracies over this many last epochs.
_LAST_EPOCHS = 20

Groups = dict[str, list[Record]]


def mattern_section(study: Study, assets: Assets) -> dict[str, Any]:
    """Returns the values that mattern.html lays out."""
    groups, circuits, paper = by_model(study), study["circuits"], study["paper"]
    gains = {c["name"]: paired_differences(groups[c["trained"]], groups[c["frozen"]]) for c in circuits}
    paper_gains = {
        c["name"]: paper[c["trained"]]["test_mean"] - paper[c["frozen"]]["test_mean"] for c in circuits
    }
    accuracy_figure = plots.seed_scatter(
        {model: scores(records) for model, records in groups.items()},
        {model: row["test_mean"] for model, row in paper.items()},
        "test accuracy",
    )
    gain_figure = plots.seed_scatter(gains, paper_gains, "test accuracy, trained minus frozen", lowest=-1)
    gain_figure.axes[0].axvline(0, color="#334155", lw=0.8)
    return {
        "last_epochs": min(_LAST_EPOCHS, study["settings"]["epochs"]),
        "resources": assets.table("resources", [_resources(c, groups[c["frozen"]]) for c in circuits]),
        "accuracies": assets.table(
            "accuracies", [_accuracies(row, groups, paper) for row in summarise(study)]
        ),
        "times": assets.table("times", [_times(model, groups[model], paper[model]) for model in groups]),
        "gains": assets.table("gains", [_gain(c, groups, paper_gains[c["name"]]) for c in circuits]),
        "accuracy_figure": assets.figure("test accuracy", accuracy_figure),
        "gain_figure": assets.figure("gains", gain_figure),
        "circuits": [_pictures(circuit, groups, np.array(study["samples"]), assets) for circuit in circuits],
    }


def _resources(circuit: dict[str, Any], frozen: list[Record]) -> Row:
    counts = circuit["counts"]
    random_gates = counts["patches"] * float(np.mean([len(record["result"]["gates"]) for record in frozen]))
    kinds = ("gates", "elementary_gates", "unminimised_gates", "unminimised_elementary_gates")
    return {
        "circuit": circuit["name"],
        "qubits": frozen[0]["result"]["qubits"],
        "dense_parameters": frozen[0]["result"]["parameters"],
        **{kind: counts[kind] + random_gates if kind in counts else None for kind in kinds},
        **{f"paper_{name}": value for name, value in circuit["paper"].items()},
    }


def _accuracies(summary: Row, groups: Groups, paper: dict[str, Row]) -> Row:
    model = summary["model"]
    row = {"model": model}
    for name, metric in (("train", "accuracy"), ("validation", "val_accuracy")):
        curves = np.array([record["result"]["history"][metric] for record in groups[model]])
        row |= {f"{name}_mean": float(curves[:, -_LAST_EPOCHS:].mean()), f"{name}_max": float(curves.max())}
    return row | {
        "test_mean": summary["test_accuracy"],
        "test_interval": summary["interval"],
        "test_max": summary["max"],
        "official_mean": summary["official_test_accuracy"],
        "official_interval": summary["official_interval"],
        **{f"paper_{name}": value for name, value in paper[model].items() if name != "hours"},
    }


def _times(model: str, records: list[Record], paper: Row) -> Row:
    return {
        "model": model,
        "runs": len(records),
        "seconds": float(np.mean([record["seconds"] for record in records])),
        "peak_memory_mb": max(record["peak_memory_mb"] for record in records),
        "paper_hours": paper["hours"],
    }


def _gain(circuit: dict[str, Any], groups: Groups, paper_gain: float) -> Row:
    pair = groups[circuit["trained"]], groups[circuit["frozen"]]
    differences = paired_differences(*pair)
    gain, interval = table_interval(differences)
    official_gain, official_interval = table_interval(paired_differences(*pair, "official_test_accuracy"))
    return {
        "circuit": circuit["name"],
        "gain": gain,
        "interval": interval,
        "wins": sum(difference > 0 for difference in differences),
        "ties": differences.count(0),
        "losses": sum(difference < 0 for difference in differences),
        "official_gain": official_gain,
        "official_interval": official_interval,
        "paper_gain": paper_gain,
    }


def _pictures(circuit: dict[str, Any], groups: Groups, samples: np.ndarray, assets: Assets) -> dict[str, Any]:
    name = circuit["name"]
    pair = {kind: groups[circuit[kind]] for kind in ("trained", "frozen")}
    seeds = []
    for trained, frozen in zip(*pair.values(), strict=True):
        seed = trained["task"]["seed"]
        curves = plots.seed_curves({"trained": trained, "frozen": frozen})
        seeds.append(
            {
                "seed": seed,
                "trained": trained["result"],
                "frozen": frozen["result"],
                "curves": assets.figure(f"seed {name} {seed} curves", curves),
                "drawing": assets.drawing(f"seed {name} {seed} circuit", _draw(trained["result"])),
            }
        )
    maps = plots.feature_maps(samples, np.array(pair["trained"][0]["result"]["feature_maps"]))
    return {
        "name": name,
        "curves": assets.figure(f"curves {name}", plots.mean_curves(pair)),
        "maps": assets.figure(f"feature maps {name}", maps),
        "seeds": seeds,
    }


def _draw(result: dict[str, Any]) -> str:
    # Cirq takes seconds to import, and only this kind of study needs it.
    from tfq_qnn.circuits import Ansatz, Part, draw, line

    qubits = tuple(line(result["qubits"]))
    operations = tuple(Ansatz.from_gates(result["gates"]).on(result["angles"]))
    return draw([Part("filter", qubits, operations)], qubits, by="gate", format="svg")
