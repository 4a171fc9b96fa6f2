"""What air-traffic policies see: the shipped observations, and the thesis's own."""

import math

import numpy as np
from pydantic import Field

from redair.envs.parts import Observations, Observer
from redair.sim.controller import Team
from redair.sim.kernel import Floats, Ints, Records, bearing, distance, inlined, kernel, sine_and_cosine, wrap
from redair.sim.scene import Scene
from redair.sim.traffic.airliner import NM, turn_rate
from redair.sim.traffic.clearance import in_the_way
from redair.sim.world import World

SLACK_NUMBERS, NEIGHBOUR_NUMBERS, THESIS_NUMBERS = 10, 12, 5
TO_GO = 1
"""Where an aircraft's own line has its distance from the fix. Every line starts with 1 if it is there."""
_MAP_M = 120 * NM


class Slack(Observer):
    """(rows, members, numbers): the time to lose, the time to go, and the track's angle off the fix.

    The angle counts as positive on the side that `stretch_v0` turns to.
    """

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        observations = np.zeros((*team.members.shape, SLACK_NUMBERS), np.float32)
        _slack(world.entities, team.members, scene.goals, team.memory["clearance"], observations)
        return observations


@kernel
def _slack(entities: Records, members: Ints, goals: Ints, clearances: Records, out: Floats) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            if goals[row, member] < 0:
                continue
            aircraft, fix = entities[row, members[row, member]], entities[row, goals[row, member]]
            clearance, speed = clearances[row, member], max(aircraft.speed_mps, 50.0)
            slack_s, to_go_s = max(clearance.slack_s, 0.0), clearance.to_go_m / speed
            off = clearance.side * wrap(aircraft.track_rad - bearing(aircraft, fix))
            radius_m = speed / turn_rate(aircraft, speed)
            seen = out[row, member]
            seen[0], seen[1], seen[2] = slack_s / (slack_s + 1), slack_s / (slack_s + 10), slack_s / (slack_s + 100)
            seen[3], seen[4] = to_go_s / (to_go_s + 200), slack_s / (slack_s + to_go_s + 1e-6)
            seen[5], seen[6] = sine_and_cosine(off)
            seen[7] = 2 * radius_m / (2 * radius_m + distance(aircraft, fix))
            seen[8], seen[9] = min(radius_m / speed / 30, 3.0) - 1, min(max(clearance.tick_s, 5.0), 20.0) / 10 - 1


class ThesisTiming(Observer):
    """Experiment 1: distance over 30 NM, time to lose over 100 s, and the bearing from the nose over π."""

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        range_m, off_rad = _polar(world.entities, team.members, scene.goals)
        slack_s = np.where(scene.goals >= 0, team.memory["clearance"]["slack_s"], 0)
        return np.stack([range_m / (30 * NM), slack_s / 100, off_rad / np.pi], axis=-1).astype(np.float32)


@kernel
def _polar(entities: Records, members: Ints, goals: Ints) -> tuple[Floats, Floats]:
    range_m, off_rad = np.zeros(members.shape), np.zeros(members.shape)
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            if goals[row, member] >= 0:
                aircraft, fix = entities[row, members[row, member]], entities[row, goals[row, member]]
                range_m[row, member] = distance(aircraft, fix)
                off_rad[row, member] = wrap(bearing(aircraft, fix) - aircraft.track_rad)
    return range_m, off_rad


class ThesisPosition(Observer):
    """Section 4-1: an aircraft's own place in the local frame, over 20 NM, and its track over π."""

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        east, north, track = (world.at(field, team.members) for field in ("east_m", "north_m", "track_rad"))
        return np.stack([east / (20 * NM), north / (20 * NM), track / np.pi], axis=-1).astype(np.float32)


class Neighbours(Observer):
    """(rows, members, 1 + neighbours, numbers): a line for the aircraft, then one for each of the nearest others.

    All is measured from the aircraft's line to its fix. An aircraft that has landed has only zeros.
    """

    neighbours: int = Field(default=7, ge=1, le=64)

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        others = self._nearest(world, team, scene)
        observations = np.zeros((*others.shape[:2], 1 + others.shape[2], NEIGHBOUR_NUMBERS), np.float32)
        _neighbours(world.entities, team.members, scene.goals, others, observations)
        return observations

    def _nearest(self, world: World, team: Team, scene: Scene) -> Ints:
        strangers = scene.targets.shape[1] * bool((scene.targets >= 0).any())
        others = np.full((*team.members.shape, min(max(team.members.shape[1] - 1 + strangers, 1), self.neighbours)), -1)
        _nearest(world.entities, team.members, scene.goals, scene.targets, others)
        return others


