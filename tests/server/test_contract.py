"""The promises of redair.proto, against a real server."""

import copy
import math
import random

import grpc
import numpy as np
import pytest
from entities import BLUE, RED, STRIKE, asset, by_id, degrees_apart, entity, fly, jet, notices, team, threat

from redair.bridges.client import Refused
from redair.proto import redair_pb2 as pb

TARGETS = [asset("west", -20, 40), asset("middle", 0, 40), asset("east", 20, 40)]
TRIO = [jet("a", -10), jet("b", 0), jet("c", 10)]
RAID = [jet("raider", 0, 40, "red", RED), asset("plant", 0, 0, BLUE)]
CLOSE = jet("defender", 0, 38, team="")
TEAM_POLICIES = ["attack-hierarchical", "attack-maddpg"]


def test_a_command_is_a_track_a_rate_and_the_same_rate_as_g(client):
    entities = [
        jet("a", max_turn_rate_dps=3),
        jet("b", 10),
        jet("trainee", 0, 9, team=""),
        asset("t1", -30, 0),
        asset("t2", 10, 30),
    ]
    with client.open([team("attack-fixed")]) as exercise:
        orders = exercise.tick(12.5, entities)
    a, b = orders.commands
    assert (orders.time_s, a.track_deg, a.turn_rate_dps, a.target_id) == (12.5, 270, pytest.approx(3), "t1")
    assert (b.track_deg, b.load_factor, b.status, b.activity) == (0, pytest.approx(4), pb.STATUS_ACTIVE, "attack")
    assert not a.HasField("speed_mps")


@pytest.mark.parametrize("policy", TEAM_POLICIES)
def test_the_order_of_entities_does_not_matter(client, policy):
    with client.open([team(policy)]) as plain, client.open([team(policy)]) as shuffled:
        for time_s in range(12):
            entities = random.Random(time_s).sample(TRIO + TARGETS, 6)
            assert shuffled.tick(time_s, entities) == plain.tick(time_s, TRIO + TARGETS)


def test_a_pause_repeats_its_commands_and_leaves_no_memory(client):
    with client.open([team("raider-tree", "red")]) as exercise:
        exercise.tick(0, RAID)
        first = exercise.tick(1, RAID)
        assert exercise.tick(1, [*RAID, CLOSE]).commands[0].activity == "retreat"
        assert not exercise.tick(1, []).commands
        assert exercise.tick(1, RAID) == first
        assert exercise.tick(2, RAID).commands[0].activity == "attack"


@pytest.mark.parametrize(
    ("time_s", "episode", "activity"), [(11, 0, "retreat"), (9, 0, "attack"), (11, 1, "attack"), (10, 1, "attack")]
)
def test_an_earlier_time_or_another_episode_is_a_fresh_start(client, time_s, episode, activity):
    with client.open([team("raider-tree", "red")]) as exercise:
        exercise.tick(10, [*RAID, CLOSE])
        moved = [jet("raider", 0, 30, "red", RED), RAID[1]]
        assert exercise.tick(time_s, moved, episode).commands[0].activity == activity


def test_run_a_then_b_then_a_again_with_settings_kept(client):
    with client.open([team("risk-tunable")]) as exercise:
        client.tune(exercise.name, {"theta": 0.6})
        runs = [copy.deepcopy(each) for each in (STRIKE, [jet("jet", 9, 9), asset("depot", -30, 0)], STRIKE)]
        for entities in runs:
            fly(exercise, entities, 40)
        assert runs[0] == runs[2]
        assert exercise.teams[0].preferences["theta"] == 0.6


def test_memory_follows_an_aircraft_while_others_come_and_go(client):
    wingman = jet("a-wingman", 30, 40, "red", RED)
    with client.open([team("raider-tree", "red")]) as exercise:
        exercise.tick(0, [*RAID, CLOSE])
        doing = by_id(exercise.tick(1, [wingman, jet("raider", 0, 30, "red", RED), RAID[1]]))
    assert (doing["raider"].activity, doing["a-wingman"].activity) == ("retreat", "attack")


def test_home_is_the_named_base_or_the_nearest_at_first_sight_or_the_place_of_first_sight(client):
    bases = [entity("near", 5, 45, pb.KIND_BASE, RED), entity("far", -60, 0, pb.KIND_BASE, RED)]
    for places, home_id, expected in (bases, "", "near"), (bases, "far", "far"), ([], "", ""):
        with client.open([team("raider-tree", "red")]) as exercise:
            exercise.tick(0, [*RAID, *places])
            later = [jet("raider", -40, 0, "red", RED, home_id=home_id), jet("defender", -40, 1, team=""), RAID[1]]
            (command,) = exercise.tick(1, later + places).commands
        assert (command.activity, command.target_id) == ("retreat", expected)
    assert command.track_deg == pytest.approx(45)


