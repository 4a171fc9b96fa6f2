from itertools import groupby

import pytest
from entities import BLUE, RED, asset, by_id, degrees_apart, entity, fly, jet, team

from redair.proto import redair_pb2 as pb

PLANT, FIELD = asset("plant", 0, 0, BLUE), entity("field", 0, 60, pb.KIND_BASE, RED)


def raider(id="raider", east=0, north=40, **fields):
    return jet(id, east, north, team="red", side=RED, track_deg=180, **fields)


def story(client, policy, entities, seconds):
    activities = []
    with client.open([team(policy, "red")]) as exercise:
        fly(exercise, entities, seconds, watch=lambda orders: activities.append(orders.commands[0].activity))
    return [(activity, len(list(run))) for activity, run in groupby(activities)]


def test_the_raider_attacks_goes_home_and_attacks_again(client):
    told = story(client, "raider-tree", [raider(), PLANT, FIELD], 450)
    assert [activity for activity, _ in told] == ["attack", "retreat", "attack"]
    assert told[0][1] == (40 - 3) / 0.25


def test_a_retreat_goes_on_when_the_defender_leaves_and_ends_only_when_home_is_clear(client):
    with client.open([team("raider-tree", "red")]) as exercise:

        def doing(time_s, north, defender_north):
            entities = [raider(north=north), jet("defender", 0, defender_north, team=""), PLANT, FIELD]
            return exercise.tick(time_s, entities).commands[0].activity

        steps = [(40, 34.9), (40, 35.1), (40, 0), (58, 54), (58, 52)]
        assert [doing(time_s, *step) for time_s, step in enumerate(steps)] == ["attack", *["retreat"] * 3, "attack"]


def test_the_break_off_distance_is_a_preference(client):
    with client.open([team("raider-tree", "red", break_off_km=12)]) as exercise:
        command = exercise.tick(0, [raider(), jet("defender", 0, 29, team=""), PLANT, FIELD]).commands[0]
    assert (command.activity, command.target_id, command.track_deg) == ("retreat", "field", 0)


def test_a_feint_lasts_forty_seconds_of_simulation_time(client):
    told = story(client, "feint-tree", [raider(), jet("defender", 0, 0, team=""), PLANT, FIELD], 100)
    assert told == [("attack", 40), ("feint", 40), ("attack", 20)]


def test_a_pincer_comes_in_from_both_sides(client):
    pair = [raider("raider-1", north=50), raider("raider-2", north=50)]
    with client.open([team("pincer-tree", "red")]) as exercise:
        fly(exercise, [*pair, PLANT, FIELD], 200)
    assert pair[0].local.east_m == pytest.approx(-pair[1].local.east_m)
    assert degrees_apart(pair[0].track_deg, pair[1].track_deg) > 50


def test_a_patrol_commits_and_returns(client):
    guard, intruder, activities = raider(north=60), jet("intruder", 0, 10, team=""), []
    with client.open([team("patrol-tree", "red")]) as exercise:
        for time_s in range(480):
            intruder.local.north_m = 0 if time_s < 30 else guard.local.north_m - 20e3
            activities.append(fly(exercise, [guard, intruder, FIELD], 1, time_s).commands[0].activity)
    assert [activity for activity, _ in groupby(activities)][:4] == ["patrol", "intercept", "return", "intercept"]


def test_the_baselines_go_by_id_and_by_distance(client):
    entities = [jet("jet-9", -10), jet("jet-10", 10), asset("target-1", 10, 30), asset("target-2", -10, 30)]
    for policy, first in ("attack-fixed", "target-1"), ("attack-rematching", "target-2"):
        with client.open([team(policy)]) as exercise:
            targets = {id: command.target_id for id, command in by_id(exercise.tick(0, entities)).items()}
        assert targets["jet-9"] == first != targets["jet-10"]
