"""The `predict` and `evaluate` commands."""

from argparse import Namespace
from dataclasses import asdict

import numpy as np

from tfq_qnn.cli.flags import given
from tfq_qnn.cli.output import check_out_file, majority_row, percent, print_table, score_cells
from tfq_qnn.files import write_csv, write_json
from tfq_qnn.papers import read_settings
from tfq_qnn.training.fitting.scores import score
from tfq_qnn.training.saved.evaluation import TrainingRun, images_to_test
from tfq_qnn.training.saved.model import SavedModel, probability_cells
from tfq_qnn.training.settings import Reading, Simulation, flag

_AS_SAVED = "as saved"


def predict(arguments: Namespace) -> None:
    """Prints the likeliest class of each image file, or of each row of features."""
    check_out_file(arguments)
    saved = SavedModel.load(arguments.model)
    classes = saved.class_names
    names, samples = saved.read(arguments.images, arguments.invert, **given(arguments, Reading))
    results = [
        ({"file": name, "class": classes[row.argmax()]}, row)
        for name, row in zip(names, saved.predict(samples), strict=True)
    ]
    if arguments.out is not None:
        write_csv(arguments.out, [cells | probability_cells(classes, row) for cells, row in results])
    print_table([cells | {"probability": percent(row.max())} for cells, row in results], text_columns=2)


def evaluate(arguments: Namespace) -> None:
    """Prints the test scores of the model as saved and, if asked, under other noise or on a device."""
    check_out_file(arguments)
    saved = SavedModel.load(arguments.model)
    run = TrainingRun.beside(saved, read_settings)
    test, description = images_to_test(saved, run, arguments.data, arguments.limit, given(arguments, Reading))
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
        outputs[condition] = saved.estimate(images, arguments.device, arguments.simulation.shots)
    elif changes:
        outputs[condition] = saved.simulate(images, arguments.simulation)
    return outputs
