"""What each airliner was last told, which it holds until the next decision, and who has arrived."""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from redair.sim.commands import COMMAND, Status
from redair.sim.controller import Team
from redair.sim.kernel import Floats, Ints, Records, distance, inlined, kernel, sine_and_cosine, slot_of
from redair.sim.scene import Scene
from redair.sim.traffic.airliner import turn_rate
from redair.sim.world import Kind, World

CLEARANCE = np.dtype(
    [
        ("track_rad", "f8"),
        ("speed_mps", "f8"),  # NaN: keep the present speed.
        ("reach_m", "f8"),
        ("direct_rad", "f8"),  # The track of the shortest path to the fix.
        ("to_go_m", "f8"),  # Along that path.
        ("slack_s", "f8"),  # The time that a longer path must lose.
        ("not_before_s", "f8"),  # An earlier landing would be in the leader's wake.
        ("lands_s", "f8"),  # As expected at the last decision.
        ("escape_rad", "f8"),  # The guard's way out, if `escapes`.
        ("escape_mps", "f8"),
        ("ticked_s", "f8"),
        ("tick_s", "f8"),  # The length of the last tick, or 0.
        ("jitter_s", "f8"),  # The largest recent change in that length.
        ("fix", "i8"),
        ("side", "i2"),  # Where a longer path goes: 1 is right of the direct track, and -1 left.
        ("activity", "i2"),
        ("notices", "i2"),
        ("ticked", "?"),
        ("arrived", "?"),
        ("escapes", "?"),
        ("overridden", "?"),
    ],
    align=True,
)
LEVEL_M, TAXIING_MPS = 300.0, 25.0
_SURE_CROSSING = 0.6
"""Of the circle's radius. A track that only grazes it between two ticks may have curved past."""


class Activity(IntEnum):
    NONE = 0
    DIRECT = 1
    LOSE_TIME = 2
    MAKE_ROOM = 3
    KEEP_SEPARATION = 4


class Raised(IntEnum):
    """Bits, in the order of the missions' notices."""

    NO_FIX = 1
    LATE = 2
    TOO_CLOSE = 4
    UNTRAINED_SPEED = 8
    UNTRAINED_TEAM_SIZE = 16


def survey(world: World, team: Team, reach_m: float) -> Scene:
    """`goals` has the fix of each member that is still flying to one, and `targets` the other aircraft about."""
    rows, slots = world.entities.shape
    goals, others = np.empty(team.members.shape, np.int64), np.full((rows, slots), -1)
    cue = np.empty(rows, np.int64)
    most = _survey(world.entities, world.time_s, team.members, reach_m, team.memory["clearance"], goals, others, cue)
    return Scene(team.members, others[:, :most].copy(), goals, cue)


@inlined
def in_the_way(aircraft: Any, other: Any) -> bool:
    """Whether an aircraft that someone else flies counts for separation."""
    return bool(abs(other.up_m - aircraft.up_m) < LEVEL_M and other.speed_mps >= TAXIING_MPS)


@inlined
def _has_arrived(aircraft: Any, fix: Any, reach_m: float, elapsed_s: float) -> bool:
    east, north = fix.east_m - aircraft.east_m, fix.north_m - aircraft.north_m
    flown_m, range_m = aircraft.speed_mps * elapsed_s, math.sqrt(east**2 + north**2)
    if not reach_m < range_m < reach_m + flown_m:
        return range_m <= reach_m
    sine, cosine = sine_and_cosine(aircraft.track_rad)
    passed = -flown_m <= east * sine + north * cosine <= 0
    return bool(passed and abs(east * cosine - north * sine) <= _SURE_CROSSING * reach_m)


@kernel
def _fix_of(entities: Records, row: int, slot: int, chosen: int) -> int:
    """Its goal, or else the fix that was nearest when it first needed one."""
    aircraft = entities[row, slot]
    fix = slot_of(entities, row, aircraft.goal)
    fix = fix if fix >= 0 else slot_of(entities, row, chosen)
    if fix < 0:
        nearest_m = math.inf
        for other in range(entities.shape[1]):
            if entities[row, other].kind == Kind.FIX and distance(aircraft, entities[row, other]) < nearest_m:
                fix, nearest_m = other, distance(aircraft, entities[row, other])
    return fix


@kernel
def _survey(
    entities: Records,
    time_s: Floats,
    members: Ints,
    reach_m: float,
    clearances: Records,
    goals: Ints,
    others: Ints,
    cue: Ints,
) -> int:
    most, ours = 1, np.empty(entities.shape[1], np.bool_)
    for row in range(members.shape[0]):
        mark, ours[:] = 1, False
        for member in range(members.shape[1]):
            aircraft, clearance = entities[row, members[row, member]], clearances[row, member]
            goals[row, member], ours[members[row, member]] = -1, True
            if aircraft.kind == Kind.NONE:
                continue
            elapsed_s = time_s[row] - clearance.ticked_s if clearance.ticked else 0.0
            if elapsed_s > 0 and clearance.tick_s > 0:
                clearance.jitter_s = max(abs(elapsed_s - clearance.tick_s), 0.9 * clearance.jitter_s)
            clearance.tick_s = elapsed_s if elapsed_s > 0 else clearance.tick_s
            clearance.ticked, clearance.ticked_s = True, time_s[row]
            slot = _fix_of(entities, row, members[row, member], clearance.fix)
            mark = mark * 1000003 + aircraft.uid
            if slot < 0:
                continue
            fix = entities[row, slot]
            clearance.reach_m = fix.radius_m if fix.radius_m > 0 else reach_m
            clearance.arrived = clearance.arrived and clearance.fix == fix.uid
            clearance.arrived = clearance.arrived or _has_arrived(aircraft, fix, clearance.reach_m, elapsed_s)
            clearance.fix = fix.uid
            if not clearance.arrived:
                goals[row, member] = slot
                due = 0 if math.isnan(aircraft.scheduled_time_s) else int(aircraft.scheduled_time_s)
                mark = (mark * 1000003 + fix.uid) * 1000003 + due
        count = 0
        for slot in range(entities.shape[1]):
            if not ours[slot] and entities[row, slot].kind == Kind.AIRCRAFT:
                others[row, count], count, mark = slot, count + 1, mark * 1000003 + entities[row, slot].uid
        cue[row], most = mark, max(most, count)
    return most


def steer(world: World, team: Team) -> Records:
    commands = np.zeros(team.members.shape, COMMAND)
    _steer(world.entities, team.members, team.memory["clearance"], commands)
    return commands


@kernel
def _steer(entities: Records, members: Ints, clearances: Records, commands: Records) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            aircraft = entities[row, members[row, member]]
            if aircraft.kind == Kind.NONE:
                continue
            clearance, command = clearances[row, member], commands[row, member]
            command.turn_rate_radps = turn_rate(aircraft, aircraft.speed_mps)
            if clearance.arrived:
                command.track_rad, command.speed_mps = aircraft.track_rad, np.nan
                command.status, command.target = Status.ARRIVED, clearance.fix
                continue
            command.track_rad, command.speed_mps = clearance.track_rad, clearance.speed_mps
            command.activity, command.notices = clearance.activity, clearance.notices
            idle = clearance.notices & Raised.NO_FIX
            command.target = 0 if idle else clearance.fix
            command.to_go_s = 0 if idle else min(max(clearance.lands_s - clearance.ticked_s, 1), 32_000)
            command.status = Status.OVERRIDDEN if clearance.overridden else Status.IDLE if idle else Status.ACTIVE
