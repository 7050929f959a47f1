"""`quanv --preset paper`: one run of the protocol, with the usual output files."""

from pathlib import Path

from tfq_qnn.data import Dataset
from tfq_qnn.papers.mattern.data import paper_data
from tfq_qnn.papers.mattern.training import paper_model, train_and_score
from tfq_qnn.training.outputs.files import Metrics, write_outputs
from tfq_qnn.training.outputs.folders import Destination
from tfq_qnn.training.run import run_folder
from tfq_qnn.training.settings import QuanvSettings


def train(settings: QuanvSettings, data: Dataset, destination: Destination) -> tuple[Path, Metrics]:
    """Does what `tfq_qnn.training.run.train` does. A run takes seconds, so it keeps no backup."""
    model = paper_model(settings.encoder, settings.kernel_size[0], not settings.frozen, settings.seed)
    official = paper_data(settings.data)[1]
    with run_folder(settings, data, destination) as (folder, _):
        outcome = train_and_score(model, data, official, settings.epochs, label="quanv")
        accuracy = outcome.result.extras["official_test_accuracy"]
        print(f"\nAccuracy on MNIST's {len(official):,} official test images: {accuracy:.2%}")
        return folder, write_outputs(folder, settings, data, {"quanv": outcome})
