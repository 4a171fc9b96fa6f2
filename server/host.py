"""The server process: listening, health, reflection and an orderly stop."""

import asyncio
import gc
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from redair.proto import limits, redair_pb2_grpc
from redair.proto import redair_pb2 as pb
from redair.proto.addresses import check_exposure, join_address, split_address
from redair.server.access import Access
from redair.server.agent_service import AgentService
from redair.server.calls import Gate
from redair.server.exercise import Trainer
from redair.server.foresight import Foresight
from redair.server.instructor_service import InstructorService
from redair.server.library import Library
from redair.server.metrics import Metrics
from redair.server.presets import Presets
from redair.server.recording.writer import Recorders
from redair.server.sessions import KEPT_S, Sessions
from redair.sim.errors import InputError
from redair.sim.storage import data_folder

_GRACE_S = 1.0
_OPTIONS = [
    *limits.CHANNEL_OPTIONS,
    ("grpc.so_reuseport", 0),  # Otherwise a second server shares the port in silence.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),  # Otherwise a client's pings kill an idle stream.
    # Otherwise some of a burst of new streams are cancelled.
    ("grpc.server.max_pending_requests", 2 * limits.EXERCISES),
    ("grpc.server.max_pending_requests_hard_limit", 4 * limits.EXERCISES),
]


@dataclass(frozen=True)
class Hosting:
    library: Library
    address: str
    record: Path | None = None
    access: Access | None = None
    trainer: Trainer | None = None
    kept_s: float = KEPT_S


@asynccontextmanager
async def serving(hosting: Hosting) -> AsyncIterator[str]:
    """Gives the address in use, which has the chosen port where the one asked for has port 0."""
    address, access, library = hosting.address, hosting.access, hosting.library
    check_exposure(address, access is not None)
    server, gate, foresight = grpc.aio.server(options=_OPTIONS), Gate(access, Metrics()), Foresight()
    try:
        port = server.add_secure_port(address, access.credentials) if access else server.add_insecure_port(address)
    except RuntimeError:
        raise InputError(f"cannot listen on {address}: the port is in use, or the host is not this one") from None
    recorders = Recorders(hosting.record) if hosting.record else None
    sessions = Sessions(hosting.kept_s, recorders, hosting.trainer)
    agents: Any = AgentService(library, sessions, gate)  # The stubs' type has no room for `context.write`.
    instructors: Any = InstructorService(library, sessions, Presets(data_folder() / "presets.json"), foresight, gate)
    redair_pb2_grpc.add_AgentServiceServicer_to_server(agents, server)
    redair_pb2_grpc.add_InstructorServiceServicer_to_server(instructors, server)
    names = [service.full_name for service in pb.DESCRIPTOR.services_by_name.values()]
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    await server.start()
    for name in names:
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    try:
        yield join_address(split_address(address)[0], port)
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(_GRACE_S)
        for session in sessions:
            await session.rest()
        if recorders:
            recorders.close()
        foresight.close()


def run(main: Coroutine[Any, Any, None]) -> None:
    """On uvloop where it exists."""
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)


def serve(hosting: Hosting, on_ready: Callable[[str], None]) -> None:
    """Until SIGINT or SIGTERM."""

    async def main() -> None:
        stopping, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
        async with serving(hosting) as bound:
            gc.freeze()  # A full collection over everything imported would stall a tick for 100 ms.
            sys.setswitchinterval(2e-4)  # How long a small tick may wait, each time, for a thread with a large one.
            await asyncio.to_thread(on_ready, bound)
            await stopping.wait()

    run(main())
