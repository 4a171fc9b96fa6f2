"""Landings, separation, conflicts, work and sequence changes, as functions of tracks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from redair.sim.kernel import GRAVITY_MPS2, Bools, Floats, Ints, Records, distance, kernel, wrap
from redair.sim.scenarios.traffic import Traffic
from redair.sim.simulator import Frame
from redair.sim.traffic.airliner import FASTEST_MPS, KNOT, NM, closest_approach
from redair.sim.traffic.clearance import LEVEL_M
from redair.sim.traffic.wake import GAPS_S
from redair.sim.world import Kind

LOOK_AHEAD_S = 120.0
SNAPSHOT_S = 30.0
_GLIDE_RATIO, _LEAST_DRAG_MPS = 17.0, 220 * KNOT
"""A notional airliner's drag polar."""
_FLIGHT = np.dtype(
    [
        ("east_m", "f8"),
        ("north_m", "f8"),
        ("track_rad", "f8"),
        ("speed_mps", "f8"),
        ("to_go_m", "f8"),
        ("gone_s", "f8"),
        ("work_jpkg", "f8"),
        ("eta_s", "f8"),
        ("flying", "?"),
    ],
    align=True,
)
_ROW = np.dtype([("closest_m", "f8"), ("losses", "i8"), ("conflicts", "i8"), ("changes", "i8")])
_LOSS, _CONFLICT = 1, 2


@dataclass(frozen=True)
class Outcome:
    """Arrays are (rows,) or (rows, aircraft)."""

    start: Records
    """The aircraft, as the first frame had them."""
    taking_part: Bools
    due_s: Floats
    direct_m: Floats
    landed_s: Floats
    """The instant of entering the fix's circle. NaN if it never did."""
    ended_s: Floats
    work_jpkg: Floats
    """Against drag, and to gain speed, in level flight."""
    closest_m: Floats
    """At the closest approach within any step."""
    losses: Ints
    """Pairs that ever lost separation. The thesis calls them intrusions."""
    conflicts: Ints
    """Pairs that, at some snapshot, would have lost it within the look-ahead and before either landed."""
    changes: Ints
    """Pairs that changed places between two snapshots, in the order of time to go at the present speed."""

    @property
    def all_landed(self) -> Bools:
        return np.asarray((np.isfinite(self.landed_s) | ~self.taking_part).all(axis=1))

    @property
    def flown_until_s(self) -> Floats:
        """One that never landed counts until time ran out."""
        return np.where(np.isnan(self.landed_s), self.ended_s[:, None], self.landed_s)

    @property
    def delay_s(self) -> Floats:
        """Over flying direct at the fastest speed, from the time that it was due to enter."""
        return self.flown_until_s - self.due_s - self.direct_m / FASTEST_MPS

    def queue_bound_s(self) -> Floats:
        """The delays if each landed in order of due time, at the first instant that the wake table allows."""
        ready_s, wakes = self.due_s + self.direct_m / FASTEST_MPS, self.start["wake"]
        landed_s = ready_s.copy()
        for place in range(1, ready_s.shape[1]):
            behind_s = landed_s[:, place - 1] + GAPS_S[wakes[:, place - 1], wakes[:, place]]
            landed_s[:, place] = np.maximum(ready_s[:, place], behind_s)
        return landed_s - ready_s

    def wake_spare_s(self) -> Floats:
        """(rows, aircraft − 1): the time between landings, less the table's. Negative is a violation."""
        order = np.argsort(self.landed_s, axis=1)
        landed_s, wakes = (np.take_along_axis(each, order, axis=1) for each in (self.landed_s, self.start["wake"]))
        spare_s: Floats = np.diff(landed_s, axis=1) - GAPS_S[wakes[:, :-1], wakes[:, 1:]]
        return spare_s


def outcome(frames: Iterable[Frame], scenario: Traffic, lands_anywhere: bool = False) -> Outcome:
    """Reads frames only until every aircraft has finished. With `lands_anywhere`, to vanish is to land."""
    frames = iter(frames)
    world = next(frames).world
    start, limit_s, count = world.entities[:, : scenario.count].copy(), scenario.limit_s(world.entities), scenario.count
    members = scenario.parties()[0].members(len(start))
    taking_part, direct_m = ~scenario.finished(world, members), scenario.to_go_m(world)
    flights, rows = np.zeros(start.shape, _FLIGHT), np.zeros(len(start), _ROW)
    flights["gone_s"], flights["eta_s"], rows["closest_m"] = np.nan, np.nan, np.inf
    pairs, minimum_m = np.zeros((*start.shape, count), np.uint8), scenario.separation_nm * NM
    _watch(world.entities, world.time_s, 0.0, minimum_m, flights, pairs, rows)
    for frame in frames:
        world = frame.world
        flying = _watch(world.entities, world.time_s, frame.elapsed_s, minimum_m, flights, pairs, rows)
        if not flying and scenario.finished(world, members).all():
            break
    due_s = np.where(start["kind"] == Kind.NONE.value, np.nan_to_num(start["scheduled_time_s"]), 0)
    landed = (flights["gone_s"] <= limit_s[:, None]) & (lands_anywhere | (flights["to_go_m"] <= 0))
    landed_s = np.where(landed, flights["gone_s"], np.nan)
    return Outcome(
        start,
        taking_part,
        due_s,
        direct_m,
        landed_s,
        limit_s,
        flights["work_jpkg"],
        *(rows[name] for name in _ROW.names or ()),
    )


