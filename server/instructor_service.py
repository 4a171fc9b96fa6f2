"""The instructors' service."""

import asyncio
import time

import structlog

from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.refusal import Refused, check_count
from redair.server.calls import Context, Gate
from redair.server.foresight import Foresight
from redair.server.library import Library
from redair.server.presets import Presets
from redair.server.sessions import Session, Sessions

_WATCHED_SHARE = 0.05
"""Of the server's time, the most that snapshots of one exercise may take. A huge one is shown less often."""
_log = structlog.get_logger()


class InstructorService:
    def __init__(
        self, library: Library, sessions: Sessions, presets: Presets, foresight: Foresight, gate: Gate
    ) -> None:
        self._library, self._sessions, self._presets = library, sessions, presets
        self._foresight, self._gate, self._watchers = foresight, gate, 0
        self._snapshots: dict[str, tuple[float, pb.Snapshot]] = {}
        """By exercise, with when to make the next. All its watchers share it."""

    async def ListExercises(self, request: pb.ListExercisesRequest, context: Context) -> pb.ListExercisesResponse:
        async with self._gate.call(context, instructs=True):
            return pb.ListExercisesResponse(exercises=[session.describe() for session in self._sessions])

    async def SetPreferences(self, request: pb.SetPreferencesRequest, context: Context) -> pb.SetPreferencesResponse:
        exercise = await self.Instruct(pb.Instruction(exercise=request.exercise, preferences=request), context)
        return pb.SetPreferencesResponse(teams=exercise.teams)

    async def Instruct(self, request: pb.Instruction, context: Context) -> pb.Exercise:
        async with self._gate.call(context, instructs=True) as caller:
            if request.HasField("swap"):
                await self._library.refresh()
            session = self._sessions.find(request.exercise)
            await session.rest()
            session.exercise.instruct(request, self._library.controllers, self._presets)
            self._snapshots.pop(session.exercise.run_id, None)
            _log.info(
                "instructed", exercise=request.exercise, kind=request.WhichOneof("instruction"), caller=caller.name
            )
            return session.describe()

    async def Watch(self, request: pb.WatchRequest, context: Context) -> None:
        async with self._gate.call(context, instructs=True):
            session = self._sessions.find(request.exercise)
            if not 0 <= request.rate_hz <= 30:
                raise Refused(f"rate_hz is {request.rate_hz:g}; expected 0 to 30")
            check_count("watchers", self._watchers + 1, limits.WATCHERS)
            self._foresight.prepare()
            self._watchers, sent = self._watchers + 1, None
            try:
                while not session.ended:
                    if (snapshot := await self._snapshot(session)) is not sent:
                        await context.write(sent := snapshot)
                    await asyncio.sleep(1 / max(request.rate_hz or 10, 0.1))
            finally:
                self._watchers -= 1
                self._snapshots.pop(session.exercise.run_id, None)

    async def _snapshot(self, session: Session) -> pb.Snapshot:
        exercise, start_s = session.exercise, time.monotonic()
        due_s, last = self._snapshots.get(exercise.run_id, (0.0, None))
        if last is not None and start_s < due_s:
            return last
        connected = session.stream is not None
        if exercise.moment and len(exercise.moment.ids) > 500:
            self._snapshots[exercise.run_id] = start_s + 1, last or pb.Snapshot(exercise=session.describe())
            snapshot = await asyncio.to_thread(exercise.snapshot, connected)
        else:
            snapshot = exercise.snapshot(connected)
        self._snapshots[exercise.run_id] = start_s + max((time.monotonic() - start_s) / _WATCHED_SHARE, 0.03), snapshot
        return snapshot

    async def Preview(self, request: pb.SetPreferencesRequest, context: Context) -> pb.PreviewResponse:
        async with self._gate.call(context, instructs=True):
            return await self._foresight.preview(self._sessions.find(request.exercise).exercise, request)

    async def Forecast(self, request: pb.ForecastRequest, context: Context) -> pb.ForecastResponse:
        async with self._gate.call(context, instructs=True):
            return await self._foresight.forecast(self._sessions.find(request.exercise).exercise)

    async def ListPresets(self, request: pb.ListPresetsRequest, context: Context) -> pb.ListPresetsResponse:
        async with self._gate.call(context, instructs=True):
            return pb.ListPresetsResponse(presets=self._presets.all().values())

    async def DeletePreset(self, request: pb.DeletePresetRequest, context: Context) -> pb.ListPresetsResponse:
        async with self._gate.call(context, instructs=True):
            self._presets.delete(request.name)
            return pb.ListPresetsResponse(presets=self._presets.all().values())

    async def GetMetrics(self, request: pb.GetMetricsRequest, context: Context) -> pb.GetMetricsResponse:
        async with self._gate.call(context, instructs=True):
            metrics, connected = self._gate.metrics, [session.stream is not None for session in self._sessions]
            metrics.exercises.labels("connected").set(connected.count(True))
            metrics.exercises.labels("broken").set(connected.count(False))
            metrics.watchers.set(self._watchers)
            return pb.GetMetricsResponse(text=metrics.text())
