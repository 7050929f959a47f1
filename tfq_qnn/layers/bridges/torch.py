"""The bridge to PyTorch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.autograd.forward_ad import unpack_dual

from ...engine import Computation
from .base import Backward, Bridge, Forward, Tensor, Tensors


class _LikeNumpy:
    """PyTorch, with NumPy's spelling where the two differ. New tensors go to `device`."""

    def __init__(self, device: Any) -> None:
        self.device = device

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)

    def asarray(self, values: Any, dtype: Any = None) -> Tensor:
        kind = dtype if isinstance(dtype, torch.dtype | None) else getattr(torch, np.dtype(dtype).name)
        return torch.as_tensor(
            values if torch.is_tensor(values) else np.array(values), dtype=kind, device=self.device
        )

    def arange(self, *bounds: int) -> Tensor:
        return torch.arange(*bounds, device=self.device)

    def transpose(self, array: Tensor, axes: Sequence[int]) -> Tensor:
        return array.permute(*axes)

    def take(self, array: Tensor, rows: Any, axis: int) -> Tensor:
        return array.index_select(axis, self.asarray(rows))

    def pad(self, array: Tensor, margins: Any, mode: str = "constant", constant_values: float = 0) -> Tensor:
        return torch.nn.functional.pad(
            array, [side for pair in margins[::-1] for side in pair], mode, constant_values
        )

    def imag(self, array: Tensor) -> Tensor:
        return array.imag if array.is_complex() else torch.zeros_like(array)


class _Rule(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, forward: Forward, backward: Backward, seed: Any, *arguments: Tensor) -> Any:
        context.rule, context.seed = backward, seed
        context.save_for_backward(*arguments)
        return tuple(forward(arguments, seed))

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> Any:
        needed = context.needs_input_grad[3:]
        wanted = tuple(i for i, is_needed in enumerate(needed) if is_needed)
        found = dict(
            zip(wanted, context.rule(context.saved_tensors, context.seed, upstream, wanted), strict=True)
        )
        return None, None, None, *(found.get(i) for i in range(len(needed)))


class Torch(Bridge):
    xp = _LikeNumpy(None)
    checks_under_jit = True

    def for_call(self, values: Tensor) -> Bridge:
        bridge = super().for_call(values)
        bridge.xp = _LikeNumpy(values.device)
        return bridge

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        with torch.autocast(a.device.type, enabled=False):
            return a @ b

    def binomial(self, seed: Any, stream: Any) -> Callable[[Tensor, Tensor], Tensor]:
        generator = torch.Generator(self.xp.device)
        generator.manual_seed(int(np.random.default_rng([*seed, int(stream)]).integers(2**63)))
        return lambda counts, chances: torch.binomial(counts, chances, generator)

    def untranslated(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`torch.compile` goes around the layer, which so keeps its runtime and its checks."""
        return torch.compiler.disable(function)

    def announce_weights(self, layer: Any) -> None:
        """Keras would wait for the first call, and an optimiser made before it would miss the weights."""
        layer._post_build()

    def tensor(self, values: Any, dtype: str) -> Tensor:
        converted = self.xp.asarray(getattr(values, "value", values))
        return converted if converted.is_complex() else converted.to(getattr(torch, dtype))

    def numpy(self, values: Tensor) -> np.ndarray | None:
        return None if values.is_meta or self._forbids_callbacks() else values.numpy(force=True)

    def attach(self, forward: Forward, backward: Backward, arguments: Tensors, seed: Any) -> Tensors:
        is_recorded = torch.is_grad_enabled() and any(argument.requires_grad for argument in arguments)
        # The rule refuses forward mode, whose tangents NumPy would drop without a word.
        if is_recorded or any(unpack_dual(argument).tangent is not None for argument in arguments):
            return _Rule.apply(forward, backward, seed, *arguments)
        return forward(arguments, seed)

    def vjp(
        self, function: Callable[[Tensor], Tensor], values: Tensor
    ) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        is_recording = torch.is_grad_enabled()
        with torch.enable_grad():
            source = values if values.requires_grad else values.detach().requires_grad_()
            result = function(source)

        def pull_back(slope: Tensor) -> Tensor:
            if not result.requires_grad:
                return torch.zeros_like(values)
            return torch.autograd.grad(
                result, source, slope, create_graph=is_recording, materialize_grads=True
            )[0]

        return result, pull_back

    def _evaluate(self, computation: Computation, arguments: Tensors, seed: Any) -> Tensors:
        if arguments[1].is_meta:  # Keras asks only for the shapes.
            rows = computation.rows(arguments[1].shape)
            kind = arguments[0].dtype
            return [
                torch.empty((rows, n) if each else n, dtype=kind, device="meta")
                for n, each in computation.outputs
            ]
        if self.as_graph:
            return computation.graph(self, arguments, seed)
        results = computation.native([argument.numpy(force=True) for argument in arguments], seed)
        return [torch.from_numpy(result).to(arguments[0].device) for result in results]

    def _is_accelerated(self, values: Tensor) -> bool:
        return values.device.type == "cuda"

    def _forbids_callbacks(self) -> bool:
        """A trace would take whatever passes through NumPy for a constant."""
        return torch.jit.is_tracing() or torch.compiler.is_compiling()


BRIDGE = Torch()
