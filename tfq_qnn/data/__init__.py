"""Data sets of images, features or quantum states, as NumPy arrays. See docs/data.md for the formats."""

from tfq_qnn.data.chains import GroundStates, spin_chain
from tfq_qnn.data.dataset import Dataset, Split, fingerprints
from tfq_qnn.data.features import Scaling
from tfq_qnn.data.images import read_images
from tfq_qnn.data.loading import load, load_full_mnist
from tfq_qnn.data.npz import read_states
from tfq_qnn.data.phases import cluster_boundaries
from tfq_qnn.data.states import marginals
from tfq_qnn.data.table import read_features

__all__ = [
    "Dataset",
    "GroundStates",
    "Scaling",
    "Split",
    "cluster_boundaries",
    "fingerprints",
    "load",
    "load_full_mnist",
    "marginals",
    "read_features",
    "read_images",
    "read_states",
    "spin_chain",
]
