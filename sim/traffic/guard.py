"""The separation guard.

Each aircraft has a plan: its command until the next decision, then an escape, which is a turn to a
track that it holds. A command stands if some escape after it keeps clear of every other plan. If none
does, the nearest track that keeps clear replaces it. Plans that were clear at one decision leave their
escapes clear at the next, so a safe choice remains until something unforeseen appears. Then the plan
that falls least short is taken.
"""

import math
from typing import Any

import numpy as np

from redair.sim.controller import Team
from redair.sim.kernel import Floats, Ints, Records, inlined, kernel, sine_and_cosine, wrap
from redair.sim.scene import Scene
from redair.sim.traffic.airliner import ACCELERATION_MPS2, turn_rate
from redair.sim.traffic.clearance import Activity, Raised, in_the_way
from redair.sim.world import Kind, World

SIGHT_M = 120e3
"""Nothing subsonic that is farther off can come near within the look-ahead."""
_STEP_S, _ESCAPE_STEPS = 8.0, 25
_FIRST_TICK_S, _LONGEST_TICK_S = 15.0, 64.0
_MARGIN_M, _FULL_MARGIN_M, _FULL_MARGIN_S = 150.0, 800.0, 40.0
"""The margin grows with the time ahead, so what lag takes from it is handed back as that time nears."""
_STRANGERS_MARGIN = 2.5
_CLEAR_OF_FIX_M = 400.0
_TURNS_RAD = np.radians([0, 10, -10, 20, -20, 30, -30, 45, -45, 60, -60, 90, -90, 120, -120, 170, -170])
_LOSS = 1e9
"""A plan's shortfall has at least this in it if it loses separation or lands in a wake."""
_IMMINENT_S, _URGENCY_S = 60.0, 20.0
"""A long loss that is far off can still be averted, so it must count for less than a brief one that is near."""
_EAST, _NORTH = 0, 1


def guard(world: World, team: Team, scene: Scene, period_s: float, minimum_m: float, spare_m: Floats) -> None:
    """Corrects the clearances. `spare_m` is (rows, members): separation to add, or NaN to leave one unguarded."""
    clearances = team.memory["clearance"]
    _guard(
        world.entities, world.time_s, team.members, scene.goals, scene.targets, period_s, minimum_m, spare_m, clearances
    )


@kernel
def _trace(
    aircraft: Any, fix: Any, reach_m: float, legs: tuple[float, float, float], times: Floats, path: Floats
) -> tuple[float, float]:
    """Fills `path`, (2, times), for a first track, an escape track and a speed.

    Returns when it lands, which is infinite if it does not, and how near it passes the fix.
    """
    first_rad, escape_rad, wanted_mps = legs
    east, north, track, speed = aircraft.east_m, aircraft.north_m, aircraft.track_rad, aircraft.speed_mps
    path[_EAST, 0], path[_NORTH, 0] = east, north
    sine, cosine = sine_and_cosine(track)
    lands_s, nearest, turned = math.inf, math.inf, False
    for step in range(1, len(times)):
        step_s = times[step] - times[step - 1]
        wanted_rad = first_rad if step < len(times) - _ESCAPE_STEPS else escape_rad
        most = turn_rate(aircraft, speed) * step_s
        turn = min(max(wrap(wanted_rad - track), -most), most)
        if turned or abs(turn) > 1e-9:
            sine, cosine = sine_and_cosine(track + turn * (1 - abs(turn) / (2 * most)))
        turned, most = abs(turn) > 1e-9, ACCELERATION_MPS2 * step_s
        change = min(max(wanted_mps - speed, -most), most)
        length = (speed + change * (1 - abs(change) / (2 * most))) * step_s + 1e-9
        to_east, to_north = fix.east_m - east, fix.north_m - north
        along, across = to_east * sine + to_north * cosine, to_east * cosine - to_north * sine
        squared = (along - min(max(along, 0.0), length)) ** 2 + across**2
        if squared < reach_m**2 and lands_s == math.inf:
            lands_s = times[step - 1] + step_s * max(along - math.sqrt(reach_m**2 - across**2), 0.0) / length
        nearest = min(nearest, squared)
        east, north, track, speed = east + length * sine, north + length * cosine, track + turn, speed + change
        path[_EAST, step], path[_NORTH, step] = east, north
    return lands_s, math.sqrt(nearest)


@inlined
def _surely(traced: tuple[float, float], reach_m: float) -> float:
    """An aircraft that would only graze the circle may miss it, and so still counts for separation."""
    lands_s, nearest_m = traced
    return lands_s if nearest_m < max(reach_m - _CLEAR_OF_FIX_M, reach_m / 2) else math.inf


