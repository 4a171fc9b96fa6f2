"""A team's picture as a grid of (aircraft, target) pairs, in which order and numbers do not matter."""

import math
from enum import IntEnum
from typing import Annotated

import numpy as np
from pydantic import Field

from redair.envs.parts import Observations, Observer
from redair.sim.controller import Team
from redair.sim.kernel import Floats, Ints, Records, fastest_turn, inlined, kernel, sine_and_cosine
from redair.sim.scene import Scene
from redair.sim.world import Kind, World


class Cell(IntEnum):
    """The numbers in one cell, each scaled to about ±1. An aircraft's last message follows them."""

    PRESENT = 0
    FLOWN = 1
    """The network steers this aircraft: it is a member, and has no goal."""
    AHEAD = 2
    """Cosine of the target's bearing from the nose."""
    RIGHT = 3
    RANGE = 4
    NEAR = 5
    """1 overhead, and half at two turn radii."""
    NEAR_AHEAD = 6
    NEAR_RIGHT = 7
    OPENING = 8
    """The target's speed along the line of sight, over the aircraft's own speed."""
    CROSSING = 9
    SPEED = 10
    PATH = 11
    """Path length, turn included, less the means of its row and its column."""
    SQUARED_PATH = 12
    """The same of its square, over the spread of the whole grid."""
    BEHIND_OTHERS = 13
    """How much longer its path is than the shortest of any other aircraft to this target."""
    BEYOND_OTHERS = 14
    """How much longer than this aircraft's shortest to any other target."""
    REMOTE = 15
    """The target's mean distance from all aircraft, less the grid's."""
    ODDS = 16


class GridObserver(Observer):
    """(rows, aircraft, targets, numbers). Cells of an absent aircraft or target are all 0."""

    message: Annotated[int, Field(ge=0, le=16)] = 0
    muted: bool = False
    """Hear nothing but zeros."""

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        grid = np.zeros((*scene.friends.shape, scene.targets.shape[1], len(Cell) + self.message), np.float32)
        _fill(world.entities, scene.friends, scene.targets, scene.goals, grid)
        if self.message and not self.muted:
            ours = grid[:, : team.members.shape[1]]
            ours[..., len(Cell) :] = team.memory["message"][:, :, None] * ours[..., Cell.FLOWN, None]
        return grid

    def own_view(self, observation: Observations, member: int) -> Observations:
        return np.roll(observation, -member, axis=0)


@inlined
def squash(value: float) -> float:
    """Close to `value` near 0, and never beyond ±3, so that a far-off picture still looks familiar."""
    return value / (1 + abs(value) / 3)


@inlined
def _turn_detour(cosine: float) -> float:
    """α − sin α for a turn of α, in turn radii: what turning adds to a long path. Good to 0.02."""
    versine = 1 - cosine
    return versine * math.sqrt(max(versine, 0.0)) * (0.5 + versine**2 * (0.05 + 0.0256 * versine**2))


