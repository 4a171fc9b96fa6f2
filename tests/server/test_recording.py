import copy
import json
import math
import resource
import time

import numpy as np
import pytest
from entities import BLUE, RED, STRIKE, asset, fly, jet, notices, point, square, team
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mcap.reader import make_reader
from processes import eventually, recording_of, server

from redair.agents.catalog import SHIPPED
from redair.bridges.client import Client
from redair.proto import redair_pb2 as pb
from redair.proto.orders import ORDER
from redair.proto.ticks import Picture
from redair.server.recording import format as fmt
from redair.server.recording.reader import Recording, Stretch
from redair.sim.errors import InputError

NAME = "../../<b>=flag, 1"


def times_of(path):
    return [time_s for each in Recording(path) if isinstance(each, Stretch) for time_s in each.time_s]


@pytest.fixture(scope="module")
def recorded(address, policies_folder, recordings):
    """Two episodes with pauses, a late joiner and instructions, flown by a policy file that is then deleted."""
    entities = copy.deepcopy([*STRIKE, jet("raider", 30, 30, "red", RED), asset("plant", 0, 10, BLUE)])
    (file := policies_folder / "gone.onnx").write_bytes((SHIPPED / "risk-tunable.onnx").read_bytes())
    with Client(address, 30) as client, client.open([team("gone"), team("feint-tree", "red")], NAME) as exercise:
        fly(exercise, entities, 30)
        for start_s, instruction in enumerate(
            [{"area": square(40)}, {"hold": True}, {"hold": False}, {"bookmark": "x"}], 1
        ):
            client.instruct(NAME, **instruction)
            fly(exercise, entities, 30, 29 * start_s)
        client.tune(NAME, {"theta": 0.95})
        client.instruct(NAME, send=pb.SendAircraft(entity_id="raider", point=point(9, 9)))
        fly(exercise, [*entities, jet("wingman", 5, -20)], 30, 146)
        fly(exercise, entities, 20)
    file.unlink()
    return recording_of(recordings, NAME)


def test_a_replay_gives_the_same_commands_and_another_theta_or_policy_gives_others(redair, recorded, tmp_path):
    def different(*arguments):
        return {
            name: row["different"]
            for name, row in json.loads(redair("replay", recorded, *arguments, "--json"))["aircraft"].items()
        }

    assert different() == {"jet": 0, "raider": 0, "wingman": 0}
    changed = different("--set", "theta=0.5", "--csv", "orders.csv")
    assert (changed["jet"] > 50, changed["raider"]) == (True, 0)
    assert len((tmp_path / "orders.csv").read_text().splitlines()) == 1 + 2 * 200 + 30
    assert different("--policy", "red=pincer-tree")["raider"] > 20


def test_it_is_an_mcap_file_in_the_folder_whatever_the_exercises_name(recorded, recordings):
    with recorded.open("rb") as file:
        topics = [channel.topic for _, channel, _ in make_reader(file).iter_messages()]
    assert (recorded.parent, topics.count("/instructions"), "flag" in recorded.name) == (recordings, 6, False)


def test_a_file_cut_anywhere_gives_the_start_of_it_and_a_damaged_one_is_refused(recorded, tmp_path):
    whole, data, path = times_of(recorded), recorded.read_bytes(), tmp_path / "cut.mcap"
    for length in np.linspace(400, len(data) - 1, 150).astype(int):
        path.write_bytes(data[:length])
        assert (cut := times_of(path)) == whole[: len(cut)]
    assert len(cut) == 200
    frame = data.rindex(b"\x28\xb5\x2f\xfd") + 40
    for damaged, words in (
        (data[:frame] + bytes(20) + data[frame + 20 :], "damaged after"),
        (b"hello" * 9, "not a redair"),
        (b"", "not a redair"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=words):
            times_of(path)
    path.write_bytes(data.replace(b"format_version\1\0\0\0001", b"format_version\1\0\0\0002"))
    with pytest.raises(InputError, match="recording format 2"):
        times_of(path)


@given(arrays(float, st.tuples(st.integers(1, 5), st.integers(0, 3), st.just(8))))
def test_packing_keeps_every_bit(numbers):
    moments = [
        fmt.Moment(Picture(0.1 * tick, 0, None, [], each, {}), None, np.ones(2, ORDER), [], [], None)
        for tick, each in enumerate(numbers)
    ]
    time_s, unpacked, orders = fmt.unpack(fmt.pack(moments), numbers.shape[1], 2)
    assert (unpacked.tobytes(), time_s[-1], orders.min()) == (numbers.tobytes(), 0.1 * (len(numbers) - 1), 1)


def test_a_killed_server_loses_at_most_a_second_and_a_full_disk_stops_only_the_recording(tmp_path):
    with (
        (tmp_path / "log").open("w") as log,
        server("127.0.0.1:0", "--record", tmp_path / "kept", stderr=log) as (process, address),
        Client(address) as client,
    ):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        small, large = client.open([team("attack-fixed")], "small"), client.open([team("risk-tunable")], "large")
        eventually(lambda: ("recording_failed", "") in notices(large.tick(0, STRIKE)))
        assert large.tick(1, STRIKE).commands[0].status == pb.STATUS_ACTIVE
        fly(small, copy.deepcopy(STRIKE), 50)
        assert [each.recording for each in client.exercises()] == [pb.RECORDING_ON, pb.RECORDING_FAILED]
        time.sleep(1)
        process.kill()
    assert sorted(len(times_of(path)) for path in (tmp_path / "kept").iterdir()) == [0, 50]
    (failure,) = (
        each for each in map(json.loads, (tmp_path / "log").read_text().splitlines()) if each["level"] == "error"
    )
    assert (failure["event"], failure["exercise"]) == ("recording_failed", "large")


def test_the_committed_recording_of_format_1_still_opens_and_replays(redair, root):
    path = root / "tests/stored/recording-1.mcap"
    assert json.loads(redair("replay", path, "--json")) | {"aircraft": None} == {
        "commands": 60,
        "different": 0,
        "aircraft": None,
    }
    assert math.isclose(json.loads(redair("debrief", path, "--json"))["measures"]["jet"]["flown_km"], 59 * 0.25)
