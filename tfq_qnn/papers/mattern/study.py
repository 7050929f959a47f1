"""`reproduce mattern`: the paper's twelve models, each with ten random circuits."""

from pathlib import Path

from tfq_qnn.papers import PAPERS
from tfq_qnn.papers.mattern.data import paper_data
from tfq_qnn.papers.mattern.gates import count_gates
from tfq_qnn.papers.mattern.tables import (
    BATCH_SIZE,
    EPOCHS,
    LEARNING_RATE,
    STEPS,
    VARIANTS,
    label,
    published_resources,
    published_results,
)
from tfq_qnn.papers.mattern.training import SAMPLES, train_run
from tfq_qnn.report import Study
from tfq_qnn.training.outputs.provenance import versions
from tfq_qnn.training.studies.contenders import Scheduler

# The test images whose circuits are built and counted.
_COUNTED_IMAGES = 20


def reproduce(
    source: str | Path | None,
    folder: str | Path,
    *,
    jobs: int | None = None,
    ray_address: str | None = None,
    seeds: int = PAPERS["mattern"].seeds,
    epochs: int = EPOCHS,
) -> Study:
    """Trains the paper's twelve models with each seed, and writes study.json and results.csv.

    Calling this again with the same folder resumes.

    Args:
        source: `mnist` (the default), or the path of a copy of the full MNIST.
        folder: Where the results go.
        jobs: How many runs go at once; one a core by default.
        ray_address: A Ray cluster to run on.
        seeds: The number of random circuits, from seed 0 upwards.
        epochs: Fewer than the paper's 50 give a quick trial.

    Returns:
        The study, in which each trained circuit is set against its frozen twin.
    """
    if seeds < 1 or epochs < 1:
        raise ValueError(f"seeds and epochs must be at least 1; got seeds={seeds}, epochs={epochs}")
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
    circuits = dict.fromkeys((encoder, size) for encoder, size, _ in VARIANTS)
    study = Study(
        kind="mattern",
        title="Mattern et al.: quanvolution with Threshold, FRQI and NEQR",
        data=data.description,
        runs=Scheduler(Path(folder), jobs, ray_address).run(train_run, tasks, (data, official)),
        settings={
            "seeds": seeds,
            "epochs": epochs,
            "steps_per_epoch": STEPS,
            "batch_size": BATCH_SIZE,
            "learning_rate": LEARNING_RATE,
            "images_for_gate_counts": _COUNTED_IMAGES,
        },
        versions=versions(),
        references={label(*each, True): label(*each, False) for each in circuits},
        published={label(*each): f"{published_results(*each)['test_mean']:.1%}" for each in VARIANTS},
        extras={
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
            "samples": data.test.images[:SAMPLES, ..., 0].astype(float).round(3).tolist(),
        },
    )
    study.write(Path(folder))
    return study
