"""What a risk-aware pilot sees: its goal, the threats that matter most, and a look down each track."""

import math

import numpy as np

from redair.envs.actions import DETOURS_RAD
from redair.envs.parts import Observations, Observer
from redair.sim.controller import Team
from redair.sim.kernel import Floats, Ints, Records, distance, fastest_turn, inlined, kernel, opposed, sine_and_cosine
from redair.sim.measures import EXPOSURE_SCALE_M
from redair.sim.scene import Scene
from redair.sim.world import Kind, World

OWN_NUMBERS = 8
THREATS = 6
THREAT_NUMBERS = 12
OWN_SIDEWAYS, THREAT_SIDEWAYS = (3,), (2, 5, 9, 10)
"""The numbers that change sign when the picture is mirrored about the line to the goal."""
RAYS = len(DETOURS_RAD)
RAY_NUMBERS = 3
_RAY_DIRECTIONS = np.stack([np.cos(DETOURS_RAD), np.sin(DETOURS_RAD)], axis=1)
_SHORT_RAY_M = 6000.0
_FARTHEST_M = 200e3
"""A goal beyond this is seen at this range."""


class ThreatObserver(Observer):
    """(rows, members, numbers), laid out as own numbers, threats, then rays.

    Everything is measured from the line to the goal, so the map's rotation does not matter. A ray holds
    the cost of the exposure along one straight track, out to three distances. It holds no route.
    """

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        size = OWN_NUMBERS + THREATS * THREAT_NUMBERS + RAYS * RAY_NUMBERS
        observations = np.zeros((*team.members.shape, size), np.float32)
        _observe(world.entities, team.members, scene.goals, team.preferences, _RAY_DIRECTIONS, observations)
        return observations


@inlined
def _depth_integral(along: float, miss: float, radius: float) -> float:
    """The antiderivative of (radius − range)² along a line that misses the centre by `miss`."""
    reach = math.sqrt(along**2 + miss**2)
    spread = miss**2 * math.copysign(math.log((abs(along) + reach) / miss), along)
    return (radius**2 + miss**2) * along + along**3 / 3 - radius * (along * reach + spread)


@kernel
def line_exposure(along: float, across: float, radius: float, length: float) -> float:
    """Exposure times speed on a line from the origin, for a threat at (along, across). All in metres."""
    miss = abs(across) + 1e-3
    if miss >= radius:
        return 0.0
    half_chord = math.sqrt(radius**2 - miss**2)
    start, end = max(-half_chord, -along), min(half_chord, length - along)
    if start >= end:
        return 0.0
    depth = _depth_integral(end, miss, radius) - _depth_integral(start, miss, radius)
    return max(depth, 0.0) / EXPOSURE_SCALE_M**2


@inlined
def _price(exposure_m: float, weight: float) -> float:
    """The exposure as the detour that would cost as much, on a scale that is logarithmic above 2 km."""
    return 0.4 * math.log1p(exposure_m * weight / 2000)


@kernel
def _observe(entities: Records, members: Ints, goals: Ints, preferences: Floats, rays: Floats, out: Floats) -> None:
    found = np.empty((THREATS + 1, 4))  # How far out of the way, along, across, radius.
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            if goals[row, member] < 0:
                continue
            aircraft, goal = entities[row, members[row, member]], entities[row, goals[row, member]]
            range_m = distance(aircraft, goal) + 1e-3
            east, north = (goal.east_m - aircraft.east_m) / range_m, (goal.north_m - aircraft.north_m) / range_m
            range_m = min(range_m, _FARTHEST_M)
            theta = preferences[row, member, 0]
            weight = min((1 - theta) / (0.5 * theta + 1e-9), 8.0)
            sine, cosine = sine_and_cosine(aircraft.track_rad)
            own = out[row, member]
            own[0], own[1] = range_m / 80e3, 5e3 / (5e3 + range_m)
            own[2], own[3] = east * sine + north * cosine, north * sine - east * cosine
            own[4], own[5] = weight, 0.3 * math.log(weight + 0.01) + 0.5
            own[6] = min((aircraft.speed_mps - 250) / 100, 2.0)
            own[7] = min(aircraft.speed_mps / fastest_turn(aircraft) / 2000, 3.0)

            count = 0
            for slot in range(entities.shape[1]):
                threat = entities[row, slot]
                if threat.kind != Kind.THREAT or not opposed(aircraft, threat) or threat.radius_m <= 0:
                    continue
                to_east, to_north = threat.east_m - aircraft.east_m, threat.north_m - aircraft.north_m
                along, across = to_east * east + to_north * north, to_east * north - to_north * east
                clear = math.hypot(along - min(max(along, 0.0), range_m), across) - threat.radius_m
                if clear > 80e3:
                    continue
                place = count
                while place > 0 and found[place - 1, 0] > clear:
                    for column in range(4):
                        found[place, column] = found[place - 1, column]
                    place -= 1
                found[place, 0], found[place, 1], found[place, 2] = clear, along, across
                found[place, 3] = threat.radius_m
                count = min(count + 1, THREATS)

            for place in range(count):
                along, across, radius = found[place, 1], found[place, 2], found[place, 3]
                centre, to_goal = math.hypot(along, across) + 1e-3, math.hypot(range_m - along, across) + 1e-3
                seen = own[OWN_NUMBERS + place * THREAT_NUMBERS :]
                seen[0], seen[1], seen[2], seen[3] = 1, along / 60e3, across / 25e3, min(radius / 20e3, 4.0)
                seen[4], seen[5] = along / centre, across / centre
                seen[6], seen[7] = min(radius / centre, 2.0), min(radius / to_goal, 2.0)
                seen[8], seen[9] = (range_m - along) / to_goal, across / to_goal
                seen[10] = math.tanh(2 * across / radius)
                seen[11] = _price(line_exposure(along, across, radius, range_m), weight)

            looks = own[OWN_NUMBERS + THREATS * THREAT_NUMBERS :]
            for ray in range(len(rays)):
                for look, length in enumerate((min(_SHORT_RAY_M, range_m), range_m / 2, range_m)):
                    exposure_m = 0.0
                    for place in range(count):
                        along = found[place, 1] * rays[ray, 0] + found[place, 2] * rays[ray, 1]
                        across = found[place, 2] * rays[ray, 0] - found[place, 1] * rays[ray, 1]
                        exposure_m += line_exposure(along, across, found[place, 3], length)
                    looks[ray * RAY_NUMBERS + look] = _price(exposure_m, weight) if exposure_m > 0 else 0.0
