"""The defenders' side of a contested defense. They know only where a raider is and how it flies."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from redair.envs.grid_observer import squash
from redair.envs.missions import Defense
from redair.envs.parts import Actions, Choice, Observations, Observer
from redair.sim.autopilot import Steering
from redair.sim.controller import Profile, Relation, Sight, Team
from redair.sim.kernel import Floats, Ints, Records, bearing, distance, inlined, kernel, opposed, sine_and_cosine
from redair.sim.scene import Scene
from redair.sim.world import Kind, World

WAYS = 4
"""Of meeting a raider: cut it off, pursue it, block its way to an asset, or fall back on that asset."""
_NUMBERS = 17


class Guard(Defense):
    """Keep raiders from the side's assets."""

    waits_below_km = math.inf

    def profile(self, summary: str, decision_period_s: float) -> Profile:
        profile = super().profile(summary, decision_period_s)
        sees = (*profile.sees, Sight(Kind.ASSET, Relation.ANY))
        return replace(profile, sees=sees, needs=(self.need, "assets to guard"))

    def survey(self, world: World, team: Team) -> Scene:
        return super().survey(world, team).widened(int(self.targets[1]))


@kernel
def _threatened(entities: Records, row: int, slot: int) -> int:
    """The asset that a raider could reach soonest, counting its turn. Itself, if there is none."""
    raider, best, least_m = entities[row, slot], slot, np.inf
    sine, cosine = sine_and_cosine(raider.track_rad)
    for other in range(entities.shape[1]):
        asset = entities[row, other]
        if asset.kind == Kind.ASSET and opposed(raider, asset):
            range_m = distance(raider, asset) + 1
            ahead = ((asset.east_m - raider.east_m) * sine + (asset.north_m - raider.north_m) * cosine) / range_m
            if range_m + 3e3 * (1 - ahead) < least_m:
                best, least_m = other, range_m + 3e3 * (1 - ahead)
    return best


@inlined
def _line(one: Any, other: Any) -> tuple[float, float, float]:
    """The range, and the direction's east and north."""
    range_m = distance(one, other) + 1
    return range_m, (other.east_m - one.east_m) / range_m, (other.north_m - one.north_m) / range_m


class GuardObserver(Observer):
    """(rows, defenders, raiders, numbers). Nothing in it depends on left and right."""

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        grid = np.zeros((*scene.friends.shape, scene.targets.shape[1], _NUMBERS), np.float32)
        _observe(world.entities, scene.friends, scene.targets, scene.goals, grid)
        return grid


@kernel
def _observe(entities: Records, friends: Ints, raiders: Ints, goals: Ints, grid: Floats) -> None:
    for row in range(friends.shape[0]):
        for column in range(raiders.shape[1]):
            if raiders[row, column] < 0:
                continue
            raider = entities[row, raiders[row, column]]
            asset = entities[row, _threatened(entities, row, raiders[row, column])]
            run_m, run_east, run_north = _line(raider, asset)
            its_sine, its_cosine = sine_and_cosine(raider.track_rad)
            inbound = its_sine * run_east + its_cosine * run_north
            for place in range(friends.shape[1]):
                if friends[row, place] < 0:
                    continue
                defender, cell, rival_m = entities[row, friends[row, place]], grid[row, place, column], 1e5
                range_m, east, north = _line(defender, raider)
                back_m, back_east, back_north = _line(defender, asset)
                sine, cosine = sine_and_cosine(defender.track_rad)
                for slot in friends[row]:
                    if slot >= 0 and slot != friends[row, place]:
                        rival_m = min(rival_m, distance(entities[row, slot], raider))
                cell[0], cell[1] = 1, place < goals.shape[1] and goals[row, place] < 0
                cell[2], cell[3] = squash(range_m / 25e3) - 1, min(16e3 / (3e3 + range_m), 2.5)
                cell[4], cell[5] = sine * east + cosine * north, -(its_sine * east + its_cosine * north)
                cell[6], cell[7] = squash(run_m / 25e3) - 1, min(20e3 / (5e3 + run_m), 2.5)
                cell[8], cell[9] = inbound, max(inbound, 0.0) * cell[7]
                cell[10], cell[11] = squash((run_m - back_m) / 10e3), squash(back_m / 20e3) - 1
                cell[12], cell[13] = -(east * run_east + north * run_north), sine * back_east + cosine * back_north
                cell[14] = 0.5 * squash((rival_m - range_m) / 10e3)
                cell[15] = squash(abs(east * run_north - north * run_east) * range_m / 10e3)
                cell[16] = min(max((raider.speed_mps - defender.speed_mps) / 50, -2.0), 2.0)


class Meet(Actions):
    """Raider × 4 + way."""

    def space(self, scene: Scene) -> Choice:
        return Choice(scene.targets.shape[1] * WAYS)

    def decode(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        _meet(
            world.entities,
            team.members,
            scene.targets,
            scene.goals,
            np.asarray(actions, np.int64),
            team.memory["intent"],
        )


@kernel
def _meet(entities: Records, members: Ints, raiders: Ints, goals: Ints, choices: Ints, intents: Records) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            slot, way = raiders[row, choices[row, member] // WAYS], choices[row, member] % WAYS
            defender, raider, intent = entities[row, members[row, member]], entities[row, slot], intents[row, member]
            intent.steering, intent.target, intent.offset_rad = Steering.PURSUE, raider.uid if slot >= 0 else 0, 0.0
            if slot < 0 or goals[row, member] >= 0:
                continue
            sight = bearing(defender, raider)
            if way == 0:
                crossing = raider.speed_mps * math.sin(raider.track_rad - sight) / max(defender.speed_mps, 50.0)
                intent.offset_rad = math.asin(min(max(crossing, -0.95), 0.95))
            elif way >= 2:
                asset, share = entities[row, _threatened(entities, row, slot)], 0.5 if way == 2 else 0.15
                east = asset.east_m + share * (raider.east_m - asset.east_m) - defender.east_m
                north = asset.north_m + share * (raider.north_m - asset.north_m) - defender.north_m
                intent.offset_rad = math.atan2(east, north) - sight
