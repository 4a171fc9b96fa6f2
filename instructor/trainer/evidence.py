"""What one episode shows of a trainee. A live episode and its recording give the same."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from redair.instructor.tracks import Sampler
from redair.proto import redair_pb2 as pb
from redair.proto.ticks import Picture
from redair.server.instructions import COACHED
from redair.server.recording.reader import Recording, Stretch
from redair.sim.world import Kind

SHORTEST_S, _FAR_M = 60.0, 1e6


@dataclass(frozen=True)
class Evidence:
    episode: str
    """The server's run and the episode's number."""
    trainee: str
    scenario: str
    started: str
    difficulty: float
    """Its mean over the episode."""
    leaks: int
    """Of opposing aircraft to the assets of the trainee's side. With none, the episode is a success."""
    margin_m: float
    """How far the nearest of them stayed from leaking."""


def scenario_of(coaching: pb.Coaching, picture: Picture) -> str:
    side = next((label[2] for label in picture.labels if label[0] in coaching.entity_ids), None)
    sides = [label[2] for label in picture.labels if label[1] == Kind.AIRCRAFT and label[2]]
    return coaching.scenario or f"{sides.count(side)} against {len(sides) - sides.count(side)}"


def difficulty_of(teams: Sequence[pb.Team]) -> float:
    values = [team.preferences[COACHED] for team in teams if COACHED in team.preferences]
    return sum(values) / len(values) if values else math.nan


class Examiner:
    """Watches one episode."""

    def __init__(self, coaching: pb.Coaching, episode: str, first: Picture, started: str | None = None) -> None:
        self.sampler, self.scenario = Sampler(), scenario_of(coaching, first)
        self._coaching, self._episode, self._started = (
            coaching,
            episode,
            started or datetime.now(UTC).isoformat(timespec="seconds"),
        )
        self._side, self._leaks, self._margin_m, self._inside = 0, 0, math.inf, set[str]()
        self._watched_s = self._difficulty_s = 0.0

    def look(self, picture: Picture, difficulty: float) -> None:
        """Call it for each tick at or after the sampler's `due_s`."""
        step = self.sampler.step(picture)
        self._side = self._side or next(
            (int(step.sides[step.ids.index(each)]) for each in self._coaching.entity_ids if each in step.ids), 0
        )
        if not self._side or math.isnan(difficulty):
            return
        self._watched_s, self._difficulty_s = (
            self._watched_s + step.elapsed_s,
            self._difficulty_s + difficulty * step.elapsed_s,
        )
        raiders = np.flatnonzero((step.kinds == Kind.AIRCRAFT) & (step.sides == 3 - self._side))
        assets = np.flatnonzero((step.kinds == Kind.ASSET) & (step.sides == self._side))
        margins_m = (step.closest_m(raiders[:, None], assets) - step.reach_m(assets)).min(axis=1, initial=math.inf)
        inside = {step.ids[each] for each in raiders[margins_m <= 0]}
        self._leaks, self._inside = self._leaks + len(inside - self._inside), inside
        self._margin_m = min(self._margin_m, margins_m.min(initial=math.inf))

    def evidence(self) -> Evidence | None:
        """None if the trainee, a raider or an asset was missing, or if it ended at once."""
        if self._margin_m > _FAR_M or not self._watched_s or (self._watched_s < SHORTEST_S and not self._leaks):
            return None
        difficulty, margin_m = round(self._difficulty_s / self._watched_s, 4), round(max(self._margin_m, 0.0))
        return Evidence(
            self._episode, self._coaching.trainee, self.scenario, self._started, difficulty, self._leaks, margin_m
        )


def examine(recording: Recording, coaching: pb.Coaching | None = None) -> Iterator[Evidence]:
    """Of the trainee that `coaching` names or, without it, of whoever each episode's own settings name."""
    examiner, episode = None, 0
    for stretch in (each for each in recording if isinstance(each, Stretch)):
        cast = stretch.cast
        if cast.episode != episode:
            if examiner and (evidence := examiner.evidence()):
                yield evidence
            episode, whose = cast.episode, coaching or cast.settings.rules.coaching
            examiner = (
                Examiner(whose, f"{recording.run_id}/{episode}", cast.picture, recording.started)
                if whose.trainee
                else None
            )
        for tick, time_s in enumerate(stretch.time_s.tolist()):
            if examiner and time_s >= examiner.sampler.due_s:
                examiner.look(stretch.picture(tick), difficulty_of(cast.settings.teams))
    if examiner and (evidence := examiner.evidence()):
        yield evidence
