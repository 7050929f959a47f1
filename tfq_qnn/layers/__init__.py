"""Keras layers. Importing this package registers them all with Keras's loader."""

from .base import QuantumLayer
from .circuit_layer import CircuitLayer
from .classical import PCA, Binarise, Greyscale, Readout, Resize
from .qcnn import QCNN
from .quanv import Quanv2D
from .saving import load_model

__all__ = [
    "PCA",
    "QCNN",
    "Binarise",
    "CircuitLayer",
    "Greyscale",
    "QuantumLayer",
    "Quanv2D",
    "Readout",
    "Resize",
    "load_model",
]
