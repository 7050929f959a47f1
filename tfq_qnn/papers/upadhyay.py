"""Reproduces Upadhyay, "A Quantum Convolutional Neural Network for Image Classification".

The protocol follows the author's code (github.com/milind-u/image-qcnn) and is the `paper` preset of the QCNN.
"""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from tfq_qnn.training.datasets import load_dataset
from tfq_qnn.training.presets import PRESETS
from tfq_qnn.training.settings import QCNNSettings
from tfq_qnn.training.study import Contender, run_study


def reproduce(
    source: str | Path | None,
    folder: str | Path,
    *,
    jobs: int | None = None,
    ray_address: str | None = None,
    seeds: int = 5,
    epochs: int = 5,
    limit: int | None = None,
) -> dict[str, Any]:
    """Trains the paper's four models with each seed, and writes study.json, results.csv and the report.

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

    Returns:
        The contents of study.json.
    """
    paper = PRESETS["qcnn"]["paper"]
    assert isinstance(paper, QCNNSettings)
    paper = replace(paper, data=str(source or paper.data), epochs=epochs, limit=limit)
    binarised = replace(paper, binarise=True, white_angle=math.pi)
    longer = replace(paper, epochs=4 * epochs, batch_size=128)
    models: dict[str, tuple[Contender, str]] = {
        "QCNN": (("quantum", paper), "about 87%"),
        "QCNN, binarised": (("quantum", binarised), "90%"),
        f"dense, {paper.epochs} epochs, batch {paper.batch_size}": (("matched", paper), "70% to 90%"),
        f"dense, {longer.epochs} epochs, batch {longer.batch_size}": (("matched", longer), "about 90%"),
    }
    heading = {
        "study": "upadhyay",
        "title": "Upadhyay: a QCNN for the digits 3 and 6",
        "settings": asdict(paper),
        "published": {label: published for label, (_, published) in models.items()},
    }
    contenders = {label: contender for label, (contender, _) in models.items()}
    data = load_dataset(paper)
    return run_study(
        heading, contenders, data, range(seeds), Path(folder), jobs=jobs, ray_address=ray_address
    )
