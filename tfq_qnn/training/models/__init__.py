"""Turns settings into Keras layers: the quantum model, and a classical network to match it."""

from tfq_qnn.training.models.classifier import Classifier, apply_layers, count_parameters
from tfq_qnn.training.models.inputs import classical_preprocessing, preprocessing
from tfq_qnn.training.models.networks import build, build_baseline

__all__ = [
    "Classifier",
    "apply_layers",
    "build",
    "build_baseline",
    "classical_preprocessing",
    "count_parameters",
    "preprocessing",
]
