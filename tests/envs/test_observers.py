import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from redair.envs.pilot import Pilot, PilotSpec
from redair.envs.threat_observer import line_exposure
from redair.sim.controller import Team
from redair.sim.world import World, empty_entities

GOLDEN = Path(__file__).parent / "observations.npz"
MISSIONS = {
    "grid_v0": "defense_v0",
    "position_history_v0": "attack_v0",
    "threats_v0": "route_v0",
    "bearing_history_v0": "route_v0",
}
TRAFFIC = [
    "slack_v0",
    "neighbours_v0",
    "thesis_timing_v0",
    "thesis_position_v0",
    "thesis_neighbours_v0",
    "waypoints_v0",
]


def observe(observer, turn=0.0, shift_m=0.0):
    """Two decisions among three aircraft a side, three assets and three threats."""
    pilot = Pilot(PilotSpec(mission=MISSIONS[observer], observer=observer, actions="target_v0", decision_period_s=1))
    entities, numbers = empty_entities(1, 12), np.arange(12)
    entities["uid"], entities["kind"], entities["side"] = numbers + 1, np.repeat([1, 1, 2, 3], 3), 1 + (numbers > 2)
    entities["speed_mps"], entities["radius_m"], entities["team"] = 200 + 10 * numbers, 2000 * numbers, numbers < 2
    team = Team.fresh(np.array([[0, 1]]), [0.8 if MISSIONS[observer] == "route_v0" else 500], pilot.memory)
    for step in range(2):
        points = 40e3 * (np.sin(3.0 * numbers + step / 50) + 1j * np.cos(5.0 * numbers)) * np.exp(-1j * turn) + shift_m
        entities["east_m"], entities["north_m"], entities["track_rad"] = points.real, points.imag, numbers + turn
        world = World(entities, np.array([float(step)]), np.array([0]))
        observations = pilot.observe(world, team, pilot.mission.survey(world, team))
    return observations


@pytest.mark.parametrize("observer", MISSIONS)
def test_a_released_observer_never_drifts(observer):
    """Policy files name these keys. A change of meaning needs a new key, not a new golden file."""
    assert observe(observer) == pytest.approx(np.load(GOLDEN)[observer], abs=1e-5)


def observe_traffic(observer):
    """Three airliners and a stranger, among three fixes."""
    pilot = Pilot(PilotSpec(mission="timing_v0", observer=observer, actions="aim_v0", decision_period_s=1))
    entities, numbers = empty_entities(1, 7), np.arange(7)
    entities["uid"], entities["kind"], entities["speed_mps"] = numbers + 1, 1 + 4 * (numbers > 3), 120 + 5 * numbers
    entities["east_m"], entities["north_m"] = 40e3 * np.sin(3.0 * numbers), 40e3 * np.cos(5.0 * numbers)
    entities["track_rad"], entities["scheduled_time_s"] = numbers, 200 + 50 * numbers
    world, team = World(entities, np.zeros(1), np.array([0])), Team.fresh(np.array([[0, 1, 2]]), [1], pilot.memory)
    return pilot.observe(world, team, pilot.mission.survey(world, team))


@pytest.mark.parametrize("observer", TRAFFIC)
def test_nor_does_one_for_air_traffic(observer):
    assert observe_traffic(observer) == pytest.approx(np.load(GOLDEN)[observer], abs=1e-5)


@given(st.sampled_from(list(MISSIONS)), st.floats(-4, 4), st.floats(-1e6, 1e6))
def test_the_maps_position_and_rotation_do_not_show(observer, turn, shift_m):
    assert observe(observer, turn, shift_m) == pytest.approx(observe(observer), abs=1e-4)


def test_history_is_newest_first_in_the_body_frame():
    east, north = 40e3 * (math.sin(3.02) - math.sin(0.02)), 40e3 * (math.cos(5) - 1)
    seen = observe("position_history_v0")[0, 0].reshape(4, 5, 2)
    assert seen[0, 0] * 50e3 == pytest.approx([north, east], abs=0.1)
    assert seen[1].tolist() == seen[3].tolist() != seen[0].tolist()


@given(st.floats(-4e4, 9e4), st.floats(-3e4, 3e4), st.floats(1e3, 3e4), st.floats(1e3, 8e4))
def test_exposure_along_a_line_matches_quadrature(along, across, radius, length):
    def density(x):
        return (max(radius - math.hypot(x - along, across), 0) / 1e4) ** 2

    half = math.sqrt(max(radius**2 - across**2, 0))
    corners = [x for x in (along - half, along, along + half) if 0 < x < length]
    expected = quad(density, 0, length, points=corners or None)[0]
    assert line_exposure(along, across, radius, length) == pytest.approx(expected, rel=1e-4, abs=0.1)
