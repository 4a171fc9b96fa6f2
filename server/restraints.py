"""What an instructor lays over any policy: a stop to the fight, a training area, and aircraft sent somewhere."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from redair.sim.autopilot import REACH_M
from redair.sim.commands import Status
from redair.sim.controller import MemoryLayout, Profile, Team
from redair.sim.kernel import Floats, Ints, Records, bearing, distance, inlined, kernel, level_turn_rate, slot_of, wrap
from redair.sim.world import Kind, World

ACTIVITIES = ("hold", "stay inside", "go to goal", "orbit")
"""They are numbered after the policy's own."""
TO_ENTITY, TO_POINT = 1, 2
_HOLD, _STAY_INSIDE, _GO, _ORBIT = range(4)
_STATE = np.dtype(
    [("east_m", "f8"), ("north_m", "f8"), ("ticked_s", "f8"), ("reached", "i8"), ("orbits", "?"), ("ticked", "?")],
    align=True,
)
MEMORY: MemoryLayout = {"restraint": _STATE}
_ORBIT_RADII, _CLEAR_RADII, _LAG_S = 1.4, 1.25, 3.0


@dataclass(frozen=True)
class Restraints:
    hold: bool
    sent: Ints
    """(rows, members): 0, TO_ENTITY or TO_POINT. The place is the aircraft's goal."""
    corners_m: Floats
    """(rows, corners, 2): the area in each row's frame."""

    def rows(self, rows: Ints) -> "Restraints":
        return Restraints(self.hold, self.sent[rows], self.corners_m[rows])

    def apply(self, world: World, team: Team, profile: Profile, commands: Records) -> None:
        policy = profile.load_factor, profile.plans_routes, len(profile.activities)
        states = team.memory["restraint"]
        _restrain(
            world.entities, world.time_s, team.members, policy, self.hold, self.sent, self.corners_m, states, commands
        )


@kernel
def edge_of(corners: Floats, east: float, north: float) -> tuple[float, float]:
    """The distance to a polygon's nearest edge, negative outside it, and the bearing of that nearest point."""
    inside, least, towards = False, np.inf, 0.0
    for index in range(len(corners)):
        x, y = corners[index, 0] - east, corners[index, 1] - north
        run_x, run_y = corners[index - 1, 0] - east - x, corners[index - 1, 1] - north - y
        if (y > 0) != (y + run_y > 0) and x - y * run_x / run_y > 0:
            inside = not inside
        share = min(max(-(x * run_x + y * run_y) / (run_x**2 + run_y**2 + 1e-9), 0.0), 1.0)
        x, y = x + share * run_x, y + share * run_y
        if x**2 + y**2 < least:
            least, towards = x**2 + y**2, math.atan2(x, y)
    return math.sqrt(least) if inside else -math.sqrt(least), towards


@kernel
def _room_m(corners: Floats, aircraft: Any, turn_rad: float, ahead_m: float, radius_m: float) -> float:
    """After this turn and distance, how far its better turning circle would clear the edge."""
    east = aircraft.east_m + ahead_m * math.sin(aircraft.track_rad + turn_rad / 2)
    north = aircraft.north_m + ahead_m * math.cos(aircraft.track_rad + turn_rad / 2)
    aside_east, aside_north = math.cos(aircraft.track_rad + turn_rad), -math.sin(aircraft.track_rad + turn_rad)
    right = edge_of(corners, east + radius_m * aside_east, north + radius_m * aside_north)[0]
    left = edge_of(corners, east - radius_m * aside_east, north - radius_m * aside_north)[0]
    return max(left, right) - _CLEAR_RADII * radius_m


