"""A three-aircraft tick's round trip on loopback, beside an empty gRPC stream, turn and turn about.

The empty stream is grpc.aio on the same event loop, answering an empty message with an empty one.
Both are called by the same grpcio client, with requests built beforehand.
"""

import asyncio
import multiprocessing
import queue
import time
from collections.abc import Iterable
from multiprocessing.connection import Connection

import grpc
import numpy as np

from redair.agents.catalog import find_controller
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.bridges.spawn import spawned_server
from redair.proto import redair_pb2 as pb
from redair.proto import redair_pb2_grpc
from redair.proto.ticks import write_entities
from redair.server.host import run
from redair.sim.scenarios.coordinated import CoordinatedAttack

POLICIES = ("attack-hierarchical", "attack-maddpg")
CLOCKS = {"60 Hz": 1 / 60, "1 Hz": 1.0, "a decision on every tick": 10.0}
TURNS = 10


class _Empty(redair_pb2_grpc.AgentServiceServicer):
    async def ListPolicies(self, request, context):
        return pb.ListPoliciesResponse()

    async def Control(self, requests, context):
        async for _ in requests:
            await context.write(pb.ControlResponse())


def _serve_empty(pipe: Connection) -> None:
    async def main() -> None:
        server = grpc.aio.server()
        redair_pb2_grpc.add_AgentServiceServicer_to_server(_Empty(), server)
        pipe.send(server.add_insecure_port("127.0.0.1:0"))
        await server.start()
        await asyncio.Event().wait()

    run(main())


def episode(policy: str, tick_s: float) -> list[pb.ControlRequest]:
    """An Open, then the 501 pictures of one episode on a clock that advances by `tick_s`."""
    episodes, requests = Episodes(CoordinatedAttack(), 1, 0), []
    flights, ids = InProcess(find_controller(policy)).flights(episodes, {}), ["", *episodes.scenario.ids()]
    for number, frame in enumerate(episodes.fly(episodes.start(), flights)):
        requests.append(pb.ControlRequest(tick=pb.Tick(time_s=number * tick_s)))
        write_entities(requests[-1].tick, frame.world.entities[0], ids, {1: "blue"})
    return [pb.ControlRequest(open=pb.Open(teams=[pb.Team(name="blue", policy=policy)])), *requests]


def round_trips_us(channel: grpc.Channel, requests: Iterable[pb.ControlRequest]) -> list[float]:
    outbox, times = queue.SimpleQueue(), []
    call = redair_pb2_grpc.AgentServiceStub(channel).Control(iter(outbox.get, None))
    for request in requests:
        start_s = time.perf_counter()
        outbox.put(request)
        response = next(call)
        times.append(1e6 * (time.perf_counter() - start_s))
        if request.HasField("tick") and len(response.orders.commands) != 3:
            raise RuntimeError(f"expected three commands, got {response}")
    outbox.put(None)
    list(call)
    return times[2:]


def main() -> None:
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=_serve_empty, args=(theirs,), daemon=True).start()
    with spawned_server() as address:
        empty, served = grpc.insecure_channel(f"127.0.0.1:{ours.recv()}"), grpc.insecure_channel(address)
        print(f"{'':46}{'redair, µs':>16}{'empty, µs':>16}{'ratio':>14}\n{'':46}" + f"{'p50':>9}{'p99':>7}" * 3)
        for policy in POLICIES:
            for clock, tick_s in CLOCKS.items():
                requests, real, floor = episode(policy, tick_s), [], []
                for _ in range(TURNS):
                    real += round_trips_us(served, requests)
                    floor += round_trips_us(empty, [pb.ControlRequest()] * len(requests))
                real, floor = np.percentile(real, [50, 99]), np.percentile(floor, [50, 99])
                times = "".join(f"{p50:9.0f}{p99:7.0f}" for p50, p99 in (real, floor))
                print(f"{policy + ', ' + clock:46}{times}{real[0] / floor[0]:9.2f}{real[1] / floor[1]:7.2f}")


if __name__ == "__main__":
    main()
