"""The `predict` and `evaluate` commands."""

from argparse import Namespace
from dataclasses import asdict, replace

import numpy as np

from tfq_qnn.cli.flags import given
from tfq_qnn.cli.output import check_out_file, percent, print_table
from tfq_qnn.data import Dataset, load
from tfq_qnn.files import write_csv, write_json
from tfq_qnn.papers.mattern_data import paper_data
from tfq_qnn.training.datasets import limited, load_dataset
from tfq_qnn.training.saved import SavedModel
from tfq_qnn.training.settings import Simulation, flag


def predict(arguments: Namespace) -> None:
    """Prints the likeliest class of each image file."""
    check_out_file(arguments)
    saved = SavedModel.load(arguments.model)
    names = saved.class_names
    results = list(zip(arguments.images, saved.predict(saved.read(arguments.images)), strict=True))
    if arguments.out is not None:
        columns = [f"probability of {name}" for name in names]
        rows = [
            {"file": path, "class": names[row.argmax()], **dict(zip(columns, row, strict=True))}
            for path, row in results
        ]
        write_csv(arguments.out, rows)
    print_table(
        [
            {"file": path, "class": names[row.argmax()], "probability": percent(row.max())}
            for path, row in results
        ],
        text_columns=2,
    )


def evaluate(arguments: Namespace) -> None:
    """Prints the test accuracy of the model as saved and, if asked, under other noise or on a device."""
    check_out_file(arguments)
    saved = SavedModel.load(arguments.model)
    data = limited(_test_data(saved, arguments.data), arguments.limit)
    print(f"Data: {data.description}", flush=True)
    images, changes = data.test.images, given(arguments, Simulation)
    simulation = Simulation(**changes)
    condition = ", ".join(f"{flag(name)[2:]} {value}" for name, value in changes.items())
    outputs = {"as saved": saved.predict(images)}
    if arguments.device:
        condition = f"Qiskit's Estimator on {arguments.device}" + (condition and f", {condition}")
        outputs[condition] = saved.estimate(images, arguments.device, simulation.shots)
    elif changes:
        outputs[condition] = saved.simulate(images, simulation)

    predicted = {name: probabilities.argmax(axis=1) for name, probabilities in outputs.items()}
    results = [
        {
            "condition": name,
            "test_accuracy": np.mean(classes == data.test.labels),
            "changed_predictions": np.sum(classes != predicted["as saved"]),
        }
        for name, classes in predicted.items()
    ]
    if arguments.out is not None:
        options = {**asdict(simulation), "device": arguments.device}
        content = {
            "data": data.description,
            "test_images": len(images),
            "settings": options,
            "results": results,
        }
        write_json(arguments.out, content)
    print_table(
        [
            {
                "condition": result["condition"],
                f"test accuracy ({len(images):,} images)": percent(result["test_accuracy"]),
                "changed predictions": result["changed_predictions"] if index else None,
            }
            for index, result in enumerate(results)
        ]
    )


def _test_data(saved: SavedModel, source: str | None) -> Dataset:
    """Loads the training run's own test set, or the model's classes from `source`."""
    settings = saved.run_settings()
    if settings is None and source is None:
        raise ValueError(f"{saved.path}: no metrics.json beside it says what it was trained on; give --data")
    if settings is None:
        data = load(source, classes=saved.class_names)
    elif settings.paper and settings.family == "quanv":
        data = paper_data(source or settings.data)[0]
    else:
        data = load_dataset(replace(settings, data=source or settings.data, classes=saved.class_names))
    if data.test.images.shape[1:] != saved.input_shape:
        raise ValueError(
            f"{saved.path}: takes images of shape {saved.input_shape}, but the data's are "
            f"{data.test.images.shape[1:]}"
        )
    return data