@kernel
def _nearest(entities: Records, members: Ints, goals: Ints, strangers: Ints, found: Ints) -> None:
    ranges, size, kept = np.empty(found.shape[2]), members.shape[1], found.shape[2]
    for row in range(members.shape[0]):
        for member in range(size):
            aircraft, ranges[:] = entities[row, members[row, member]], np.inf
            for index in range(size + strangers.shape[1] if goals[row, member] >= 0 else 0):
                slot = members[row, index] if index < size else strangers[row, index - size]
                if index < size and (index == member or goals[row, index] < 0):
                    continue
                if index >= size and (slot < 0 or not in_the_way(aircraft, entities[row, slot])):
                    continue
                range_m = distance(aircraft, entities[row, slot])
                for place in range(kept):
                    if range_m < ranges[place]:
                        ranges[place], range_m = range_m, ranges[place]
                        found[row, member, place], slot = slot, found[row, member, place]


@inlined
def _soft(value: float) -> float:
    return value / (1 + abs(value))


@kernel
def _neighbours(entities: Records, members: Ints, goals: Ints, others: Ints, out: Floats) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            if goals[row, member] < 0:
                continue
            aircraft, fix = entities[row, members[row, member]], entities[row, goals[row, member]]
            range_m, to_fix = distance(aircraft, fix) + 1e-3, bearing(aircraft, fix)
            sine, cosine = sine_and_cosine(to_fix)
            own, speed = out[row, member, 0], max(aircraft.speed_mps, 50.0)
            own[0], own[TO_GO], own[2] = 1, range_m / (range_m + 60 * NM), 15 * NM / (range_m + 10 * NM)
            own[3], own[4] = sine_and_cosine(aircraft.track_rad - to_fix)
            own[5] = _soft((speed - 130) / 30)
            for place in range(others.shape[2]):
                slot = others[row, member, place]
                if slot < 0:
                    break
                other, seen = entities[row, slot], out[row, member, 1 + place]
                east, north = other.east_m - aircraft.east_m, other.north_m - aircraft.north_m
                along, across = east * sine + north * cosine, east * cosine - north * sine
                apart = math.sqrt(along**2 + across**2) + 1e-3
                sideways, forward = sine_and_cosine(other.track_rad - to_fix)
                by_along = forward * other.speed_mps / speed - own[4]
                by_across = sideways * other.speed_mps / speed - own[3]
                lead_m = range_m - distance(other, fix)
                seen[0], seen[1], seen[2], seen[3] = 1, along / apart, across / apart, 2 * _soft(apart / (5 * NM) - 1)
                seen[4], seen[5] = min(max(by_along, -3.0), 3.0), min(max(by_across, -3.0), 3.0)
                seen[6] = 2 * _soft(2 * (along * by_along + across * by_across) / apart)
                seen[7], seen[8] = 2 * _soft(lead_m / (5 * NM)), min(abs(lead_m) / (5 * NM), 2.0) - 1
                # A dead heat goes to whoever comes first in the picture, so that symmetric starts are broken.
                seen[9] = math.copysign(1.0, lead_m if abs(lead_m) > 1 else members[row, member] - slot)
                seen[10], seen[11] = 2 * _soft(across / (10 * NM)), own[2]


class ThesisNeighbours(Neighbours):
    """Experiments A to C. A line has 1, a distance, a place, and an angle, each scaled to about ±1.

    For the aircraft they are of its fix, with the angle from its nose. For another they are its distance,
    place and true bearing. Places are measured from the fix. The aircraft is its own first neighbour.
    """

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        others = np.concatenate([team.members[:, :, None], self._nearest(world, team, scene)], axis=2)
        observations = np.zeros((*others.shape[:2], 1 + others.shape[2], THESIS_NUMBERS), np.float32)
        _thesis_neighbours(world.entities, team.members, scene.goals, others, observations)
        return observations


@kernel
def _thesis_neighbours(entities: Records, members: Ints, goals: Ints, others: Ints, out: Floats) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            aircraft, fix = entities[row, members[row, member]], entities[row, goals[row, member]]
            for line in range(out.shape[2] if goals[row, member] >= 0 else 0):
                slot = others[row, member, max(line - 1, 0)]
                if slot >= 0:
                    other, seen = entities[row, slot], out[row, member, line]
                    seen[0], seen[TO_GO] = 1, distance(aircraft, other if line else fix) / _MAP_M
                    seen[2], seen[3] = (other.east_m - fix.east_m) / _MAP_M, (other.north_m - fix.north_m) / _MAP_M
                    angle = bearing(aircraft, other) if line else wrap(bearing(aircraft, fix) - aircraft.track_rad)
                    seen[4] = angle / math.pi
