"""The station's web server. It passes a page's calls to InstructorService, and keeps nothing of its own."""

import asyncio
import json
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
from aiohttp import WSMsgType, web
from google.protobuf import json_format
from google.protobuf.message import Message

from redair.bridges.credentials import CHANNEL_OPTIONS, Credentials
from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.addresses import is_loopback
from redair.proto.redair_pb2_grpc import AgentServiceStub, InstructorServiceStub

WEB = Path(__file__).parent / "web"
_FILES = {"/": "station.html", **{f"/{name}": name for name in ("style.css", "map.js", "panels.js", "station.js")}}
_REQUESTS: dict[str, type[Message]] = {
    "Instruct": pb.Instruction,
    "Preview": pb.SetPreferencesRequest,
    "Forecast": pb.ForecastRequest,
    "ListPolicies": pb.ListPoliciesRequest,
    "ListPresets": pb.ListPresetsRequest,
    "DeletePreset": pb.DeletePresetRequest,
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_DENIED = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED)
_MOST_CALLS, _TIMEOUT_S = 16, 10.0
Metadata = tuple[tuple[str, str], ...]


def _plain(message: Message) -> dict[str, Any]:
    return json_format.MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


@dataclass(frozen=True)
class _Server:
    address: str
    agents: Any
    instructors: Any


class _Page:
    """One browser tab. It gets a snapshot only when it has drawn the last, so a slow one skips ticks."""

    def __init__(self, socket: web.WebSocketResponse, servers: dict[str, _Server], metadata: Metadata) -> None:
        self._socket, self._servers, self._metadata = socket, servers, metadata
        self._tasks: set[asyncio.Task[None]] = set()
        self._watching: asyncio.Task[None] | None = None
        self._ready, self._latest = True, None

    async def run(self) -> None:
        self._start(self._list())
        try:
            async for frame in self._socket:
                message = json.loads(frame.data)
                if "watch" in message:
                    if self._watching:
                        self._watching.cancel()
                    self._latest, server = None, self._servers[message["watch"]["server"]]
                    self._watching = self._start(
                        self._watch(server, pb.WatchRequest(exercise=message["watch"]["exercise"]))
                    )
                elif "ready" in message:
                    self._ready = True
                    await self._show()
                elif len(self._tasks) < _MOST_CALLS:
                    self._start(
                        self._call(
                            message["id"], self._servers[message["server"]], message["method"], message["request"]
                        )
                    )
                else:
                    await self._socket.send_json({"id": message["id"], "error": "Too many calls are waiting."})
        finally:
            for task in self._tasks:
                task.cancel()

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        async def until_closed() -> None:
            with suppress(ConnectionError):
                await work

        self._tasks.add(task := asyncio.create_task(until_closed()))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _list(self) -> None:
        async def ask(server: _Server) -> dict[str, Any]:
            try:
                listed = await server.instructors.ListExercises(
                    pb.ListExercisesRequest(), timeout=2, metadata=self._metadata
                )
            except grpc.aio.AioRpcError as error:
                if error.code() in _DENIED:
                    await self._socket.send_json({"login": error.details()})
                return {"address": server.address}
            exercises = [
                {
                    "name": each.name,
                    "connected": each.connected,
                    "policies": sorted({team.policy for team in each.teams}),
                }
                for each in listed.exercises
            ]
            return {"address": server.address, "exercises": exercises}

        while True:
            await self._socket.send_json({"servers": await asyncio.gather(*map(ask, self._servers.values()))})
            await asyncio.sleep(1)

    async def _watch(self, server: _Server, request: pb.WatchRequest) -> None:
        while True:
            call = server.instructors.Watch(request, metadata=self._metadata)
            try:
                with suppress(grpc.aio.AioRpcError):
                    async for self._latest in call:
                        await self._show()
            finally:
                call.cancel()
            await asyncio.sleep(0.5)

    async def _show(self) -> None:
        if self._ready and self._latest is not None:
            snapshot, self._latest, self._ready = self._latest, None, False
            await self._socket.send_json({"snapshot": _plain(snapshot)})

    async def _call(self, number: int, server: _Server, method: str, request: dict[str, Any]) -> None:
        try:
            parsed = json_format.ParseDict(request, _REQUESTS[method]())
            stub = server.agents if method == "ListPolicies" else server.instructors
            answer: dict[str, Any] = {
                "response": _plain(await getattr(stub, method)(parsed, timeout=_TIMEOUT_S, metadata=self._metadata))
            }
        except grpc.aio.AioRpcError as error:
            answer = {
                "error": f"No answer from {server.address}."
                if error.code() == grpc.StatusCode.UNAVAILABLE
                else error.details()
            }
        except (KeyError, json_format.ParseError) as error:
            answer = {"error": f"The call is malformed: {error}"}
        await self._socket.send_json({"id": number, **answer})