@inlined
def _intrusion(path: Floats, other: Floats, times: Floats, until_s: float, needs: tuple[float, float, float]) -> float:
    """The squared shortfall of two paths, summed over time. `needs`: the minimum, the spare, and the margins' scale."""
    minimum_m, spare_m, scale = needs
    total, step = 0.0, 1
    while step < len(times) and times[step - 1] < until_s:
        east, north = other[_EAST, step - 1] - path[_EAST, step - 1], other[_NORTH, step - 1] - path[_NORTH, step - 1]
        by_east, by_north = (
            other[_EAST, step] - path[_EAST, step] - east,
            other[_NORTH, step] - path[_NORTH, step] - north,
        )
        step_s = times[step] - times[step - 1]
        share = -(east * by_east + north * by_north) / (by_east**2 + by_north**2 + 1e-9)
        share = min(max(share, 0.0), min((until_s - times[step - 1]) / step_s, 1.0))
        ahead_s = times[step - 1] + share * step_s
        margin_m = _MARGIN_M + (_FULL_MARGIN_M - _MARGIN_M) * min(ahead_s / _FULL_MARGIN_S, 1.0)
        wanted_m = minimum_m + spare_m + scale * margin_m
        squared = (east + share * by_east) ** 2 + (north + share * by_north) ** 2
        if squared < wanted_m**2:
            apart_m, weight = math.sqrt(squared), step_s / (30 + ahead_s)
            total += weight * (wanted_m - apart_m) ** 2
            if apart_m < minimum_m:
                urgency = math.exp((times[-1] - max(ahead_s, _IMMINENT_S)) / _URGENCY_S)
                total += _LOSS * urgency * (1 + weight * (minimum_m - apart_m))
        step += 1
    return total


@kernel
def _shortfall(
    index: int, near: Ints, paths: Floats, lands_s: Floats, needs: Floats, times: Floats, enough: float
) -> float:
    """Of the path at `index` against those `near` it. It stops counting at `enough`."""
    total = 0.0
    for place in range(len(near)):
        other = near[place]
        need = needs[place, 0], needs[place, 1], needs[place, 2]
        total += _intrusion(paths[index], paths[other], times, min(lands_s[index], lands_s[other]), need)
        if total >= enough:
            break
    return total


@kernel
def _replan(
    aircraft: Any,
    fix: Any,
    clearance: Any,
    wanted: tuple[float, float, float, float],
    index: int,
    near: Ints,
    paths: Floats,
    lands_s: Floats,
    needs: Floats,
    times: Floats,
) -> float:
    """Leaves the chosen plan in the clearance and in `paths`, and returns its shortfall."""
    track_rad, speed_mps, reach_m, earliest_s = wanted
    kept_rad, kept_mps = clearance.escape_rad, clearance.escape_mps
    least, best, overridden = math.inf, (track_rad, track_rad, speed_mps), False
    for option in range(2 * len(_TURNS_RAD) + 2):
        if option <= len(_TURNS_RAD):  # The command stands. After it: hold, the last escape, then ever larger turns.
            legs = track_rad, kept_rad if option == 1 else track_rad + _TURNS_RAD[max(option - 1, 0)], speed_mps
        elif option < 2 * len(_TURNS_RAD):
            turned_rad = track_rad + _TURNS_RAD[option - len(_TURNS_RAD)]
            legs = turned_rad, turned_rad, speed_mps
        else:
            last_rad = kept_rad if option == 2 * len(_TURNS_RAD) else aircraft.track_rad
            legs = last_rad, last_rad, kept_mps
        lands_s[index], nearest_m = _trace(aircraft, fix, reach_m, legs, times, paths[index])
        shortfall = 0.0
        if lands_s[index] < earliest_s:
            shortfall = _LOSS * (1 + min(earliest_s - lands_s[index], 60) + reach_m - nearest_m)
        elif lands_s[index] == math.inf and earliest_s > 0:
            shortfall = max(reach_m + _CLEAR_OF_FIX_M - nearest_m, 0.0) ** 2
        lands_s[index] = _surely((lands_s[index], nearest_m), reach_m)
        if shortfall < 0.98 * least:
            shortfall += _shortfall(index, near, paths, lands_s, needs, times, least)
        if shortfall < 0.98 * least:
            least, best, overridden = shortfall, legs, option > len(_TURNS_RAD)
        if least == 0:
            break
    if least > 0:
        lands_s[index] = _surely(_trace(aircraft, fix, reach_m, best, times, paths[index]), reach_m)
    clearance.track_rad, clearance.escape_rad, clearance.escape_mps = best
    clearance.overridden = overridden
    return least


@inlined
def _hold_s(period_s: float, tick_s: float, jitter_s: float) -> float:
    """The longest that a command may stand. Decisions fall on ticks, and an uneven one may just miss the period."""
    if jitter_s > 1e-6 and tick_s - jitter_s < period_s:
        return min(period_s + tick_s + jitter_s, _LONGEST_TICK_S)
    return min(tick_s * math.ceil(period_s / tick_s - 1e-6) + jitter_s, _LONGEST_TICK_S)


