"""Image data sets from files or by name, as NumPy arrays. See docs/data.md for the formats."""

from tfq_qnn.data.dataset import Dataset, Split
from tfq_qnn.data.images import read_images
from tfq_qnn.data.loading import load, load_full_mnist

__all__ = ["Dataset", "Split", "load", "load_full_mnist", "read_images"]