@kernel
def _fill(entities: Records, friends: Ints, targets: Ints, goals: Ints, grid: Floats) -> None:
    paths = np.empty((friends.shape[1], targets.shape[1]))
    sums = np.empty((friends.shape[1] + targets.shape[1], 4))
    row_sums, column_sums = sums[: friends.shape[1]], sums[friends.shape[1] :]
    velocities = np.zeros((targets.shape[1], 2))
    for row in range(friends.shape[0]):
        # Each holds the sum of paths, the sum of their squares, the shortest, and the next shortest.
        for line in range(len(sums)):
            sums[line, 0] = sums[line, 1] = 0.0
            sums[line, 2] = sums[line, 3] = 1e9
        n_friends = n_targets = 0
        for j in range(targets.shape[1]):
            target = entities[row, targets[row, j]]
            n_targets += targets[row, j] >= 0
            sine, cosine = sine_and_cosine(target.track_rad) if target.kind == Kind.AIRCRAFT else (0.0, 0.0)
            velocities[j, 0], velocities[j, 1] = target.speed_mps * sine, target.speed_mps * cosine
        total = total_squared = 0.0
        for i in range(friends.shape[1]):
            if friends[row, i] < 0:
                continue
            n_friends += 1
            aircraft = entities[row, friends[row, i]]
            sine, cosine = sine_and_cosine(aircraft.track_rad)
            speed = max(aircraft.speed_mps, 50.0)
            radius_km, slowness = speed / fastest_turn(aircraft) / 1000, 1 / speed
            for j in range(targets.shape[1]):
                if targets[row, j] < 0:
                    continue
                target = entities[row, targets[row, j]]
                east, north = (target.east_m - aircraft.east_m) * 1e-3, (target.north_m - aircraft.north_m) * 1e-3
                range_km = math.sqrt(east**2 + north**2) + 1e-6
                east, north = east * (1 / range_km), north * (1 / range_km)
                ahead, right = east * sine + north * cosine, east * cosine - north * sine
                near = 2 * radius_km / (2 * radius_km + range_km)
                grid[row, i, j, Cell.PRESENT.value] = 1
                grid[row, i, j, Cell.FLOWN.value] = i < goals.shape[1] and goals[row, i] < 0
                grid[row, i, j, Cell.AHEAD.value], grid[row, i, j, Cell.RIGHT.value] = ahead, right
                grid[row, i, j, Cell.RANGE.value] = squash(range_km * 0.025)
                grid[row, i, j, Cell.NEAR.value] = 2 * near
                grid[row, i, j, Cell.NEAR_AHEAD.value] = 4 * near * (1 - near) * ahead
                grid[row, i, j, Cell.NEAR_RIGHT.value] = 4 * near * (1 - near) * right
                opening = (velocities[j, 0] * east + velocities[j, 1] * north) * slowness
                crossing = (velocities[j, 0] * north - velocities[j, 1] * east) * slowness
                grid[row, i, j, Cell.OPENING.value] = min(max(opening, -2.0), 2.0)
                grid[row, i, j, Cell.CROSSING.value] = min(max(crossing, -2.0), 2.0)
                grid[row, i, j, Cell.SPEED.value] = min((speed - 250) * 0.01, 2.0)
                path = paths[i, j] = range_km + radius_km * _turn_detour(ahead) * (1 - near)
                total, total_squared = total + path, total_squared + path**2
                _tally(row_sums, i, path)
                _tally(column_sums, j, path)
        if n_friends == 0 or n_targets == 0:
            continue
        per_row, per_column, odds = 1 / n_targets, 1 / n_friends, math.log(n_friends / n_targets)
        mean, mean_squared, spread = total * per_row * per_column, total_squared * per_row * per_column, 0.0
        for i in range(friends.shape[1]):
            for j in range(targets.shape[1]):
                if friends[row, i] < 0 or targets[row, j] < 0:
                    continue
                path = paths[i, j]
                centred = path - row_sums[i, 0] * per_row - column_sums[j, 0] * per_column + mean
                squared = path**2 - row_sums[i, 1] * per_row - column_sums[j, 1] * per_column + mean_squared
                spread += squared**2
                rival = column_sums[j, 3] if path == column_sums[j, 2] else column_sums[j, 2]
                other = row_sums[i, 3] if path == row_sums[i, 2] else row_sums[i, 2]
                grid[row, i, j, Cell.PATH.value] = squash(centred * 0.2)
                grid[row, i, j, Cell.SQUARED_PATH.value] = squared
                grid[row, i, j, Cell.BEHIND_OTHERS.value] = 0.5 * squash((path - rival) * 0.25)
                grid[row, i, j, Cell.BEYOND_OTHERS.value] = 0.5 * squash((path - other) * 0.25)
                grid[row, i, j, Cell.REMOTE.value] = squash((column_sums[j, 0] * per_column - mean) * 0.1)
                grid[row, i, j, Cell.ODDS.value] = min(max(odds, -2.5), 2.5)
        scale = 1 / (math.sqrt(spread * per_row * per_column) + 30)
        for i in range(friends.shape[1]):
            for j in range(targets.shape[1]):
                grid[row, i, j, Cell.SQUARED_PATH.value] *= scale


@inlined
def _tally(sums: Floats, line: int, path: float) -> None:
    sums[line, 0] += path
    sums[line, 1] += path**2
    sums[line, 3] = min(sums[line, 3], max(sums[line, 2], path))
    sums[line, 2] = min(sums[line, 2], path)
