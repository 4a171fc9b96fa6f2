"""The Python client, for simulators and for instructors' tools. It loads neither NumPy nor a policy."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import grpc

from redair.bridges.credentials import CHANNEL_OPTIONS, find_credentials
from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.redair_pb2_grpc import AgentServiceStub, InstructorServiceStub
from redair.proto.refusal import Refused

__all__ = ["Client", "Exercise", "Refused", "Unavailable"]

_CODES = {code.value[0]: code for code in grpc.StatusCode}
REFUSALS = {
    grpc.StatusCode.NOT_FOUND,
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.FAILED_PRECONDITION,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
}


class Unavailable(ConnectionError):
    """The server did not answer. Aircraft can hold their last commands, and the next call tries again."""


class Client:
    """Every call returns or raises within about `timeout_s`.

    `credentials` is a holder's file from `redair secure`. Unless it is given, REDAIR_CREDENTIALS may name one.
    """

    def __init__(
        self, address: str = limits.DEFAULT_ADDRESS, timeout_s: float = 5.0, credentials: str | Path | None = None
    ) -> None:
        self.address, self.timeout_s = address, timeout_s
        if held := find_credentials(credentials):
            self._channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(held.authority), CHANNEL_OPTIONS)
        else:
            self._channel = grpc.insecure_channel(address, CHANNEL_OPTIONS)
        self._metadata = held.metadata if held else None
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
        return list(self._ask(self._agents.ListPolicies, pb.ListPoliciesRequest()).policies)

    def exercises(self) -> list[pb.Exercise]:
        return list(self._ask(self._instructors.ListExercises, pb.ListExercisesRequest()).exercises)

    def tune(
        self, exercise: str, preferences: Mapping[str, float], *, team: str = "", entity_id: str = ""
    ) -> list[pb.Team]:
        """In force from the exercise's next tick. Returns every team's settings."""
        request = pb.SetPreferencesRequest(exercise=exercise, team=team, entity_id=entity_id, preferences=preferences)
        return list(self._ask(self._instructors.SetPreferences, request).teams)

    def instruct(self, exercise: str, **instruction: Any) -> pb.Exercise:
        """One field of an Instruction, such as `hold=True`."""
        changed: pb.Exercise = self._ask(self._instructors.Instruct, pb.Instruction(exercise=exercise, **instruction))
        return changed

    def preview(
        self, exercise: str, preferences: Mapping[str, float], *, team: str = "", entity_id: str = ""
    ) -> list[pb.Route]:
        """What `tune` would make the aircraft fly."""
        request = pb.SetPreferencesRequest(exercise=exercise, team=team, entity_id=entity_id, preferences=preferences)
        return list(self._ask(self._instructors.Preview, request).routes)

    def forecast(self, exercise: str) -> list[pb.Outlook]:
        return list(self._ask(self._instructors.Forecast, pb.ForecastRequest(exercise=exercise)).outlooks)

    def watch(self, exercise: str, rate_hz: float = 10) -> Iterator[pb.Snapshot]:
        """Until the exercise ends. It alone has no deadline."""
        call = self._instructors.Watch(pb.WatchRequest(exercise=exercise, rate_hz=rate_hz), metadata=self._metadata)
        try:
            yield from call
        except grpc.RpcError as error:
            raise self._explain(error) from None
        finally:
            call.cancel()

    def presets(self) -> list[pb.Preset]:
        return list(self._ask(self._instructors.ListPresets, pb.ListPresetsRequest()).presets)

    def delete_preset(self, name: str) -> None:
        self._ask(self._instructors.DeletePreset, pb.DeletePresetRequest(name=name))

    def metrics(self) -> str:
        return str(self._ask(self._instructors.GetMetrics, pb.GetMetricsRequest()).text)

    def act(self, policy: str, observations: Mapping[str, Iterable[float]]) -> dict[str, int | list[float]]:
        """For a policy from an outside environment. Observations and actions are by agent."""
        vectors = {name: pb.Vector(values=values) for name, values in observations.items()}
        actions = self._ask(self._agents.Act, pb.ActRequest(policy=policy, observations=vectors)).actions
        return {
            name: each.choice if each.HasField("choice") else list(each.vector.values) for name, each in actions.items()
        }

    def open(self, teams: Iterable[pb.Team], name: str = "") -> "Exercise":
        """With no name, the server picks one."""
        return Exercise(self, teams, name)

    def _ask(self, method: Any, request: object) -> Any:
        try:
            return method(request, timeout=self.timeout_s, metadata=self._metadata)
        except grpc.RpcError as error:
            raise self._explain(error) from None

    def _explain(self, error: grpc.RpcError) -> Exception:
        if error.code() in REFUSALS:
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

    def __init__(self, client: Client, teams: Iterable[pb.Team], name: str, connect: bool = True) -> None:
        self.name = name
        self.teams, self.rules = list(teams), pb.Rules()
        """The settings in force, the instructor's changes included."""
        self._client, self._token = client, ""
        self._call: Any = None
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        if connect:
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
        if response.orders.HasField("rules"):
            self.teams, self.rules = list(response.orders.teams), response.orders.rules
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
        self._requests = queue.SimpleQueue()
        self._call = self._client._agents.Control(iter(self._requests.get, None), metadata=self._client._metadata)
        request = pb.Open(exercise=self.name, teams=self.teams, rules=self.rules, resume_token=self._token)
        self.send(pb.ControlRequest(open=request))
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
