"""`quanv --preset paper`: one run of the protocol of Mattern et al., with the usual output files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tfq_qnn.layers.classical import Readout
from tfq_qnn.papers.mattern import paper_data, paper_model, train_and_score
from tfq_qnn.training.fitting import Fit, Progress
from tfq_qnn.training.folders import Destination
from tfq_qnn.training.models import Classifier, apply_layers
from tfq_qnn.training.outputs import write_outputs
from tfq_qnn.training.settings import QuanvSettings
from tfq_qnn.training.trainer import Outcome
from tfq_qnn.training.workflow import run_folder


def train_paper_quanv(settings: QuanvSettings, destination: Destination) -> tuple[Path, dict[str, Any]]:
    """Does what `training.workflow.train` does. A run takes seconds, so it keeps no backup."""
    height, width = settings.kernel_size
    if height != width:
        raise ValueError(f"the paper's kernels are square, got --kernel-size {height} {width}")
    model = paper_model(settings.encoder, height, not settings.frozen, settings.seed)
    settings = replace(settings, strides=model.layers[0].strides, rotations=model.get_weights()[0].size)
    data, official = paper_data(settings.data)
    print(f"Data: {data.description}", flush=True)
    with run_folder(settings, data, destination) as (folder, _), Progress("quanv") as progress:
        result = train_and_score(model, data, official, settings.epochs, [progress])
        readout = Readout(data.class_names, scale=1, trainable=False)
        whole = Classifier("quanv", data.train.images.shape[1:], [], model.layers, readout).model()
        accuracy = result["official_test_accuracy"]
        outcome = Outcome(
            whole,
            Fit(result["history"], settings.epochs),
            apply_layers(whole.layers, data.test.images),
            data.test.labels,
            extras={"official_test_accuracy": accuracy},
        )
        print(f"\nAccuracy on MNIST's {len(official):,} official test images: {accuracy:.2%}")
        return folder, write_outputs(folder, settings, data, {"quanv": outcome})
