"""Reading a recording from start to end, in little memory. A file that was cut short gives all that it has."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import zstandard
from google.protobuf.message import DecodeError
from mcap import records
from mcap.exceptions import EndOfFile, McapError
from mcap.stream_reader import StreamReader

from redair.proto import redair_pb2 as pb
from redair.proto.ticks import Label, Picture, read_tick
from redair.server.recording import format as fmt
from redair.sim.errors import InputError
from redair.sim.kernel import Floats
from redair.sim.world import Kind


@dataclass(frozen=True, eq=False)
class Cast:
    """Who takes part, and under what settings. A new one is made whenever either changes."""

    picture: Picture
    settings: pb.Exercise
    labels: list[Label]
    flown: list[int]
    """The entities that get commands."""
    episode: int
    """Counted from 1."""

    @cached_property
    def separations_m(self) -> list[float]:
        """That the policy of each flown aircraft keeps."""
        return [self.settings.policies[self.labels[index].team].separation_m for index in self.flown]


@dataclass(frozen=True)
class Stretch:
    """Consecutive ticks with one cast."""

    cast: Cast
    time_s: Floats
    numbers: Floats
    """(ticks, entities, 8), as in a Picture."""
    orders: Floats
    """(ticks, flown, fields of format.KEPT)."""

    def picture(self, tick: int) -> Picture:
        first = self.cast.picture
        return Picture(
            float(self.time_s[tick]), first.episode, first.frame, first.labels, self.numbers[tick].copy(), {}
        )


class _WholeReads(io.BufferedReader):
    """The library would take a record that the end of the file cuts for a shorter one."""

    def read(self, size: int | None = -1, /) -> bytes:
        if len(data := super().read(size)) < (size or 0):
            raise EndOfFile
        return data


class Recording:
    """Iterate over it for Stretches, the instructors' Instructions, and Orders that hold only new notices."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.policy_files: dict[str, bytes] = {}
        """By version. Each is here before the first Stretch that it flew."""
        self.whole = False
        """Once it has been read: whether the server closed it."""
        first = next((each for each in self._records() if not isinstance(each, records.Header)), None)
        if not isinstance(first, records.Metadata) or first.name != fmt.METADATA:
            raise InputError(f"{path}: not a redair recording")
        if (version := first.metadata.get("format_version")) != str(fmt.FORMAT_VERSION):
            raise InputError(f"{path}: recording format {version}; this redair reads format {fmt.FORMAT_VERSION}")
        self.exercise, self.run_id, self.started = (first.metadata[key] for key in ("exercise", "run_id", "started"))

    def _records(self) -> Iterator[records.McapRecord]:
        with _WholeReads(io.FileIO(self.path)) as file:
            try:
                yield from StreamReader(file, record_size_limit=2**30).records
                self.whole = True
            except EndOfFile:
                return
            except (McapError, UnicodeDecodeError):
                raise InputError(f"{self.path}: not a redair recording, or a damaged one") from None

    def __iter__(self) -> Iterator[Stretch | pb.Instruction | pb.Orders]:
        topics: dict[int, str] = {}
        settings, episode, last = pb.Exercise(), 0, None
        picture: Picture | None = None
        cast: Cast | None = None
        for record in self._records():
            if isinstance(record, records.Channel):
                topics[record.id] = record.topic
            elif isinstance(record, records.Attachment):
                self.policy_files[record.name] = bytes(record.data)
            elif isinstance(record, records.Message):
                try:
                    match topics[record.channel_id]:
                        case fmt.SETTINGS:
                            settings, cast = pb.Exercise.FromString(record.data), None
                        case fmt.CAST:
                            picture, cast = read_tick(pb.Tick.FromString(record.data)), None
                            episode += last is None or picture.starts_afresh(last)
                        case fmt.INSTRUCTIONS:
                            yield pb.Instruction.FromString(record.data)
                        case fmt.NOTICES:
                            yield pb.Orders.FromString(record.data)
                        case fmt.TICKS if picture is not None:
                            cast = cast or _cast(picture, settings, episode)
                            stretch = Stretch(cast, *fmt.unpack(record.data, len(cast.labels), len(cast.flown)))
                            last = stretch.picture(-1)
                            yield stretch
                except (KeyError, ValueError, DecodeError, zstandard.ZstdError) as error:
                    at = f" after {last.time_s:g} s" if last else ""
                    raise InputError(f"{self.path}: damaged{at} ({error})") from None


def _cast(picture: Picture, settings: pb.Exercise, episode: int) -> Cast:
    labels = [Label._make(label) for label in picture.labels]
    flown = [
        index for index, label in enumerate(labels) if label.kind == Kind.AIRCRAFT and label.team in settings.policies
    ]
    return Cast(picture, settings, labels, flown, episode)
