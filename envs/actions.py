"""The air-combat action spaces."""

import math
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from redair.envs.parts import Actions, Box, Choice
from redair.sim.autopilot import Steering
from redair.sim.controller import MemoryLayout, Team
from redair.sim.kernel import (
    Floats,
    Ints,
    Records,
    bearing,
    direction,
    lean_kernel,
    level_turn_rate,
    squared_distance,
)
from redair.sim.scene import Scene
from redair.sim.world import World

DEAD_BAND = 0.2
_AIM_AHEAD_S = 4.0
"""Autopilots ease off as they near the track, so a steady turn aims this far ahead."""
_LOAD_FACTORS = np.array([-4.0, -3.0, -2.0, 0.0, 2.0, 3.0, 4.0])
DETOURS_DEG = (0, 3, 6, 10, 14, 18, 23, 28, 34, 40, 47, 55, 65, 76, 90, 110, 135, 165)
DETOURS_RAD = np.radians(np.concatenate([-np.array(DETOURS_DEG[:0:-1]), DETOURS_DEG]))


_BY_STICK, _BY_DIRECTION, _BY_LOAD = range(3)


@lean_kernel
def _hold(entities: Records, members: Ints, targets: Ints, actions: Floats, manner: int, intents: Records) -> None:
    """Turn to a direction as fast as possible, or steadily at a signed g."""
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            aircraft, intent, load = entities[row, members[row, member]], intents[row, member], actions[row, member, 0]
            if manner == _BY_DIRECTION:
                rate, turn_rad = 0.0, direction(actions[row, member, 1], actions[row, member, 0])
            else:
                beyond = (min(abs(load), 1.0) - DEAD_BAND) * (1 / (1 - DEAD_BAND))
                size = (2 + 2 * beyond) * (beyond > 0) if manner == _BY_STICK else abs(load)
                rate = level_turn_rate(max(size, 1.0), aircraft.speed_mps)  # 0 at 1 g, which spares a branch.
                turn_rad = math.copysign(min(rate * _AIM_AHEAD_S, 3.0), load)
            intent.steering, intent.turn_rate_radps = Steering.FREE, rate
            intent.track_rad = aircraft.track_rad + turn_rad
            nearest, uid = math.inf, 0
            for column in range(targets.shape[1]):
                if targets[row, column] >= 0:
                    target = entities[row, targets[row, column]]
                    apart = squared_distance(aircraft, target)
                    nearest, uid = min(nearest, apart), uid + (target.uid - uid) * (apart < nearest)
            intent.target = uid


class _Talking(Actions):
    """Steering numbers, then a message that teammates observe at the next decision."""

    manner: ClassVar[int]

    message: Annotated[int, Field(ge=0, le=16)] = 0

    def memory(self) -> MemoryLayout:
        return {"message": np.dtype((np.float32, (self.message,)))} if self.message else {}

    def decode(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        numbers = np.ascontiguousarray(actions, np.float64)
        _hold(world.entities, team.members, scene.targets, numbers, self.manner, team.memory["intent"])
        if self.message:
            team.memory["message"][:] = actions[:, :, -self.message :]


class Turn(_Talking):
    """The paper's low level: straight on near 0, and beyond that 2 to 4 g, to the right when positive."""

    manner = _BY_STICK

    def space(self, scene: Scene) -> Box:
        return Box(1 + self.message)


class Track(_Talking):
    """The direction to fly in, as (ahead, right). Its length does not matter."""

    manner = _BY_DIRECTION

    def space(self, scene: Scene) -> Box:
        return Box(2 + self.message)


class TurnSteps(Actions):
    """The paper's discrete turns: 4, 3 or 2 g left, straight on, or 2, 3 or 4 g right."""

    def space(self, scene: Scene) -> Choice:
        return Choice(len(_LOAD_FACTORS))

    def decode(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        loads = _LOAD_FACTORS[np.asarray(actions, np.int64)]
        _hold(world.entities, team.members, scene.targets, loads[:, :, None].copy(), _BY_LOAD, team.memory["intent"])


class Target(Actions):
    """The paper's high level: a target for the autopilot to pursue."""

    def space(self, scene: Scene) -> Choice:
        return Choice(scene.targets.shape[1])

    def decode(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        _assign(world.entities, scene.targets, np.asarray(actions, np.int64), team.memory["intent"])


@lean_kernel
def _assign(entities: Records, targets: Ints, choices: Ints, intents: Records) -> None:
    for row in range(choices.shape[0]):
        for member in range(choices.shape[1]):
            slot = targets[row, choices[row, member] % targets.shape[1]]
            intents[row, member].steering = Steering.PURSUE
            intents[row, member].target = entities[row, slot].uid if slot >= 0 else 0


class Detour(Actions):
    """A track, as one of 35 angles from the bearing of the aircraft's goal."""

    def space(self, scene: Scene) -> Choice:
        return Choice(len(DETOURS_RAD))

    def decode(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        offsets_rad = DETOURS_RAD[np.asarray(actions, np.int64)]
        _aim_off(world.entities, team.members, scene.goals, offsets_rad, team.memory["intent"])


@lean_kernel
def _aim_off(entities: Records, members: Ints, goals: Ints, offsets_rad: Floats, intents: Records) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            aircraft, goal = entities[row, members[row, member]], entities[row, goals[row, member]]
            intents[row, member].track_rad = bearing(aircraft, goal) + offsets_rad[row, member]
