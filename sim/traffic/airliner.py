"""How an airliner turns and changes speed, and the 4D predictor that follows from it."""

import math
from typing import Any

from redair.sim.kernel import GRAVITY_MPS2, SLOWEST_TURNING_MPS, bearing, inlined, kernel, sine_and_cosine, wrap

NM = 1852.0
KNOT = NM / 3600
ACCELERATION_MPS2 = KNOT
SLOWEST_MPS, FASTEST_MPS = 200 * KNOT, 280 * KNOT
BANK_RAD = math.radians(25)
_SIDEWAYS_MPS2 = GRAVITY_MPS2 * math.tan(BANK_RAD)
_AWAY_STEPS, _AWAY_STEP_RAD = 80, 0.02


@inlined
def turn_rate(aircraft: Any, speed_mps: float) -> float:
    """Radians a second at 25° of bank, or the aircraft's own limit where that is lower."""
    limit = _SIDEWAYS_MPS2 / max(speed_mps, SLOWEST_TURNING_MPS)
    own: float = aircraft.max_turn_rate_radps
    return own if 0 < own < limit else limit


@inlined
def _angle(one: float, other: float, opposite: float) -> float:
    """Of a triangle, between two of its sides."""
    return math.acos(min(max((one**2 + other**2 - opposite**2) / (2 * one * other), -1.0), 1.0))


@kernel
def _turning_in(ahead: float, aside: float, radius_m: float, reach_m: float) -> float:
    """The length of a turn towards the fix and then a line. Infinite if the fix is too deep inside the turn."""
    from_centre = math.hypot(ahead, aside - radius_m)
    if from_centre < radius_m - reach_m:
        return math.inf
    abeam = math.atan2(ahead, radius_m - aside) % math.tau  # How far round the turn the fix lies.
    tangent = math.sqrt(max(from_centre**2 - radius_m**2, 0.0))
    if tangent >= reach_m:
        return radius_m * max(abeam - math.atan2(tangent, radius_m), 0.0) + tangent - reach_m
    return radius_m * max(abeam - _angle(radius_m, from_centre, reach_m), 0.0)  # It enters while still turning.


@kernel
def shortest_path(range_m: float, off_rad: float, radius_m: float, reach_m: float) -> tuple[float, bool]:
    """Metres to come within `reach_m` of a fix `off_rad` from the nose, and whether it first turns away.

    Turning in is closed form, with no iteration to fail near the fix. For a fix inside the turn, each
    of a fixed set of turns the other way is tried first.
    """
    if range_m <= reach_m:
        return 0.0, False
    ahead, aside = range_m * math.cos(off_rad), range_m * abs(math.sin(off_rad))
    length_m, away = _turning_in(ahead, aside, radius_m, reach_m), 0.0
    for step in range(1, _AWAY_STEPS if math.hypot(ahead, aside - radius_m) < radius_m else 0):
        sine, cosine = sine_and_cosine(step * _AWAY_STEP_RAD)
        then_ahead = ahead * cosine - (aside + radius_m) * sine
        then_aside = abs(ahead * sine + (aside + radius_m) * cosine - radius_m)
        tried_m = radius_m * step * _AWAY_STEP_RAD + _turning_in(then_ahead, then_aside, radius_m, reach_m)
        if tried_m < length_m:
            length_m, away = tried_m, step * _AWAY_STEP_RAD
    return length_m, away > 2 * _AWAY_STEP_RAD


@inlined
def direct_path(aircraft: Any, fix: Any, reach_m: float) -> tuple[float, float]:
    """The length of the shortest path to the fix, and the track to fly now."""
    to_fix, speed = bearing(aircraft, fix), max(aircraft.speed_mps, SLOWEST_TURNING_MPS)
    range_m = math.hypot(fix.east_m - aircraft.east_m, fix.north_m - aircraft.north_m)
    off = wrap(to_fix - aircraft.track_rad)
    length_m, away = shortest_path(range_m, off, speed / turn_rate(aircraft, speed), reach_m)
    return length_m, aircraft.track_rad - math.copysign(0.5, off) if away else to_fix


@inlined
def flying_time(length_m: float, speed_mps: float, wanted_mps: float) -> float:
    """Seconds, changing speed at once and then holding it."""
    change = wanted_mps - speed_mps
    ramp_s = abs(change) / ACCELERATION_MPS2
    ramp_m = ramp_s * (speed_mps + wanted_mps) / 2
    if length_m >= ramp_m:
        return ramp_s + (length_m - ramp_m) / wanted_mps
    rate = math.copysign(ACCELERATION_MPS2, change)
    return (math.sqrt(speed_mps**2 + 2 * rate * length_m) - speed_mps) / rate


@inlined
def speed_for(length_m: float, speed_mps: float, seconds: float) -> float:
    """The inverse of `flying_time`, within the airliner's range of speeds."""
    extra_m, most = length_m - speed_mps * seconds, ACCELERATION_MPS2 * seconds
    room = most**2 - 2 * ACCELERATION_MPS2 * abs(extra_m)
    change = most - math.sqrt(room) if room >= 0 and seconds > 0 else math.inf
    return min(max(speed_mps + math.copysign(change, extra_m), SLOWEST_MPS), FASTEST_MPS)


@kernel
def closest_approach(one: Any, other: Any, seconds: float) -> float:
    """Metres, on present tracks and speeds, between now and `seconds` ahead, or behind if that is negative."""
    east, north = other.east_m - one.east_m, other.north_m - one.north_m
    one_sine, one_cosine = sine_and_cosine(one.track_rad)
    sine, cosine = sine_and_cosine(other.track_rad)
    by_east = (other.speed_mps * sine - one.speed_mps * one_sine) * seconds
    by_north = (other.speed_mps * cosine - one.speed_mps * one_cosine) * seconds
    share = min(max(-(east * by_east + north * by_north) / (by_east**2 + by_north**2 + 1e-9), 0.0), 1.0)
    return math.hypot(east + share * by_east, north + share * by_north)
