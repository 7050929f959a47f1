"""Reproduces Mattern et al., "Variational Quanvolutional Neural Networks with enhanced image encoding".

The protocol follows the authors' code (github.com/PlanQK/variational-quanvolutional-neural-networks) where it
differs from their paper (arXiv:2106.07327).
"""

from pathlib import Path
from typing import Any

from tfq_qnn.files import write_csv, write_json
from tfq_qnn.papers.mattern_data import paper_data
from tfq_qnn.papers.mattern_gates import count_gates
from tfq_qnn.papers.mattern_tables import VARIANTS, label, published_resources, published_results
from tfq_qnn.papers.mattern_training import (
    BATCH_SIZE,
    EPOCHS,
    LEARNING_RATE,
    SAMPLES,
    STEPS,
    paper_model,
    train_and_score,
    train_run,
)
from tfq_qnn.report import write_report
from tfq_qnn.report.statistics import summarise
from tfq_qnn.runs import run_all
from tfq_qnn.training.outputs import versions

__all__ = ["paper_data", "paper_model", "reproduce", "train_and_score", "train_run"]

# The test images whose circuits are built and counted.
_COUNTED_IMAGES = 20


def reproduce(
    source: str | Path | None,
    folder: str | Path,
    *,
    jobs: int | None = None,
    ray_address: str | None = None,
    seeds: int = 10,
    epochs: int = EPOCHS,
) -> list[dict[str, Any]]:
    """Trains the paper's twelve models with each seed, and writes study.json, results.csv and the report.

    Calling this again with the same folder resumes.

    Args:
        source: `mnist` (the default), or the path of a copy of the full MNIST.
        folder: Where the results go.
        jobs: How many runs go at once; one a core by default.
        ray_address: A Ray cluster to run on.
        seeds: The number of random circuits, from seed 0 upwards.
        epochs: Fewer than the paper's 50 give a quick trial.

    Returns:
        The rows of `summarise`, where each trained circuit's `difference` is from its frozen twin.
    """
    if seeds < 1 or epochs < 1:
        raise ValueError(f"seeds and epochs must be at least 1; got seeds={seeds}, epochs={epochs}")
    folder = Path(folder)
    data, official = paper_data(source)
    tasks = [
        {
            "model": label(encoder, size, trainable),
            "encoder": encoder,
            "filter": size,
            "trainable": trainable,
            "seed": seed,
            "epochs": epochs,
        }
        for encoder, size, trainable in VARIANTS
        for seed in range(seeds)
    ]
    records = run_all(train_run, tasks, (data, official), folder, jobs=jobs, ray_address=ray_address)
    write_csv(folder / "results.csv", [_result_row(record) for record in records])

    circuits = dict.fromkeys((encoder, size) for encoder, size, _ in VARIANTS)
    study = {
        "study": "mattern",
        "title": "Mattern et al.: quanvolution with Threshold, FRQI and NEQR",
        "data": data.description,
        "settings": {
            "seeds": seeds,
            "epochs": epochs,
            "steps_per_epoch": STEPS,
            "batch_size": BATCH_SIZE,
            "learning_rate": LEARNING_RATE,
            "images_for_gate_counts": _COUNTED_IMAGES,
        },
        "versions": versions(),
        "published": {label(*each): f"{published_results(*each)['test_mean']:.1%}" for each in VARIANTS},
        "references": {label(*each, True): label(*each, False) for each in circuits},
        "circuits": [
            {
                "name": label(*each),
                "frozen": label(*each, False),
                "trained": label(*each, True),
                "counts": count_gates(*each, data.test.images[:_COUNTED_IMAGES]),
                "paper": published_resources(*each),
            }
            for each in circuits
        ],
        "paper": {label(*each): published_results(*each) for each in VARIANTS},
        "samples": data.test.images[:SAMPLES, ..., 0].astype(float).round(3),
        "records": records,
    }
    write_json(folder / "study.json", study)
    write_report(folder)
    return summarise(study)


def _result_row(record: dict[str, Any]) -> dict[str, Any]:
    return {
        **{name: record["task"][name] for name in ("encoder", "filter", "trainable", "seed")},
        **{name: record["result"][name] for name in ("test_accuracy", "official_test_accuracy", "test_loss")},
        "seconds": round(record["seconds"], 2),
        "peak_memory_mb": record["peak_memory_mb"],
    }
