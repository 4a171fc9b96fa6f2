"""The autopilot under every policy and tree: it turns a held intent into a command on each tick."""

from enum import IntEnum
from typing import Any

import numpy as np

from redair.sim.commands import COMMAND, Status
from redair.sim.controller import MemoryLayout, Team
from redair.sim.kernel import (
    Floats,
    Ints,
    Records,
    bearing,
    distance,
    fastest_turn,
    inlined,
    lean_kernel,
    sine_and_cosine,
    slot_of,
)
from redair.sim.world import Kind, World

REACH_M = 2000.0
"""How near a place counts as reached, where it has no radius of its own."""
NO_TARGET = 1
"""The notice bit that the autopilot raises, so it is the first of a Profile that uses it."""
_LOITER_TURN_RADII = 4.0


class Steering(IntEnum):
    IDLE = 0
    PURSUE = 1
    """Point at the target. Over a place, that makes a loiter."""
    DETOUR = 2
    """Fly the intent's track until the target is reached, then loiter."""
    FREE = 3
    """Fly the intent's track. The target only tells when the aircraft has arrived."""


INTENT = np.dtype(
    [
        ("track_rad", "f8"),
        ("turn_rate_radps", "f8"),  # 0: as fast as it can.
        ("offset_rad", "f8"),  # Added to the bearing of a pursued target.
        ("ticked_s", "f8"),
        ("target", "i8"),
        ("reached", "i8"),  # The uid of the place where it loiters, or 0.
        ("steering", "i2"),
        ("activity", "i2"),
        ("notices", "i2"),
        ("ticked", "i2"),
    ],
    align=True,
)
MEMORY: MemoryLayout = {"intent": INTENT}


def steer(world: World, team: Team) -> Records:
    """(rows, members) commands that carry out `team.memory["intent"]`."""
    commands = np.empty(team.members.shape, COMMAND)
    _steer(world.entities, world.time_s, team.members, team.memory["intent"], commands)
    return commands


@inlined
def _at_place(aircraft: Any, place: Any, intent: Any, time_s: float) -> bool:
    reach_m = place.radius_m if place.radius_m > 0 else REACH_M
    range_m = distance(aircraft, place)
    flown_m = aircraft.speed_mps * (time_s - intent.ticked_s) if intent.ticked else 0.0
    there = bool(range_m <= reach_m)
    if intent.reached == place.uid:
        there = range_m <= reach_m + _LOITER_TURN_RADII * aircraft.speed_mps / fastest_turn(aircraft)
    elif not there and range_m <= reach_m + flown_m:
        # A long tick can carry it across a small circle.
        east, north = place.east_m - aircraft.east_m, place.north_m - aircraft.north_m
        sine, cosine = sine_and_cosine(aircraft.track_rad)
        there = -flown_m <= east * sine + north * cosine <= 0 and abs(east * cosine - north * sine) <= reach_m
    return there


@lean_kernel
def _steer(entities: Records, time_s: Floats, members: Ints, intents: Records, commands: Records) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            aircraft = entities[row, members[row, member]]
            intent, command = intents[row, member], commands[row, member]
            command.track_rad = aircraft.track_rad
            command.turn_rate_radps = fastest_turn(aircraft)
            command.speed_mps = np.nan
            command.target = command.activity = command.notices = command.to_go_s = 0
            slot = slot_of(entities, row, intent.target)
            if aircraft.kind == Kind.NONE:
                command.status = Status.NONE
                continue
            if intent.steering == Steering.IDLE or (slot < 0 and intent.steering != Steering.FREE):
                command.status = Status.IDLE
                command.notices = NO_TARGET
                intent.reached = intent.ticked = 0
                continue
            target = entities[row, slot]
            arrived = slot >= 0 and target.kind != Kind.AIRCRAFT
            arrived = arrived and _at_place(aircraft, target, intent, time_s[row])
            intent.reached = target.uid if arrived else 0
            intent.ticked, intent.ticked_s = 1, time_s[row]
            if intent.steering == Steering.PURSUE or (arrived and intent.steering == Steering.DETOUR):
                command.track_rad = bearing(aircraft, target) + intent.offset_rad
            else:
                command.track_rad = intent.track_rad
                if intent.turn_rate_radps > 0:
                    command.turn_rate_radps = min(intent.turn_rate_radps, command.turn_rate_radps)
            if arrived or intent.steering != Steering.FREE:
                command.target = intent.target
            command.status = Status.ARRIVED if arrived else Status.ACTIVE
            command.activity = intent.activity
            command.notices = intent.notices
