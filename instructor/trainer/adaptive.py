"""The trainer that a server calls between episodes."""

from concurrent.futures import ThreadPoolExecutor

import structlog

from redair.instructor.trainer.evidence import Evidence, Examiner, difficulty_of
from redair.instructor.trainer.proficiency import Proficiency
from redair.instructor.trainer.records import Records
from redair.proto import redair_pb2 as pb
from redair.proto.ticks import Picture
from redair.server.recording.format import Moment
from redair.sim.errors import InputError

_LATEST = 200
"""Episodes. Older ones tell nothing more."""
_log = structlog.get_logger()


class AdaptiveTrainer:
    """Records are written on a thread, so that no tick waits for the disk."""

    def __init__(self, records: Records) -> None:
        self._records, self._writer = records, ThreadPoolExecutor(1, "trainees")
        self._unsaved: set[Evidence] = set()

    def __call__(self, coaching: pb.Coaching, episode: str, first: Picture) -> "_Lesson":
        examiner, unsaved, fault = (
            Examiner(coaching, episode, first),
            sorted(self._unsaved.copy(), key=lambda each: each.started),
            "",
        )
        try:
            saved = self._records.read(coaching.trainee)
        except InputError as error:
            saved, fault = [], f" The records cannot be read: {error}."
        history = [
            each
            for each in dict.fromkeys([*saved, *unsaved])
            if (each.trainee, each.scenario) == (coaching.trainee, examiner.scenario)
        ]
        known = Proficiency.of(history[-_LATEST:])
        difficulty, last = known.difficulty_for(coaching.target), history[-1] if history else None
        if last is None:
            seen = f"{coaching.trainee} has no record in {examiner.scenario}."
        else:
            result = f"let {last.leaks} through" if last.leaks else f"held with {last.margin_m / 1000:.1f} km to spare"
            seen = f"{coaching.trainee} {result} at {last.difficulty:.2f}, "
            seen += f"and has held {known.successes} of {known.episodes}."
        outlook = f"Proficiency {known.level:.2f} ± {known.spread:.2f}, "
        outlook += f"so difficulty {difficulty:.2f} gives {known.chance(difficulty):.0%}."
        return _Lesson(self, examiner, (difficulty, f"{seen} {outlook}{fault}"))

    def keep(self, evidence: Evidence) -> None:
        self._unsaved.add(evidence)
        self._writer.submit(self._save)

    def _save(self) -> None:
        waiting = sorted(self._unsaved.copy(), key=lambda each: each.started)
        try:
            self._records.add(waiting)
            self._unsaved.difference_update(waiting)
        except InputError as error:
            _log.error("trainee_record_not_saved", cause=str(error))


class _Lesson:
    def __init__(self, trainer: AdaptiveTrainer, examiner: Examiner, advice: tuple[float, str]) -> None:
        self._trainer, self._examiner, self.advice = trainer, examiner, advice

    def watch(self, moment: Moment) -> None:
        if moment.picture.time_s >= self._examiner.sampler.due_s:
            self._examiner.look(
                moment.picture, difficulty_of([team.message for team in moment.settings.teams.values()])
            )

    def end(self) -> None:
        if evidence := self._examiner.evidence():
            self._trainer.keep(evidence)
