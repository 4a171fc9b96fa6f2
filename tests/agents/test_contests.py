"""The contested defense, the team strike and the world model."""

from itertools import permutations

import numpy as np
import pytest
from entities import RED, asset, by_id, jet, team, threat

from redair.agents.catalog import find_controller
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.agents.evaluation.forecasts import calibration_error, score_world_model
from redair.agents.evaluation.leaks import leak_figures
from redair.agents.evaluation.regret import optimum_of
from redair.agents.evaluation.strikes import StrikeScorer
from redair.agents.world_model import WorldModel
from redair.sim.measures import route_cost
from redair.sim.scenarios.contested import ContestedRaid
from redair.sim.scenarios.strike import TeamStrike


def leaks(raiders, defenders="defense-maddpg", count=40, preferences=None, **settings):
    episodes = Episodes(ContestedRaid(defender_policy=defenders, tick_s=2, **settings), count, 3)
    return leak_figures(episodes, InProcess(find_controller(raiders)), preferences or {})


def test_an_unopposed_raider_leaks_once_a_round_trip_and_a_met_one_never():
    far = {"start_north_km": -900, "aircraft": 1, "targets": 1, "duration_s": 800, "count": 5}
    assert (
        leaks("attack-fixed", "patrol-tree", **far)["leaks"],
        leaks("raider-tree", "defense-trainee", targets=1)["leaks"],
    ) == (2, 0)


def test_the_league_beats_the_trees_and_its_defenders_beat_maddpg():
    learned = leaks("raider-league")["leaks"]
    assert learned > 1.7 * leaks("raider-tree")["leaks"]
    assert leaks("raider-league", "defense-league")["leaks"] < 0.7 * learned


def test_the_defence_holds_less_as_the_difficulty_rises():
    held = [leaks("raider-league", preferences={"difficulty": each})["held"] for each in (0, 0.65, 1)]
    assert held[0] > 0.9 > held[1] > held[2]


def test_the_lazy_optimum_is_the_best_of_every_assignment_and_the_team_is_near_it():
    episodes = Episodes(TeamStrike(aircraft=2, targets=3, threats=4), 3, 0)
    judge, start = StrikeScorer(episodes), episodes.start().world.entities
    for row, optimal in zip(start, route_cost(0.5, *judge.references(0.5)[0]), strict=True):
        costs = [
            [
                route_cost(0.5, (best := optimum_of(row, 0.5, own, 2 + target)).time_s, best.exposure)
                for target in range(3)
            ]
            for own in range(2)
        ]
        assert optimal == pytest.approx(min(costs[0][a] + costs[1][b] for a, b in permutations(range(3), 2)))
    figures = judge.score(InProcess(find_controller("strike-team")), {"theta": 0.5}).figures
    assert (figures["reached"], -0.002 < figures["regret"] < 0.03) == (1, True)


def test_one_aircrafts_theta_decides_who_takes_the_defended_target(client):
    entities = [
        jet("a", 0, -50),
        jet("b", 1, -50),
        asset("defended", 0, 0),
        threat("sam", 0, 2, 22),
        asset("open", 50, 0, RED),
        asset("far", -60, 10),
    ]
    with client.open([team("strike-team", theta=0.5)]) as exercise:
        assert {each.target_id for each in exercise.tick(0, entities).commands} == {"open", "far"}
        client.tune(exercise.name, {"theta": 1}, entity_id="a")
        assert {name: each.target_id for name, each in by_id(exercise.tick(0, entities)).items()} == {
            "a": "defended",
            "b": "open",
        }


def test_the_world_model_beats_the_nearest_bearing_on_an_opponent_that_it_has_not_seen():
    figures = score_world_model(WorldModel(), 24, 3).figures
    assert figures["unseen"]["aim_accuracy"] > figures["unseen"]["nearest_bearing_accuracy"]
    assert figures["seen"]["holds_brier"] < 0.8 * figures["seen"]["base_rate_brier"]


def test_calibration_error_has_its_closed_form():
    assert calibration_error(
        np.array([0.25] * 4 + [0.95] * 4), np.array([1, 0, 0, 0, 1, 1, 1, 0], bool)
    ) == pytest.approx(0.1)