def test_a_lost_target_forces_a_decision_at_once(client):
    with client.open([team("attack-hierarchical")]) as exercise:
        chosen = exercise.tick(0, [jet("a"), *TARGETS]).commands[0].target_id
        left = [each for each in TARGETS if each.id != chosen]
        assert exercise.tick(0.01, [jet("a"), *left]).commands[0].target_id in {each.id for each in left}


def test_a_policy_decides_at_its_own_period_whatever_the_tick_rate(client):
    swapped = [jet("a", 20, 30), jet("b", 0, 30), jet("c", -20, 30)]
    with client.open([team("attack-hierarchical")]) as exercise:
        assert exercise.tick(0, TRIO + TARGETS).commands[0].target_id == "west"
        targets = [exercise.tick(time_s, swapped + TARGETS).commands[0].target_id for time_s in (0.02, 9.98, 10)]
    assert targets == ["west", "west", "east"]


@pytest.mark.parametrize("policy", TEAM_POLICIES)
@pytest.mark.parametrize("goer", [jet("b", goal_id="west"), jet("b", -19, 38, team="", speed_mps=100)])
def test_the_rest_cover_what_a_trainee_or_an_aircraft_with_a_goal_leaves(client, policy, goer):
    entities = copy.deepcopy([TRIO[0], goer, TRIO[2], *TARGETS])
    with client.open([team(policy)]) as exercise:
        fly(exercise, entities, 260)
    for target in TARGETS:
        assert (
            min(
                math.dist((each.local.east_m, each.local.north_m), (target.local.east_m, 40e3)) for each in entities[:3]
            )
            < 5e3
        )


@pytest.mark.parametrize("policy", [*TEAM_POLICIES, "risk-tunable", "attack-fixed"])
def test_it_arrives_and_loiters(client, policy):
    entities, statuses = [jet("a"), asset("depot", 5, 10)], []
    with client.open([team(policy)]) as exercise:
        fly(exercise, entities, 300, watch=lambda orders: statuses.append(orders.commands[0].status))
    assert statuses[0] == pb.STATUS_ACTIVE
    assert set(statuses[70:]) == {pb.STATUS_ARRIVED}
    assert math.dist((entities[0].local.east_m, entities[0].local.north_m), (5e3, 10e3)) < 5e3


def test_a_long_tick_across_a_small_circle_still_arrives(client):
    with client.open([team("risk-tunable")]) as exercise:
        depot = asset("depot", 0, 0, radius_m=50)
        statuses = [
            exercise.tick(2 * n, [jet("a", 0, north), depot]).commands[0].status
            for n, north in enumerate((-0.25, 0.25))
        ]
    assert statuses == [pb.STATUS_ACTIVE, pb.STATUS_ARRIVED]


@pytest.mark.parametrize("policy", [*TEAM_POLICIES, "risk-tunable", "defense-maddpg", "raider-tree"])
def test_with_nothing_to_go_for_it_holds_its_track_and_says_so_once(client, policy):
    alone = [jet("a", track_deg=-1), asset("our own", 9, 9, BLUE)]
    with client.open([team(policy)]) as exercise:
        first, second = exercise.tick(0, alone), exercise.tick(1, alone)
        (standing,) = (each for each in client.exercises() if each.name == exercise.name)
        assert (second.commands[0].status, second.commands[0].track_deg) == (pb.STATUS_IDLE, pytest.approx(359))
        assert (notices(first), notices(second), notices(standing)) == (
            {("no_target", "a")},
            set(),
            {("no_target", "a")},
        )


def test_a_short_sighted_team_acts_only_on_what_some_member_sees(client):
    def targets(entities):
        with client.open([team("attack-hierarchical", detection_km=25)]) as exercise:
            return {command.target_id for command in exercise.tick(0, entities).commands}

    assert targets(TRIO + TARGETS) == {""}
    assert targets([*TRIO[:2], jet("c", 30, 25), *TARGETS]) == {"east"}


def test_the_simulator_is_told_when_a_policy_is_outside_its_training(client):
    many = [jet(f"jet-{n}", n, speed_mps=250 if n else 90) for n in range(9)]
    with client.open([team("attack-maddpg")]) as exercise:
        assert not exercise.tick(0, TRIO + TARGETS).notices
        told = notices(exercise.tick(1, many + TARGETS))
    assert told == {("untrained_speed", "jet-0")} | {("untrained_team_size", each.id) for each in many}
    with client.open([team("risk-tunable")]) as exercise:
        far = [jet("a"), asset("depot", 0, 900), *(threat(f"sam-{n}", n, 50, 5) for n in range(5))]
        assert notices(exercise.tick(0, far)) == {("untrained_range", "a"), ("untrained_threat_count", "a")}


