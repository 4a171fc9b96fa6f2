import json
import math

import numpy as np
import pytest

from redair.bridges.jsbsim import ALTITUDE_M, Fighter


@pytest.mark.parametrize("rate_dps", [4, 8.7])
def test_it_turns_at_the_commanded_rate_and_keeps_its_height_and_speed(rate_dps):
    fighter, states = Fighter(0, 0, 0, 250), []
    for _ in range(45):
        states.append(fighter.state())
        fighter.fly(1, math.radians(170), math.radians(rate_dps), 0)
    _, _, heights, tracks, speeds = np.transpose(states)
    assert np.degrees(np.diff(np.unwrap(tracks)))[12:17].mean() == pytest.approx(rate_dps, rel=0.08)
    assert np.degrees(np.unwrap(tracks)).max() < 171
    assert np.abs(heights - ALTITUDE_M).max() < 60
    assert np.abs(speeds - 250).max() < 6


def test_a_route_is_near_optimal(redair, address):
    arguments = "--simulator", "jsbsim", "--episodes", 1, "--set", "theta=0.75", "--server", address, "--json"
    flown = json.loads(redair("fly", "risk_aware_attack", *arguments))
    assert (flown["simulator"], flown["reached"], flown["notices"]) == ("jsbsim", 1, {})
    assert 0 < flown["regret"] < 0.02


def test_a_team_is_scored_beside_baselines_in_jsbsim(redair, address, tmp_path):
    (tmp_path / "pair.toml").write_text('name = "coordinated_defense"\naircraft = 2\ntargets = 2\nduration_s = 60')
    flown, built_in = (
        json.loads(redair("fly", "pair.toml", "--simulator", name, "--episodes", 2, "--server", address, "--json"))
        for name in ("jsbsim", "builtin")
    )
    assert "gap_closed" in flown
    assert 1e-4 < abs(flown["baselines"]["fixed"]["cost"] / built_in["baselines"]["fixed"]["cost"] - 1) < 0.05


def test_it_does_not_fly_airliners(redair):
    assert "fly sequencing in bluesky" in redair("fly", "sequencing", "--simulator", "jsbsim", fails=True)