class _Station:
    def __init__(self, servers: dict[str, _Server], own: Credentials | None, secured: bool) -> None:
        self._servers, self._own, self._secured = servers, own, secured
        self.sockets: set[web.WebSocketResponse] = set()

    @web.middleware
    async def guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        """Another site's page names itself in Origin or, after rebinding its name to this address, in Host."""
        own_origin = f"{request.scheme}://{request.host}"
        if request.headers.get("Origin", own_origin) != own_origin or not (
            self._secured or is_loopback(request.url.host or "")
        ):
            raise web.HTTPForbidden(text="The station answers only its own page.")
        response = await handler(request)
        if not response.prepared:
            response.headers.update(_HEADERS)
        return response

    def _metadata(self, token: str) -> Metadata:
        if token.isascii() and token.isprintable() and token:
            return Credentials(b"", token).metadata
        return self._own.metadata if self._own else ()

    async def file(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(WEB / _FILES[request.path])

    async def socket(self, request: web.Request) -> web.StreamResponse:
        if len(self.sockets) >= limits.WATCHERS:
            raise web.HTTPServiceUnavailable(text=f"{limits.WATCHERS} pages are open already.")
        socket = web.WebSocketResponse(heartbeat=20, max_msg_size=2**17, compress=False)
        await socket.prepare(request)
        self.sockets.add(socket)
        try:
            with suppress(ValueError, KeyError, TypeError, TimeoutError, ConnectionError):
                if (first := await socket.receive(_TIMEOUT_S)).type is WSMsgType.TEXT:
                    await _Page(socket, self._servers, self._metadata(str(first.json()["token"]))).run()
        finally:
            self.sockets.discard(socket)
        return socket

    async def metrics(self, request: web.Request) -> web.StreamResponse:
        server = self._servers.get(request.query.get("server", next(iter(self._servers))))
        if server is None:
            raise web.HTTPNotFound(text=f"The servers are {', '.join(self._servers)}.")
        metadata = self._metadata(request.headers.get("Authorization", "").removeprefix("Bearer "))
        try:
            return web.Response(
                text=(
                    await server.instructors.GetMetrics(pb.GetMetricsRequest(), timeout=_TIMEOUT_S, metadata=metadata)
                ).text
            )
        except grpc.aio.AioRpcError as error:
            raise (web.HTTPUnauthorized if error.code() in _DENIED else web.HTTPBadGateway)(
                text=error.details()
            ) from None


@asynccontextmanager
async def station(
    listener: socket.socket, addresses: Sequence[str], own: Credentials | None, access: Path | None
) -> AsyncIterator[None]:
    """With `access` it speaks TLS, and each page must bring an instructor's token. Otherwise pages act with `own`."""
    tls, authority = None, own and own.authority
    if access:
        tls, authority, own = (
            ssl.create_default_context(ssl.Purpose.CLIENT_AUTH),
            (access / "authority.pem").read_bytes(),
            None,
        )
        tls.load_cert_chain(access / "certificate.pem", access / "key.pem")
    channels = {
        each: grpc.aio.secure_channel(each, grpc.ssl_channel_credentials(authority), CHANNEL_OPTIONS)
        if authority
        else grpc.aio.insecure_channel(each, CHANNEL_OPTIONS)
        for each in addresses
    }
    servers = {
        each: _Server(each, AgentServiceStub(channel), InstructorServiceStub(channel))
        for each, channel in channels.items()
    }
    handlers = _Station(servers, own, access is not None)
    application = web.Application(middlewares=[handlers.guard])
    application.add_routes(
        [
            *(web.get(path, handlers.file) for path in _FILES),
            web.get("/socket", handlers.socket),
            web.get("/metrics", handlers.metrics),
        ]
    )
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, ssl_context=tls).start()
        yield
    finally:
        await runner.cleanup()
        for channel in channels.values():
            await channel.close()
