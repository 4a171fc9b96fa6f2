"""Plain multilayer perceptrons, as in the paper."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, cast

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from redair.agents.networks.interfaces import Architecture, Critic, Shapes
from redair.envs.parts import Box
from redair.sim.errors import InputError


class _StackedLinear(nn.Module):
    """A layer for each aircraft, run as one batched product. Extra aircraft reuse them in turn."""

    def __init__(self, copies: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(copies, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(copies, 1, outputs).uniform_(-bound, bound))

    def forward(self, numbers: Tensor) -> Tensor:
        own = torch.arange(numbers.shape[1], device=numbers.device) % self.weight.shape[0]
        weight, bias = self.weight.index_select(0, own), self.bias.index_select(0, own)
        return (numbers.transpose(0, 1) @ weight + bias).transpose(0, 1)


class _Perceptron(nn.Sequential):
    """Linear layers with ReLUs between. On a flat batch they need no reshaping, and each ReLU can work in place."""

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__(*layers)
        self._linears: list[dict[str, Any]] = [layer._parameters for layer in layers[::2]]

    def forward(self, numbers: Tensor) -> Tensor:
        if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
            return cast(Tensor, super().forward(numbers))  # type: ignore[no-untyped-call]
        flat = numbers.reshape(-1, numbers.shape[-1])
        *hidden, last = self._linears
        for layer in hidden:
            flat = functional.linear(flat, layer["weight"], layer["bias"]).relu_()
        flat = functional.linear(flat, last["weight"], last["bias"])
        return flat.view(*numbers.shape[:-1], flat.shape[1])


class _StackedPerceptron(nn.Sequential):
    """With aircraft first throughout, each layer is one product and one ReLU in place."""

    def forward(self, numbers: Tensor) -> Tensor:
        if torch.jit.is_tracing() or numbers.shape[1] != len(self._layers[0].weight):  # type: ignore[attr-defined, no-untyped-call]
            return cast(Tensor, super().forward(numbers))  # type: ignore[no-untyped-call]
        return self.of_parts(numbers)

    def of_parts(self, *parts: Tensor) -> Tensor:
        """As if they were joined on their last axis. That spares a copy, and the gradient of a part that needs none."""
        first, *rest = self._layers
        numbers: Tensor = first.bias
        for part, end in zip(parts, accumulate(part.shape[2] for part in parts), strict=True):
            weight = first.weight[:, end - part.shape[2] : end] if len(parts) > 1 else first.weight
            numbers = torch.baddbmm(numbers, part.transpose(0, 1), weight)
        for layer in rest:
            if layer.bias.shape[2] == 1:  # A batched product with one output takes three times as long as this.
                numbers = (numbers.relu_() * layer.weight.transpose(1, 2)).sum(-1, True) + layer.bias
            else:
                numbers = torch.baddbmm(layer.bias, numbers.relu_(), layer.weight)
        return numbers.transpose(0, 1)

    @property
    def _layers(self) -> list[_StackedLinear]:
        return cast(list[_StackedLinear], list(self)[::2])


def perceptron(sizes: Sequence[int], copies: int = 1) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs) if copies == 1 else _StackedLinear(copies, inputs, outputs), nn.ReLU()]
    return (_Perceptron if copies == 1 else _StackedPerceptron)(*layers[:-1])


class _MlpCritic(Critic):
    """A value for each aircraft, of every observation and every action."""

    def __init__(self, body: nn.Module, aircraft: int, shared: bool) -> None:
        super().__init__()
        self.body = body
        # A shared critic knows whose value it gives because that aircraft comes first.
        shifts = torch.arange(aircraft)[:, None] * shared
        self.order = nn.Buffer((torch.arange(aircraft) + shifts) % aircraft)
        self.own = nn.Buffer((self.order == torch.arange(aircraft)[:, None])[..., None])

    def encode(self, observations: Tensor) -> Tensor:
        if isinstance(self.body, _StackedPerceptron):
            return observations.flatten(1)[:, None].expand(-1, len(self.order), -1)
        return observations.index_select(1, self.order.flatten()).view(*observations.shape[:2], -1)

    def value(self, observations: Tensor, encoded: Tensor, actions: Tensor, others: Tensor) -> Tensor:
        joint = torch.where(self.own, actions[:, :, None], others[:, self.order])
        if isinstance(self.body, _StackedPerceptron):
            return self.body.of_parts(encoded, joint.flatten(2))
        values: Tensor = self.body(torch.cat([encoded, joint.flatten(2)], dim=-1))
        return values


class _TeamCritic(Critic):
    """One value for the team, of every observation and every action."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body

    def value(self, observations: Tensor, encoded: Tensor, actions: Tensor, others: Tensor) -> Tensor:
        values: Tensor = self.body(torch.cat([observations.flatten(1), actions.flatten(1)], dim=-1))
        return values[:, None]


class _Duelling(nn.Module):
    """Q = V + A − mean A (Wang et al., 2016)."""

    def __init__(self, value: nn.Module, advantage: nn.Module) -> None:
        super().__init__()
        self.value, self.advantage = value, advantage

    def forward(self, observations: Tensor) -> Tensor:
        value: Tensor = self.value(observations)
        advantages: Tensor = self.advantage(observations)
        return value + advantages - advantages.mean(dim=-1, keepdim=True)


class _Masked(nn.Module):
    def __init__(self, body: nn.Module, choices: int) -> None:
        super().__init__()
        self.body, self.choices = body, choices

    def forward(self, observations: Tensor) -> Tensor:
        return torch.where(observations[..., -self.choices :] > 0, self.body(observations), -1e9)


class Mlp(Architecture):
    hidden: tuple[PositiveInt, ...] = (64, 64)
    shared: bool = True
    """False gives each aircraft weights of its own."""
    team_value: bool = False
    """The critic gives one value for the team, and not one for each aircraft. The team must share its reward."""
    duelling: bool = False
    """Action values are the sum of two perceptrons: one for the state's value, and one for the advantages."""
    masked: bool = False
    """The observation ends with 1 for each legal choice, and no other can be chosen."""

    def actor(self, shapes: Shapes) -> nn.Module:
        body = self.values(shapes)
        return nn.Sequential(body, nn.Tanh()) if isinstance(shapes.space, Box) else body

    def critic(self, shapes: Shapes) -> Critic:
        aircraft, numbers = self._sizes(shapes)
        sizes = [aircraft * (numbers + shapes.space.size), *self.hidden, 1]
        if self.team_value:
            return _TeamCritic(perceptron(sizes))
        return _MlpCritic(perceptron(sizes, 1 if self.shared else aircraft), aircraft, self.shared)

    def values(self, shapes: Shapes) -> nn.Module:
        body = self._body(shapes, shapes.space.size)
        body = _Duelling(self.state_value(shapes), body) if self.duelling else body
        return _Masked(body, shapes.space.size) if self.masked else body

    def state_value(self, shapes: Shapes) -> nn.Module:
        return self._body(shapes, 1)

    def _body(self, shapes: Shapes, outputs: int) -> nn.Module:
        aircraft, numbers = self._sizes(shapes)
        return perceptron([numbers, *self.hidden, outputs], 1 if self.shared else aircraft)

    def _sizes(self, shapes: Shapes) -> tuple[int, int]:
        if len(shapes.observation) != 2:
            raise InputError("mlp networks need an observer that gives each aircraft one vector")
        return shapes.observation[0], shapes.observation[1]
