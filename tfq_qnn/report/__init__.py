"""Studies, their statistics, and one self-contained HTML page about them. Nothing is simulated."""

from tfq_qnn.report.page import Section, write_report
from tfq_qnn.report.statistics import summarise
from tfq_qnn.report.study import Result, Run, Study

__all__ = ["Result", "Run", "Section", "Study", "summarise", "write_report"]