@pytest.mark.parametrize(
    ("spoil", "field"),
    [
        ({"speed_mps": math.nan}, "speed_mps"),
        ({"speed_mps": -1}, "speed_mps"),
        ({"track_deg": math.inf}, "track_deg"),
        ({"scheduled_time_s": math.nan}, "scheduled_time_s"),
        ({"kind": 0}, "kind"),
        ({"side": 9}, "side"),
        ({"local": None}, "position"),
        ({"local": pb.Local(east_m=1e300)}, "east_m"),
    ],
)
def test_one_unusable_entity_is_left_out_with_a_notice(client, spoil, field):
    bad = pb.Entity(
        **{"id": "bad", "kind": pb.KIND_AIRCRAFT, "side": BLUE, "team": "blue", "local": pb.Local()} | spoil
    )
    with client.open([team("attack-maddpg")]) as spoilt, client.open([team("attack-maddpg")]) as clean:
        orders = spoilt.tick(0, [bad, *TRIO, *TARGETS])
        assert orders.commands == clean.tick(0, TRIO + TARGETS).commands
    assert notices(orders) == {("unusable_entity", "bad")}
    assert field in orders.notices[0].message


def test_an_unknown_team_or_goal_counts_as_none(client):
    with client.open([team("attack-fixed")]) as exercise:
        orders = exercise.tick(0, [jet("a", goal_id="nowhere"), jet("b", team="typo"), TARGETS[0]])
    assert [(each.entity_id, each.target_id) for each in orders.commands] == [("a", "west")]
    assert notices(orders) == {("unknown_goal", "a"), ("unknown_team", "b")}


ABROAD = pb.Entity(id="abroad", kind=pb.KIND_FIX, geodetic=pb.Geodetic())


