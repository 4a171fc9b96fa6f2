"""The simulators' service."""

import asyncio
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor

import grpc

from redair.agents.vector_policy import VectorPolicy
from redair.proto import redair_pb2 as pb
from redair.proto.refusal import Refused
from redair.server.access import Caller
from redair.server.calls import Context, Gate
from redair.server.gathering import Gathering
from redair.server.library import Library
from redair.server.sessions import Session, Sessions
from redair.server.teams import describe_policy
from redair.sim.errors import InputError, unknown

_CANCELLATION_LAG_S = 0.05
_SMALL_ENTITIES = 50
"""A tick of no more is gathered with those of other exercises, unless its own was the last to tick."""
_LIGHT_ENTITIES, _LIGHT_S = 3000, 0.01
"""A larger tick, or any of an exercise that has lately been slower, goes to a thread, so that others are answered."""


class AgentService:
    def __init__(self, library: Library, sessions: Sessions, gate: Gate) -> None:
        self._library, self._sessions, self._gate = library, sessions, gate
        self._threads = ThreadPoolExecutor(4, "tick")
        self._gathering = Gathering()
        self._last_ticked: str | None = None

    async def ListPolicies(self, request: pb.ListPoliciesRequest, context: Context) -> pb.ListPoliciesResponse:
        async with self._gate.call(context):
            await self._library.refresh()
            return pb.ListPoliciesResponse(
                policies=[describe_policy(*each) for each in sorted(self._library.policies.items())]
            )

    async def Act(self, request: pb.ActRequest, context: Context) -> pb.ActResponse:
        async with self._gate.call(context):
            await self._library.refresh()
            offered = {name: each for name, each in self._library.policies.items() if isinstance(each, VectorPolicy)}
            if request.policy not in offered:
                raise Refused(unknown("vector policy", request.policy, offered), grpc.StatusCode.NOT_FOUND)
            try:
                actions = offered[request.policy].act(
                    {name: each.values for name, each in request.observations.items()}
                )
            except (InputError, FloatingPointError) as error:
                raise Refused(str(error)) from None
            return pb.ActResponse(
                actions={
                    name: pb.Action(choice=action)
                    if isinstance(action, int)
                    else pb.Action(vector=pb.Vector(values=action))
                    for name, action in actions.items()
                }
            )

    async def Control(self, requests: AsyncIterator[pb.ControlRequest], context: Context) -> None:
        async with self._gate.call(context) as caller:
            await self._control(context, caller)

    async def _control(self, context: Context, caller: Caller) -> None:
        session: Session | None = None
        slow_s, size, observe = 0.0, 0, self._gate.metrics.tick_s.observe
        try:
            while (request := await context.read()) is not grpc.aio.EOF:  # Quicker than iterating.
                if session and session.stream is not context:
                    await context.abort(grpc.StatusCode.ABORTED, "another stream has resumed this exercise")
                response, start_s = pb.ControlResponse(), time.perf_counter()
                try:
                    if session is None or not request.HasField("tick"):
                        session = await self._open(request, response, session, context, caller)
                    elif (size := len((tick := request.tick).entities)) > _LIGHT_ENTITIES or slow_s > _LIGHT_S:
                        await session.rest()
                        session.busy = asyncio.wrap_future(
                            self._threads.submit(session.exercise.tick, tick, response.orders)
                        )
                        await asyncio.shield(session.busy)
                    elif size > _SMALL_ENTITIES or self._last_ticked is session.token:
                        session.exercise.tick(tick, response.orders)
                    else:
                        self._last_ticked = session.token
                        session.busy = self._gathering.add(session.exercise, tick, response.orders)
                        await session.busy
                except Refused as refusal:
                    self._gate.count(refusal)
                    response = pb.ControlResponse(refusal=pb.Refusal(code=refusal.code.value[0], message=str(refusal)))
                took_s = time.perf_counter() - start_s
                await context.write(response)
                if response.HasField("orders"):
                    observe(took_s)
                    slow_s = max(took_s, 0.99 * slow_s) if size > _SMALL_ENTITIES else 0.0
        finally:
            held = session is not None and session.stream is context
            if session:
                self._sessions.release(session, context)
        if session and held:
            # grpc.aio ends the requests of a broken stream as if they were closed, and cancels just after.
            await asyncio.sleep(_CANCELLATION_LAG_S)
            self._sessions.end(session)

    async def _open(
        self,
        request: pb.ControlRequest,
        response: pb.ControlResponse,
        session: Session | None,
        stream: object,
        caller: Caller,
    ) -> Session:
        if request.HasField("tick"):
            raise Refused("a Tick came first; expected an Open", grpc.StatusCode.FAILED_PRECONDITION)
        if not request.HasField("open"):
            raise Refused("the request is empty; expected an Open or a Tick")
        await self._library.refresh()
        if session is None:
            session, response.opened.resumed = self._sessions.open(
                request.open, stream, self._library.controllers, caller
            )
            try:
                await session.rest()
            except asyncio.CancelledError:
                self._sessions.release(session, stream)
                raise
            session.exercise.start_over_telling()
        else:
            self._sessions.reopen(request.open, session, self._library.controllers)
        response.opened.exercise, response.opened.resume_token = session.exercise.name, session.token
        return session
