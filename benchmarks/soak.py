"""Fifty exercises at 20 Hz on one recording server, while exercises open, drop their streams and are retuned.

python benchmarks/soak.py [MINUTES]
"""

import asyncio
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import grpc
import numpy as np
from pictures import episode

from redair.bridges.spawn import spawned_server
from redair.proto import redair_pb2 as pb
from redair.proto.redair_pb2_grpc import AgentServiceStub, InstructorServiceStub
from redair.server.host import run

EXERCISES, RATE_HZ = 50, 20
FLIGHTS = {
    "risk-tunable": ("threat_field", "theta", 0.5, 1),
    "strike-team": ("team_strike", "theta", 0.5, 1),
    "attack-maddpg": ("coordinated_attack", "detection_km", 100, 500),
    "defense-hierarchical": ("coordinated_defense", "detection_km", 100, 500),
    "sequencing": ("sequencing", "guard", 0.5, 1),
}


async def simulator(channel, number, ticks, stop_s, counts, waits_s):
    agents, instructors, rng = AgentServiceStub(channel), InstructorServiceStub(channel), np.random.default_rng(number)
    policy, token, sent = list(FLIGHTS)[number % len(FLIGHTS)], "", 0
    due_s, pictures = time.monotonic() + rng.random() / RATE_HZ, ticks[policy]
    while time.monotonic() < stop_s:
        call = agents.Control()
        await call.write(
            pb.ControlRequest(open=pb.Open(teams=[pb.Team(name="blue", policy=policy)], resume_token=token))
        )
        opened = (await call.read()).opened
        counts["resumed" if opened.resumed else "opened"] += 1
        counts["lost exercises"] += bool(token) != opened.resumed
        for _ in range(rng.integers(20 * RATE_HZ, 100 * RATE_HZ)):
            await asyncio.sleep(max((due_s := due_s + 1 / RATE_HZ) - time.monotonic(), 0))
            if (start_s := time.monotonic()) > stop_s:
                break
            request, sent = pictures[sent % len(pictures)], sent + 1
            await call.write(request)
            orders = (await call.read()).orders
            waits_s[min(int((time.monotonic() - start_s) * 1e4), len(waits_s) - 1)] += 1
            counts["ticks"] += 1
            counts["lost or out of order"] += orders.time_s != request.tick.time_s or not orders.commands
            if rng.random() < 0.003:
                _, name, low, high = FLIGHTS[policy]
                await instructors.SetPreferences(
                    pb.SetPreferencesRequest(exercise=opened.exercise, preferences={name: rng.uniform(low, high)})
                )
                counts["retuned"] += 1
        token = opened.resume_token if rng.random() < 0.5 else ""
        if token:
            call.cancel()
        else:
            await call.done_writing()
            await call.read()


async def main(address, minutes):
    ticks = {policy: episode(scenario, policy, 1 / RATE_HZ, 1200) for policy, (scenario, *_) in FLIGHTS.items()}
    counts, waits_s, stop_s = Counter(), np.zeros(100_000, int), time.monotonic() + 60 * minutes
    async with grpc.aio.insecure_channel(address) as channel:
        work = asyncio.gather(
            *(simulator(channel, number, ticks, stop_s, counts, waits_s) for number in range(EXERCISES))
        )
        while not work.done():
            await asyncio.wait([work], timeout=6 * minutes)
            text = (await InstructorServiceStub(channel).GetMetrics(pb.GetMetricsRequest())).text
            megabytes = float(re.search(r"(?m)^process_resident_memory_bytes (.*)", text)[1]) / 1e6
            print(f"{counts['ticks']:,} ticks, {megabytes:.1f} MB", flush=True)
        await work
    p50, p99 = np.searchsorted(waits_s.cumsum(), waits_s.sum() * np.array([0.5, 0.99])) / 10
    print(dict(counts), f"round trip p50 {p50:.1f} ms, p99 {p99:.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, spawned_server(record=Path(folder)) as served:
        run(main(served, float(sys.argv[1]) if sys.argv[1:] else 20))
