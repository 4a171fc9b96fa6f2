"""The arrival manager: an order for each fix, a slot for each aircraft, and the speed that meets it.

Slots are worked out afresh at each decision, so a leader that falls behind takes its followers with it.
"""

import math

import numpy as np

from redair.sim.controller import Team
from redair.sim.kernel import Floats, Ints, Records, distance, kernel
from redair.sim.scene import Scene
from redair.sim.traffic.airliner import FASTEST_MPS, KNOT, NM, SLOWEST_MPS, flying_time, speed_for
from redair.sim.traffic.wake import APPROACH_MPS, gap_s
from redair.sim.world import World

QUEUE = np.dtype(
    [
        ("rank_s", "f8"),  # The order is by this. It starts as the time of a direct flight's landing.
        ("slot_s", "f8"),
        ("head", "i8"),  # The uid, slot and wake of the first in line, at the last decision.
        ("head_slot_s", "f8"),
        ("landed_s", "f8"),  # The last landing at this fix, if `follows`.
        ("fix", "i8"),
        ("head_wake", "i2"),
        ("landed_wake", "i2"),
        ("yielded", "i2"),
        ("follows", "?"),
    ],
    align=True,
)
CRUISING_MPS = 215 * KNOT
"""Time is lost by a longer path rather than by flying slower than this, which keeps speed in hand for the end."""
_FINAL_M = 20 * NM
_BUFFER_S, _GUARDED_BUFFER_S = 0.4, 0.15
_SHORTEST_GAP_S = 61.0
"""At the slowest speed, this is the separation minimum and the guard's margin."""
_SWAP_BEYOND_M, _SWAP_APART_M, _SWAP_GAIN_S, _MOST_YIELDS = 25 * NM, 20 * NM, 8.0, 3
_OVERTAKEN_S = 30.0
_AFFECTED = 8
_EARLIEST, _DUE, _SPARE = 0, 1, 2


def schedule(world: World, team: Team, scene: Scene, spare_m: Floats, reorder: bool) -> None:
    """Writes each clearance's speed, slack and earliest landing. `spare_m` is (rows, members).

    With `reorder`, neighbours from different directions change places where that saves time overall.
    """
    memory = team.memory
    _schedule(
        world.entities, world.time_s, team.members, scene.goals, spare_m, reorder, memory["clearance"], memory["queue"]
    )


@kernel
def _slots(line: Ints, wakes: Ints, times: Floats, last_s: float, last_wake: int, slots_s: Floats) -> float:
    """Fills in the slots of `line` behind a landing at `last_s`. Returns their sum, the last counted twice."""
    total_s = 0.0
    for member in line:
        behind_s = last_s + max(gap_s(last_wake, wakes[member]) + _BUFFER_S, _SHORTEST_GAP_S) + times[member, _SPARE]
        last_s, last_wake = max(times[member, _EARLIEST], times[member, _DUE], behind_s), wakes[member]
        slots_s[member], total_s = last_s, total_s + last_s
    return total_s + last_s


@kernel
def _recall_landing(line: Ints, uids: Ints, now_s: float, queue: Records) -> tuple[float, int]:
    """The time and wake of the last landing. The aircraft may have left the picture, so its followers remember."""
    last_s, wake = -math.inf, 0
    for member in line:
        own = queue[member]
        if own.follows and own.landed_s > last_s:
            last_s, wake = own.landed_s, own.landed_wake
        gone = own.head > 0 and own.head_slot_s <= now_s + _OVERTAKEN_S
        for other in line if gone else line[:0]:
            gone = gone and uids[other] != own.head
        if gone and own.head_slot_s > last_s:
            last_s, wake = own.head_slot_s, own.head_wake
    return last_s, wake


