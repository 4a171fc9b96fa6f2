"""One pass over a recording, which feeds each kind of output as it goes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from redair.instructor.debrief.events import Analyst, Event, Measures, changes
from redair.instructor.tracks import Sampler, Step
from redair.proto import redair_pb2 as pb
from redair.server.recording.reader import Cast, Recording, Stretch
from redair.sim.errors import InputError
from redair.sim.kernel import Floats


@dataclass(frozen=True)
class Sample:
    elapsed_s: float
    """Since the first tick. Each episode follows a second after the one before."""
    step: Step
    cast: Cast
    orders: Floats


@dataclass(frozen=True)
class Timed:
    elapsed_s: float
    episode: int
    time_s: float
    event: Event


class Output(Protocol):
    def sample(self, sample: Sample) -> None: ...

    def event(self, timed: Timed) -> None: ...


@dataclass
class Review:
    ticks: int = 0
    episodes: int = 0
    elapsed_s: float = 0.0
    events: list[Timed] = field(default_factory=list)
    measures: dict[str, Measures] = field(default_factory=dict)


def review(recording: Recording, outputs: Sequence[Output]) -> Review:
    analyst, sampler, settings = Analyst(), Sampler(), pb.Exercise()
    found, start_s, time_s = Review(measures=analyst.measures), 0.0, 0.0

    def note(event: Event) -> None:
        found.events.append(timed := Timed(found.elapsed_s, max(found.episodes, 1), time_s, event))
        for output in outputs:
            output.event(timed)

    for entry in recording:
        if isinstance(entry, pb.Instruction) and entry.HasField("bookmark"):
            note(Event("bookmark", (), entry.bookmark or "Bookmark"))
        elif isinstance(entry, pb.Orders):
            for notice in entry.notices:
                note(Event("notice", (notice.entity_id,), f"{notice.entity_id}: {notice.message}"))
        elif isinstance(entry, Stretch):
            for event in analyst.end_episode() if entry.cast.episode != found.episodes else ():
                note(event)
            cast, time_s = entry.cast, float(entry.time_s[0])
            if cast.episode != found.episodes:
                start_s, sampler = time_s - found.elapsed_s - (found.episodes > 0), Sampler()
                found.episodes, found.elapsed_s = cast.episode, time_s - start_s
                if cast.episode > 1:
                    note(Event("episode", (), f"Episode {cast.episode} starts"))
            found.elapsed_s = time_s - start_s
            for event in changes(settings, cast.settings) if cast.settings is not settings else ():
                note(event)
            while (tick := int(np.searchsorted(entry.time_s, sampler.due_s))) < len(entry.time_s):
                step, time_s = sampler.step(entry.picture(tick)), float(entry.time_s[tick])
                found.elapsed_s, sampler.due_s = time_s - start_s, max(sampler.due_s, np.nextafter(time_s, np.inf))
                for output in outputs:
                    output.sample(Sample(found.elapsed_s, step, cast, entry.orders[tick]))
                for event in analyst.look(step, cast, entry.orders[tick]):
                    note(event)
            settings, time_s, found.ticks = cast.settings, float(entry.time_s[-1]), found.ticks + len(entry.time_s)
            found.elapsed_s = time_s - start_s
    for event in analyst.end_episode():
        note(event)
    if not found.ticks:
        raise InputError(f"{recording.path}: it holds no tick")
    return found
