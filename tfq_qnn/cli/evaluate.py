"""The `evaluate` command."""

from argparse import Namespace
from dataclasses import asdict

import numpy as np

from tfq_qnn.cli.flags import given
from tfq_qnn.cli.output import check_out_file, majority_row, print_table, score_cells
from tfq_qnn.files import write_json
from tfq_qnn.papers import read_settings
from tfq_qnn.training.fitting.scores import score
from tfq_qnn.training.saved.evaluation import TrainingRun, images_to_test
from tfq_qnn.training.saved.model import SavedModel
from tfq_qnn.training.settings import DataFormat, Simulation, flag

_AS_SAVED = "as saved"


def run(arguments: Namespace) -> None:
    """Prints the test scores of the model as saved and, if asked, under other noise or on a device."""
    check_out_file(arguments)
    saved = SavedModel.load(arguments.model)
    run = TrainingRun.beside(saved, read_settings)
    test, description = images_to_test(
        saved, run, arguments.data, arguments.limit, given(arguments, DataFormat)
    )
    images = saved.oriented(test.images, arguments.invert)
    print(f"Data: {description}", flush=True)
    outputs = _outputs(saved, images, arguments)
    scores = {name: score(test.labels, each) for name, each in outputs.items()}
    first = outputs[_AS_SAVED].argmax(axis=1)
    changed = {name: np.sum(each.argmax(axis=1) != first) for name, each in outputs.items()}
    if arguments.out is not None:
        content = {
            "data": description,
            "test_images": len(images),
            "settings": {**asdict(arguments.simulation), "device": arguments.device},
            "results": [
                {"condition": name, "changed_predictions": changed[name], **asdict(each)}
                for name, each in scores.items()
            ],
        }
        write_json(arguments.out, content)
    rows = [
        {
            "condition": name,
            **score_cells(each),
            "changed predictions": None if name == _AS_SAVED else changed[name],
        }
        for name, each in scores.items()
    ]
    print(f"\nScores on {len(images):,} test images")
    print_table([*rows, majority_row("condition", scores[_AS_SAVED].majority_accuracy)])


def _outputs(saved: SavedModel, images: np.ndarray, arguments: Namespace) -> dict[str, np.ndarray]:
    """Returns the class probabilities under each condition, by its name."""
    changes = given(arguments, Simulation)
    condition = ", ".join(f"{flag(name)[2:]} {value}" for name, value in changes.items())
    outputs = {_AS_SAVED: saved.predict(images)}
    if arguments.device:
        condition = f"Qiskit's Estimator on {arguments.device}" + (condition and f", {condition}")
        arguments.resumes = arguments.store is not None or arguments.device.startswith("ibm_")
        shots = arguments.simulation.shots
        outputs[condition] = saved.estimate(images, arguments.device, shots, arguments.store)
    elif changes:
        outputs[condition] = saved.simulate(images, arguments.simulation)
    return outputs