@kernel
def _track_inside(corners: Floats, aircraft: Any, command: Any, rate: float, ahead_s: float) -> float:
    """NaN if the command leaves room to turn inside the area."""
    inside_m, towards = edge_of(corners, aircraft.east_m, aircraft.north_m)
    if inside_m < 0:
        return towards
    ahead_m, radius_m, most = aircraft.speed_mps * ahead_s, aircraft.speed_mps / rate, min(rate * ahead_s, 1.5)
    allowed = min(command.turn_rate_radps * ahead_s, most)
    wanted = min(max(wrap(command.track_rad - aircraft.track_rad), -allowed), allowed)
    if _room_m(corners, aircraft, wanted, ahead_m, radius_m) > ahead_m / 2:
        return np.nan
    best, best_m = 0.0, -np.inf
    for turn in (0.0, most, -most):
        room_m = _room_m(corners, aircraft, turn, ahead_m, radius_m)
        if room_m > best_m:
            best, best_m = turn, room_m
    return float(aircraft.track_rad + 2 * best)


@inlined
def _orbit_track(aircraft: Any, state: Any, radius_m: float, ahead_s: float) -> float:
    """Clockwise round a centre that is fixed when the orbit starts, so that wind cannot carry it off."""
    if not state.orbits or distance(aircraft, state) > 4 * radius_m:
        state.east_m = aircraft.east_m + radius_m * math.cos(aircraft.track_rad)
        state.north_m = aircraft.north_m - radius_m * math.sin(aircraft.track_rad)
    inward = math.atan(2 * (distance(aircraft, state) / radius_m - 1))
    return bearing(aircraft, state) - math.pi / 2 + inward + min(aircraft.speed_mps * ahead_s / radius_m, 1.2)


@kernel
def _restrain(
    entities: Records,
    time_s: Floats,
    members: Ints,
    policy: tuple[float, bool, int],
    hold: bool,
    sent: Ints,
    corners: Floats,
    states: Records,
    commands: Records,
) -> None:
    load_factor, plans_routes, first_activity = policy
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            aircraft, state, command = entities[row, members[row, member]], states[row, member], commands[row, member]
            if aircraft.kind == Kind.NONE:
                continue
            tick_s = min(time_s[row] - state.ticked_s, 30.0) if state.ticked else 1.0
            state.ticked, state.ticked_s, rate = True, time_s[row], level_turn_rate(load_factor, aircraft.speed_mps)
            rate = min(aircraft.max_turn_rate_radps, rate) if aircraft.max_turn_rate_radps > 0 else rate
            radius_m, activity, track = max(aircraft.speed_mps, 1.0) / rate, -1, np.nan
            slot = slot_of(entities, row, aircraft.goal) if sent[row, member] else -1
            goal = entities[row, slot]
            if slot < 0 or state.reached != goal.uid:
                near = slot >= 0 and distance(aircraft, goal) < max(REACH_M, radius_m + aircraft.speed_mps * tick_s)
                state.reached = goal.uid if near and sent[row, member] == TO_POINT else 0
            if hold or state.reached:
                activity = _HOLD if hold else _ORBIT
                if not hold:
                    state.orbits, state.east_m, state.north_m = True, goal.east_m, goal.north_m
                track = _orbit_track(aircraft, state, _ORBIT_RADII * radius_m, tick_s + 0.5)
            elif slot >= 0 and not plans_routes:
                activity, track = _GO, bearing(aircraft, goal)
            state.orbits = hold or state.reached != 0
            if activity >= 0:
                command.track_rad, command.turn_rate_radps, command.speed_mps = track, rate, np.nan
                command.target = 0 if hold else goal.uid
                command.notices = command.to_go_s = 0
            track = (
                _track_inside(corners[row], aircraft, command, rate, tick_s + _LAG_S) if corners.shape[1] else np.nan
            )
            if not math.isnan(track):
                activity, command.track_rad, command.turn_rate_radps = _STAY_INSIDE, track, rate
            if activity >= 0:
                command.status, command.activity = Status.OVERRIDDEN, first_activity + activity
            elif slot >= 0 and command.status == Status.ACTIVE:
                command.status = Status.OVERRIDDEN
