import json
import math
import socket
import struct
import subprocess
import time
from contextlib import closing, suppress

import numpy as np
import pytest
from entities import degrees_apart
from hypothesis import given
from hypothesis import strategies as st
from processes import REDAIR, eventually, free_port, running

from redair.bridges.dis import pdus
from redair.bridges.dis.outsiders import Outsiders
from redair.proto import redair_pb2 as pb

A, E2 = 6378137.0, 6.69437999014e-3


def geocentric(latitude_deg, longitude_deg, height_m):
    """With the unit vectors east, north and up, from the textbook."""
    lat, lon = math.radians(latitude_deg), math.radians(longitude_deg)
    up = np.array([math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)])
    east, normal_m = np.array([-math.sin(lon), math.cos(lon), 0]), A / math.sqrt(1 - E2 * math.sin(lat) ** 2)
    return up * (normal_m * np.array([1, 1, 1 - E2]) + height_m), east, np.cross(up, east), up


PLACE, EAST, NORTH, UP = geocentric(52.3, 4.76, 6000)
EASTBOUND = np.radians([94.76, 0, -142.3])


def header(kind, length, version=7, exercise=1, stamp_s=0):
    return struct.pack(">BBBBIH2x", version, exercise, kind, 1, int(stamp_s / 3600 * 2**31) << 1, length)


def state(
    number=1,
    place=PLACE,
    velocity=200 * EAST,
    algorithm=2,
    acceleration=(0, 0, 0),
    spin=(0, 0, 0),
    appearance=0,
    kind=(1, 2),
    **head,
):
    identity = struct.pack(">3H4B14x", 9, 8, number, 1, 0, *kind)
    motion = struct.pack(">3f3d3fIB15x6f", *velocity, *place, *EASTBOUND, appearance, algorithm, *acceleration, *spin)
    return header(1, 144, **head) + identity + motion + struct.pack(">B11s4x", 1, b"VIPER")


def request(kind, reason=0, to=(0xFFFF, 0xFFFF, 0xFFFF)):
    body = (
        struct.pack(">6H8x", 5, 6, 7, *to)
        + (bytes(8) if kind == pdus.START else bytes([reason, 0, 0, 0]))
        + (42).to_bytes(4)
    )
    return header(kind, 12 + len(body)) + body


def picture(*datagrams, at_s=0):
    outsiders, tick = Outsiders(), pb.Tick()
    for datagram in datagrams:
        for each in pdus.read_datagram(datagram, 1):
            outsiders.hear(each, 0)
    outsiders.write(tick, at_s)
    return list(tick.entities)


def test_a_state_is_read_as_a_place_a_track_and_a_speed():
    (seen,) = picture(state(version=6))
    assert (seen.id, seen.kind, seen.side) == ("9:8:1 VIPER", pb.KIND_AIRCRAFT, pb.SIDE_BLUE)
    where = seen.geodetic.latitude_deg, seen.geodetic.longitude_deg, seen.geodetic.altitude_m
    assert (*where, seen.track_deg, seen.speed_mps) == pytest.approx((52.3, 4.76, 6000, 90, 200), abs=1e-3)


TURN = 0.1
ARC = 200 / TURN * (math.sin(10 * TURN) * EAST - (1 - math.cos(10 * TURN)) * NORTH)


@pytest.mark.parametrize(
    ("fields", "moved"),
    [
        ({"algorithm": 1}, 0 * EAST),
        ({"algorithm": 2, "acceleration": 3 * NORTH}, 2000 * EAST),
        ({"algorithm": 4, "acceleration": 3 * NORTH}, 2000 * EAST + 150 * NORTH),
        ({"algorithm": 4, "appearance": pdus.FROZEN}, 0 * EAST),
        ({"algorithm": 6, "velocity": (200, 0, 0)}, 2000 * EAST),
        ({"algorithm": 7, "velocity": (200, 0, 0), "spin": (0, 0, TURN)}, ARC),
        ({"algorithm": 8, "velocity": (200, 0, 0), "spin": (0, 0, TURN), "acceleration": (0, 200 * TURN, 0)}, ARC),
        ({"algorithm": 9, "velocity": (200, 0, 0), "acceleration": (3, 0, 0)}, 2150 * EAST),
    ],
)
def test_dead_reckoning_has_its_closed_forms(fields, moved):
    where = picture(state(**fields), at_s=10)[0].geodetic
    assert geocentric(where.latitude_deg, where.longitude_deg, where.altitude_m)[0] == pytest.approx(
        PLACE + moved, abs=0.1, rel=0
    )


def test_bundles_other_exercises_time_outs_and_the_gone():
    padded = header(20, 20) + bytes(8 + 4)
    bundle = state(1) + padded + state(2, exercise=2) + state(3, kind=(1, 1)) + state(4, kind=(2, 1))
    assert [(each.id[4], each.kind) for each in picture(bundle, at_s=11.9)] == [
        ("1", pb.KIND_AIRCRAFT),
        ("3", pb.KIND_ASSET),
    ]
    assert picture(bundle, at_s=12.1) == []
    assert picture(state(), state(place=(0, 0, 0), appearance=pdus.GONE)) == []


@pytest.mark.parametrize(
    ("first_s", "second_s", "taken"), [(10, 9.8, False), (3599.9, 0.1, True), (0.1, 3599.9, False), (900, 1, True)]
)
def test_an_overtaken_pdu_is_ignored_even_across_the_hour(first_s, second_s, taken):
    (seen,) = picture(state(stamp_s=first_s), state(velocity=100 * EAST, stamp_s=second_s))
    assert round(seen.speed_mps) == (100 if taken else 200)


