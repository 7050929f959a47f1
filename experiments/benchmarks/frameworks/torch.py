"""Steps in eager PyTorch."""

from functools import cache
from types import SimpleNamespace

import torch

from ..timing import Steps, alternating
from . import LEARNING_RATE, TARGET

OPS = SimpleNamespace(
    constant=torch.as_tensor,
    complex=lambda array: array.to(torch.complex64),
    cos=torch.cos,
    sin=torch.sin,
    take=lambda array, indices: array[..., indices],
    unstack=torch.unbind,
)


def steps(model, weights, x):
    """`model` maps a batch to the outputs, with the parameter `weights`."""
    batch = alternating(x, lambda rows: torch.as_tensor(rows.copy()))
    optimiser = cache(lambda: torch.optim.Adam([weights], LEARNING_RATE))

    def gradient():
        values = model(batch())
        return values.detach().numpy(), torch.autograd.grad(values.sum(), weights)[0].numpy()

    def train():
        optimiser().zero_grad()
        loss = ((model(batch()) - TARGET) ** 2).mean()
        loss.backward()
        optimiser().step()
        return loss.item()

    return Steps(gradient, train)
