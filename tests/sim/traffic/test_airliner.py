import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from redair.sim.geodesy import LocalFrame
from redair.sim.scenarios.stream import ArrivalStream
from redair.sim.scenarios.timed import TimedArrival
from redair.sim.scenarios.traffic import FIXES
from redair.sim.traffic.airliner import KNOT, NM, flying_time, shortest_path, speed_for

RADIUS_M, REACH_M = 3600.0, 926.0


def searched_path_m(range_m, off_rad):
    """The best of every path that turns one way for a while, and then turns the other way or flies straight."""
    fix, steps = range_m * np.exp(1j * off_rad), np.arange(0, 2 * math.pi, 0.008)
    best = math.inf
    for side in 1, -1:
        nose = np.exp(1j * side * steps)[:, None]
        turned = side * 1j * RADIUS_M * (1 - nose)
        seen = (fix - turned) / nose
        on_line = seen.real - np.sqrt(np.maximum(REACH_M**2 - seen.imag**2, 0))
        line = np.where((np.abs(seen.imag) <= REACH_M) & (on_line >= -30), on_line, np.inf)
        back = -side * 1j * RADIUS_M * (1 - np.exp(-1j * side * steps))
        arc = np.where(np.abs(seen - back) <= REACH_M, RADIUS_M * steps, np.inf).min(axis=1, keepdims=True)
        best = min(best, (RADIUS_M * steps[:, None] + np.minimum(line, arc)).min())
    return best


@pytest.mark.parametrize("off_deg", [0, 20, -50, 75, 90, -130, 180])
@pytest.mark.parametrize("range_m", [1000, 2000, 4000, 7000, 30_000])
def test_the_predictor_finds_the_shortest_path_however_near_the_fix(range_m, off_deg):
    predicted = shortest_path(range_m, math.radians(off_deg), RADIUS_M, REACH_M)[0]
    # Aiming at the fix, rather than at the near edge of its circle, is a little longer.
    assert -60 < predicted - searched_path_m(range_m, math.radians(off_deg)) < 60


@given(st.floats(1, 3e4), st.floats(-math.pi, math.pi))
def test_no_path_is_shorter_than_the_straight_line_or_longer_than_a_turn_more(range_m, off_rad):
    length_m = shortest_path(range_m, off_rad, RADIUS_M, REACH_M)[0]
    assert range_m - REACH_M - 1e-6 <= length_m <= range_m + 2.2 * math.pi * RADIUS_M


@given(st.floats(2e3, 1e5), st.floats(200, 280), st.floats(200, 280))
def test_the_speed_for_a_time_gives_that_time(length_m, present_kt, wanted_kt):
    seconds = flying_time(length_m, present_kt * KNOT, wanted_kt * KNOT)
    speed_mps = speed_for(length_m, present_kt * KNOT, seconds)
    assert flying_time(length_m, present_kt * KNOT, speed_mps) == pytest.approx(seconds, abs=1e-3)


def test_slowing_by_40_kt_takes_40_s():
    assert flying_time(260 * KNOT * 40 + 240 * KNOT * 60, 280 * KNOT, 240 * KNOT) == pytest.approx(100)


def test_the_scenarios_bearings_are_those_of_the_fixes():
    def seen_from(origin, fix):
        east, north, _ = LocalFrame(*FIXES[origin]).to_local(*map(np.array, FIXES[fix]))
        return math.hypot(east, north) / NM, math.degrees(math.atan2(east, north)) % 360

    assert seen_from("EH609", "SUGOL") == pytest.approx(
        (TimedArrival().range_nm[0], TimedArrival().bearing_deg[0]), abs=1e-3
    )
    bearings = [seen_from("AMS", fix)[1] for fix in ("SUGOL", "RIVER", "ARTIP")]
    assert bearings == pytest.approx(ArrivalStream().bearings_deg, abs=0.01)