@pytest.mark.parametrize(
    "datagram",
    [
        b"",
        state()[:100],
        header(1, 0),
        header(20, 0),
        header(1, 145) + state()[12:],
        state(place=(4.7, 52.3, 6000)),
        state(velocity=(math.nan, 0, 0)),
        state() + b"x",
    ],
)
def test_a_malformed_datagram_is_refused_whole(datagram):
    with pytest.raises(pdus.Malformed):
        pdus.read_datagram(datagram, 1)


@given(
    st.lists(st.tuples(st.integers(0, 287), st.binary(max_size=8)), max_size=6), st.integers(0, 9), st.integers(0, 400)
)
def test_any_damage_gives_a_refusal_or_finite_entities(changes, algorithm, length):
    datagram = bytearray(state(algorithm=algorithm) + state(2))
    for place, data in changes:
        datagram[place : place + len(data)] = data
    with suppress(pdus.Malformed):
        for seen in picture(bytes(datagram[: length if length < 60 else None]), at_s=5):
            assert math.isfinite(
                seen.geodetic.latitude_deg + seen.geodetic.altitude_m + seen.track_deg + seen.speed_mps
            )


def tshark(program, path, datagrams, *fields):
    frames = (
        struct.pack(
            ">BxH4xBB2x8s4H", 0x45, 28 + len(each), 64, 17, bytes([127, 0, 0, 1] * 2), 3000, 3000, 8 + len(each), 0
        )
        + each
        for each in datagrams
    )
    path.write_bytes(
        struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 101)
        + b"".join(struct.pack("<8xII", len(each), len(each)) + each for each in frames)
    )
    names = [word for field in ("_ws.expert", "_ws.malformed", *fields) for word in ("-e", field)]
    decoded = subprocess.run(
        [program("tshark"), "-n", "-r", path, "-T", "json", *names], capture_output=True, check=True
    )
    rows = [each["_source"]["layers"] for each in json.loads(decoded.stdout)]
    assert [row for row in rows if set(row) - set(fields)] == []
    return [[row.get(field, [None])[0] for field in fields] for row in rows]


def test_a_player_waits_flies_at_a_live_aircraft_freezes_and_stops(program, address, client, tmp_path):
    (tmp_path / "red.toml").write_text(
        'name = "layout"\nteams = { cap = "defense-hierarchical" }\n'
        'entities = [{ id = "bandit", side = "red", team = "cap", east_km = 0, north_km = 0, track_deg = 90 }]'
    )
    with closing(socket.socket(type=socket.SOCK_DGRAM)) as network:
        network.bind(("127.0.0.1", 0))
        network.settimeout(60)
        player, heard = ("127.0.0.1", free_port(socket.SOCK_DGRAM)), []
        options = (
            f"--listen=127.0.0.1:{player[1]}",
            f"--send=127.0.0.1:{network.getsockname()[1]}",
            f"--server={address}",
        )

        def hear(test):
            while not heard or not test(heard[-1]) or len(heard) == start:
                heard.append(network.recv(999))

        def appearance(datagram):
            return int.from_bytes(datagram[84:88]) if datagram[2] == 1 else None

        with running(
            *REDAIR, "dis", tmp_path / "red.toml", "--origin=52.3,4.76", "--wait", "--name=dis", "--json", *options
        ) as process:
            start = 0
            hear(lambda datagram: appearance(datagram) == pdus.FROZEN)
            live = state(place=geocentric(52.6, 4.76, 6000)[0])
            for datagram in b"junk", live, request(pdus.STOP, 2, to=(3, 3, 0)), request(pdus.START):
                network.sendto(datagram, player)
            start = len(heard)
            hear(lambda datagram: len(heard) > 8)
            snapshot = eventually(lambda: (each := next(client.watch("dis"))).tick.time_s > 1.5 and each)
            assert snapshot.commands[0].target_id == "9:8:1 VIPER"
            assert degrees_apart(snapshot.commands[0].track_deg, 0) < 10
            network.sendto(request(pdus.STOP, 1), player)
            hear(lambda datagram: appearance(datagram) == pdus.FROZEN)
            time.sleep(0.5)
            (frozen,), last = (
                (each for each in next(client.watch("dis")).tick.entities if each.id == "bandit"),
                len(heard) - 1,
            )
            network.sendto(request(pdus.STOP, 2), player)
            hear(lambda datagram: appearance(datagram) == pdus.GONE)
            counts = json.loads(process.stdout.read())
    assert (process.returncode, counts["malformed"], counts["heard"], counts["sent"]) == (0, 1, 1, len(heard))

    fields = [f"dis.entity_location.{axis}" for axis in "xyz"] + [
        f"dis.entity_orientation.{angle}" for angle in ("psi", "theta", "phi")
    ]
    rows = tshark(
        program, tmp_path / "sent.pcap", heard, *fields, "dis.entity_marking", "dis.force_id", "dis.request_id"
    )
    assert [row[-1] for row in rows if row[0] is None] == ["42"] * 3
    assert rows[0][6:8] == ["bandit", "2"]
    assert np.array(rows[0][:3], float) == pytest.approx(PLACE, abs=1, rel=0)
    assert np.degrees(np.array(rows[0][3:6], float)) == pytest.approx([94.76, 0, -142.3], abs=0.1)
    place, east, north, _ = geocentric(frozen.geodetic.latitude_deg, frozen.geodetic.longitude_deg, 6000)
    x, y, z, psi, theta, _ = map(float, rows[last][:6])
    nose = np.array([math.cos(theta) * math.cos(psi), math.cos(theta) * math.sin(psi), -math.sin(theta)])
    assert np.linalg.norm(place - [x, y, z]) < 1
    assert math.degrees(math.atan2(nose @ east, nose @ north)) == pytest.approx(frozen.track_deg, abs=0.1)
    assert frozen.track_deg < 85
