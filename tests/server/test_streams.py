import asyncio
import math
import queue
import subprocess
import sys
import time

import grpc
import pytest
from entities import BLUE, RED, STRIKE, asset, jet, team
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from hypothesis import given
from hypothesis import strategies as st

from redair.agents.catalog import SHIPPED
from redair.proto import redair_pb2 as pb
from redair.proto.redair_pb2_grpc import AgentServiceStub
from redair.server.sessions import Sessions

MET = pb.Tick(
    time_s=0, entities=[jet("raider", 0, 40, "red", RED), jet("defender", 0, 38, team=""), asset("plant", 0, 0, BLUE)]
)
LATER = pb.Tick(time_s=1, entities=[jet("raider", 0, 30, "red", RED), asset("plant", 0, 0, BLUE)])
RAIDERS = [team("raider-tree", "red")]


class Stream:
    """The bare contract, without redair's client."""

    def __init__(self, address):
        self.channel, self.requests = (
            grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)]),
            queue.SimpleQueue(),
        )
        self.call = AgentServiceStub(self.channel).Control(iter(self.requests.get, None), timeout=60)

    def ask(self, **request):
        self.requests.put(pb.ControlRequest(**request))
        return next(self.call)

    def close(self):
        self.requests.put(None)
        assert list(self.call) == []
        self.channel.close()


def connected(client, name):
    return [each.connected for each in client.exercises() if each.name == name]


@pytest.mark.parametrize("how", ["cancelled", "connection closed", "half open"])
def test_a_broken_stream_resumes_with_memory_and_settings(address, client, how):
    old, new = Stream(address), Stream(address)
    opened = old.ask(open=pb.Open(teams=RAIDERS)).opened
    old.ask(tick=MET)
    client.tune(opened.exercise, {"break_off_km": 7})
    if how != "half open":
        old.call.cancel() if how == "cancelled" else old.channel.close()
        time.sleep(0.3)
        assert connected(client, opened.exercise) == [False]
    assert new.ask(open=pb.Open(resume_token=opened.resume_token)).opened.resumed
    orders = new.ask(tick=LATER).orders
    assert (orders.commands[0].activity, orders.teams[0].preferences["break_off_km"]) == ("retreat", 7)
    if how == "half open":
        with pytest.raises(grpc.RpcError, match="another stream has resumed"):
            old.ask(tick=LATER)
        assert connected(client, opened.exercise) == [True]
    new.close()
    assert connected(client, opened.exercise) == []


def test_a_name_is_held_until_its_stream_breaks(address):
    first, second, named = Stream(address), Stream(address), pb.Open(exercise="red flag", teams=RAIDERS)
    assert second.ask(tick=MET).refusal.code == grpc.StatusCode.FAILED_PRECONDITION.value[0]
    first.ask(open=named), first.ask(tick=MET)
    assert second.ask(open=named).refusal.code == grpc.StatusCode.ALREADY_EXISTS.value[0]
    first.call.cancel()
    time.sleep(0.3)
    named.resume_token = "forgotten"
    opened = second.ask(open=named).opened
    assert (opened.exercise, opened.resumed) == ("red flag", False)
    assert second.ask(tick=LATER).orders.commands[0].activity == "attack"
    second.close()


def test_an_abandoned_exercise_expires_and_a_resumed_one_does_not():
    async def main():
        sessions, stream = Sessions(kept_s=0.01), object()
        for name in ("abandoned", "resumed"):
            session, _ = sessions.open(pb.Open(exercise=name), stream, {})
            sessions.release(session, stream)
        sessions.open(pb.Open(resume_token=session.token), object(), {})
        await asyncio.sleep(0.05)
        return [each.exercise.name for each in sessions]

    assert asyncio.run(main()) == ["resumed"]


def test_requests_sent_ahead_are_answered_in_order(address):
    stream = Stream(address)
    stream.ask(open=pb.Open(teams=RAIDERS))
    for time_s in range(200):
        stream.requests.put(pb.ControlRequest(tick=pb.Tick(time_s=time_s, entities=LATER.entities)))
    assert [next(stream.call).orders.time_s for _ in range(200)] == list(range(200))
    stream.close()


