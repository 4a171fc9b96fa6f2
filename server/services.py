"""The two gRPC services. They pass requests on, and turn refusals into answers."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, NoReturn

import grpc

from redair.agents.vector_policy import VectorPolicy
from redair.proto import redair_pb2 as pb
from redair.proto.orders import write_policy
from redair.proto.refusal import Refused
from redair.server.library import Library
from redair.server.sessions import Session, Sessions
from redair.sim.errors import InputError, unknown

Context = grpc.aio.ServicerContext[Any, Any]
_CANCELLATION_LAG_S = 0.05


async def _abort(context: Context, code: grpc.StatusCode, message: str) -> NoReturn:
    await context.abort(code, message[:600])  # It travels in a header, and clients drop one of over 8 KiB.


class AgentService:
    def __init__(self, library: Library, sessions: Sessions) -> None:
        self._library, self._sessions = library, sessions

    async def ListPolicies(self, request: pb.ListPoliciesRequest, context: Context) -> pb.ListPoliciesResponse:
        policies = sorted(self._library.policies().items())
        return pb.ListPoliciesResponse(policies=[write_policy(name, each.profile) for name, each in policies])

    async def Act(self, request: pb.ActRequest, context: Context) -> pb.ActResponse:
        offered = {name: each for name, each in self._library.policies().items() if isinstance(each, VectorPolicy)}
        if request.policy not in offered:
            await _abort(context, grpc.StatusCode.NOT_FOUND, unknown("vector policy", request.policy, offered))
        try:
            actions = offered[request.policy].act({name: each.values for name, each in request.observations.items()})
        except InputError as error:
            await _abort(context, grpc.StatusCode.INVALID_ARGUMENT, str(error))
        return pb.ActResponse(
            actions={
                name: pb.Action(choice=action)
                if isinstance(action, int)
                else pb.Action(vector=pb.Vector(values=action))
                for name, action in actions.items()
            }
        )

    async def Control(self, requests: AsyncIterator[pb.ControlRequest], context: Context) -> None:
        session: Session | None = None
        try:
            async for request in requests:
                if session and session.stream is not context:
                    await context.abort(grpc.StatusCode.ABORTED, "another stream has resumed this exercise")
                response = pb.ControlResponse()
                try:
                    session = self._answer(request, response, session, context)
                except Refused as refusal:
                    response = pb.ControlResponse(refusal=pb.Refusal(code=refusal.code.value[0], message=str(refusal)))
                await context.write(response)
        finally:
            held = session is not None and session.stream is context
            if session:
                self._sessions.release(session, context)
        if session and held:
            # grpc.aio ends the requests of a broken stream as if they were closed, and cancels just after.
            await asyncio.sleep(_CANCELLATION_LAG_S)
            self._sessions.end(session)

    def _answer(
        self, request: pb.ControlRequest, response: pb.ControlResponse, session: Session | None, stream: object
    ) -> Session:
        kind = request.WhichOneof("request")
        if kind == "tick":
            if session is None:
                raise Refused("a Tick came first; expected an Open", grpc.StatusCode.FAILED_PRECONDITION)
            session.exercise.tick(request.tick, response.orders)
            return session
        if kind is None:
            raise Refused("the request is empty; expected an Open or a Tick")
        if session is None:
            session, response.opened.resumed = self._sessions.open(request.open, stream)
        else:
            self._sessions.reopen(request.open, session)
        response.opened.exercise, response.opened.resume_token = session.exercise.name, session.token
        return session


class InstructorService:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    async def ListExercises(self, request: pb.ListExercisesRequest, context: Context) -> pb.ListExercisesResponse:
        return pb.ListExercisesResponse(exercises=self._sessions.describe())

    async def SetPreferences(self, request: pb.SetPreferencesRequest, context: Context) -> pb.SetPreferencesResponse:
        try:
            exercise = self._sessions.find(request.exercise)
            exercise.set_preferences(request)
        except Refused as refusal:
            await _abort(context, refusal.code, str(refusal))
        return pb.SetPreferencesResponse(teams=[team.message for team in exercise.teams.values()])
