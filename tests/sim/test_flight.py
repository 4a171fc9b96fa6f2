import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from redair.sim.builtin import BuiltinSimulator
from redair.sim.commands import COMMAND, Status
from redair.sim.kernel import sine_and_cosine, wrap
from redair.sim.scenarios.risk import RiskAwareAttack


def turning(track_deg, rate_dps=90.0, speed_mps=math.nan, **settings):
    simulator = BuiltinSimulator(RiskAwareAttack(**settings), 1, np.random.default_rng(0))
    command = (math.radians(track_deg), math.radians(rate_dps), speed_mps, 0, Status.ACTIVE, 0, 0, 0)
    simulator.command(np.array([[0]]), np.array([[command]], COMMAND))
    return simulator, simulator.world.entities[0, 0]


def test_a_fighter_turns_at_four_g_on_the_circle_that_this_gives():
    simulator, jet = turning(170)
    simulator.advance(10)
    rate = 9.80665 * math.sqrt(15) / 250
    assert math.degrees(jet["track_rad"]) == pytest.approx(87.0, abs=0.1)
    centre = (250 / rate, -35_000)
    assert math.dist((jet["east_m"], jet["north_m"]), centre) == pytest.approx(250 / rate, rel=2e-3)


def test_it_turns_the_short_way_across_north_at_the_commanded_rate_and_then_holds():
    simulator, jet = turning(359, rate_dps=1, start_track_deg=4)
    simulator.advance(2)
    assert math.degrees(jet["track_rad"]) == pytest.approx(2)
    simulator.advance(60)
    assert math.degrees(jet["track_rad"]) == pytest.approx(-1)


def test_lag_is_first_order():
    simulator, jet = turning(170, rate_dps=5, lag_s=1.5)
    for _ in range(3000):
        simulator.advance(0.001)
    assert math.degrees(jet["track_rad"]) == pytest.approx(5 * (3 - 1.5 * (1 - math.exp(-2))), rel=1e-3)


def test_a_commanded_speed_is_reached_gradually():
    simulator, jet = turning(0, speed_mps=262)
    simulator.advance(1)
    assert jet["speed_mps"] == 255
    simulator.advance(5)
    assert jet["speed_mps"] == 262


@given(st.floats(-50, 50))
def test_angles_agree_with_the_standard_library(angle):
    assert sine_and_cosine(angle) == pytest.approx((math.sin(angle), math.cos(angle)), abs=1e-12)
    assert abs(wrap(angle)) == pytest.approx(abs(math.remainder(angle, math.tau)), abs=1e-12)
