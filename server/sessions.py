"""Which stream holds which exercise, and for how long a broken one is kept."""

import asyncio
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import grpc
import structlog

from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.refusal import Refused, check_count, check_length
from redair.server.access import ANYONE, Caller
from redair.server.exercise import Exercise, Trainer
from redair.server.recording.writer import Recorders
from redair.sim.controller import Controller
from redair.sim.errors import unknown

KEPT_S = 300.0
_log = structlog.get_logger()


@dataclass
class Session:
    exercise: Exercise
    owner: Caller
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    stream: object | None = None
    """Whatever stands for the stream that holds it. None while it is broken."""
    expiry: asyncio.TimerHandle | None = None
    ended: bool = False
    busy: asyncio.Future[None] | None = None
    """A tick that is gathered with others, or on a thread. Nothing may change the exercise until it is done."""

    async def rest(self) -> None:
        while self.busy and not self.busy.done():
            await asyncio.wait([self.busy])

    def describe(self) -> pb.Exercise:
        return self.exercise.describe(self.stream is not None)


class Sessions:
    def __init__(
        self, kept_s: float = KEPT_S, recorders: Recorders | None = None, trainer: Trainer | None = None
    ) -> None:
        self._kept_s, self._recorders, self._trainer = kept_s, recorders, trainer
        self._by_name: dict[str, Session] = {}
        self._by_token: dict[str, Session] = {}

    def __iter__(self) -> Iterator[Session]:
        return iter(list(self._by_name.values()))

    def open(
        self, request: pb.Open, stream: object, policies: Mapping[str, Controller], caller: Caller = ANYONE
    ) -> tuple[Session, bool]:
        """A stream's first Open. Also says whether it resumed. A token wins over a half-open stream."""
        session = self._by_token.get(request.resume_token)
        if session and session.owner != caller:
            raise Refused("the resume_token is of another simulator's exercise", grpc.StatusCode.PERMISSION_DENIED)
        resumed = session is not None
        session = session or self._create(request, policies, caller)
        if session.expiry:
            session.expiry.cancel()
        session.stream, session.expiry = stream, None
        _log.info("resumed" if resumed else "opened", exercise=session.exercise.name, caller=caller.name)
        return session, resumed

    def reopen(self, request: pb.Open, session: Session, policies: Mapping[str, Controller]) -> None:
        """A further Open on the same stream."""
        name = session.exercise.name
        if request.exercise not in ("", name) or self._by_token.get(request.resume_token, session) is not session:
            raise Refused(
                f"this stream holds the exercise {name!r}; open another stream for another exercise",
                grpc.StatusCode.FAILED_PRECONDITION,
            )
        session.exercise.set_teams(request.teams, policies)

    def _create(self, request: pb.Open, policies: Mapping[str, Controller], caller: Caller) -> Session:
        check_length("the exercise name", request.exercise)
        # A random name is still free when its client comes back to a restarted server, or to another one.
        exercise = Exercise(request.exercise or f"exercise-{secrets.token_hex(4)}", self._trainer)
        old = self._by_name.get(exercise.name)
        if old and (old.stream is not None or old.owner != caller):
            raise Refused(
                f"another stream holds the exercise {exercise.name!r}; choose another name or send its resume_token",
                grpc.StatusCode.ALREADY_EXISTS,
            )
        check_count("exercises", len(self._by_name) + (old is None), limits.EXERCISES)
        exercise.set_teams(request.teams, policies, request.rules)
        if old:
            self.end(old)
        if self._recorders:
            exercise.recorder = self._recorders.start(exercise.name, exercise.run_id)
        session = self._by_name[exercise.name] = Session(exercise, caller)
        self._by_token[session.token] = session
        return session

    def release(self, session: Session, stream: object) -> None:
        """The stream is gone. Its exercise waits to be resumed."""
        if session.stream is stream:
            session.stream = None
            session.expiry = asyncio.get_running_loop().call_later(self._kept_s, self.end, session)

    def end(self, session: Session) -> None:
        """Unless a stream has taken it up since it was released."""
        if session.stream is None and not session.ended:
            del self._by_token[session.token], self._by_name[session.exercise.name]
            session.ended = True
            if session.expiry:
                session.expiry.cancel()
            session.exercise.end_episode()
            if session.exercise.recorder:
                session.exercise.recorder.closing = True
            _log.info("ended", exercise=session.exercise.name)

    def find(self, name: str) -> Session:
        if name not in self._by_name:
            raise Refused(unknown("exercise", name, self._by_name), grpc.StatusCode.NOT_FOUND)
        return self._by_name[name]
