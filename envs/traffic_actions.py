"""The air-traffic action spaces. Each sets the track of a clearance."""

import math

import numpy as np
from pydantic import Field

from redair.envs.parts import Actions, Box, Choice
from redair.sim.controller import Team
from redair.sim.kernel import Floats, Ints, Records, kernel
from redair.sim.scene import Scene
from redair.sim.traffic.airliner import turn_rate
from redair.sim.world import World


class Aim(Actions):
    """A track up to 90° either side of the direct one."""

    def space(self, scene: Scene) -> Box:
        return Box(1)

    def decode(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        clearances = team.memory["clearance"]
        clearances["track_rad"] = clearances["direct_rad"] + math.pi / 2 * np.clip(actions[:, :, 0], -1, 1)


class Stretch(Actions):
    """A track off the direct one, to the side that the mission picks. It is finest near 0°."""

    widest_deg: float = Field(default=100, gt=0, le=135)

    def space(self, scene: Scene) -> Box:
        return Box(1)

    def decode(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        clearances, share = team.memory["clearance"], ((1 + np.clip(actions[:, :, 0], -1, 1)) / 2) ** 2
        clearances["track_rad"] = clearances["direct_rad"] + clearances["side"] * math.radians(self.widest_deg) * share


class HeadingChange(Actions):
    """The thesis's: from the most that it can turn to the left in `step_s`, to the most to the right."""

    step_s: float = Field(default=15, gt=0, le=60)

    def space(self, scene: Scene) -> Box | Choice:
        return Box(1)

    def decode(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        shares = actions - 1.0 if actions.ndim == 2 else np.clip(actions[:, :, 0], -1, 1).astype(float)
        _change(world.entities, team.members, shares * self.step_s, team.memory["clearance"])


class LeftOrRight(HeadingChange):
    """The thesis's: left, straight on, or right."""

    step_s: float = Field(default=5, gt=0, le=60)

    def space(self, scene: Scene) -> Choice:
        return Choice(3)


@kernel
def _change(entities: Records, members: Ints, seconds: Floats, clearances: Records) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            aircraft = entities[row, members[row, member]]
            turn_rad = seconds[row, member] * turn_rate(aircraft, aircraft.speed_mps)
            clearances[row, member].track_rad = aircraft.track_rad + min(max(turn_rad, -3.0), 3.0)
