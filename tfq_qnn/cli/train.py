"""The `qcnn` and `quanv` commands."""

from argparse import Namespace
from typing import Any

from tfq_qnn.cli.output import FAILED, majority_row, percent, print_table, score_cells
from tfq_qnn.cli.startup import without_chatter
from tfq_qnn.report.study import SCORES, Result
from tfq_qnn.training.outputs.folders import Destination
from tfq_qnn.training.run import settled


def run(arguments: Namespace) -> None:
    """Trains a model and prints its scores beside the baseline's."""
    data = arguments.settings.load_data()
    settings = settled(arguments.settings, arguments.given, data)
    print(f"Data: {data.description}", flush=True)
    with without_chatter():
        folder, metrics = settings.train(data, Destination(arguments.out, arguments.overwrite))
    main = next(iter(metrics.models.values()))
    rows = [_row(name, result, is_control=result is not main) for name, result in metrics.models.items()]
    print(f"\nScores on {metrics.test_images:,} test {data.noun}")
    print_table([*rows, majority_row("model", main.majority_accuracy)])
    print()
    for name, result in metrics.models.items():
        if result.failed_to_train:
            print(
                f"{name} {FAILED}: it hardly beats chance on its own training {data.noun}. Try more --epochs."
            )
        elif result.test_accuracy_without_copies is not None:
            copies = f"copies of training {data.noun} ({metrics.test_copies:,})"
            print(f"Without {copies}, {name} has {percent(result.test_accuracy_without_copies)} right.")
    print(f"The model, metrics and plots are in {folder}")


def _row(name: str, result: Result, is_control: bool) -> dict[str, Any]:
    row = {
        "model": name,
        "parameters": f"{result.parameters:,}",
        "in circuits": f"{result.circuit_parameters:,}",
    }
    if is_control and result.failed_to_train:
        return row | {SCORES["test_accuracy"]: FAILED}
    return row | {"epoch kept": result.epoch} | score_cells(result)
