"""Fills Numba's cache: the default QCNN needs the planner, and each precision has its own kernel."""

import numpy as np

from tfq_qnn import QCNN

for dtype in ("float32", "float64"):
    QCNN(dtype=dtype)(np.zeros((1, 16)))
