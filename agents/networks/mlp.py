"""Plain multilayer perceptrons, as in the paper."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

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


def perceptron(sizes: Sequence[int], copies: int = 1) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs) if copies == 1 else _StackedLinear(copies, inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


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
        return observations[:, self.order].flatten(2)

    def value(self, observations: Tensor, encoded: Tensor, actions: Tensor, others: Tensor) -> Tensor:
        joint = torch.where(self.own, actions[:, :, None], others[:, self.order])
        values: Tensor = self.body(torch.cat([encoded, joint.flatten(2)], dim=-1))
        return values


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