def test_health_and_reflection(address):
    with grpc.insecure_channel(address) as channel:
        for service in ("", "redair.v1.AgentService"):
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
            assert answer.status == answer.SERVING
        reflected = ProtoReflectionDescriptorDatabase(channel)
        assert "redair.v1.InstructorService" in reflected.get_services()
        assert reflected.FindFileContainingSymbol("redair.v1.Tick").package == "redair.v1"


def test_a_second_server_on_a_port_in_use_fails_clearly(address):
    done = subprocess.run(
        [sys.executable, "-m", "redair.cli", "serve", "--listen", address], capture_output=True, text=True, timeout=100
    )
    assert done.returncode == 1
    assert f"cannot listen on {address}: the port is in use" in done.stderr


def test_a_new_file_is_taken_up_a_bad_one_is_not_and_a_running_team_keeps_its_version(client, policies_folder):
    path, whole = policies_folder / "mine.onnx", (SHIPPED / "risk-tunable.onnx").read_bytes()
    path.write_bytes(whole[:1000])
    assert "mine" not in {each.name for each in client.policies()}
    path.write_bytes(whole)
    with client.open([team("mine")]) as running:
        before = running.tick(0, STRIKE).commands
        path.write_bytes((SHIPPED / "defense-maddpg.onnx").read_bytes())
        with client.open([team("mine")]) as later:
            assert later.tick(0, STRIKE).commands[0].status == pb.STATUS_IDLE
        assert running.tick(0, STRIKE).commands == before


POLICIES = [
    "attack-maddpg",
    "defense-hierarchical",
    "risk-tunable",
    "feint-tree",
    "patrol-tree",
    "attack-rematching",
    "defense-fixed",
]
ids, names = st.sampled_from(["", *"abcdefgh"]), st.sampled_from(["", "x", "y"])
numbers = st.sampled_from([0, 1, 89.9, -90, 250, 5e3, 9e7, 1e-300, math.nan, math.inf])
sane = st.sampled_from([0, 1e-9, 1, 90, 250, 5e3])
positions = {
    "local": st.builds(pb.Local, east_m=numbers, north_m=sane),
    "geodetic": st.builds(pb.Geodetic, latitude_deg=numbers, longitude_deg=sane),
}
opens = st.builds(
    pb.Open,
    teams=st.tuples(*(st.builds(pb.Team, name=st.just(name), policy=st.sampled_from(POLICIES)) for name in "xy")),
)


def requests(frame):
    entity = st.builds(
        pb.Entity,
        id=st.sampled_from("abcdefgh"),
        kind=st.sampled_from([1, 1, 1, 2, 2, 3, 4, 5, 0]),
        side=st.sampled_from([1, 2, 0]),
        team=names,
        goal_id=ids,
        home_id=ids,
        speed_mps=sane,
        track_deg=sane,
        radius_m=sane,
        max_turn_rate_dps=sane,
        **{frame: positions[frame]},
    )
    tick = st.builds(
        pb.Tick,
        time_s=st.sampled_from([0, 0.01, 1, 30, 1e12, None]),
        entities=st.lists(entity, min_size=3, unique_by=lambda each: each.id),
    )
    return st.lists(
        st.fixed_dictionaries({"tick": tick}) | st.fixed_dictionaries({"open": opens}), min_size=3, max_size=8
    )


@given(opens, st.sampled_from(list(positions)).flatmap(requests))
def test_generated_requests_each_get_a_sound_answer(address, first, sequence):
    stream = Stream(address)
    stream.ask(open=first)
    for request in sequence:
        response, tick = stream.ask(**request), request.get("tick")
        assert response.WhichOneof("response") == (
            "opened" if tick is None else "orders" if tick.HasField("time_s") else "refusal"
        )
        for command in response.orders.commands:
            assert 0 <= command.track_deg < 360
            assert 0 <= command.turn_rate_dps < 90
            assert 1 <= command.load_factor < 4.001
            assert command.status not in (pb.STATUS_UNSPECIFIED, pb.STATUS_FAILED)
    stream.close()
