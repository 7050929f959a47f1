"""`reproduce cong`: the exact circuit, the trained one, and a classical control."""

from dataclasses import replace
from pathlib import Path

from tfq_qnn.data.phases import cluster_grid
from tfq_qnn.papers import PAPERS
from tfq_qnn.papers.cong.data import TRAINING_STATES
from tfq_qnn.papers.cong.models import run
from tfq_qnn.report import Study
from tfq_qnn.training.outputs.provenance import versions
from tfq_qnn.training.studies.contenders import Scheduler

_FEWEST_SPINS, _PAPERS_SPINS = 9, 15


def reproduce(
    source: str | Path | None,
    folder: str | Path,
    *,
    jobs: int | None = None,
    ray_address: str | None = None,
    seeds: int = PAPERS["cong"].seeds,
    epochs: int = PAPERS["cong"].epochs,
    spins: int = _PAPERS_SPINS,
) -> Study:
    """Runs each model over the phase diagram, and writes study.json and results.csv.

    Calling this again with the same folder resumes.

    Args:
        source: Must be None, as the states are computed.
        folder: Where the results go.
        jobs: How many runs go at once; one a core by default.
        ray_address: A Ray cluster to run on.
        seeds: The number of random starts of the trained circuit, from seed 0 upwards.
        epochs: The most steps of its optimiser.
        spins: 9, 12, 15 or 18. The exact circuit also runs on 9.
    """
    if source is not None:
        raise ValueError("Cong's ground states are computed, so there are no data to choose; drop --data")
    if seeds < 1 or epochs < 1 or spins not in (9, 12, 15, 18):
        raise ValueError(
            "seeds and epochs must be at least 1, and spins 9, 12, 15 or 18; "
            f"got seeds={seeds}, epochs={epochs}, spins={spins}"
        )
    trained = {
        "model": f"trained circuit, {spins} spins",
        "kind": "trained",
        "spins": spins,
        "epochs": epochs,
    }
    others = [
        *(
            {"model": f"exact circuit, {n} spins", "kind": "exact", "spins": n}
            for n in sorted({_FEWEST_SPINS, spins})
        ),
        {"model": f"logistic regression, {spins} spins", "kind": "logistic", "spins": spins},
    ]
    tasks = [trained | {"seed": seed} for seed in range(seeds)] + [each | {"seed": 0} for each in others]
    runs = Scheduler(Path(folder), jobs, ray_address).run(run, tasks, None)
    # The others draw nothing, so one run serves every seed.
    repeated = [
        replace(each, task=each.task | {"seed": seed}) for each in runs[seeds:] for seed in range(seeds)
    ]
    couplings = cluster_grid()
    study = Study(
        kind="cong",
        title="Cong, Choi and Lukin: recognising a phase of matter",
        data=(
            f"ground states of the cluster chain; {TRAINING_STATES} to train on, along h2 = 0, and "
            f"{couplings.size // 2} to test on, over a grid of h1 and h2"
        ),
        runs=runs[:seeds] + repeated,
        settings={"seeds": seeds, "epochs": epochs, "spins": spins},
        versions=versions(),
        extras={"h1": couplings[:, 0, 0].tolist(), "h2": couplings[0, :, 1].tolist()},
    )
    study.write(Path(folder))
    return study
