"""Networks over the grid of (aircraft, target) cells. All cells share weights."""

import torch
from pydantic import Field
from torch import Tensor, nn

from redair.agents.networks.interfaces import Architecture, Critic, Shapes
from redair.agents.networks.mlp import perceptron
from redair.envs.grid_observer import Cell
from redair.envs.parts import Choice
from redair.sim.errors import InputError

_ABSENT = -1e4
"""The logit of a target that is not there."""
_SHARPNESS = 4.0
_AIRCRAFT, _TARGETS = 0, 1
_SYMMETRIC = (Cell.AHEAD, Cell.RANGE, Cell.NEAR, Cell.NEAR_AHEAD, Cell.OPENING, Cell.SPEED)


def cells_first(grid: Tensor) -> Tensor:
    """(aircraft, targets, rows, numbers). Pooling and broadcasting then run over long contiguous spans."""
    return grid.permute(1, 2, 0, 3).contiguous()


def _number(grid: Tensor, cell: Cell, count: int = 1) -> Tensor:
    return grid[..., cell.value : cell.value + count]


class _Exchange(nn.Module):
    """Each cell hears the largest of its row and of its column. Absent cells stay 0, and so go unheard.

    With `heads`, each aircraft also spreads its attention over the targets, and a cell hears how much
    the other aircraft give to its target. A maximum alone cannot count.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.cell = nn.Linear(width, width, bias=False)
        self.row = nn.Linear(width, width)
        self.column = nn.Linear(width, width, bias=False)
        self.claim = nn.Linear(width, heads, bias=False) if heads else None
        self.rivals = nn.Linear(heads, width, bias=False) if heads else None

    def forward(self, cells: Tensor, present: Tensor, absent: Tensor) -> Tensor:
        row, column = cells.amax(_TARGETS, keepdim=True), cells.amax(_AIRCRAFT, keepdim=True)
        mixed: Tensor = self.cell(cells) + self.row(row) + self.column(column)
        if self.claim and self.rivals:
            claims = torch.softmax(_SHARPNESS * self.claim(cells) + absent, _TARGETS) * present
            mixed = mixed + self.rivals(claims.sum(_AIRCRAFT, keepdim=True) - claims)
        return torch.relu(cells + mixed * present)


class Trunk(nn.Module):
    def __init__(self, numbers: int, width: int, layers: int, heads: int = 0) -> None:
        super().__init__()
        self.embed = nn.Linear(numbers, width, bias=False)  # Cell.PRESENT carries the bias.
        self.exchanges = nn.ModuleList(_Exchange(width, heads) for _ in range(layers))

    def forward(self, grid: Tensor) -> tuple[Tensor, Tensor]:
        """The cells, and what to add to their logits so that absent ones get no attention."""
        present = _number(grid, Cell.PRESENT)
        cells, absent = torch.relu(self.embed(grid)), (1 - present) * _ABSENT
        for exchange in self.exchanges:
            cells = exchange(cells, present, absent)
        return cells, absent


class _Chooser(nn.Module):
    """A logit for each target."""

    def __init__(self, sizes: "Grid") -> None:
        super().__init__()
        self.trunk, self.logit = (
            Trunk(len(Cell), sizes.width, sizes.layers, sizes.heads),
            nn.Linear(sizes.width, 1, bias=False),
        )

    def weigh(self, grid: Tensor) -> Tensor:
        cells, absent = self.trunk(grid[..., : len(Cell)])
        logits: Tensor = self.logit(cells) + absent
        return logits

    def forward(self, observations: Tensor) -> Tensor:
        return self.weigh(cells_first(observations)).squeeze(-1).permute(2, 0, 1)


class _Steerer(_Chooser):
    """Each cell proposes a direction, turned aside from its bearing, and a message. The chooser weighs them.

    A proposal rests on one pair's geometry and the team's messages, so it holds for a team of any size.
    It is mirror-symmetric, and near the nose it cannot tell which side the target is on: it would
    learn to overcorrect, and chatter.
    """

    def __init__(self, sizes: "Grid", message: int) -> None:
        super().__init__(sizes)
        self.steering = perceptron([len(_SYMMETRIC) + 2 + message, sizes.width, sizes.width])
        self.aside = nn.Linear(sizes.width, 2, bias=False)
        nn.init.zeros_(self.aside.weight)
        self.message = nn.Linear(sizes.width, message) if message else None
        self.symmetric = nn.Buffer(torch.tensor(_SYMMETRIC))
        self.quarter_turn = nn.Buffer(torch.tensor([[0.0, 1.0], [-1.0, 0.0]]))

    def forward(self, observations: Tensor) -> Tensor:
        grid = cells_first(observations)
        crossing, bearings = _number(grid, Cell.CROSSING), _number(grid, Cell.AHEAD, 2)
        sided = torch.cat([crossing, _number(grid, Cell.RIGHT) * (1 - _number(grid, Cell.AHEAD))], dim=-1)
        numbers = [grid.index_select(-1, self.symmetric), sided * crossing]
        if self.message:
            said = grid[..., len(Cell) :]
            heard = (said.sum(_AIRCRAFT, keepdim=True) - said) / (1 + _number(grid, Cell.FLOWN).sum(_AIRCRAFT, True))
            numbers.append(heard)
        cells = torch.relu(self.steering(torch.cat(numbers, dim=-1)))
        aside = (self.aside(cells) * sided).sum(-1, keepdim=True)
        # Outnumbered, it attends more softly, and so flies between two targets instead of at each in turn.
        sharpness = _SHARPNESS * torch.exp(1.5 * _number(grid, Cell.ODDS).amin(_TARGETS, True).clamp(max=0))
        attention = torch.softmax(sharpness * self.weigh(grid), _TARGETS)
        actions = _unit((attention * _unit(bearings + aside * (bearings @ self.quarter_turn))).sum(_TARGETS))
        if self.message:
            actions = torch.cat([actions, torch.tanh((attention * self.message(cells)).sum(_TARGETS))], dim=-1)
        return actions.transpose(0, 1)


def _unit(directions: Tensor) -> Tensor:
    return directions / torch.sqrt((directions * directions).sum(-1, keepdim=True) + 1e-3)


class _GridCritic(Critic):
    """A value for each target. Actions enter as the direction flown, seen from each cell."""

    by_component = True

    def __init__(self, numbers: int, sizes: "Grid", chooses: bool, message: int) -> None:
        super().__init__()
        self.chooses, width = chooses, sizes.width
        self.trunk = Trunk(numbers, width, sizes.critic_layers)
        self.action = nn.Linear(4 + chooses + message, width, bias=False)
        self.acted = nn.Linear(width, width, bias=False)
        self.head = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1))
        self.slopes = nn.Linear(width, 4 + chooses + message)

    def encode(self, observations: Tensor) -> Tensor:
        encoded: Tensor = self.trunk(cells_first(observations))[0]
        return encoded

    def value(self, observations: Tensor, encoded: Tensor, actions: Tensor, others: Tensor) -> Tensor:
        present, flown, to_ahead, to_right = observations[..., :4].permute(3, 1, 2, 0).contiguous()
        if self.chooses:
            chosen = actions.permute(1, 2, 0)
            ahead, right = ((chosen * part).sum(_TARGETS, keepdim=True) for part in (to_ahead, to_right))
            extra = [chosen]
        else:
            ahead, right = _unit(actions[..., :2]).permute(2, 1, 0)[:, :, None]
            extra = list(actions[..., 2:].permute(2, 1, 0)[:, :, None])
        turn = torch.tanh(1.5 * right * torch.rsqrt(0.55 + 0.5 * ahead))  # Saturates as the aircraft does.
        seen = [ahead * to_ahead + right * to_right - 1, right * to_ahead - ahead * to_right, turn * to_right, turn]
        acted = torch.stack([part * flown for part in seen + extra], dim=-1)
        cells = torch.relu(self.acted(encoded) + self.action(acted))
        pooled = torch.cat([cells.amax(_AIRCRAFT), encoded.amax(_AIRCRAFT)], dim=-1)
        values = self.head(pooled).squeeze(-1) + (self.slopes(encoded) * acted).sum(_AIRCRAFT).sum(-1)
        by_target: Tensor = values * present.amax(_AIRCRAFT)
        return by_target.T[:, None]


class Grid(Architecture):
    width: int = Field(default=32, ge=1, le=1024)
    layers: int = Field(default=2, ge=0, le=16)
    critic_layers: int = Field(default=2, ge=0, le=16)
    heads: int = Field(default=0, ge=0, le=64)

    def actor(self, shapes: Shapes) -> nn.Module:
        message = self._sizes(shapes)[1]
        return _Chooser(self) if isinstance(shapes.space, Choice) else _Steerer(self, message)

    def critic(self, shapes: Shapes) -> Critic:
        numbers, message = self._sizes(shapes)
        return _GridCritic(numbers, self, isinstance(shapes.space, Choice), message)

    def _sizes(self, shapes: Shapes) -> tuple[int, int]:
        chooses = isinstance(shapes.space, Choice)
        if len(shapes.observation) != 3 or not (chooses or shapes.space.size >= 2):
            raise InputError("grid networks need the observer grid_v0, and the actions track_v0 or target_v0")
        return shapes.observation[-1], 0 if chooses else shapes.space.size - 2
