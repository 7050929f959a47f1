"""One self-contained HTML page, with CSV and image files, from finished studies. Nothing is simulated."""

from tfq_qnn.report.page import write_report

__all__ = ["write_report"]
