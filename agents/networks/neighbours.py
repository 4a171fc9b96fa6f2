"""Networks over an aircraft and its neighbours, which are max-pooled so that their number does not matter."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from redair.agents.networks.interfaces import Architecture, Critic, Shapes
from redair.agents.networks.mlp import perceptron
from redair.envs.parts import Box
from redair.envs.traffic_observers import TO_GO
from redair.sim.errors import InputError


def _present(observations: Tensor) -> Tensor:
    return observations[:, :, 0, :1]


class _Pool(nn.Module):
    """An aircraft's own numbers, then the largest of each feature over its neighbours."""

    def __init__(self, numbers: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.neighbour, self.size = perceptron([numbers, *hidden]), numbers + hidden[-1]

    def forward(self, observations: Tensor) -> Tensor:
        own, others = observations[:, :, 0], observations[:, :, 1:]
        return torch.cat([own, (torch.relu(self.neighbour(others)) * others[..., :1]).amax(dim=2)], dim=-1)


class _Bidirectional(nn.Module):
    """A recurrent layer along the aircraft, both ways, summed.

    In each direction the aircraft that are there come first, so padding reaches neither outputs nor gradients.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList(nn.RNN(width, width, nonlinearity="relu", batch_first=True) for _ in range(2))

    def forward(self, numbers: Tensor, present: Tensor, places: Tensor) -> Tensor:
        """`places` is (rows, aircraft), each from 0 to 1."""
        heard = torch.zeros_like(numbers)
        for layer, sign in zip(self.directions, (1, -1), strict=True):
            order = (sign * places - 4 * present[:, :, 0]).argsort(dim=1)[:, :, None]
            said = layer(numbers.gather(1, order.expand_as(numbers)))[0]
            heard = heard + said.gather(1, order.argsort(dim=1).expand_as(numbers))
        return heard * present


class _BicNet(nn.Module):
    def __init__(self, sizes: "BicNet", numbers: int, extra: int, outputs: int) -> None:
        super().__init__()
        self.sizes, self.pool = sizes, _Pool(numbers, sizes.neighbour)
        self.before = perceptron([self.pool.size + extra, *sizes.hidden])
        self.talk, self.after = _Bidirectional(sizes.hidden[-1]), nn.Linear(sizes.hidden[-1], outputs)
        self.after.weight.data *= 0.1

    def forward(self, observations: Tensor) -> Tensor:
        return torch.tanh(self.finish(observations, self.pool(observations)))

    def finish(self, observations: Tensor, pooled: Tensor) -> Tensor:
        present, own = _present(observations), torch.relu(self.before(pooled))
        places = observations[:, :, 0, TO_GO] if self.sizes.by_distance else 1 - 1 / (1 + present[:, :, 0].cumsum(1))
        heard = self.talk(own, present, places.clamp(0, 1))
        outputs: Tensor = self.after(heard + own if self.sizes.skip else heard) * present
        return outputs


class _BicNetCritic(Critic):
    """A value for each aircraft, whose gradient reaches every aircraft's action (the thesis's equation 6)."""

    def __init__(self, body: _BicNet) -> None:
        super().__init__()
        self.body = body

    def encode(self, observations: Tensor) -> Tensor:
        pooled: Tensor = self.body.pool(observations)
        return pooled

    def value(self, observations: Tensor, encoded: Tensor, actions: Tensor, others: Tensor) -> Tensor:
        return self.body.finish(observations, torch.cat([encoded, self.body.sizes.action_gain * actions], dim=-1))

    def presence(self, observations: Tensor) -> Tensor:
        return _present(observations)


class Pooled(Architecture):
    """Every aircraft runs the same weights, on its own observation alone."""

    neighbour: tuple[PositiveInt, ...] = Field(default=(32, 32), min_length=1)
    hidden: tuple[PositiveInt, ...] = Field(default=(64, 64), min_length=1)

    def actor(self, shapes: Shapes) -> nn.Module:
        body = self._body(shapes, shapes.space.size)
        return nn.Sequential(body, nn.Tanh()) if isinstance(shapes.space, Box) else body

    def state_value(self, shapes: Shapes) -> nn.Module:
        return self._body(shapes, 1)

    def _body(self, shapes: Shapes, outputs: int) -> nn.Module:
        pool = _Pool(self._numbers(shapes), self.neighbour)
        layers = perceptron([pool.size, *self.hidden, outputs])
        list(layers.parameters())[-2].data *= 0.1
        return nn.Sequential(pool, layers)

    def _numbers(self, shapes: Shapes) -> int:
        if len(shapes.observation) != 3:
            raise InputError("this network needs the observer neighbours_v0 or thesis_neighbours_v0")
        return shapes.observation[-1]


class BicNet(Pooled):
    """The bidirectionally coordinated network of Peng et al. (2017). The defaults are the thesis's table IV."""

    neighbour: tuple[PositiveInt, ...] = Field(default=(32,), min_length=1)
    hidden: tuple[PositiveInt, ...] = Field(default=(32,), min_length=1)
    by_distance: bool = False
    """Run the recurrent layer in order of distance to go, not in the picture's order."""
    skip: bool = False
    """Add the recurrent layer's input to its output."""
    action_gain: float = Field(default=1, gt=0)
    """What the critic multiplies actions by. Left small among its other inputs, their cost is learned as linear."""

    def actor(self, shapes: Shapes) -> nn.Module:
        if not isinstance(shapes.space, Box):
            raise InputError("bicnet needs continuous actions, such as aim_v0")
        return _BicNet(self, self._numbers(shapes), 0, shapes.space.size)

    def critic(self, shapes: Shapes) -> Critic:
        return _BicNetCritic(_BicNet(self, self._numbers(shapes), shapes.space.size, 1))
