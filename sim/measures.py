"""Costs and measures. They are functions of tracks, so they score every simulator alike."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from redair.sim.kernel import Bools, Floats, Records, distance, lean_kernel, opposed, squared_distance, wrap
from redair.sim.scenarios.coordinated import Coordinated
from redair.sim.scenarios.risk import RiskAwareAttack
from redair.sim.scenarios.scenario import Scenario
from redair.sim.simulator import Frame
from redair.sim.world import Kind, World

EXPOSURE_SCALE_M = 10_000.0
REVERSAL_RAD = math.radians(5)


def cover_km(world: World, scenario: Coordinated) -> Floats:
    """(rows, targets): how far each target is from the nearest aircraft. Equations 4 and 5."""
    ranges = np.empty((len(world.time_s), scenario.targets))
    _cover(world.entities, scenario.aircraft, ranges)
    return ranges


@lean_kernel
def _cover(entities: Records, aircraft: int, ranges_km: Floats) -> None:
    for row in range(ranges_km.shape[0]):
        for target in range(ranges_km.shape[1]):
            nearest = math.inf
            for slot in range(aircraft):
                if entities[row, slot].kind != Kind.NONE:
                    nearest = min(nearest, squared_distance(entities[row, slot], entities[row, aircraft + target]))
            ranges_km[row, target] = math.sqrt(nearest) * 1e-3


def cover_cost(frames: Iterable[Frame], scenario: Coordinated) -> Floats:
    """(rows,) in km·s."""
    return np.asarray(sum(cover_km(frame.world, scenario).sum(axis=1) * frame.elapsed_s for frame in frames))


def exposure_rates(world: World, aircraft: int) -> Floats:
    """(rows, aircraft): the exposure a second of the first slots, summed over opposing threats. Equation 11."""
    rates = np.zeros((len(world.time_s), aircraft))
    _exposure(world.entities, rates)
    return rates


@lean_kernel
def _exposure(entities: Records, rates: Floats) -> None:
    for row in range(rates.shape[0]):
        for other in range(entities.shape[1]):
            threat = entities[row, other]
            for slot in range(rates.shape[1] if threat.kind == Kind.THREAT else 0):
                depth_m = max(threat.radius_m - distance(entities[row, slot], threat), 0.0)
                rates[row, slot] += opposed(entities[row, slot], threat) * (depth_m / EXPOSURE_SCALE_M) ** 2


@dataclass(frozen=True)
class Route:
    """Each (rows,). A route that never arrives counts until its time runs out."""

    time_s: Floats
    exposure: Floats
    reached: Bools
    to_go_m: Floats
    """Where it ended. 0 if it arrived."""


def route_cost(theta: Floats | float, time_s: Floats, exposure: Floats) -> Floats:
    """Equation 12 less its progress term, which is the same for every route."""
    return 0.5 * theta * time_s + (1 - theta) * exposure


def route(frames: Iterable[Frame], scenario: RiskAwareAttack) -> Route:
    """Reads frames only until every row has arrived or run out of time."""
    frames = iter(frames)
    start = next(frames).world
    limit_s, to_go_m = scenario.limit_s(start.entities), scenario.to_go_m(start)
    time_s, exposure, reached = np.zeros_like(limit_s), np.zeros_like(limit_s), to_go_m <= 0
    left_m = np.maximum(to_go_m, 0)
    for frame in frames:
        flying = ~reached & (time_s < limit_s)
        before_m, to_go_m = to_go_m, scenario.to_go_m(frame.world)
        arriving = flying & (to_go_m <= 0)
        share = np.divide(before_m, before_m - to_go_m, out=flying.astype(float), where=arriving)
        time_s += share * frame.elapsed_s
        exposure += share * frame.elapsed_s * exposure_rates(frame.world, 1)[:, 0]
        reached |= arriving
        left_m = np.where(flying, np.maximum(to_go_m, 0), left_m)
        if (reached | (time_s >= limit_s)).all():
            break
    return Route(time_s, exposure, reached, left_m)


class Reversals:
    """Counts the first party's changes between turning left and right, each a swing of at least 5°."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._count = self._flown_s = 0.0

    def watch(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Passes the frames on."""
        state, party = None, self._scenario.parties()[0]
        for frame in frames:
            if state is None:
                members = party.members(len(frame.world.time_s))
                state, done = np.zeros((*members.shape, 3)), np.zeros(members.shape, bool)
                state[:, :, 0] = frame.world.at("track_rad", members)
            if (finished := self._scenario.finished(frame.world, members)) is not None:
                done |= finished
            tracks = frame.world.at("track_rad", members)
            flying = (frame.world.at("kind", members) != 0) & ~done
            self._count += _reverse(tracks, flying, state)
            self._flown_s += float(flying.sum()) * frame.elapsed_s
            yield frame

    @property
    def per_minute(self) -> float:
        return 60 * self._count / max(self._flown_s, 1e-9)


@lean_kernel
def _reverse(tracks: Floats, flying: Bools, state: Floats) -> int:
    """`state` holds the last track, the way that it turns, and its swing back from the turn's extreme."""
    count = 0
    for row in range(tracks.shape[0]):
        for slot in range(tracks.shape[1]):
            last, way, swing = state[row, slot, 0], state[row, slot, 1], state[row, slot, 2]
            swing += wrap(tracks[row, slot] - last)
            if swing * way > 0:
                swing = 0.0
            elif abs(swing) >= REVERSAL_RAD:
                count += way != 0 and flying[row, slot]
                way, swing = math.copysign(1.0, swing), 0.0
            state[row, slot, 0], state[row, slot, 1], state[row, slot, 2] = tracks[row, slot], way, swing
    return count
