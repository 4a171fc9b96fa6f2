"""Limits, a client that never reads, and several servers behind a load balancer."""

import copy
import queue
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from entities import STRIKE, asset, fly, jet, team
from processes import eventually, free_port, running, server

from redair.bridges.client import Client, Refused, Unavailable
from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.redair_pb2_grpc import AgentServiceStub

CROWD = [
    each
    for n in range(5000)
    for each in (
        jet(f"jet-{n}", n % 70 * 9, n // 70 * 9, f"team-{n // 4}"),
        asset(f"site-{n}", n % 70 * 9 + 4, n // 70 * 9),
    )
]


def test_small_ticks_are_answered_during_a_huge_one_and_beside_a_client_that_never_reads(client, address):
    with (
        client.open([team("attack-maddpg", f"team-{n}") for n in range(1250)]) as huge,
        client.open([team("risk-tunable")]) as small,
    ):
        with grpc.insecure_channel(address) as channel, ThreadPoolExecutor() as threads:
            requests = queue.SimpleQueue()
            requests.put(pb.ControlRequest(open=pb.Open(teams=[team("attack-fixed", "team-0")])))
            for time_s in range(20_000):
                requests.put(pb.ControlRequest(tick=pb.Tick(time_s=time_s, entities=CROWD[:8])))
            deaf = AgentServiceStub(channel).Control(iter(requests.get, None))
            huge.send(pb.ControlRequest(tick=pb.Tick(time_s=0, entities=CROWD)))
            answer, answered = threads.submit(huge.receive), 0
            while not answer.done():
                answered += len(small.tick(answered, STRIKE).commands)
            deaf.cancel()
            requests.put(None)
        assert (len(answer.result().orders.commands), answered > 10) == (5000, True)


def test_a_message_or_a_watcher_past_the_limit_is_refused_by_name(client):
    with client.open([team("risk-tunable")]) as exercise:
        with pytest.raises(Refused, match="larger than max"):
            exercise.tick(0, [jet("x" * limits.MESSAGE_BYTES)])
        assert exercise.tick(1, STRIKE).commands
        watchers = [client.watch(exercise.name, 1) for _ in range(limits.WATCHERS + 1)]
        with pytest.raises(Refused, match=f"watchers; the limit is {limits.WATCHERS}"):
            list(map(next, watchers))
        for each in watchers:
            each.close()


NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    upstream redair {{ server {} fail_timeout=2s; server {} fail_timeout=2s; }}
    server {{
        listen {} http2;
        client_max_body_size 0; client_body_timeout 1d; grpc_read_timeout 1d; grpc_send_timeout 1d;
        location / {{ grpc_pass grpc://redair; }}
    }}
}}
"""


def test_behind_nginx_an_exercise_carries_on_at_the_other_server_with_its_settings(program, redair, address, tmp_path):
    front = f"127.0.0.1:{free_port()}"
    with server() as (doomed, other):
        (tmp_path / "nginx.conf").write_text(NGINX.format(other, address, front))
        with running(program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"), Client(front) as client:
            exercises = [
                eventually(lambda name=name: client.open([team("risk-tunable")], name), ignoring=Unavailable)
                for name in ("one", "two")
            ]
            both = "--server", other, "--server", address
            for exercise in exercises:
                fly(exercise, copy.deepcopy(STRIKE), 2)
                redair("tune", exercise.name, "theta=0.9", "--aircraft", "jet", *both)
                exercise.tick(2, STRIKE)
            assert f"one on {other} at 2 s" in (listing := redair("exercises", *both))
            assert f"two on {address} at 2 s" in listing
            doomed.kill()
            doomed.wait()
            time.sleep(0.1)
            orders = eventually(lambda: exercises[0].tick(3, STRIKE), 5, Unavailable)
            assert orders.teams[0].aircraft["jet"].preferences["theta"] == 0.9
            assert f"one on {address} at 3 s" in redair("exercises", *both)
            for exercise in exercises:
                exercise.close()
