import copy
import json
import math

import numpy as np
import pytest
from entities import BLUE, RED, STRIKE, asset, by_id, entity, fly, jet, km, point, square, team

from redair.bridges.client import Refused
from redair.proto import redair_pb2 as pb

FIX = entity("fix", 0, 90, pb.KIND_FIX, 0)


def track_of(exercise, entities, seconds, start_s=0):
    places = []
    orders = fly(exercise, entities, seconds, start_s, watch=lambda _: places.append(km(entities[0])))
    return np.array(places), orders.commands[0]


@pytest.mark.parametrize(("policy", "speed_mps", "across_km"), [("risk-tunable", 250, 5.5), ("sequencing", 139, 13)])
def test_a_stopped_aircraft_orbits_where_it_is_until_released_even_if_its_simulator_opens_again(
    client, policy, speed_mps, across_km
):
    entities = [jet("jet", 0, -35, speed_mps=speed_mps), *STRIKE[1:], FIX]
    with client.open([team(policy)]) as exercise:
        fly(exercise, entities, 5)
        client.instruct(exercise.name, hold=True)
        exercise.set_teams(exercise.teams)
        places, command = track_of(exercise, entities, 600, 5)
        assert 2 < np.abs(places - places[0]).max() < across_km
        assert (command.status, command.activity) == (pb.STATUS_OVERRIDDEN, "hold")
        client.instruct(exercise.name, hold=False)
        assert track_of(exercise, entities, 300, 605)[0][-1].imag > -15


@pytest.mark.parametrize("policy", ["attack-maddpg", "risk-tunable", "raider-tree"])
@pytest.mark.parametrize("start", [(0, 0), (-14, -16), (-40, 3)])
def test_an_area_keeps_aircraft_inside_and_brings_back_one_that_is_not(client, policy, start):
    entities = [jet("jet", *start, track_deg=200), asset("depot", 60, 45)]
    with client.open([team(policy)]) as exercise:
        client.instruct(exercise.name, area=square(20))
        places = track_of(exercise, entities, 500)[0][150 * (start[0] < -20) :]
    assert max(np.abs(places.real).max(), np.abs(places.imag).max()) < 20
    assert (places.real + places.imag).max() > 33  # It still gets as near to its target as it may.


def test_an_area_across_180_turns_back_only_the_aircraft_at_its_edge(client):
    corners = [
        pb.Point(geodetic=pb.Geodetic(longitude_deg=x, latitude_deg=y))
        for x, y in ((179, -1), (-179, -1), (-179, 1), (179, 1))
    ]
    entities = [jet("inside", track_deg=90), jet("at the edge", track_deg=90), asset("depot", 0, 0)]
    for each, longitude in zip(entities, (179.99, -179.02, -178), strict=True):
        each.geodetic.longitude_deg = longitude
    with client.open([team("attack-fixed")]) as exercise:
        client.instruct(exercise.name, area=pb.Area(corners=corners))
        assert [each.activity for each in exercise.tick(0, entities).commands] == ["stay inside", "attack"]


@pytest.mark.parametrize(
    "policy", ["attack-hierarchical", "risk-tunable", "patrol-tree", "raider-league", "strike-team"]
)
def test_an_aircraft_is_sent_to_a_point_and_to_a_target_and_handed_back(client, policy):
    entities = [jet("jet"), asset("near", 0, 30), asset("far", 60, 0)]
    with client.open([team(policy)]) as exercise:
        fly(exercise, entities, 1)
        client.instruct(exercise.name, send=pb.SendAircraft(entity_id="jet", point=point(-20, -10)))
        places, command = track_of(exercise, entities, 300, 1)
        assert (np.abs(places[-100:] - (-20 - 10j)).max() < 3.5, command.activity) == (True, "orbit")
        client.instruct(exercise.name, send=pb.SendAircraft(entity_id="jet", goal_id="far"))
        assert exercise.tick(301, entities).commands[0].target_id == "far"
        assert not client.instruct(exercise.name, send=pb.SendAircraft(entity_id="jet")).teams[0].aircraft
        assert exercise.tick(302, entities).commands[0].status != pb.STATUS_OVERRIDDEN


def test_a_swap_keeps_the_values_that_the_new_policy_has(client):
    with client.open([team("risk-tunable", theta=0.6)]) as exercise:
        exercise.tick(0, STRIKE)
        assert client.instruct(exercise.name, swap=pb.SwapPolicy(team="blue", policy="strike-team")).teams[
            0
        ].preferences == {"theta": 0.6}
        client.instruct(exercise.name, swap=pb.SwapPolicy(team="blue", policy="attack-fixed"))
        orders = exercise.tick(1, STRIKE)
    assert (orders.teams[0].policy, orders.commands[0].track_deg) == ("attack-fixed", 0)


