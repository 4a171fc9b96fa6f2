"""One exercise: its settings, its memory, and the answer to each tick."""

import uuid
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np

from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.orders import ORDER
from redair.proto.refusal import Refused, check_length
from redair.proto.ticks import Notices, Picture, read_tick, write_picture
from redair.server import instructions
from redair.server.instructions import Known
from redair.server.plausibility import Plausibility
from redair.server.presets import Presets
from redair.server.recording.format import Moment
from redair.server.recording.writer import Recorder
from redair.server.roster import Roster
from redair.server.sorties import Sortie, fly_sorties
from redair.server.squadron import Recollection, Squadron, View, form_squadrons, view_of
from redair.server.teams import Settings, check_rules, open_teams
from redair.sim.controller import Controller, Relation, Sight
from redair.sim.world import Kind


class Lesson(Protocol):
    """One episode of adaptive training, from its first tick."""

    @property
    def advice(self) -> tuple[float, str]:
        """The difficulty for it, and why."""
        ...

    def watch(self, moment: Moment) -> None: ...

    def end(self) -> None: ...


Trainer = Callable[[pb.Coaching, str, Picture], Lesson]
"""The text is the episode's key, which a recording of it also has."""


@dataclass(slots=True)
class _State:
    """Never changed once made, so that a pause can start again from the state before it."""

    roster: Roster
    squadrons: list[tuple[Squadron, Recollection]]


@dataclass(slots=True)
class Turn:
    """A tick that has been begun. It is finished once its sorties have flown."""

    before: _State | None
    roster: Roster
    moment: Moment
    notices: Notices
    sorties: list[Sortie]


