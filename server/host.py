"""The server process: listening, health, reflection and an orderly stop."""

import asyncio
import gc
import ipaddress
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from redair.proto import limits, redair_pb2_grpc
from redair.proto import redair_pb2 as pb
from redair.server.library import Library
from redair.server.services import AgentService, InstructorService
from redair.server.sessions import KEPT_S, Sessions
from redair.sim.errors import InputError

_GRACE_S = 1.0
_OPTIONS = [
    *limits.CHANNEL_OPTIONS,
    ("grpc.so_reuseport", 0),  # Otherwise a second server shares the port in silence.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),  # Otherwise a client's pings kill an idle stream.
]


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"the address is {address!r}; expected HOST:PORT, such as {limits.DEFAULT_ADDRESS}")
    return host, int(port)


def is_loopback(address: str) -> bool:
    host = split_address(address)[0]
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


@asynccontextmanager
async def serving(library: Library, address: str, kept_s: float = KEPT_S) -> AsyncIterator[str]:
    """Gives the address in use, which has the chosen port where `address` has port 0."""
    server, sessions = grpc.aio.server(options=_OPTIONS), Sessions(library, kept_s)
    agents: Any = AgentService(library, sessions)  # The stubs' type has no room for `context.write`.
    instructors: Any = InstructorService(sessions)
    redair_pb2_grpc.add_AgentServiceServicer_to_server(agents, server)
    redair_pb2_grpc.add_InstructorServiceServicer_to_server(instructors, server)
    names = [service.full_name for service in pb.DESCRIPTOR.services_by_name.values()]
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    host = split_address(address)[0]
    try:
        port = server.add_insecure_port(address)
    except RuntimeError:
        raise InputError(f"cannot listen on {address}: the port is in use, or the host is not this one") from None
    await server.start()
    for name in names:
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    try:
        yield f"{host}:{port}"
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(_GRACE_S)


def run(main: Coroutine[Any, Any, None]) -> None:
    """On uvloop where it exists."""
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)


def serve(library: Library, address: str, on_ready: Callable[[str], None]) -> None:
    """Until SIGINT or SIGTERM."""

    async def main() -> None:
        stopping, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
        async with serving(library, address) as bound:
            gc.freeze()  # A full collection over everything imported would stall a tick for 100 ms.
            on_ready(bound)
            await stopping.wait()

    run(main())
