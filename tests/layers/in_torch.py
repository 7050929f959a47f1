"""PyTorch's own ways to call a layer. `test_frameworks.py` runs this file with KERAS_BACKEND=torch."""

import copy

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

from tfq_qnn import QCNN

X = torch.tensor(np.random.default_rng(0).random((6, 2), np.float32))


def module(seed=0):
    return torch.nn.Sequential(QCNN(2, conv="hur1", seed=seed, name="qcnn"), torch.nn.Linear(1, 1))


def test_an_optimiser_made_before_the_first_call_trains_the_circuit():
    model = module()
    optimizer, start = torch.optim.SGD(model.parameters(), 0.1), model[0].get_weights()[0].copy()
    model(X).sum().backward()
    optimizer.step()
    slope = model[0].weights[0].value.grad.numpy()
    assert np.abs(slope).max() > 0.01
    np.testing.assert_allclose(model[0].get_weights()[0], start - 0.1 * slope, atol=1e-6)


def test_a_state_dict_restores_a_new_module(tmp_path):
    first, second = module(0), module(1)
    torch.save(first.state_dict(), tmp_path / "state.pt")
    second.load_state_dict(torch.load(tmp_path / "state.pt", weights_only=True))
    assert len(first.state_dict()) == 3
    assert torch.equal(second(X), first(X))


def test_a_deep_copy_is_equal_and_trains_apart():
    first = module()
    before, second = first(X), copy.deepcopy(first)
    assert torch.equal(second(X), before)
    with torch.no_grad():
        for parameter in second[0].parameters():
            parameter += 1
    assert torch.equal(first(X), before) and not torch.allclose(second(X), before)


def test_first_and_second_derivatives_in_float64():
    layer, x = QCNN(2, conv="hur1", dtype="float64", seed=0), X[:1].double().requires_grad_()
    assert torch.autograd.gradcheck(layer, x) and torch.autograd.gradgradcheck(layer, x)


def test_forward_mode_raises_and_is_not_zero():
    with torch.no_grad(), forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        module()(forward_ad.make_dual(X, torch.ones_like(X)))


def test_a_compiled_module_keeps_its_gradients_and_its_checks():
    model = module()
    compiled = torch.compile(model, backend="aot_eager")
    slopes = [torch.autograd.grad(each(X).sum(), list(model.parameters())) for each in (model, compiled)]
    torch.testing.assert_close(*slopes)
    with pytest.raises(ValueError, match="Divide 0-255 pixels"):
        compiled(255 * X)


@pytest.mark.filterwarnings("ignore")
def test_a_trace_holds_the_circuit_and_not_its_result():
    model = module()
    expected = model(1 - X)
    torch.testing.assert_close(torch.jit.trace(model, X, check_trace=False)(1 - X), expected)