@kernel
def _guard(
    entities: Records,
    time_s: Floats,
    members: Ints,
    goals: Ints,
    others: Ints,
    period_s: float,
    minimum_m: float,
    spare_m: Floats,
    clearances: Records,
) -> None:
    most = members.shape[1] + others.shape[1]
    paths = np.empty((most, 2, int(_LONGEST_TICK_S / _STEP_S) + _ESCAPE_STEPS + 1))
    lands_s, needs, wanted, to_go_m = np.empty(most), np.empty((most, 3)), np.empty((most, 4)), np.empty(most)
    slots, flying, near = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int64)
    for row in range(members.shape[0]):
        ours, tick_s, jitter_s, guarded = 0, 0.0, 0.0, False
        for member in range(members.shape[1]):
            if entities[row, members[row, member]].kind != Kind.NONE and not clearances[row, member].arrived:
                slots[ours], flying[ours], to_go_m[ours] = members[row, member], member, clearances[row, member].to_go_m
                ours, tick_s = ours + 1, max(tick_s, clearances[row, member].tick_s)
                jitter_s = max(jitter_s, clearances[row, member].jitter_s)
                guarded = guarded or not math.isnan(spare_m[row, member])
        if not guarded:
            continue
        count = ours
        for slot in others[row]:
            if slot >= 0:
                slots[count], count = slot, count + 1
        hold_s = _hold_s(period_s, tick_s if tick_s > 0 else _FIRST_TICK_S, jitter_s)
        steps = math.ceil(hold_s / _STEP_S)
        times = np.empty(steps + _ESCAPE_STEPS + 1)
        for step in range(len(times)):
            times[step] = hold_s * step / steps if step <= steps else hold_s + (step - steps) * _STEP_S

        for index in range(count):
            aircraft = fix = entities[row, slots[index]]
            legs, reach_m = (aircraft.track_rad, aircraft.track_rad, aircraft.speed_mps), 0.0
            if index < ours:
                member, clearance = flying[index], clearances[row, flying[index]]
                speed_mps = aircraft.speed_mps if math.isnan(clearance.speed_mps) else clearance.speed_mps
                if not clearance.escapes:
                    clearance.escape_rad, clearance.escape_mps = aircraft.track_rad, aircraft.speed_mps
                if math.isnan(spare_m[row, member]):
                    clearance.escape_rad, clearance.escape_mps = clearance.track_rad, speed_mps
                if goals[row, member] >= 0:
                    fix, reach_m = entities[row, goals[row, member]], clearance.reach_m
                wanted[index, 0], wanted[index, 1], wanted[index, 2] = clearance.track_rad, speed_mps, reach_m
                wanted[index, 3] = clearance.not_before_s - time_s[row]
                legs, clearance.escapes = (clearance.escape_rad, clearance.escape_rad, clearance.escape_mps), True
            lands_s[index] = _surely(_trace(aircraft, fix, reach_m, legs, times, paths[index]), reach_m)

        order = np.argsort(to_go_m[:ours], kind="mergesort")  # Whoever is nearer its fix chooses first.
        for _ in range(2):  # An aircraft that found no clear plan may find one once the rest have moved.
            worst = 0.0
            for index in order:
                member, aircraft = flying[index], entities[row, slots[index]]
                if math.isnan(spare_m[row, member]):
                    continue
                nearby, clearance = 0, clearances[row, member]
                for other in range(count):
                    them = entities[row, slots[other]]
                    closing_m = (max(aircraft.speed_mps, wanted[index, 1]) + them.speed_mps + 40) * times[-1]
                    within_m = closing_m + minimum_m + spare_m[row, member] + _STRANGERS_MARGIN * _FULL_MARGIN_M
                    apart = (them.east_m - aircraft.east_m) ** 2 + (them.north_m - aircraft.north_m) ** 2
                    if other != index and apart < within_m**2 and (other < ours or in_the_way(aircraft, them)):
                        needs[nearby, 0], needs[nearby, 1] = minimum_m, spare_m[row, member]
                        needs[nearby, 2] = 1.0 if other < ours else _STRANGERS_MARGIN
                        near[nearby], nearby = other, nearby + 1
                fix = entities[row, goals[row, member]] if goals[row, member] >= 0 else aircraft
                asked = wanted[index, 0], wanted[index, 1], wanted[index, 2], wanted[index, 3]
                shortfall = _replan(aircraft, fix, clearance, asked, index, near[:nearby], paths, lands_s, needs, times)
                worst = max(worst, shortfall)
                clearance.notices = clearance.notices & ~Raised.TOO_CLOSE.value | Raised.TOO_CLOSE * (
                    shortfall >= _LOSS
                )
            if worst == 0:
                break
        for index in range(ours):
            clearance = clearances[row, flying[index]]
            if clearance.overridden:
                clearance.activity = Activity.KEEP_SEPARATION
                clearance.speed_mps = np.nan if math.isnan(clearance.speed_mps) else clearance.escape_mps
