"""Networks over other grids of pairs than `grid_v0`'s: a contested raid's, and a team strike's."""

import torch
from pydantic import Field
from torch import Tensor, nn

from redair.agents.networks.grid import Trunk, cells_first
from redair.agents.networks.interfaces import Architecture, Shapes
from redair.agents.networks.mlp import perceptron
from redair.agents.networks.threats import Threats, Values
from redair.envs.parts import Choice
from redair.sim.errors import InputError


class _Options(nn.Module):
    """Several logits for each target."""

    def __init__(self, trunk: Trunk, width: int, options: int) -> None:
        super().__init__()
        self.trunk, self.hidden, self.logits = trunk, nn.Linear(width, width), nn.Linear(width, options)
        nn.init.zeros_(self.logits.weight)

    def forward(self, observations: Tensor) -> Tensor:
        cells, absent = self.trunk(cells_first(observations))
        logits: Tensor = self.logits(torch.relu(self.hidden(cells))) + absent
        return logits.permute(2, 0, 1, 3).flatten(2)


class _TeamValue(nn.Module):
    def __init__(self, trunk: Trunk, width: int) -> None:
        super().__init__()
        self.trunk, self.head = trunk, perceptron([2 * width, 2 * width, 1])

    def forward(self, observations: Tensor) -> Tensor:
        cells = self.trunk(cells_first(observations))[0]
        pooled = torch.cat([cells.amax(1).mean(0), cells.amax(0).mean(0)], dim=-1)
        value: Tensor = self.head(pooled)
        return value[:, None].expand(-1, observations.shape[1], -1)


class Options(Architecture):
    """For a grid whose cells start with 1 where they are present, and a choice of a target and a way to go for it."""

    width: int = Field(default=48, ge=1, le=1024)
    layers: int = Field(default=2, ge=0, le=16)
    heads: int = Field(default=2, ge=0, le=64)

    def actor(self, shapes: Shapes) -> nn.Module:
        return _Options(self._trunk(shapes, self.heads), self.width, shapes.space.size // shapes.observation[1])

    def state_value(self, shapes: Shapes) -> nn.Module:
        return _TeamValue(self._trunk(shapes, 0), self.width)

    def _trunk(self, shapes: Shapes, heads: int) -> Trunk:
        if len(shapes.observation) != 3 or not isinstance(shapes.space, Choice):
            raise InputError("options networks need the observer raid_v0 or guard_v0, with approach_v0 or meet_v0")
        return Trunk(shapes.observation[-1], self.width, self.layers, heads)


class Striker(Values):
    """The pilot values the way to every target. A grid over those values scores the pairs."""

    def __init__(self, sizes: "Strikers") -> None:
        super().__init__(sizes.width, sizes.threat_width)
        self.trunk = Trunk(8, sizes.grid_width, sizes.layers, sizes.heads)
        self.score = nn.Linear(sizes.grid_width, 1, bias=False)

    def appraise(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The pilot's action values, and each cell's presence, cost, the share of that due to threats, and turn."""
        values = super().forward(observations[..., 2:].flatten(1, 2))
        values = values.reshape(observations.shape[0], observations.shape[1], observations.shape[2], -1)
        present, theta, distance, _, ahead = observations[..., :5].unbind(-1)
        excess = (-values.amax(-1) / 8).clamp(min=0)  # Both it and the distance are now in units of 80 km.
        return values, torch.stack(
            [present, theta * (distance + excess), excess / (distance + excess + 0.01), ahead], -1
        )

    def weigh(self, appraisals: Tensor) -> Tensor:
        """(rows, aircraft, targets) scores."""
        present, cost, share, ahead = cells_first(appraisals).split(1, dim=-1)  # type: ignore[no-untyped-call]
        barred = cost + 1e3 * (1 - present)
        over_row = barred - barred.amin(1, keepdim=True)
        over_column = over_row - (over_row + 1e3 * (1 - present)).amin(0, keepdim=True)
        gaps = [torch.log1p(2 * scale * each.clamp(0, 20)) / 2 for each in (over_row, over_column) for scale in (6, 40)]
        cells, absent = self.trunk(torch.cat([present, torch.log1p(cost), share, ahead, *gaps], dim=-1) * present)
        scores: Tensor = self.score(cells) + absent
        return scores.squeeze(-1).permute(2, 0, 1)

    def forward(self, observations: Tensor) -> Tensor:
        values, appraisals = self.appraise(observations)
        return torch.cat([torch.log_softmax(self.weigh(appraisals), -1)[..., None], values], dim=-1).flatten(2)


class Strikers(Threats):
    grid_width: int = Field(default=48, ge=1, le=1024)
    layers: int = Field(default=4, ge=0, le=16)
    heads: int = Field(default=4, ge=0, le=64)

    def actor(self, shapes: Shapes) -> nn.Module:
        if len(shapes.observation) != 3:
            raise InputError("strikers networks need the observer pairs_v0 and the actions allot_v0")
        return Striker(self)
