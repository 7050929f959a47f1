"""The section for a reproduction of Mattern et al.: their three tables and their figures, with ours."""

from pathlib import Path
from typing import Any

import numpy as np

from tfq_qnn.report import Run, Section, Study, plots
from tfq_qnn.report.assets import Assets
from tfq_qnn.report.statistics import DIFFERENCE, Row, estimate, majority_accuracy, paired_differences, scores
from tfq_qnn.report.study import SCORES

# The paper averages its training and validation accuracies over this many last epochs.
_LAST_EPOCHS = 20

Groups = dict[str, list[Run]]


def _values(study: Study, assets: Assets) -> dict[str, Any]:
    """Returns the values that report.html lays out."""
    groups, circuits, paper = study.by_model(), study.extras["circuits"], study.extras["paper"]
    gains = {c["name"]: paired_differences(groups[c["trained"]], groups[c["frozen"]]) for c in circuits}
    paper_gains = {
        c["name"]: paper[c["trained"]]["test_mean"] - paper[c["frozen"]]["test_mean"] for c in circuits
    }
    accuracy_figure = plots.seed_scatter(
        {model: scores(runs) for model, runs in groups.items()},
        {model: row["test_mean"] for model, row in paper.items()},
        "test accuracy",
    )
    gain_figure = plots.seed_scatter(gains, paper_gains, "test accuracy, trained minus frozen", DIFFERENCE)
    gain_figure.axes[0].axvline(0, color="#334155", lw=0.8)
    return {
        "last_epochs": min(_LAST_EPOCHS, study.settings["epochs"]),
        "resources": assets.table("resources", [_resources(c, groups[c["frozen"]]) for c in circuits]),
        "accuracies": assets.table(
            "accuracies", [_accuracies(model, groups[model], paper[model]) for model in groups]
        ),
        "titles": {name: title for name, title in SCORES.items() if scores(study.runs, name)},
        "majority": majority_accuracy(study),
        "times": assets.table("times", [_times(model, groups[model], paper[model]) for model in groups]),
        "gains": assets.table("gains", [_gain(c, groups, paper_gains[c["name"]]) for c in circuits]),
        "accuracy_figure": assets.figure("test accuracy", accuracy_figure),
        "gain_figure": assets.figure("gains", gain_figure),
        "circuits": [
            _pictures(circuit, groups, np.array(study.extras["samples"]), assets) for circuit in circuits
        ],
    }


def _resources(circuit: dict[str, Any], frozen: list[Run]) -> Row:
    counts = circuit["counts"]
    random_gates = counts["patches"] * float(np.mean([len(run.result.extras["gates"]) for run in frozen]))
    kinds = ("gates", "elementary_gates", "unminimised_gates", "unminimised_elementary_gates")
    return {
        "circuit": circuit["name"],
        "qubits": frozen[0].result.extras["qubits"],
        "dense_parameters": frozen[0].result.parameters,
        **{kind: counts[kind] + random_gates if kind in counts else None for kind in kinds},
        **{f"paper_{name}": value for name, value in circuit["paper"].items()},
    }


def _accuracies(model: str, runs: list[Run], paper: Row) -> Row:
    row: Row = {"model": model}
    for name, metric in (("train", "accuracy"), ("validation", "val_accuracy")):
        curves = np.array([run.result.history[metric] for run in runs])
        row |= {f"{name}_mean": float(curves[:, -_LAST_EPOCHS:].mean()), f"{name}_max": float(curves.max())}
    return row | {
        **{name: estimate(scores(runs, name)) for name in (*SCORES, "official_test_accuracy")},
        "test_max": max(scores(runs)),
        **{f"paper_{name}": value for name, value in paper.items() if name != "hours"},
    }


def _times(model: str, runs: list[Run], paper: Row) -> Row:
    return {
        "model": model,
        "runs": len(runs),
        "seconds": float(np.mean([run.seconds for run in runs])),
        "peak_memory_mb": max(run.peak_memory_mb for run in runs),
        "paper_hours": paper["hours"],
    }


def _gain(circuit: dict[str, Any], groups: Groups, paper_gain: float) -> Row:
    pair = groups[circuit["trained"]], groups[circuit["frozen"]]
    differences = paired_differences(*pair)
    return {
        "circuit": circuit["name"],
        "gain": estimate(differences, DIFFERENCE),
        "wins": sum(difference > 0 for difference in differences),
        "ties": differences.count(0),
        "losses": sum(difference < 0 for difference in differences),
        "official_gain": estimate(paired_differences(*pair, "official_test_accuracy"), DIFFERENCE),
        "paper_gain": paper_gain,
    }


def _pictures(circuit: dict[str, Any], groups: Groups, samples: np.ndarray, assets: Assets) -> dict[str, Any]:
    name = circuit["name"]
    pair = {kind: groups[circuit[kind]] for kind in ("trained", "frozen")}
    seeds = []
    for trained, frozen in zip(*pair.values(), strict=True):
        seed = trained.seed
        curves = plots.seed_curves({"trained": trained, "frozen": frozen})
        seeds.append(
            {
                "seed": seed,
                "trained": trained.result,
                "frozen": frozen.result,
                "curves": assets.thumbnail(f"seed {name} {seed} curves", curves),
                "drawing": assets.drawing(f"seed {name} {seed} circuit", _draw(trained.result.extras)),
            }
        )
    maps = plots.feature_maps(samples, np.array(pair["trained"][0].result.extras["feature_maps"]))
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


SECTION = Section(_values, Path(__file__).with_suffix(".html"))
