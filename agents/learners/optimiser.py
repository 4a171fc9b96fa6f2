"""One step down a loss, and a target network's step after its online one."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

_ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
}
_RMSPROP: dict[str, Any] = {"alpha": 0.9, "eps": 1e-8, "weight_decay": 0, "momentum": 0, "centered": False}


class Optimiser:
    """Adam, or RMSprop, with clipped gradients.

    It calls torch's functions, because on a small network their classes' bookkeeping takes longer than the step.
    """

    def __init__(
        self, network: nn.Module, learning_rate: float, decay: bool, clip: float = 1.0, rmsprop: bool = False
    ) -> None:
        self._parameters: list[Tensor] = [each for each in network.parameters() if each.requires_grad]
        self._learning_rate, self._decay, self._clip, self._rmsprop = learning_rate, decay, clip, rmsprop
        self._means, self._squares = ([torch.zeros_like(each) for each in self._parameters] for _ in range(2))
        self._fused = not rmsprop and (self._parameters[0].is_cpu or self._parameters[0].is_cuda)
        self._steps = [torch.zeros(()) for _ in self._parameters]
        if self._fused:
            self._steps = [torch.zeros((), device=self._parameters[0].device)] * len(self._parameters)

    def descend(self, loss: Tensor, progress: float) -> None:
        gradients = [each.contiguous() for each in torch.autograd.grad(loss, self._parameters, materialize_grads=True)]
        excess = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients))).div_(self._clip).clamp_(min=1)
        self._step(gradients, excess, self._learning_rate * (1 - progress * self._decay))

    @torch.no_grad()
    def _step(self, gradients: list[Tensor], excess: Tensor, rate: float) -> None:
        parameters, means, squares, steps = self._parameters, self._means, self._squares, self._steps
        if self._fused:
            steps[0].add_(1)
            torch._fused_adam_(parameters, gradients, means, squares, [], steps, lr=rate, grad_scale=excess, **_ADAM)
        elif self._rmsprop:
            rmsprop(parameters, [each / excess for each in gradients], squares, [], [], steps, lr=rate, **_RMSPROP)
        else:
            adam(parameters, [each / excess for each in gradients], means, squares, [], steps, lr=rate, **_ADAM)


class Follower:
    """Polyak averaging."""

    def __init__(self, target: nn.Module, online: nn.Module) -> None:
        self._target: list[Tensor] = list(target.parameters())
        self._online: list[Tensor] = list(online.parameters())

    @torch.no_grad()
    def follow(self, rate: float) -> None:
        torch._foreach_lerp_(self._target, self._online, rate)
