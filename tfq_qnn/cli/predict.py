"""The `predict` command."""

from argparse import Namespace

from tfq_qnn.cli.flags import given
from tfq_qnn.cli.output import check_out_file, percent, print_table
from tfq_qnn.files import write_csv
from tfq_qnn.training.saved.model import SavedModel, probability_cells
from tfq_qnn.training.settings import DataFormat


def run(arguments: Namespace) -> None:
    """Prints the likeliest class of each image file, or of each row of features."""
    check_out_file(arguments)
    saved = SavedModel.load(arguments.model)
    classes = saved.class_names
    names, samples = saved.read(arguments.images, arguments.invert, **given(arguments, DataFormat))
    results = [
        ({"file": name, "class": classes[row.argmax()]}, row)
        for name, row in zip(names, saved.predict(samples), strict=True)
    ]
    if arguments.out is not None:
        write_csv(arguments.out, [cells | probability_cells(classes, row) for cells, row in results])
    print_table([cells | {"probability": percent(row.max())} for cells, row in results], text_columns=2)
