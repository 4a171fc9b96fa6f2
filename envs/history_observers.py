"""The paper's own observations: the last few steps, in the aircraft's body frame."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from redair.envs.parts import Observations, Observer
from redair.sim.controller import MemoryLayout, Team
from redair.sim.kernel import Floats, Ints, Records, bearing, distance, kernel, opposed, sine_and_cosine, wrap
from redair.sim.scene import Scene
from redair.sim.world import Kind, World

SCALE_M = 50_000.0


class _History(Observer):
    steps: Annotated[int, Field(ge=1, le=64)]

    def _memory(self, width: int, extra: int) -> MemoryLayout:
        return {"history": np.dtype((np.float32, (self.steps * width + extra,))), "observed": np.dtype(bool)}

    def _extend(self, team: Team, latest: Floats) -> Observations:
        """The history, newest first. The caller fills the `extra` numbers after it."""
        history, width = team.memory["history"], latest.shape[2]
        observations = np.empty(history.shape, np.float32)
        # One flat copy shifts every member's history. What spills into the next member is written over.
        observations.reshape(-1)[width:] = history.reshape(-1)[:-width]
        _begin(latest, team.memory["observed"], observations)
        history[:] = observations
        return observations


@kernel
def _begin(latest: Floats, observed: np.ndarray, observations: Floats) -> None:
    width = latest.shape[2]
    for row in range(observations.shape[0]):
        for member in range(observations.shape[1]):
            if not observed[row, member]:  # The first step stands in for those before it.
                observed[row, member] = True
                for index in range(observations.shape[2]):
                    observations[row, member, index] = latest[row, member, index % width]
            for index in range(width):
                observations[row, member, index] = latest[row, member, index]


class PositionHistory(_History):
    """Section 4.1: (ahead, right) of each teammate and each target, then the teammates' messages.

    It has room for a fixed number of each. Any beyond that go unseen, and missing ones read 0.
    """

    steps: Annotated[int, Field(ge=1, le=64)] = 4
    aircraft: Annotated[int, Field(ge=1, le=64)] = 3
    targets: Annotated[int, Field(ge=1, le=64)] = 3
    message: Annotated[int, Field(ge=0, le=16)] = 0
    muted: bool = False

    def _sizes(self) -> tuple[int, int]:
        """How many numbers one step has, and how many are heard."""
        return 2 * (self.aircraft - 1 + self.targets), self.message * (self.aircraft - 1)

    def memory(self) -> MemoryLayout:
        return self._memory(*self._sizes())

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        rows, members = team.members.shape
        width, heard = self._sizes()
        latest = np.zeros((rows, members, width), np.float32)
        _positions(world.entities, scene.friends, scene.targets, self.aircraft - 1, latest)
        observations = self._extend(team, latest)
        if heard:
            messages = np.zeros((rows, max(members, self.aircraft), self.message), np.float32)
            messages[:, :members] = 0 if self.muted else team.memory["message"]
            others = np.arange(self.aircraft - 1)
            speakers = others + (others >= np.arange(members)[:, None])
            observations[:, :, -heard:] = messages[:, speakers].reshape(rows, members, heard)
        return observations


@kernel
def _positions(entities: Records, friends: Ints, targets: Ints, mates: int, latest: Floats) -> None:
    for row in range(latest.shape[0]):
        for member in range(latest.shape[1]):
            aircraft = entities[row, friends[row, member]]
            sine, cosine = sine_and_cosine(aircraft.track_rad)
            sine, cosine = sine * (1 / SCALE_M), cosine * (1 / SCALE_M)
            for place in range(latest.shape[2] // 2):
                if place < mates:
                    index = place + (place >= member)
                    slot = friends[row, index] if index < friends.shape[1] else -1
                else:
                    slot = targets[row, place - mates] if place - mates < targets.shape[1] else -1
                if slot >= 0:
                    other = entities[row, slot]
                    east, north = other.east_m - aircraft.east_m, other.north_m - aircraft.north_m
                    latest[row, member, 2 * place] = east * sine + north * cosine
                    latest[row, member, 2 * place + 1] = east * cosine - north * sine


class BearingHistory(_History):
    """Section 4.2: relative bearing (over π) and range of the nearest threat and of the goal, then θ."""

    steps: Annotated[int, Field(ge=1, le=64)] = 8
    theta: bool = True
    """False for a policy with one fixed θ."""

    def memory(self) -> MemoryLayout:
        return self._memory(4, int(self.theta))

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        latest = np.zeros((*team.members.shape, 4), np.float32)
        _bearings(world.entities, team.members, scene.goals, latest)
        observations = self._extend(team, latest)
        if self.theta:
            observations[:, :, -1] = team.preferences[:, :, 0]
        return observations


@kernel
def _bearings(entities: Records, members: Ints, goals: Ints, latest: Floats) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            aircraft, threat, nearest_m = entities[row, members[row, member]], -1, math.inf
            for slot in range(entities.shape[1]):
                other = entities[row, slot]
                if other.kind == Kind.THREAT and opposed(aircraft, other) and distance(aircraft, other) < nearest_m:
                    threat, nearest_m = slot, distance(aircraft, other)
            for place, slot in enumerate((threat, goals[row, member])):
                if slot >= 0:
                    other = entities[row, slot]
                    latest[row, member, 2 * place] = wrap(bearing(aircraft, other) - aircraft.track_rad) / math.pi
                    latest[row, member, 2 * place + 1] = distance(aircraft, other) / SCALE_M
