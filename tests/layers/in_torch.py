"""PyTorch's own ways to call a layer. `test_frameworks.py` runs this file with KERAS_BACKEND=torch."""

import copy

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

from tfq_qnn import QCNN, Quanv1D
from tfq_qnn.layers import PCA, Readout
from tfq_qnn.layers.framework import keras

X = torch.tensor(np.random.default_rng(0).random((6, 2), np.float32))


def module(seed=0):
    return torch.nn.Sequential(QCNN(2, conv="hur1", seed=seed), torch.nn.Linear(1, 1))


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


def with_every_weight(seed):
    pca, readout = PCA(2), Readout("ab", scale=1 + seed)
    pca.adapt(np.random.default_rng(seed).random((9, 2)))
    readout.build((None, 1))
    return torch.nn.Sequential(pca, QCNN(2, conv="hur1", seed=seed), readout)


def test_functional_call_uses_the_given_weights_and_then_the_layers_own():
    first, second = with_every_weight(0), with_every_weight(1)
    given = {name: each.detach().clone().requires_grad_() for name, each in first.named_parameters()}
    outputs, expected = torch.func.functional_call(second, given, X), first(X)
    assert torch.equal(outputs, expected)
    assert torch.equal(second(X), with_every_weight(1)(X))
    (outputs + expected)[:, 0].sum().backward()
    for name, each in first[1:].named_parameters():
        assert torch.equal(given[name].grad, each.grad)


def test_assigned_weights_run_train_and_are_those_that_keras_sees():
    first, second = with_every_weight(0), with_every_weight(1)
    second.load_state_dict(copy.deepcopy(first.state_dict()), assign=True)
    assert torch.equal(second(X), first(X))
    second(X)[:, 0].sum().backward()
    torch.optim.SGD(second.parameters(), 0.1).step()
    assert not torch.equal(second(X), first(X))
    assert torch.equal(copy.deepcopy(second)(X), second(X))


def test_weights_that_are_made_late_are_listed():
    layer = Quanv1D(encoder="angle", mix_channels=True)
    assert not list(layer.parameters())
    layer(X[None])
    (listed,) = torch.nn.Sequential(layer).parameters()
    assert listed is layer.weights[0].value


def test_a_loop_of_ones_own_applies_the_regulariser_and_the_constraint():
    layer = QCNN(2, conv="hur1", seed=0, regularizer=keras.regularizers.L2(0.5), constraint="unit_norm")
    (weights,) = layer.parameters()
    sum(layer.losses).backward()
    torch.testing.assert_close(weights.grad, weights)
    layer.set_weights([layer.constraint(weights)])
    assert weights.norm().item() == pytest.approx(1)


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