@pytest.mark.parametrize(
    ("request_", "code", "words"),
    [
        ({"tick": pb.Tick(entities=RAID)}, "INVALID_ARGUMENT", "no time_s"),
        ({"tick": pb.Tick(time_s=math.nan)}, "INVALID_ARGUMENT", "time_s is nan"),
        ({"tick": pb.Tick(time_s=0, entities=RAID * 2)}, "INVALID_ARGUMENT", "'plant' is used twice"),
        ({"tick": pb.Tick(time_s=0, entities=[jet("")])}, "INVALID_ARGUMENT", "id is empty"),
        ({"tick": pb.Tick(time_s=0, entities=[jet("x" * 257)])}, "INVALID_ARGUMENT", "limit is 256"),
        ({"tick": pb.Tick(time_s=0, entities=[ABROAD])}, "INVALID_ARGUMENT", "'abroad' has a geodetic position"),
        ({"tick": pb.Tick(time_s=0, entities=[pb.Entity()] * 20_001)}, "RESOURCE_EXHAUSTED", "limit is 20,000"),
        ({"open": pb.Open(teams=[team("raider-tre")])}, "NOT_FOUND", "did you mean 'raider-tree'"),
        ({"open": pb.Open(teams=[team("risk-tunable", theta=2)])}, "INVALID_ARGUMENT", "theta is 2; expected 0.5 to 1"),
        ({"open": pb.Open(teams=[team("risk-tunable", theta=math.nan)])}, "INVALID_ARGUMENT", "theta is nan"),
        ({"open": pb.Open(teams=[team("risk-tunable", teta=1)])}, "INVALID_ARGUMENT", "did you mean 'theta'"),
        ({"open": pb.Open(teams=[team("raider-tree")] * 2)}, "INVALID_ARGUMENT", "'blue' is used twice"),
        ({"open": pb.Open(exercise="another")}, "FAILED_PRECONDITION", "open another stream"),
        ({}, "INVALID_ARGUMENT", "empty"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(client, request_, code, words):
    with client.open([team("raider-tree", "red")]) as exercise:
        exercise.tick(5, [*RAID, CLOSE])
        exercise.send(pb.ControlRequest(**request_))
        with pytest.raises(Refused, match=words) as refusal:
            exercise.receive()
        assert refusal.value.code == grpc.StatusCode[code]
        after = exercise.tick(6, [jet("raider", 0, 30, "red", RED), RAID[1]])
    assert (after.commands[0].activity, list(after.teams)) == ("retreat", [])


def test_a_further_open_adds_changes_and_drops_teams(client):
    moved = [jet("raider", 0, 30, "red", RED), RAID[1], jet("defender", 0, 10)]
    with client.open([team("raider-tree", "red")]) as exercise:
        exercise.tick(0, [*RAID, CLOSE])
        exercise.set_teams([team("raider-tree", "red", break_off_km=2), team("defense-fixed")])
        assert [each.activity for each in exercise.tick(1, moved).commands] == ["intercept", "retreat"]
        exercise.set_teams([team("attack-fixed", "red")])
        assert [each.activity for each in exercise.tick(2, moved).commands] == ["attack"]


def test_an_instructors_goal_beats_the_simulators(client):
    ordered = pb.Team(name="blue", policy="risk-tunable", aircraft={"a": pb.AircraftSettings(goal_id="east")})
    with client.open([ordered]) as exercise:
        a, b = exercise.tick(0, [jet("a", goal_id="west"), jet("b", goal_id="west"), *TARGETS]).commands
    assert (a.target_id, a.status, b.target_id, b.status) == ("east", pb.STATUS_OVERRIDDEN, "west", pb.STATUS_ACTIVE)


@pytest.mark.parametrize("policy", ["attack-hierarchical", "attack-maddpg", "attack-rematching"])
@pytest.mark.parametrize("teams", [2, 12])
def test_teams_in_fights_far_apart_fly_as_each_would_alone(client, policy, teams):
    def fight(number):
        rng = np.random.default_rng(number)
        size, east = 3 + number % 2, 2000 * number
        jets = [jet(f"{number}-jet-{n}", east + rng.uniform(-20, 20), 0, str(number)) for n in range(size)]
        return jets + [asset(f"{number}-target-{n}", east + rng.uniform(-30, 30), 50) for n in range(size)]

    with client.open([team(policy, str(number)) for number in range(teams)]) as exercise:
        together = by_id(exercise.tick(0, [each for number in range(teams) for each in fight(number)]))
        for number in range(teams):
            for id, alone in by_id(exercise.tick(0, fight(number), episode=number + 1)).items():
                assert degrees_apart(alone.track_deg, together[id].track_deg) < 0.01


def test_a_team_of_hundreds_is_flown_whole(client):
    entities = [jet(f"jet-{n}", n) for n in range(300)] + [asset(f"target-{n}", n, 50) for n in range(300)]
    with client.open([team("attack-hierarchical")]) as exercise:
        orders = exercise.tick(0, entities)
    assert [each.status for each in orders.commands] == [pb.STATUS_ACTIVE] * 300


def at(id, latitude, longitude, kind, side, **fields):
    return pb.Entity(
        id=id, kind=kind, side=side, geodetic=pb.Geodetic(latitude_deg=latitude, longitude_deg=longitude), **fields
    )


@pytest.mark.parametrize(
    ("places", "target", "track_deg"),
    [
        ([(0, 179.9)], (0, -179.8), 90),
        ([(89.9, 0)], (89.9, 180), 0),
        ([(89.9, 0), (89.95, 180)], (89.5, 180), 180),
        ([(60, 0), (60, 9)], (61, 9), 0),
    ],
)
def test_geodetic_tracks_are_true_across_180_at_a_pole_and_far_from_the_start(client, places, target, track_deg):
    with client.open([team("attack-fixed")]) as exercise:
        for time_s, place in enumerate(places):
            entities = [at("a", *place, pb.KIND_AIRCRAFT, BLUE, team="blue"), at("t", *target, pb.KIND_ASSET, RED)]
            command = exercise.tick(time_s, entities).commands[0]
        assert degrees_apart(command.track_deg, track_deg) < 0.01
        assert "latitude_deg is 91" in exercise.tick(9, [at("a", 91, 0, pb.KIND_AIRCRAFT, BLUE)]).notices[0].message


def test_short_sighted_defenders_wait_where_they_are_until_a_raider_comes_in_sight(client):
    defender, raider = jet("a"), jet("raider", 0, 90, team="", side=pb.SIDE_RED)
    with client.open([team("defense-hierarchical", detection_km=40)]) as exercise:
        (waiting,) = fly(exercise, [defender, raider], 200).commands
        assert (waiting.activity, waiting.target_id) == ("wait", "")
        assert math.hypot(defender.local.east_m, defender.local.north_m) < 4000
        raider.local.north_m = 30_000
        assert fly(exercise, [defender, raider], 11, 200).commands[0].target_id == "raider"


def test_a_striker_that_circles_short_of_its_goal_is_sent_direct(client):
    """The simulator here holds it in place, so the test does not rest on where a network hesitates."""
    with client.open([team("risk-tunable", theta=0.5)]) as exercise:
        commands = [exercise.tick(time_s, STRIKE).commands[0] for time_s in range(0, 200, 10)]
        (halfway,) = exercise.tick(200, [jet("jet", 15, 10), *STRIKE[1:]]).commands
    assert [each.activity for each in commands] == ["attack"] * 17 + ["press on"] * 3
    assert degrees_apart(commands[0].track_deg, 0) > 20 > 1e-3 > degrees_apart(commands[-1].track_deg, 0)
    assert halfway.activity == "attack"
