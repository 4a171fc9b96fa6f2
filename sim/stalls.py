"""Ends a stall. With its goal deep inside threats, a network may put off going in for ever, and circle outside."""

import numpy as np

from redair.sim.kernel import Floats, Ints, Records, bearing, distance, kernel

STALL = np.dtype(
    [
        ("east_m", "f8"),  # Where it was at `since_s`.
        ("north_m", "f8"),
        ("since_s", "f8"),
        ("direct_until_m", "f8"),  # From its goal, or 0.
        ("goal", "i8"),
    ],
    align=True,
)
_AREA_M, _PATIENCE_M = 12e3, 40e3
"""It has stalled once it has flown the second without leaving a circle of the first."""


@kernel
def break_stalls(
    entities: Records, time_s: Floats, members: Ints, goals: Ints, stalls: Records, intents: Records, activity: int
) -> None:
    """A stalled aircraft flies direct, under `activity`, until half of its distance is gone."""
    for row in range(goals.shape[0]):
        for member in range(goals.shape[1]):
            stall, intent = stalls[row, member], intents[row, member]
            if goals[row, member] < 0:
                stall.goal = 0
                continue
            aircraft, goal = entities[row, members[row, member]], entities[row, goals[row, member]]
            range_m, afresh = distance(aircraft, goal), stall.goal != goal.uid or intent.reached == goal.uid
            if afresh or range_m < stall.direct_until_m:
                stall.goal, stall.direct_until_m, afresh = goal.uid, 0.0, True
            if afresh or distance(aircraft, stall) > _AREA_M:
                stall.east_m, stall.north_m, stall.since_s = aircraft.east_m, aircraft.north_m, time_s[row]
            if stall.direct_until_m == 0 and aircraft.speed_mps * (time_s[row] - stall.since_s) > _PATIENCE_M:
                stall.direct_until_m = range_m / 2
            if stall.direct_until_m > 0:
                intent.track_rad = bearing(aircraft, goal)
                intent.activity = activity
