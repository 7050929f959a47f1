"""The `qcnn` and `quanv` commands."""

from argparse import Namespace

from tfq_qnn.cli.output import percent, print_table
from tfq_qnn.cli.startup import without_chatter
from tfq_qnn.training.folders import Destination
from tfq_qnn.training.workflow import train


def run(arguments: Namespace) -> None:
    """Trains a model and prints its scores beside the baseline's."""
    settings, destination = arguments.settings, Destination(arguments.out, arguments.overwrite)
    if settings.family == "quanv" and settings.paper:
        from tfq_qnn.cli.quanv_paper import train_paper_quanv

        # It compiles the whole model, so XLA reports each input check that it drops.
        with without_chatter():
            folder, metrics = train_paper_quanv(settings, destination)
    else:
        folder, metrics = train(settings, destination)
    print()
    print_table(
        [
            {
                "model": name,
                "parameters": f"{model['parameters']:,}",
                "in circuits": f"{model['circuit_parameters']:,}",
                "epoch kept": model["epoch"],
                "validation accuracy": percent(model["validation_accuracy"]),
                f"test accuracy ({metrics['test_images']:,} images)": percent(model["test_accuracy"]),
            }
            for name, model in metrics["models"].items()
        ]
    )
    print(f"\nThe model, metrics and plots are in {folder}")