@kernel
def _schedule(
    entities: Records,
    time_s: Floats,
    members: Ints,
    goals: Ints,
    spare_m: Floats,
    reorder: bool,
    clearances: Records,
    queues: Records,
) -> None:
    size = members.shape[1]
    times, slots_s, ranks = np.empty((size, 3)), np.empty(size), np.empty(size)
    wakes, uids, waiting = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    for row in range(members.shape[0]):
        now_s, queue, count = time_s[row], queues[row], 0
        for member in range(size):
            if goals[row, member] < 0:
                continue
            aircraft, clearance, own = entities[row, members[row, member]], clearances[row, member], queue[member]
            wakes[member], uids[member], due_s = aircraft.wake, aircraft.uid, aircraft.scheduled_time_s
            times[member, _EARLIEST] = now_s + flying_time(clearance.to_go_m, aircraft.speed_mps, FASTEST_MPS)
            times[member, _DUE] = -math.inf if math.isnan(due_s) else due_s
            times[member, _SPARE] = spare_m[row, member] / APPROACH_MPS
            if own.fix != clearance.fix:
                own.fix, own.rank_s, own.head, own.yielded, own.follows = (
                    clearance.fix,
                    times[member, _EARLIEST],
                    0,
                    0,
                    False,
                )
            waiting[count], ranks[count], count = member, max(own.rank_s, times[member, _DUE]), count + 1
        everyone = waiting[:count][np.argsort(ranks[:count], kind="mergesort")]
        while len(everyone):
            same = goals[row][everyone] == goals[row, everyone[0]]
            line, everyone = everyone[same], everyone[~same]
            landed_s, landed_wake = _recall_landing(line, uids, now_s, queue)
            last_s, last_wake = landed_s, landed_wake
            for place in range(len(line)):
                if place + 1 < len(line):
                    first, second = line[place], line[place + 1]
                    # One that has been turned away must not hold up all who are behind it.
                    swap = times[first, _EARLIEST] > max(times[second, _EARLIEST] + _OVERTAKEN_S, last_s + 120)
                    swap = swap and times[second, _DUE] < times[first, _EARLIEST]
                    apart_m = distance(entities[row, members[row, first]], entities[row, members[row, second]])
                    out_m = min(clearances[row, first].to_go_m, clearances[row, second].to_go_m)
                    allowed = apart_m > _SWAP_APART_M and out_m > _SWAP_BEYOND_M and queue[first].yielded < _MOST_YIELDS
                    if reorder and allowed and not swap:
                        rest = line[place : place + _AFFECTED].copy()
                        kept_s = _slots(rest, wakes, times, last_s, last_wake, slots_s)
                        rest[0], rest[1] = second, first
                        swap = _slots(rest, wakes, times, last_s, last_wake, slots_s) < kept_s - _SWAP_GAIN_S
                    if swap:
                        line[place], line[place + 1] = second, first
                        queue[first].rank_s, queue[second].rank_s = queue[second].rank_s + 1e-6, queue[first].rank_s
                        queue[first].yielded += 1
                member = line[place]
                _slots(line[place : place + 1], wakes, times, last_s, last_wake, slots_s)
                aircraft, clearance, own = entities[row, members[row, member]], clearances[row, member], queue[member]
                left_s, speed_mps = slots_s[member] - now_s, aircraft.speed_mps
                slowest_mps = CRUISING_MPS if clearance.to_go_m > _FINAL_M else SLOWEST_MPS
                clearance.not_before_s = last_s + gap_s(last_wake, wakes[member]) + _GUARDED_BUFFER_S
                clearance.slack_s = left_s - flying_time(clearance.to_go_m, speed_mps, slowest_mps)
                clearance.speed_mps = max(speed_for(clearance.to_go_m, speed_mps, left_s), slowest_mps)
                own.slot_s, last_s, last_wake = slots_s[member], slots_s[member], wakes[member]
                own.head, own.head_slot_s, own.head_wake = uids[line[0]], slots_s[line[0]], wakes[line[0]]
                own.follows, own.landed_s, own.landed_wake = landed_s > -math.inf, landed_s, landed_wake
