"""Air traffic over the wire, flown by a simulator that shares nothing with ours and never removes an aircraft."""

import itertools
import math

import pytest
from entities import by_id, degrees_apart, entity, jet, notices, team

from redair.proto import redair_pb2 as pb

NM, KNOT = 1852, 1852 / 3600
FIX = entity("fix", 0, 0, pb.KIND_FIX, 0)


def airliner(id, east_nm, north_nm, speed_mps=139, track_deg=None, **fields):
    track_deg = math.degrees(math.atan2(-east_nm, -north_nm)) % 360 if track_deg is None else track_deg
    return jet(id, east_nm * 1.852, north_nm * 1.852, speed_mps=speed_mps, track_deg=track_deg, **fields)


def place(each):
    return each.local.east_m, each.local.north_m


class Airspace:
    def __init__(self, exercise, aircraft, seconds, tick_s=5, reach_nm=2.5, others=()):
        self.landed_s, self.closest_nm, self.heard, self.statuses = {}, math.inf, set(), set()
        for time_s in range(seconds):
            if time_s % tick_s == 0:
                orders = exercise.tick(time_s, [FIX, *aircraft, *others])
                commands = by_id(orders)
                self.heard |= notices(orders)
                self.statuses |= {(each.entity_id, each.status) for each in orders.commands}
                if all(each.status == pb.STATUS_ARRIVED for each in orders.commands):
                    break
            for each in aircraft:
                before_m = math.hypot(*place(each))
                self.move(each, commands.get(each.id))
                if (after_m := math.hypot(*place(each))) <= reach_nm * NM and each.id not in self.landed_s:
                    self.landed_s[each.id] = time_s + (before_m - reach_nm * NM) / (before_m - after_m)
            flying = [place(each) for each in aircraft if each.id not in self.landed_s]
            apart_nm = (math.dist(*pair) / NM for pair in itertools.combinations(flying, 2))
            self.closest_nm = min([self.closest_nm, *apart_nm])

    @staticmethod
    def move(flown, command):
        if command:
            error = (command.track_deg - flown.track_deg + 180) % 360 - 180
            flown.track_deg += max(-command.turn_rate_dps, min(command.turn_rate_dps, error))
            if command.HasField("speed_mps"):
                flown.speed_mps += max(-KNOT, min(KNOT, command.speed_mps - flown.speed_mps))
        flown.local.east_m += flown.speed_mps * math.sin(math.radians(flown.track_deg))
        flown.local.north_m += flown.speed_mps * math.cos(math.radians(flown.track_deg))


def test_a_timed_arrival_is_on_time_and_then_holds_its_track(client):
    flight = airliner("a", -20, 15, 128, scheduled_time_s=470)
    with client.open([team("timed-arrival")]) as exercise:
        flown = Airspace(exercise, [flight], 600, tick_s=1, reach_nm=0.5)
        flight.local.east_m += 20 * NM
        (command,) = exercise.tick(700, [FIX, flight]).commands
    assert flown.landed_s["a"] == pytest.approx(470, abs=2)
    assert not flown.heard
    assert (command.status, command.track_deg) == (pb.STATUS_ARRIVED, pytest.approx(flight.track_deg % 360))


def test_one_that_cannot_be_on_time_flies_direct_and_says_so(client):
    with client.open([team("timed-arrival")]) as exercise:
        orders = exercise.tick(0, [FIX, airliner("a", -20, 0, 128, track_deg=70, scheduled_time_s=200)])
    assert (orders.commands[0].track_deg, orders.commands[0].activity) == (pytest.approx(90), "direct")
    assert notices(orders) == {("late", "a")}


@pytest.mark.parametrize("policy", ["sequencing", "sequencing-bicnet"])
def test_a_network_alone_breaks_an_exact_tie(client, policy):
    with client.open([team(policy, guard=0)]) as exercise:
        flown = Airspace(exercise, [airliner("a", -60, 5), airliner("b", -60, -5)], 1200)
    assert flown.closest_nm >= 5
    assert max(flown.landed_s["a"], flown.landed_s["b"]) < 900


