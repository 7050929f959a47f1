"""Everything that decides a training run. Importing this needs no NumPy, so `--help` is instant."""

from tfq_qnn.training.settings.common import ENCODER_NAMES, DataFormat, Settings, Simulation, circuit_text
from tfq_qnn.training.settings.families import FAMILIES, QCNNSettings, QuanvSettings, from_json
from tfq_qnn.training.settings.options import Options, flag
from tfq_qnn.training.settings.study import CONTROLS, Comparison

__all__ = [
    "CONTROLS",
    "ENCODER_NAMES",
    "FAMILIES",
    "Comparison",
    "DataFormat",
    "Options",
    "QCNNSettings",
    "QuanvSettings",
    "Settings",
    "Simulation",
    "circuit_text",
    "flag",
    "from_json",
]
