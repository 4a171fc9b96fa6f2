"""Writing recordings. A tick only joins a queue, and one thread writes every exercise's file."""

import io
import os
import threading
import time
from collections import deque
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import structlog
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message import Message
from mcap.writer import Writer

from redair.proto import redair_pb2 as pb
from redair.proto.ticks import Notices, write_picture
from redair.server.recording import format as fmt
from redair.server.recording.format import Moment
from redair.server.teams import own_version
from redair.sim.errors import InputError

_EVERY_S = 0.5
_MOST_WAITING, _MOST_IN_A_RUN = 4_000_000, 100_000
"""Entities, summed over ticks."""
_log = structlog.get_logger()
Entry = Moment | pb.Instruction | pb.Orders


@cache
def _schema() -> bytes:
    files = FileDescriptorSet()
    pb.DESCRIPTOR.CopyToProto(files.file.add())
    return files.SerializeToString()


class _Appender(io.BytesIO):
    """Holds what is written until `save`. The file is open only then, so thousands of exercises need no descriptors."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._saved = path, 0

    def tell(self) -> int:
        return self._saved + super().tell()

    def save(self, sync: bool) -> None:
        with self._path.open("r+b" if self._saved else "xb") as file:
            file.seek(self._saved)
            self._saved += file.write(self.getvalue())
            file.flush()
            if sync:
                os.fsync(file.fileno())
        self.seek(0)
        self.truncate()


class Recorder:
    """One exercise's file. If it cannot be written, the recording stops, and `notices` says why."""

    def __init__(self, folder: Path, exercise: str, run_id: str) -> None:
        started = datetime.now(UTC)
        self.path = folder / f"{started:%Y%m%d-%H%M%S}-{run_id[:8]}.mcap"
        self.notices: Notices = {}
        self.closing = False
        self._exercise, self._waiting = exercise, deque[Entry]()
        self._added = self._taken = 0
        self._last: Moment | None = None
        self._attached: set[str] = set()
        self._file = _Appender(self.path)
        self._writer = writer = Writer(self._file, use_chunking=False)
        writer.start(library=own_version())
        about = {"format_version": str(fmt.FORMAT_VERSION), "exercise": exercise, "run_id": run_id}
        writer.add_metadata(fmt.METADATA, about | {"started": started.isoformat(timespec="seconds")})
        self._channels = {fmt.TICKS: writer.register_channel(fmt.TICKS, fmt.TICKS_ENCODING, 0)}
        kinds: dict[str, type[Message]] = {
            fmt.SETTINGS: pb.Exercise,
            fmt.CAST: pb.Tick,
            fmt.INSTRUCTIONS: pb.Instruction,
            fmt.NOTICES: pb.Orders,
        }
        for topic, kind in kinds.items():
            schema = writer.register_schema(kind.DESCRIPTOR.full_name, "protobuf", _schema())
            self._channels[topic] = writer.register_channel(topic, "protobuf", schema)

    def add(self, entry: Entry) -> None:
        if not self.notices:
            self._waiting.append(entry)
            self._added += len(entry.ids) + 16 if isinstance(entry, Moment) else 0
            if self._added - self._taken > _MOST_WAITING:
                self._fail("the disk does not keep up")

    def write(self, finish: bool = False) -> None:
        """For one thread only."""
        if self.notices:
            self._waiting.clear()
        elif self._waiting or (finish and self._last):
            try:
                self._drain()
                if finish:
                    self._writer.finish()
                self._file.save(sync=finish)
            except OSError as error:
                self._fail(error.strerror or str(error))

    def _fail(self, cause: str) -> None:
        self.notices = {("recording_failed", ""): f"The recording has stopped: {cause}. The exercise goes on."}
        _log.error("recording_failed", exercise=self._exercise, path=str(self.path), cause=cause)

    def _drain(self) -> None:
        run: list[Moment] = []
        for _ in range(len(self._waiting)):
            entry, last = self._waiting.popleft(), self._last
            if not isinstance(entry, Moment):
                self._put_run(run)
                self._put(fmt.INSTRUCTIONS if isinstance(entry, pb.Instruction) else fmt.NOTICES, entry)
                continue
            new_settings = last is None or entry.settings is not last.settings
            new_cast = (
                last is None or entry.picture.starts_afresh(last.picture) or entry.picture.labels != last.picture.labels
            )
            if new_settings or new_cast or len(run) * len(entry.ids) > _MOST_IN_A_RUN:
                self._put_run(run)
            if new_settings:
                self._put_settings(entry)
            if new_cast:
                write_picture(entry.picture, cast := pb.Tick())
                self._put(fmt.CAST, cast)
            run.append(entry)
            self._last, self._taken = entry, self._taken + len(entry.ids) + 16
        self._put_run(run)

    def _put_settings(self, moment: Moment) -> None:
        moment.settings.describe(described := pb.Exercise(time_s=moment.picture.time_s))
        for name, team in moment.settings.teams.items():
            if (version := described.policies[name].version) not in self._attached and team.policy_file:
                self._writer.add_attachment(0, time.time_ns(), version, "application/x-onnx", team.policy_file)
                self._attached.add(version)
        self._put(fmt.SETTINGS, described)

    def _put_run(self, run: list[Moment]) -> None:
        if run:
            self._put(fmt.TICKS, fmt.pack(run))
            run.clear()

    def _put(self, topic: str, message: Message | bytes) -> None:
        now, data = time.time_ns(), message if isinstance(message, bytes) else message.SerializeToString()
        self._writer.add_message(self._channels[topic], now, data, now)


class Recorders:
    """Every exercise's recorder, and the thread that writes them twice a second."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise InputError(f"{folder}: recordings cannot be written here")
        self._folder, self._open, self._stopping = folder, set[Recorder](), threading.Event()
        self._thread = threading.Thread(target=self._write, name="recorder", daemon=True)
        self._thread.start()

    def start(self, exercise: str, run_id: str) -> Recorder:
        """Set its `closing` to end it."""
        self._open.add(recorder := Recorder(self._folder, exercise, run_id))
        _log.info("recording", exercise=exercise, path=str(recorder.path))
        return recorder

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _write(self) -> None:
        stopping = False
        while not stopping:
            stopping = self._stopping.wait(_EVERY_S - time.monotonic() % _EVERY_S)
            for recorder in self._open.copy():
                finish = stopping or recorder.closing
                recorder.write(finish)
                if finish:
                    self._open.remove(recorder)
