"""A duelling action-value network for the threat observer."""

import torch
from pydantic import Field
from torch import Tensor, nn

from redair.agents.networks.interfaces import Architecture, Shapes
from redair.agents.networks.mlp import perceptron
from redair.envs.actions import DETOURS_RAD
from redair.envs.threat_observer import (
    OWN_NUMBERS,
    OWN_SIDEWAYS,
    RAY_NUMBERS,
    RAYS,
    THREAT_NUMBERS,
    THREAT_SIDEWAYS,
    THREATS,
)
from redair.sim.errors import InputError

_PARTS = [OWN_NUMBERS, THREATS * THREAT_NUMBERS, RAYS * RAY_NUMBERS]
_HARMONICS = 6


def _mirror() -> tuple[Tensor, Tensor]:
    """The order and the signs that reflect an observation about the line to the goal."""
    own, threat = torch.ones(OWN_NUMBERS), torch.ones(THREAT_NUMBERS)
    own[list(OWN_SIDEWAYS)] = threat[list(THREAT_SIDEWAYS)] = -1
    order = torch.arange(sum(_PARTS))
    order[-_PARTS[2] :] = order[-_PARTS[2] :].reshape(RAYS, -1).flip(0).flatten()
    return order, torch.cat([own, threat.repeat(THREATS), torch.ones(_PARTS[2])])


class Values(nn.Module):
    """Threats share an encoder and are pooled. Advantages are a short Fourier series in the angle flown,
    so neighbouring tracks have neighbouring values, and the choice between them does not flicker.

    The picture is mirrored to put the first threat on the right, which halves what there is to learn.
    """

    def __init__(self, width: int, threat_width: int) -> None:
        super().__init__()
        self.threat = perceptron([THREAT_NUMBERS, threat_width, threat_width])
        self.body = perceptron([OWN_NUMBERS + 2 * threat_width + _PARTS[2], width, width, width])
        self.head = nn.Linear(width, 1 + 2 * _HARMONICS)
        self.scale = nn.Linear(width, 1)  # Values deep in a threat are a thousand times those in the clear.
        orders = torch.arange(1, _HARMONICS + 1)[:, None]
        angles = orders * torch.tensor(DETOURS_RAD, dtype=torch.float32)
        waves = torch.cat([torch.cos(angles) - 1, torch.sin(angles)]) / torch.cat([orders, orders]) ** 1.5
        self.basis = nn.Buffer(torch.cat([torch.ones(1, RAYS), waves]))
        self.mirrored, self.signs = map(nn.Buffer, _mirror())

    def forward(self, observations: Tensor) -> Tensor:
        rows = observations.reshape(-1, sum(_PARTS))
        on_left = (rows[:, OWN_NUMBERS + THREAT_SIDEWAYS[0], None] < 0).float()
        rows = rows + on_left * (rows[:, self.mirrored] * self.signs - rows)
        own, threats, rays = rows.split(_PARTS, dim=-1)  # type: ignore[no-untyped-call]
        threats = threats.reshape(-1, THREATS, THREAT_NUMBERS)
        encoded = torch.relu(self.threat(threats)) * threats[..., :1]
        joined = torch.cat([own, encoded.sum(dim=1), encoded.amax(dim=1), rays], dim=-1)
        features = torch.relu(self.body(joined))
        values: Tensor = (self.head(features) * torch.exp(self.scale(features).clamp(max=6))) @ self.basis
        values = values + on_left * (values.flip(1) - values)
        return values.reshape(-1, observations.shape[1], RAYS)


class Threats(Architecture):
    width: int = Field(default=128, ge=1, le=4096)
    threat_width: int = Field(default=32, ge=1, le=1024)

    def values(self, shapes: Shapes) -> nn.Module:
        if shapes.observation[1:] != (sum(_PARTS),) or shapes.space.size != RAYS:
            raise InputError("threats networks need the observer threats_v0 and the actions detour_v0")
        return Values(self.width, self.threat_width)
