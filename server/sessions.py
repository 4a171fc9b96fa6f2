"""Which stream holds which exercise, and for how long a broken one is kept."""

import asyncio
import itertools
import logging
import secrets
from dataclasses import dataclass, field

import grpc

from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.refusal import Refused, check_count, check_length
from redair.server.exercise import Exercise
from redair.server.library import Library
from redair.sim.errors import unknown

KEPT_S = 300.0
_log = logging.getLogger(__name__)


@dataclass
class Session:
    exercise: Exercise
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    stream: object | None = None
    """Whatever stands for the stream that holds it. None while it is broken."""
    expiry: asyncio.TimerHandle | None = None


class Sessions:
    def __init__(self, library: Library, kept_s: float = KEPT_S) -> None:
        self._library, self._kept_s = library, kept_s
        self._by_name: dict[str, Session] = {}
        self._by_token: dict[str, Session] = {}
        self._numbers = itertools.count(1)

    def open(self, request: pb.Open, stream: object) -> tuple[Session, bool]:
        """A stream's first Open. Also says whether it resumed. A token wins over a half-open stream."""
        session = self._by_token.get(request.resume_token)
        resumed = session is not None
        session = session or self._create(request)
        if session.expiry:
            session.expiry.cancel()
        session.stream, session.expiry = stream, None
        session.exercise.start_over_telling()
        _log.info("Exercise %r %s", session.exercise.name, "resumed" if resumed else "opened")
        return session, resumed

    def reopen(self, request: pb.Open, session: Session) -> None:
        """A further Open on the same stream."""
        name = session.exercise.name
        if request.exercise not in ("", name) or self._by_token.get(request.resume_token, session) is not session:
            raise Refused(
                f"this stream holds the exercise {name!r}; open another stream for another exercise",
                grpc.StatusCode.FAILED_PRECONDITION,
            )
        session.exercise.set_teams(request.teams, self._library.controllers())

    def _create(self, request: pb.Open) -> Session:
        check_length("the exercise name", request.exercise)
        free = (name for number in self._numbers if (name := f"exercise-{number}") not in self._by_name)
        exercise = Exercise(request.exercise or next(free))
        old = self._by_name.get(exercise.name)
        if old and old.stream is not None:
            raise Refused(
                f"another stream holds the exercise {exercise.name!r}; choose another name or send its resume_token",
                grpc.StatusCode.ALREADY_EXISTS,
            )
        check_count("exercises", len(self._by_name) + (old is None), limits.EXERCISES)
        exercise.set_teams(request.teams, self._library.controllers())
        if old:
            self.end(old)
        session = self._by_name[exercise.name] = Session(exercise)
        self._by_token[session.token] = session
        return session

    def release(self, session: Session, stream: object) -> None:
        """The stream is gone. Its exercise waits to be resumed."""
        if session.stream is stream:
            session.stream = None
            session.expiry = asyncio.get_running_loop().call_later(self._kept_s, self.end, session)

    def end(self, session: Session) -> None:
        """Unless a stream has taken it up since it was released."""
        if session.stream is None and session.token in self._by_token:
            del self._by_token[session.token], self._by_name[session.exercise.name]
            if session.expiry:
                session.expiry.cancel()
            _log.info("Exercise %r ended", session.exercise.name)

    def find(self, name: str) -> Exercise:
        if name not in self._by_name:
            raise Refused(unknown("exercise", name, self._by_name), grpc.StatusCode.NOT_FOUND)
        return self._by_name[name].exercise

    def describe(self) -> list[pb.Exercise]:
        return [session.exercise.describe(session.stream is not None) for session in self._by_name.values()]
