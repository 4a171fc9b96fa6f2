"""redair beside other servers, turn and turn about, on loopback. Requests are bytes that are made beforehand."""

import asyncio
import json
import os
import queue
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

import grpc
import numpy as np
import uvloop
from peers.servers import network
from pictures import episode, opening
from tables import heading, row, run

from redair.agents.export import save_policy
from redair.bridges.spawn import spawned_server
from redair.envs import coordinated_attack_v0
from redair.proto import redair_pb2 as pb
from redair.proto.limits import CHANNEL_OPTIONS

HERE, CONTROL = Path(__file__).parent, "/redair.v1.AgentService/Control"
PEERS = {
    "An empty gRPC stream": ("empty", sys.executable),
    "grpcio and torch": ("plain", sys.executable),
    "MLServer": ("mlserver", HERE.parent / ".peers/mlserver/bin/python"),
    "Ray Serve": ("ray_serve", HERE.parent / ".peers/main/bin/python"),
}
TURNS = 6


@dataclass
class Target:
    address: str
    method: str
    requests: list[bytes]
    first: bytes = b""


def served(address, policy, tick_s, ticks=500, teams=1, scenario="coordinated_attack", **settings):
    requests = [each.SerializeToString() for each in episode(scenario, policy, tick_s, ticks, teams, **settings)]
    return Target(address, CONTROL, requests, opening(policy, teams).SerializeToString())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def started(command):
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def first_answer(target):
    for _ in range(6000):
        try:
            return round_trips_us(target, 1)
        except grpc.RpcError:
            time.sleep(0.02)
    raise TimeoutError(f"no answer from {target.address}")


@contextmanager
def peer(name):
    (function, python), port = PEERS[name], free_port()
    with started([python, HERE / "peers/servers.py", function, port]) as process:
        told = json.loads(process.stdout.readline())
        first_answer(target := Target(f"127.0.0.1:{port}", told["method"], [bytes.fromhex(told["request"])]))
        yield target, process


def round_trips_us(target, count):
    times, outbox = [], queue.SimpleQueue()
    with grpc.insecure_channel(target.address, [*CHANNEL_OPTIONS, ("grpc.use_local_subchannel_pool", 1)]) as channel:
        if target.method == CONTROL:
            call = channel.stream_stream(CONTROL)(iter(outbox.get, None))

            def ask(request):
                outbox.put(request)
                return next(call)

            ask(target.first)
        else:
            ask = channel.unary_unary(target.method)
        for request in islice(cycle(target.requests), count):
            start_s = time.perf_counter()
            answer = ask(request)
            times.append(1e6 * (time.perf_counter() - start_s))
        if target.first and not pb.ControlResponse.FromString(answer).orders.commands:
            raise RuntimeError(f"expected commands, got {pb.ControlResponse.FromString(answer)}")
        outbox.put(None)
        if target.method == CONTROL:
            list(call)
    return times[2:]


async def rate(target, clients=16, seconds=1.5):
    async def client(channel):
        if target.method == CONTROL:
            call = channel.stream_stream(CONTROL)()

            async def ask(request):
                await call.write(request)
                await call.read()

            await ask(target.first)
        else:
            ask = channel.unary_unary(target.method)
        for done, request in enumerate(cycle(target.requests)):
            if time.monotonic() > stop_s:
                return done
            await ask(request)
        return 0

    async with grpc.aio.insecure_channel(target.address) as channel:
        await channel.channel_ready()
        stop_s = time.monotonic() + seconds
        return sum(await asyncio.gather(*(client(channel) for _ in range(clients)))) / seconds


def save_peers_network(path):
    """Its 40 inputs are the paper's observation, and its 3 outputs pick a target."""
    pilot = coordinated_attack_v0.pilot("target")
    save_policy(network(), path, pilot=pilot, scenario="coordinated_attack", summary="The peers' network")


def small():
    """Ray queries cloud metadata addresses and binds to every interface, so it runs only where there are none."""
    if [
        name
        for _, name in socket.if_nameindex()
        if name != "lo" and "UP" in subprocess.getoutput(f"ip -br link show {name}")
    ]:
        sys.exit("run this through benchmarks/against_peers.sh, which leaves it nothing but loopback")
    with ExitStack() as stack:
        save_peers_network((folder := Path(stack.enter_context(tempfile.TemporaryDirectory()))) / "plain.onnx")
        address = stack.enter_context(spawned_server(folder))
        deciding = served(address, "attack-hierarchical", 10, duration_s=5000)
        targets = {
            "redair, the peers' network, deciding on every tick": replace(
                deciding, first=opening("plain").SerializeToString()
            ),
            "redair, `attack-hierarchical`, deciding on every tick": deciding,
            "redair, `attack-hierarchical`, at 60 Hz": served(address, "attack-hierarchical", 1 / 60),
            **{name: stack.enter_context(peer(name))[0] for name in PEERS},
        }
        times, rates = defaultdict(list), defaultdict(list)
        for _ in range(TURNS):
            for name, target in targets.items():
                times[name] += round_trips_us(target, 500)
                rates[name].append(uvloop.run(rate(target, seconds=1)))
    heading("Three aircraft", "p50, µs", "p99, µs", "Ticks a second from 16 clients")
    for name in targets:
        row(name, *(f"{each:,.0f}" for each in (*np.percentile(times[name], [50, 99]), np.median(rates[name]))))


def large():
    heading("Aircraft, in teams of four with four targets each, at 60 Hz", "p50, ms", "p99, ms", "Longest, ms")
    crowded = {"apart_m": 3e4, "geodetic": True}
    with spawned_server() as address:
        for policy, aircraft, ticks, layout in (
            ("attack-hierarchical", 1000, 1250, {}),
            ("attack-maddpg", 1000, 1250, {}),
            ("attack-hierarchical", 1000, 1250, crowded),
            ("attack-maddpg", 1000, 1250, crowded),
            ("attack-hierarchical", 10_000, 130, {}),
        ):
            target = served(address, policy, 1 / 60, ticks, aircraft // 4, aircraft=4, targets=4, **layout)
            row(
                f"{aircraft:,} `{policy}`" + ", geodetic, in one crowd" * bool(layout),
                *(f"{each / 1000:.1f}" for each in np.percentile(round_trips_us(target, ticks), [50, 99, 100])),
            )


def resident_mb(pid):
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000 + sum(
        map(resident_mb, children)
    )


def start():
    target, found = served("", "attack-hierarchical", 10, 1), defaultdict(list)
    for _ in range(3):
        target.address, start_s = f"127.0.0.1:{free_port()}", time.monotonic()
        with started(
            [sys.executable, "-m", "redair.cli", "serve", "--listen", target.address, "--station", "127.0.0.1:0"]
        ) as process:
            first_answer(target)
            took_s = time.monotonic() - start_s
            found["redair, with every policy"].append((took_s, resident_mb(process.pid)))
            process.stdout.readline()
            urllib.request.urlopen(process.stdout.readline().split()[-1].decode()).close()
            found["The same, once a browser has opened its station"].append(
                (time.monotonic() - start_s, resident_mb(process.pid))
            )
        start_s = time.monotonic()
        with peer("MLServer") as (_, process):
            found["MLServer, with one network"].append((time.monotonic() - start_s, resident_mb(process.pid)))
    heading("Median of three", "Start to first answer, s", "Resident memory, MB")
    for name, runs in found.items():
        row(name, *(f"{each:{style}}" for each, style in zip(np.median(runs, axis=0), (".2f", ".0f"), strict=True)))


if __name__ == "__main__":
    run({"small": small, "large": large, "start": start})