class Exercise:
    def __init__(self, name: str, trainer: Trainer | None = None) -> None:
        self.name, self.run_id, self._trainer = name, uuid.uuid4().hex, trainer
        self.settings = Settings()
        self.recorder: Recorder | None = None
        self.moment: Moment | None = None
        """The last tick."""
        self._told: Settings | None = None
        self._before: _State | None = None
        self._after: _State | None = None
        self._notices: Notices = {}
        self._sent: Notices = {}
        self._team_of: dict[str, str] = {}
        self._bookmarks: deque[pb.Bookmark] = deque(maxlen=100)
        self._plausibility, self._episodes = Plausibility(), 0
        self._lesson: Lesson | None = None

    def set_teams(
        self, teams: Iterable[pb.Team], policies: Mapping[str, Controller], rules: pb.Rules | None = None
    ) -> None:
        opened = open_teams(teams, policies, self.settings.teams)
        self.settings = Settings(opened, self.settings.rules if rules is None else check_rules(rules, None))

    def _known(self) -> Known:
        if self.moment is None or self._after is None:
            return Known({}, (), None)
        return Known(self._team_of, self._after.roster.uids, self.moment.picture.frame)

    def instruct(self, instruction: pb.Instruction, policies: Mapping[str, Controller], presets: Presets) -> None:
        """In force from the next tick. Raises Refused before anything has changed."""
        settings, known, time_s = self.settings, self._known(), self.moment.picture.time_s if self.moment else 0.0
        match kind := instruction.WhichOneof("instruction"):
            case "preferences":
                self.settings = instructions.retune(settings, instruction.preferences, known)
            case "swap":
                self.settings = instructions.swap(settings, instruction.swap, policies)
            case "send":
                self.settings = instructions.send(settings, instruction.send, known)
            case "hold" | "area":
                self.settings = instructions.with_rules(settings, known.frame, **{kind: getattr(instruction, kind)})
            case "coaching":
                self.settings = instructions.coach(settings, instruction.coaching, known)
            case "bookmark":
                check_length("the note", instruction.bookmark, limits.NOTE_LENGTH)
                self._bookmarks.append(pb.Bookmark(time_s=time_s, note=instruction.bookmark))
            case "save_preset":
                presets.save(instruction.save_preset, (team.message for team in settings.teams.values()))
            case "apply_preset":
                self.settings = instructions.apply_preset(settings, presets.find(instruction.apply_preset))
            case _:
                raise Refused("the instruction is empty; expected one of its kinds")
        if self.recorder:
            self.recorder.add(instruction)

    def start_over_telling(self) -> None:
        """A new stream has heard neither the settings nor the standing notices."""
        self._told, self._sent = None, {}

    def tick(self, tick: pb.Tick, orders: pb.Orders) -> None:
        """Fills in `orders`, or raises Refused before anything has changed."""
        self.answer(self.read(tick))
        self.tell(orders)

    def read(self, tick: pb.Tick) -> Picture:
        return read_tick(tick, self.moment.picture if self.moment else None)

    def tell(self, orders: pb.Orders) -> None:
        """The answer to the last tick."""
        assert self.moment
        moment, notices = self.moment, self._notices
        orders.time_s = moment.picture.time_s
        moment.writer.write(moment.orders, orders)
        if self._told is not moment.settings:
            orders.teams.extend(team.message for team in moment.settings.teams.values())
            orders.rules.CopyFrom(moment.settings.rules)
        if notices and notices.keys() != self._sent.keys():
            orders.notices.extend(_messages({key: text for key, text in notices.items() if key not in self._sent}))
            if self.recorder and orders.notices:
                self.recorder.add(pb.Orders(time_s=orders.time_s, notices=orders.notices))
        self._told, self._sent = moment.settings, notices

    def answer(self, picture: Picture) -> Moment:
        turn = self.begin(picture)
        for sortie in turn.sorties:
            fly_sorties([sortie])
        return self.finish(turn)

    def begin(self, picture: Picture) -> Turn:
        last = self.moment.picture if self.moment else None
        if last is None or picture.starts_afresh(last):
            before, self._sent = None, {}
            self._start_episode(picture)
        else:
            before = self._before if picture.time_s == last.time_s else self._after
        state, settings = before, self.settings
        if state is None or state.roster.settings is not settings or state.roster.labels != picture.labels:
            state = self._regroup(picture, settings, before)

        roster = state.roster
        notices, orders = picture.notices | roster.notices, np.empty(len(roster.flown), ORDER)
        sorties = [Sortie(each, picture, past, orders, notices) for each, past in state.squadrons]
        moment = Moment(picture, settings, orders, roster.flown, roster.listed_ids, roster.writer)
        return Turn(before, roster, moment, notices, sorties)

    def finish(self, turn: Turn) -> Moment:
        after = _State(turn.roster, [(each.squadron, each.recollection()) for each in turn.sorties])
        moment = turn.moment
        self._before, self._after, self.moment, notices = turn.before, after, moment, turn.notices
        if moment.picture.time_s >= self._plausibility.due_s:
            self._plausibility.look(moment.picture, turn.roster.flown_places, moment.orders)
        notices |= self._plausibility.notices
        if self._lesson:
            self._lesson.watch(moment)
        if self.recorder:
            self.recorder.add(moment)
            notices |= self.recorder.notices
        self._notices = notices
        return moment

    def _start_episode(self, picture: Picture) -> None:
        self.end_episode()
        self._plausibility, self._episodes = Plausibility(), self._episodes + 1
        if self._trainer and self.settings.rules.coaching.trainee:
            self._lesson = self._trainer(self.settings.rules.coaching, f"{self.run_id}/{self._episodes}", picture)
            self.settings = instructions.advise(self.settings, *self._lesson.advice)

    def end_episode(self) -> None:
        lesson, self._lesson = self._lesson, None
        if lesson:
            lesson.end()

    def _regroup(self, picture: Picture, settings: Settings, before: _State | None) -> _State:
        roster = Roster(picture, settings, before.roster if before else None)
        squadrons = [(each, each.inherit(before.squadrons if before else ())) for each in form_squadrons(roster)]
        present = {roster.ids[uid]: team for squadron, _ in squadrons for team, uid in squadron.places}
        # An instructor may tune an aircraft that is away, so the latest ones to leave stay known.
        self._team_of = dict(islice((present | self._team_of | present).items(), limits.ENTITIES))
        return _State(roster, squadrons)

    def imagine(self, request: pb.SetPreferencesRequest) -> list[tuple[Squadron, View]]:
        """The last tick as the teams concerned would see it after this change. Any thread may call it."""
        moment, state, known = self.moment, self._after, self._known()
        settings = instructions.retune(self.settings, request, known)
        if moment is None or state is None:
            return []
        roster = Roster(moment.picture, settings, state.roster)
        teams, threats = set(instructions.addressed(settings, request, known)), Sight(Kind.THREAT, Relation.OPPOSING)
        return [
            (each, view_of([(each, moment.picture, each.inherit(state.squadrons))]))
            for each in form_squadrons(roster, teams, (threats,))
        ]

    def describe(self, connected: bool) -> pb.Exercise:
        notices, time_s = self._notices, self.moment.picture.time_s if self.moment else 0
        exercise = pb.Exercise(name=self.name, time_s=time_s, connected=connected, bookmarks=self._bookmarks)
        if self.recorder:
            exercise.recording = pb.RECORDING_FAILED if self.recorder.notices else pb.RECORDING_ON
            notices = notices | self.recorder.notices
        exercise.notices.extend(_messages(notices))
        self.settings.describe(exercise)
        return exercise

    def snapshot(self, connected: bool) -> pb.Snapshot:
        snapshot, moment = pb.Snapshot(exercise=self.describe(connected)), self.moment
        if moment:
            write_picture(moment.picture, snapshot.tick)
            moment.writer.write(moment.orders, orders := pb.Orders())
            snapshot.commands.extend(orders.commands)
        return snapshot


def _messages(notices: Notices) -> list[pb.Notice]:
    return [pb.Notice(code=code, entity_id=entity_id, message=text) for (code, entity_id), text in notices.items()]