@pytest.mark.parametrize(
    ("instruction", "words"),
    [
        ({}, "is empty"),
        ({"swap": pb.SwapPolicy(team="blue", policy="nope")}, "unknown policy"),
        ({"send": pb.SendAircraft(entity_id="jet", goal_id="dept")}, "did you mean 'depot'"),
        ({"send": pb.SendAircraft(entity_id="sam", goal_id="depot")}, "unknown aircraft"),
        ({"send": pb.SendAircraft(entity_id="jet", point=point(math.nan, 0))}, "east_m is nan"),
        ({"send": pb.SendAircraft(entity_id="jet", point=pb.Point(geodetic=pb.Geodetic()))}, "expected local"),
        ({"area": pb.Area(corners=[point(0, 0), point(9, 9)])}, "enclose nothing"),
        ({"area": pb.Area(corners=[point(0, 0), point(9, 9), point(9, 0), point(0, 8)])}, "edges cross"),
        ({"area": pb.Area(corners=[point(0, 0)] * 65)}, "the limit is 64"),
        ({"bookmark": "x" * 2001}, "the limit is 2000"),
        ({"apply_preset": "nope"}, "unknown preset"),
        ({"coaching": pb.Coaching(trainee="a", entity_ids=["jet"])}, "nothing to adapt"),
    ],
)
def test_a_refused_instruction_changes_nothing(client, instruction, words):
    with client.open([team("risk-tunable")]) as exercise:
        exercise.tick(0, STRIKE)
        with pytest.raises(Refused, match=words):
            client.instruct(exercise.name, **instruction)
        assert not exercise.tick(1, STRIKE).teams


@pytest.mark.parametrize("theta", [0.5, 0.9, 1])
def test_a_preview_is_the_route_that_is_then_flown_and_changes_nothing(client, theta):
    entities = copy.deepcopy(STRIKE)
    with client.open([team("risk-tunable")]) as exercise:
        fly(exercise, entities, 20)
        exercise.tick(20, entities)
        (route,) = client.preview(exercise.name, {"theta": theta})
        assert not exercise.tick(20, entities).teams
        client.tune(exercise.name, {"theta": theta})
        places = track_of(exercise, entities, 4 * math.ceil(route.time_s / 4) + 1, 20)[0]
    foreseen = np.array(route.points).view(complex) / 1000
    assert route.arrives
    assert np.abs(foreseen - places[::4]).max() < 0.6
    assert route.exposure == pytest.approx(
        (np.maximum(20 - np.abs(places - 0.5), 0) ** 2).sum() / 100, rel=0.08, abs=0.3
    )


def test_each_step_of_thetas_slider_moves_the_route(client):
    (stops,) = (each.preferences[0].stops for each in client.policies() if each.name == "risk-tunable")
    with client.open([team("risk-tunable")]) as exercise:
        exercise.tick(0, STRIKE)
        widths = [np.abs(client.preview(exercise.name, {"theta": each})[0].points[::2]).max() for each in stops]
    assert -np.diff(widths) == pytest.approx([(widths[0] - widths[-1]) / 6] * 6, rel=0.5)


def test_every_instruction_is_a_command(redair, client, address):
    def run(command, *arguments):
        return redair(command, "cli", *arguments, "--server", address)

    entities = [*STRIKE, jet("raider", 40, 40, "red", RED), asset("plant", 0, 0, BLUE)]
    with client.open([team("risk-tunable", theta=0.6), team("raider-league", "red")], "cli") as exercise:
        exercise.tick(0, entities)
        assert "blue defence holds" in run("forecast")
        assert json.loads(run("preview", "theta=1", "--json"))["routes"][0]["time_s"] == pytest.approx(272, abs=0.5)
        assert "theta=0.6" in redair("presets", "calm", "--save", "cli", "--server", address)
        assert "theta=0.9" in run("tune", "theta=0.9", "--server", "127.0.0.1:1")
        assert "theta=0.6" in redair("presets", "calm", "--apply", "cli", "--server", address)
        assert "calm" not in redair("presets", "calm", "--delete", "--server", address)
        assert "strike-team" in run("swap", "blue", "strike-team")
        assert "sent to a point" in run("send", "jet", "--point", "-3,4.5")
        assert "in a training area" in run("area", "--corner", "-99,-99", "--corner", "99,-99", "--corner", "0,150")
        assert "the fight is stopped" in run("hold")
        assert "for Pilot 7" in run("adapt", "--trainee", "Pilot 7", "--aircraft", "jet")
        run("bookmark", "a note")
        orders, shown = exercise.tick(1, entities), next(client.watch("cli"))
        assert "redair_tick_seconds_count" in redair("metrics", "--server", address)
    assert (by_id(orders)["jet"].activity, orders.teams[0].aircraft["jet"].point) == ("hold", point(-3, 4.5))
    assert (shown.exercise.bookmarks[0].note, shown.commands) == ("a note", orders.commands)
