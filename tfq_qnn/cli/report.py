"""The `report` command, which needs no TensorFlow."""

from argparse import Namespace

from tfq_qnn.papers import report_sections
from tfq_qnn.report import write_report


def run(arguments: Namespace) -> None:
    """Writes the report of finished studies, from their stored results."""
    print(f"Wrote {write_report(arguments.folder, report_sections())}")
