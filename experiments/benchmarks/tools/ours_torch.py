"""Our layers under PyTorch."""

import torch

import tfq_qnn.layers  # noqa: F401  (Imports are not part of the time to the first gradient.)

from ..cases import CASES
from ..frameworks.torch import steps
from ..timing import timed
from .ours_keras import time_interfaces


@timed
def plain(problem):
    case = CASES[problem.case]
    layer = case.layer(problem.weights)
    return steps(layer, layer.angles.value, case.batch())


def _eager_gradient(model, x):
    return torch.autograd.grad(model(x).sum(), [weight.value for weight in model.trainable_weights])


def interfaces(problem, times):
    return time_interfaces(problem, times, _eager_gradient)