@pytest.mark.parametrize(("guard", "kept"), [(1, True), (0, False)])
def test_the_guard_keeps_apart_aircraft_that_would_fly_direct(client, guard, kept):
    aircraft = [airliner(f"a{turn}", 30 * math.sin(turn), 30 * math.cos(turn)) for turn in range(5)]
    with client.open([team("sequencing-direct", guard=guard)]) as exercise:
        flown = Airspace(exercise, aircraft, 2500, tick_s=15)
    assert len(flown.landed_s) == 5
    assert (flown.closest_nm >= 5) == kept
    assert any(status == pb.STATUS_OVERRIDDEN for _, status in flown.statuses) == kept


@pytest.mark.parametrize(("up_m", "avoided"), [(0, True), (290, True), (300, False)])
def test_someone_elses_aircraft_is_avoided_even_among_a_crowd_of_parked_ones(client, up_m, avoided):
    stranger = airliner("stranger", -10, 0.2, 200, track_deg=270, team="")
    stranger.local.up_m = up_m
    parked = [airliner(f"parked-{number}", -38, number / 20, 0, team="") for number in range(40)]
    with client.open([team("sequencing-direct")]) as exercise:
        flown = Airspace(exercise, [airliner("a", -40, 0), stranger], 900, others=parked)
    assert (flown.closest_nm >= 5) == avoided
    assert "a" in flown.landed_s


def test_aircraft_that_appear_too_close_turn_apart_with_a_notice(client):
    aircraft = [airliner("left", -50, 1, track_deg=90), airliner("right", -50, -1, track_deg=90)]
    with client.open([team("sequencing")]) as exercise:
        orders = exercise.tick(0, [FIX, *aircraft])
        flown = Airspace(exercise, aircraft, 70)
    assert notices(orders) >= {("too_close", "left"), ("too_close", "right")}
    assert degrees_apart(by_id(orders)["left"].track_deg, 0) < 50
    assert degrees_apart(by_id(orders)["right"].track_deg, 180) < 50
    assert flown.closest_nm >= 2
    assert math.dist(*map(place, aircraft)) > 5 * NM


@pytest.mark.parametrize("policy", ["arrivals", "arrivals-first-come", "arrivals-point-merge"])
@pytest.mark.parametrize("spare_nm", [0, 1])
def test_a_light_aircraft_lands_eight_miles_behind_a_super_heavy(client, policy, spare_nm):
    aircraft = [
        airliner("super", -20, 0, 140, wake=pb.WAKE_CATEGORY_A),
        airliner("light", 24, 0, 140, wake=pb.WAKE_CATEGORY_F),
    ]
    with client.open([team(policy, spare_nm=spare_nm)]) as exercise:
        flown = Airspace(exercise, aircraft, 700, reach_nm=1)
    assert 0 < flown.landed_s["light"] - flown.landed_s["super"] - (8 + spare_nm) / 160 * 3600 < 2


def test_a_stream_of_a_hundred_is_one_queue(client):
    """Split into flights, each would give its own first aircraft the first slot."""
    aircraft = [
        airliner(
            f"a{n}",
            (40 + 8 * (n // 20)) * math.sin(n * math.pi / 10),
            (40 + 8 * (n // 20)) * math.cos(n * math.pi / 10),
        )
        for n in range(100)
    ]
    with client.open([team("arrivals")]) as exercise:
        commands = exercise.tick(0, [FIX, *aircraft]).commands
    assert sum(each.speed_mps > 275 * KNOT for each in commands) == 1


def test_two_fixes_have_a_queue_each(client):
    other = entity("other", 300, 0, pb.KIND_FIX, 0)
    with client.open([team("arrivals")]) as exercise:
        commands = by_id(exercise.tick(0, [FIX, other, airliner("a", -30, 0), airliner("b", 132, 0, track_deg=90)]))
    assert [(each.target_id, round(each.speed_mps / KNOT)) for each in commands.values()] == [
        ("fix", 280),
        ("other", 280),
    ]


def test_with_no_fix_it_holds_its_track_and_says_so(client):
    with client.open([team("arrivals")]) as exercise:
        orders = exercise.tick(0, [airliner("a", -30, 0, track_deg=10)])
    assert (orders.commands[0].status, orders.commands[0].track_deg) == (pb.STATUS_IDLE, pytest.approx(10))
    assert notices(orders) == {("no_target", "a")}
