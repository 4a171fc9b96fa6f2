import math

import pytest
from entities import BLUE, RED, team

from redair.proto import redair_pb2 as pb

METRES_A_DEGREE = 111_195


def notices_of(client, mistake, geodetic=True, obeys=True, tick_s=1.0, seconds=45):
    """A jet at 52° N flies to a target 100 km off, and `mistake` spoils what the simulator reports."""
    east, north, track, heard = 0.0, 0.0, 200.0 if obeys else 110.0, {}

    def report(id, east, north, **fields):
        scale = (METRES_A_DEGREE * math.cos(math.radians(52 + north / METRES_A_DEGREE)), METRES_A_DEGREE)
        values = mistake(
            {"x": 5 + east / scale[0], "y": 52 + north / scale[1]} if geodetic else {"x": east, "y": north}, fields
        )
        place = (
            {"geodetic": pb.Geodetic(longitude_deg=values["x"], latitude_deg=values["y"])}
            if geodetic
            else {"local": pb.Local(east_m=values["x"], north_m=values["y"])}
        )
        return pb.Entity(id=id, **place, **fields)

    with client.open([team("attack-fixed")]) as exercise:
        for step in range(round(seconds / tick_s)):
            jet = report(
                "jet", east, north, kind=pb.KIND_AIRCRAFT, side=BLUE, team="blue", track_deg=track, speed_mps=250
            )
            orders = exercise.tick(
                step * tick_s,
                [jet, report("depot", -50e3, -90e3, kind=pb.KIND_ASSET, side=RED, track_deg=0, speed_mps=0)],
            )
            heard |= {notice.code: notice.message for notice in orders.notices}
            if obeys == "well":
                track += max(-8 * tick_s, min(8 * tick_s, (orders.commands[0].track_deg - track + 180) % 360 - 180))
            east, north = (
                east + 250 * tick_s * math.sin(math.radians(track)),
                north + 250 * tick_s * math.cos(math.radians(track)),
            )
    return heard


def field(name, change):
    def mistake(place, fields):
        fields[name] = change(fields[name])
        return place

    return mistake


def none(place, fields):
    return place


@pytest.mark.parametrize(
    ("mistake", "geodetic", "code", "words"),
    [
        (field("track_deg", math.radians), True, "track_mismatch", "like radians;"),
        (field("track_deg", lambda track: 90 - track), True, "track_mismatch", "measured from east"),
        (
            field("track_deg", lambda track: math.radians(90 - track)),
            False,
            "track_mismatch",
            "radians measured from east",
        ),
        (field("speed_mps", lambda speed: speed * 1.944), False, "speed_mismatch", "knots"),
        (field("speed_mps", lambda speed: speed * 3.6), True, "speed_mismatch", "km/h"),
        (lambda place, _: {"x": place["y"], "y": place["x"]}, True, "swapped_position", "latitude and longitude"),
        (lambda place, _: {"x": place["x"] / 0.3048, "y": place["y"] / 0.3048}, False, "speed_mismatch", "feet"),
    ],
)
def test_a_mistake_is_named(client, mistake, geodetic, code, words):
    heard = notices_of(client, mistake, geodetic)
    assert list(heard) == [code]
    assert words in heard[code]


def test_so_is_a_simulator_that_ignores_its_commands(client):
    assert list(notices_of(client, none, obeys=False)) == ["commands_ignored"]


@pytest.mark.parametrize("tick_s", [0.5, 7, 30])
def test_a_sound_simulator_hears_nothing_even_while_it_circles(client, tick_s):
    assert notices_of(client, none, obeys="well", tick_s=tick_s, seconds=700) == {}
