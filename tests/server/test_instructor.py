import copy

import grpc
import pytest
from entities import RED, STRIKE, by_id, degrees_apart, fly, jet, team

from redair.bridges.client import Refused

PAIR = [*STRIKE, jet("wingman", 0, -35)]


def detours(orders):
    return {id: degrees_apart(command.track_deg, 0) > 20 for id, command in by_id(orders).items()}


def test_theta_takes_effect_on_the_next_tick_for_a_team_or_one_aircraft(client):
    with client.open([team("risk-tunable", theta=0.5)]) as exercise:
        assert detours(exercise.tick(0, PAIR)) == {"jet": True, "wingman": True}
        client.tune(exercise.name, {"theta": 1}, entity_id="wingman")
        assert detours(exercise.tick(0.01, PAIR)) == {"jet": True, "wingman": False}
        exercise.tick(0.02, STRIKE)
        assert detours(exercise.tick(0.03, PAIR)) == {"jet": True, "wingman": False}
        assert not client.tune(exercise.name, {"theta": 0.6})[0].aircraft
        assert detours(exercise.tick(0.03, PAIR)) == {"jet": True, "wingman": True}


def test_retuning_in_flight_changes_the_route(client):
    widest = []
    for later in 0.5, 1:
        entities = copy.deepcopy(STRIKE)
        with client.open([team("risk-tunable", theta=0.5)]) as exercise:
            fly(exercise, entities, 50)
            client.tune(exercise.name, {"theta": later})
            fly(exercise, entities, 100, start_s=50)
        widest.append(abs(entities[0].local.east_m))
    assert widest[0] > 17e3 > 8e3 > widest[1]


def test_settings_come_with_the_first_orders_and_after_each_change(client):
    with client.open([team("risk-tunable"), team("raider-tree", "red")]) as exercise:
        told = [exercise.tick(0, STRIKE).teams, exercise.tick(1, STRIKE).teams]
        client.tune(exercise.name, {"break_off_km": 9})
        told += [exercise.tick(2, STRIKE).teams, exercise.tick(3, STRIKE).teams]
    assert [[dict(each.preferences) for each in teams] for teams in told] == [
        [{"theta": 0.75}, {"break_off_km": 5}],
        [],
        [{"theta": 0.75}, {"break_off_km": 9}],
        [],
    ]


@pytest.mark.parametrize(
    ("preferences", "where", "code", "words"),
    [
        ({"theta": 0.9}, {"exercise": "nope"}, "NOT_FOUND", "unknown exercise"),
        ({"theta": 0.9}, {"team": "bleu"}, "NOT_FOUND", "did you mean 'blue'"),
        ({"theta": 0.9}, {"entity_id": "jte"}, "NOT_FOUND", "did you mean 'jet'"),
        ({"theta": 0.9}, {"team": "red", "entity_id": "jet"}, "NOT_FOUND", "unknown aircraft"),
        ({"theta": 0.9}, {"team": "red"}, "INVALID_ARGUMENT", "unknown preference 'theta'"),
        ({"theta": 0.9, "break_off_km": 9}, {}, "INVALID_ARGUMENT", "no one team"),
        ({"theta": 0.2}, {}, "INVALID_ARGUMENT", "expected 0.5 to 1"),
        ({}, {}, "INVALID_ARGUMENT", "no preferences"),
    ],
)
def test_a_refused_change_leaves_all_as_it_was(client, preferences, where, code, words):
    with client.open([team("risk-tunable"), team("raider-tree", "red")]) as exercise:
        exercise.tick(0, [*STRIKE, jet("raider", 9, 9, "red", RED)])
        with pytest.raises(Refused, match=words) as refusal:
            client.tune(**{"exercise": exercise.name, "preferences": preferences} | where)
        assert refusal.value.code == grpc.StatusCode[code]
        assert not exercise.tick(1, STRIKE).teams
