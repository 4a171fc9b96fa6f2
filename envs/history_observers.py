"""The paper's own observations: the last few steps, in the aircraft's body frame."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from redair.envs.parts import Observations, Observer
from redair.sim.controller import MemoryLayout, Team
from redair.sim.kernel import (
    Bools,
    Floats,
    Ints,
    Records,
    bearing,
    distance,
    inlined,
    lean_kernel,
    opposed,
    sine_and_cosine,
    wrap,
)
from redair.sim.scene import Scene
from redair.sim.world import Kind, World

SCALE_M = 50_000.0


class _History(Observer):
    steps: Annotated[int, Field(ge=1, le=64)]

    def _memory(self, width: int, extra: int) -> MemoryLayout:
        return {"history": np.dtype((np.float32, (self.steps * width + extra,))), "observed": np.dtype(bool)}


@inlined
def _age(history: Floats, width: int, observations: Floats) -> None:
    """The history comes newest first. One flat copy shifts every member's, and the latest step covers what spills."""
    for index in range(history.size - width):
        observations.flat[np.uint64(index + width)] = history.flat[np.uint64(index)]


@inlined
def _keep(observations: Floats, width: int, observed: Bools, history: Floats) -> None:
    for row in range(observed.shape[0]):
        for member in range(observed.shape[1]):
            if not observed[row, member]:  # The first step stands in for those before it.
                observed[row, member] = True
                for index in range(width, history.shape[2]):
                    observations[row, member, index] = observations[row, member, index - width]
    for index in range(history.size):
        history.flat[index] = observations.flat[index]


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
        (width, heard), observed, history = self._sizes(), team.memory["observed"], team.memory["history"]
        observations = np.empty(history.shape, np.float32)
        _positions(
            world.entities, scene.friends, scene.targets, self.aircraft - 1, width, observed, history, observations
        )
        if heard:
            rows, members = team.members.shape
            messages = np.zeros((rows, max(members, self.aircraft), self.message), np.float32)
            messages[:, :members] = 0 if self.muted else team.memory["message"]
            others = np.arange(self.aircraft - 1)
            speakers = others + (others >= np.arange(members)[:, None])
            observations[:, :, -heard:] = messages[:, speakers].reshape(rows, members, heard)
        return observations


@lean_kernel
def _positions(
    entities: Records,
    friends: Ints,
    targets: Ints,
    mates: int,
    width: int,
    observed: Bools,
    history: Floats,
    observations: Floats,
) -> None:
    _age(history, width, observations)
    for row in range(history.shape[0]):
        for member in range(history.shape[1]):
            aircraft = entities[row, friends[row, member]]
            sine, cosine = sine_and_cosine(aircraft.track_rad)
            sine, cosine = sine * (1 / SCALE_M), cosine * (1 / SCALE_M)
            for place in range(width // 2):
                if place < mates:
                    index = place + (place >= member)
                    slot = friends[row, index] if index < friends.shape[1] else -1
                else:
                    slot = targets[row, place - mates] if place - mates < targets.shape[1] else -1
                other = entities[row, slot] if slot >= 0 else aircraft
                east, north = other.east_m - aircraft.east_m, other.north_m - aircraft.north_m
                observations[row, member, 2 * place] = east * sine + north * cosine
                observations[row, member, 2 * place + 1] = east * cosine - north * sine
    _keep(observations, width, observed, history)


class BearingHistory(_History):
    """Section 4.2: relative bearing (over π) and range of the nearest threat and of the goal, then θ."""

    steps: Annotated[int, Field(ge=1, le=64)] = 8
    theta: bool = True
    """False for a policy with one fixed θ."""

    def memory(self) -> MemoryLayout:
        return self._memory(4, int(self.theta))

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        observations = np.empty(team.memory["history"].shape, np.float32)
        _bearings(
            world.entities, team.members, scene.goals, team.memory["observed"], team.memory["history"], observations
        )
        if self.theta:
            observations[:, :, -1] = team.preferences[:, :, 0]
        return observations


@lean_kernel
def _bearings(entities: Records, members: Ints, goals: Ints, observed: Bools, history: Floats, latest: Floats) -> None:
    _age(history, 4, latest)
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            aircraft, threat, nearest_m = entities[row, members[row, member]], -1, math.inf
            for slot in range(entities.shape[1]):
                other = entities[row, slot]
                if other.kind == Kind.THREAT and opposed(aircraft, other) and distance(aircraft, other) < nearest_m:
                    threat, nearest_m = slot, distance(aircraft, other)
            for place, slot in enumerate((threat, goals[row, member])):
                other = entities[row, slot] if slot >= 0 else aircraft
                off_nose_rad = wrap(bearing(aircraft, other) - aircraft.track_rad) if slot >= 0 else 0.0
                latest[row, member, 2 * place] = off_nose_rad / math.pi
                latest[row, member, 2 * place + 1] = distance(aircraft, other) / SCALE_M
    _keep(latest, 4, observed, history)
