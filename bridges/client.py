"""The Python client, for simulators and for instructors' tools. It loads neither NumPy nor a policy."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self

import grpc

from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.redair_pb2_grpc import AgentServiceStub, InstructorServiceStub
from redair.proto.refusal import Refused

__all__ = ["Client", "Exercise", "Refused", "Unavailable"]

_CODES = {code.value[0]: code for code in grpc.StatusCode}
_REFUSALS = (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.INVALID_ARGUMENT)
_OPTIONS = [
    *limits.CHANNEL_OPTIONS,
    ("grpc.enable_http_proxy", 0),  # Exercise traffic goes to the server named, never to a web proxy.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


class Unavailable(ConnectionError):
    """The server did not answer. Aircraft can hold their last commands, and the next call tries again."""


class Client:
    """Every call returns or raises within about `timeout_s`."""

    def __init__(self, address: str = limits.DEFAULT_ADDRESS, timeout_s: float = 5.0) -> None:
        self.address, self.timeout_s = address, timeout_s
        self._channel = grpc.insecure_channel(address, options=_OPTIONS)
        self._agents, self._instructors = AgentServiceStub(self._channel), InstructorServiceStub(self._channel)
        self._deadlines: dict[Any, float] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._cancel_overdue, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        self._channel.close()

    def policies(self) -> list[pb.Policy]:
        with self._translated():
            return list(self._agents.ListPolicies(pb.ListPoliciesRequest(), timeout=self.timeout_s).policies)

    def exercises(self) -> list[pb.Exercise]:
        with self._translated():
            return list(self._instructors.ListExercises(pb.ListExercisesRequest(), timeout=self.timeout_s).exercises)

    def tune(
        self, exercise: str, preferences: Mapping[str, float], *, team: str = "", entity_id: str = ""
    ) -> list[pb.Team]:
        """In force from the exercise's next tick. Returns every team's settings."""
        request = pb.SetPreferencesRequest(exercise=exercise, team=team, entity_id=entity_id, preferences=preferences)
        with self._translated():
            return list(self._instructors.SetPreferences(request, timeout=self.timeout_s).teams)

    def act(self, policy: str, observations: Mapping[str, Iterable[float]]) -> dict[str, int | list[float]]:
        """For a policy from an outside environment. Observations and actions are by agent."""
        vectors = {name: pb.Vector(values=values) for name, values in observations.items()}
        with self._translated():
            actions = self._agents.Act(
                pb.ActRequest(policy=policy, observations=vectors), timeout=self.timeout_s
            ).actions
        return {
            name: each.choice if each.HasField("choice") else list(each.vector.values) for name, each in actions.items()
        }

    def open(self, teams: Iterable[pb.Team], name: str = "") -> "Exercise":
        """With no name, the server picks one."""
        return Exercise(self, teams, name)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            raise self._explain(error) from None

    def _explain(self, error: grpc.RpcError) -> Exception:
        if error.code() in _REFUSALS:
            return Refused(error.details() or "", error.code())
        return Unavailable(f"no answer from a redair server at {self.address} ({error.details()})")

    def _read(self, call: Any) -> pb.ControlResponse | None:
        """A stream has one deadline for its whole life, so a thread keeps one for each response."""
        self._deadlines[call] = time.monotonic() + self.timeout_s
        try:
            return next(call, None)
        finally:
            del self._deadlines[call]

    def _cancel_overdue(self) -> None:
        while not self._closed.wait(self.timeout_s / 10):
            for call, deadline in self._deadlines.copy().items():
                if time.monotonic() > deadline:
                    call.cancel()


class Exercise:
    """One exercise, for one thread. After Unavailable, the next call resumes it or opens it again."""

    def __init__(self, client: Client, teams: Iterable[pb.Team], name: str) -> None:
        self.name = name
        self.teams = list(teams)
        """The settings in force, the instructor's changes included."""
        self._client, self._token = client, ""
        self._call: Any = None
        self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def tick(self, time_s: float, entities: Iterable[pb.Entity], episode: int = 0) -> pb.Orders:
        self.send(pb.ControlRequest(tick=pb.Tick(time_s=time_s, entities=entities, episode=episode)))
        return self.receive().orders

    def set_teams(self, teams: Iterable[pb.Team]) -> None:
        """Replaces every team and its settings. Start from `self.teams` to keep the instructor's."""
        teams = list(teams)
        self.send(pb.ControlRequest(open=pb.Open(teams=teams)))
        self.receive()
        self.teams = teams

    def send(self, request: pb.ControlRequest) -> None:
        """Half of a call, to overlap it with other work. Leave `request` unchanged until it is answered."""
        if self._call is None:
            self._connect()
        self._requests.put(request)

    def receive(self) -> pb.ControlResponse:
        try:
            response = self._client._read(self._call)
        except grpc.RpcError as error:
            self._drop()
            raise self._client._explain(error) from None
        if response is None:
            self._drop()
            raise Unavailable(f"the server at {self._client.address} ended the stream")
        if response.HasField("refusal"):
            raise Refused(response.refusal.message, _CODES[response.refusal.code])
        if response.orders.teams:
            self.teams = list(response.orders.teams)
        return response

    def close(self) -> None:
        """Ends the exercise."""
        self.begin_closing()
        with suppress(grpc.RpcError):
            while self._call is not None and self._client._read(self._call) is not None:
                pass
        self._call = None

    def begin_closing(self) -> None:
        """The half of `close` that does not wait."""
        self._requests.put(None)

    def _connect(self) -> None:
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._call = self._client._agents.Control(iter(self._requests.get, None))
        self.send(pb.ControlRequest(open=pb.Open(exercise=self.name, teams=self.teams, resume_token=self._token)))
        try:
            opened = self.receive().opened
        except Refused:
            self._drop()
            raise
        self.name, self._token = opened.exercise, opened.resume_token

    def _drop(self) -> None:
        if self._call is not None:
            self._call.cancel()
        self._requests.put(None)
        self._call = None