@kernel
def _watch(
    entities: Records,
    time_s: Floats,
    step_s: float,
    minimum_m: float,
    flights: Records,
    pairs: np.ndarray,
    rows: Records,
) -> int:
    """Takes in one step, and returns how many aircraft are flying."""
    moved, shares, etas = np.empty(flights.shape[1], np.int64), np.empty(flights.shape[1]), np.empty(flights.shape[1])
    flying = 0
    for row in range(flights.shape[0]):
        count, totals = 0, rows[row]
        snapshot = step_s > 0 and time_s[row] // SNAPSHOT_S > (time_s[row] - step_s) // SNAPSHOT_S
        for slot in range(flights.shape[1]):
            aircraft, flight = entities[row, slot], flights[row, slot]
            if not (flight.flying or aircraft.kind == Kind.AIRCRAFT):
                continue
            if not flight.flying:
                flight.east_m, flight.north_m, flight.to_go_m = aircraft.east_m, aircraft.north_m, 0.0
            fix, share = entities[row, aircraft.goal - 1], 1.0
            to_go_m = distance(aircraft, fix) - fix.radius_m
            if flight.flying and step_s > 0:
                if aircraft.kind == Kind.NONE:
                    share = flight.to_go_m / (flight.to_go_m - to_go_m) if flight.to_go_m > 0 >= to_go_m else 1.0
                    flight.gone_s = time_s[row] - (1 - share) * step_s
                speed = max(aircraft.speed_mps, 50.0)
                load_squared = 1 + (wrap(aircraft.track_rad - flight.track_rad) * speed / step_s / GRAVITY_MPS2) ** 2
                polar = (speed / _LEAST_DRAG_MPS) ** 2 + min(load_squared, 2.0) * (_LEAST_DRAG_MPS / speed) ** 2
                thrust = GRAVITY_MPS2 * polar / (2 * _GLIDE_RATIO) + (aircraft.speed_mps - flight.speed_mps) / step_s
                flight.work_jpkg += max(thrust, 0.0) * aircraft.speed_mps * step_s * share
            flight.to_go_m = to_go_m
            moved[count], shares[count], etas[count], count = (
                slot,
                share,
                to_go_m / max(aircraft.speed_mps, 1.0),
                count + 1,
            )

        for first in range(count):
            one, one_was = entities[row, moved[first]], flights[row, moved[first]]
            for second in range(first):
                other, other_was = entities[row, moved[second]], flights[row, moved[second]]
                flags = pairs[row, moved[first], moved[second]]
                if snapshot:
                    totals.changes += (one_was.eta_s - other_was.eta_s) * (etas[first] - etas[second]) < 0
                if abs(one.up_m - other.up_m) >= LEVEL_M:
                    continue
                east, north = other_was.east_m - one_was.east_m, other_was.north_m - one_was.north_m
                by_east, by_north = other.east_m - one.east_m - east, other.north_m - one.north_m - north
                share = max(-(east * by_east + north * by_north) / (by_east**2 + by_north**2 + 1e-9), 0.0)
                share = min(share, shares[first], shares[second])
                apart_m = math.sqrt((east + share * by_east) ** 2 + (north + share * by_north) ** 2)
                totals.closest_m = min(totals.closest_m, apart_m)
                if apart_m < minimum_m and not flags & _LOSS:
                    totals.losses, flags = totals.losses + 1, flags | _LOSS
                ahead_s = max(min(LOOK_AHEAD_S, etas[first], etas[second]), 0.0)
                if (
                    snapshot
                    and not flags & _CONFLICT
                    and closest_approach(one, other, ahead_s) < minimum_m
                    and ahead_s > 0
                ):
                    totals.conflicts, flags = totals.conflicts + 1, flags | _CONFLICT
                pairs[row, moved[first], moved[second]] = flags

        for index in range(count):
            aircraft, flight = entities[row, moved[index]], flights[row, moved[index]]
            flight.east_m, flight.north_m = aircraft.east_m, aircraft.north_m
            flight.track_rad, flight.speed_mps = aircraft.track_rad, aircraft.speed_mps
            flight.flying, flight.eta_s = aircraft.kind == Kind.AIRCRAFT, etas[index] if snapshot else flight.eta_s
            flying += flight.flying
    return flying
