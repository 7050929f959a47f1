"""`reproduce upadhyay`: the paper's two QCNNs and its two dense networks."""

import math
from dataclasses import asdict, replace
from pathlib import Path

from tfq_qnn.papers import PAPERS
from tfq_qnn.papers.upadhyay.preset import UpadhyaySettings
from tfq_qnn.report import Study
from tfq_qnn.training.outputs.provenance import versions
from tfq_qnn.training.studies.contenders import Contender, Scheduler

_PAPER = UpadhyaySettings.preset()


def reproduce(
    source: str | Path | None,
    folder: str | Path,
    *,
    jobs: int | None = None,
    ray_address: str | None = None,
    seeds: int = PAPERS["upadhyay"].seeds,
    epochs: int = _PAPER.epochs,
    limit: int | None = None,
) -> Study:
    """Trains the paper's four models with each seed, and writes study.json and results.csv.

    The paper gives no code for its binarised QCNN. Here the pixels are cut at half scale, and a white one
    turns its qubit by pi. Calling this again with the same folder resumes.

    Args:
        source: `mnist` (the default), or the path of a copy of the full MNIST.
        folder: Where the results go.
        jobs: How many runs go at once; one a core by default.
        ray_address: A Ray cluster to run on.
        seeds: The number of seeds, from 0 upwards.
        epochs: Fewer than the paper's 5 give a quick trial. The longer classical run has four times as many.
        limit: For a quick trial, the most images to train on and to test on.
    """
    paper = replace(_PAPER, data=str(source or _PAPER.data), epochs=epochs, limit=limit)
    binarised = replace(paper, binarise=True, white_angle=math.pi)
    longer = replace(paper, epochs=4 * epochs, batch_size=128)
    dense = "dense, {0.epochs} epochs, batch {0.batch_size}"
    published = {
        Contender("QCNN", "quantum", paper): "about 87%",
        Contender("QCNN, binarised", "quantum", binarised): "90%",
        Contender(dense.format(paper), "matched", paper): "70% to 90%",
        Contender(dense.format(longer), "matched", longer): "about 90%",
    }
    data = paper.load_data()
    study = Study(
        kind="upadhyay",
        title="Upadhyay: a QCNN for the digits 3 and 6",
        data=data.description,
        runs=Scheduler(Path(folder), jobs, ray_address).train(published, range(seeds), data),
        settings=asdict(paper),
        versions=versions(),
        published={contender.label: figure for contender, figure in published.items()},
    )
    study.write(Path(folder))
    return study
