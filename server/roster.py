"""Who is in an exercise: ids as uids, teams, goals and homes. It is worked out only when the cast changes."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from redair.proto.ticks import Label, Notices, Picture
from redair.server.teams import Teams
from redair.sim.geodesy import on_sphere
from redair.sim.kernel import Floats, Ints, Records, kernel
from redair.sim.world import Kind, empty_entities

_DIGITS = re.compile(r"[0-9]+")


@dataclass(frozen=True, slots=True)
class _Origin:
    """Where an aircraft was first seen, and the base that was nearest then."""

    numbers: Floats
    base_id: str
    uid: int
    """Of the mark that stands there, for an aircraft with no base."""


def _id_order(label: Label) -> str:
    """Puts raider-9 before raider-10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), label.id)


class Roster:
    """Never changed once made.

    `table` has the entities in order of id, then marks that stand for homes, then one empty slot.
    In a geodetic exercise its east and north hold longitude and latitude.
    """

    def __init__(self, picture: Picture, teams: Teams, before: "Roster | None") -> None:
        self.labels, self.teams, self.geodetic = picture.labels, teams, picture.frame == "geodetic"
        self.notices: Notices = {}
        labels = [Label._make(label) for label in picture.labels]
        self._sources = np.array(sorted(range(len(labels)), key=lambda i: _id_order(labels[i])), np.int64)
        labels, numbers = [labels[i] for i in self._sources], picture.numbers[self._sources]
        self._last_uid: int = before._last_uid if before else 0
        known = before.uids if before else {}
        self.uids: dict[str, int] = {label.id: known.get(label.id) or self._new_uid() for label in labels}
        self.ids = {uid: entity_id for entity_id, uid in self.uids.items()}
        self._origins: dict[str, _Origin] = self._find_origins(labels, numbers, before._origins if before else {})

        self.members: dict[tuple[str, int], list[int]] = defaultdict(list)
        """The slots of each team's aircraft, by team and side."""
        self.overridden: set[str] = set()
        marks: list[_Origin] = []
        team_numbers = {name: number for number, name in enumerate(teams, 1)}
        goals, homes, flown_by = ([0] * len(labels) for _ in range(3))
        for slot, label in enumerate(labels):
            if label.kind == Kind.AIRCRAFT and label.team in teams:
                self.members[label.team, label.side].append(slot)
                goals[slot], flown_by[slot] = self._goal(label), team_numbers[label.team]
                homes[slot] = self._home(label, marks) if teams[label.team].controller.profile.goes_home else 0
            elif label.team:
                why = "is not open" if label.kind == Kind.AIRCRAFT else "can only fly aircraft"
                self.notices["unknown_team", label.id] = (
                    f"Entity {label.id!r} gets no commands: its team {label.team!r} {why}."
                )

        self.table = empty_entities(len(labels) + len(marks) + 1)
        listed, marked = self.table[: len(labels)], self.table[len(labels) : -1]
        listed["uid"], listed["goal"], listed["home"], listed["team"] = list(self.uids.values()), goals, homes, flown_by
        for field in ("kind", "side", "wake"):
            listed[field] = [getattr(label, field) for label in labels]
        marked["uid"], marked["kind"] = [mark.uid for mark in marks], Kind.BASE
        marked["east_m"], marked["north_m"] = ([mark.numbers[axis] for mark in marks] for axis in (0, 1))
        self.listed = len(labels)
        self.slots = {uid: slot for slot, uid in enumerate(self.table["uid"].tolist())}
        """By uid. 0 gives the empty slot."""

    def _new_uid(self) -> int:
        self._last_uid += 1
        return self._last_uid

    def _find_origins(self, labels: list[Label], numbers: Floats, known: dict[str, _Origin]) -> dict[str, _Origin]:
        points = self.points(numbers[:, 0], numbers[:, 1])
        bases: dict[int, list[int]] = defaultdict(list)
        for slot, label in enumerate(labels):
            if label.kind == Kind.BASE:
                bases[label.side].append(slot)
        places = {side: points[slots] for side, slots in bases.items()}
        origins = {}
        for slot, label in enumerate(labels):
            if label.id in known:
                origins[label.id] = known[label.id]
            elif label.kind == Kind.AIRCRAFT:
                base_id = ""
                if label.side in places:
                    nearest = np.square(places[label.side] - points[slot]).sum(axis=1).argmin()
                    base_id = labels[bases[label.side][nearest]].id
                origins[label.id] = _Origin(numbers[slot].copy(), base_id, self._new_uid())
        return origins

    def _resolve(self, label: Label, what: str, wanted_id: str) -> int:
        if wanted_id and (wanted_id not in self.uids or wanted_id == label.id):
            self.notices[f"unknown_{what}", label.id] = (
                f"Entity {label.id!r}: its {what}_id {wanted_id!r} names no other usable entity, and counts as none."
            )
            return 0
        return self.uids.get(wanted_id, 0)

    def _goal(self, label: Label) -> int:
        if ordered := self._resolve(label, "goal", self.teams[label.team].goal_of(label.id)):
            self.overridden.add(label.id)
        return ordered or self._resolve(label, "goal", label.goal_id)

    def _home(self, label: Label, marks: list[_Origin]) -> int:
        origin = self._origins[label.id]
        if home := self._resolve(label, "home", label.home_id) or self.uids.get(origin.base_id, 0):
            return home
        marks.append(origin)
        return origin.uid

    def points(self, first: Floats, second: Floats) -> Floats:
        """Positions as points between which distance is in metres."""
        return on_sphere(second, first) if self.geodetic else np.stack([first, second], axis=1)

    def entities(self, picture: Picture) -> Records:
        """The table, with this picture's positions and motion."""
        entities = np.empty(len(self.table), self.table.dtype)
        _fill(self.table, self._sources, picture.numbers, entities)
        return entities


@kernel
def _fill(table: Records, sources: Ints, numbers: Floats, entities: Records) -> None:
    for slot in range(len(table)):
        entities[slot] = table[slot]
    for slot in range(len(sources)):
        entity, values = entities[slot], numbers[sources[slot]]
        entity.east_m, entity.north_m, entity.up_m = values[0], values[1], values[2]
        entity.track_rad, entity.speed_mps, entity.radius_m = math.radians(values[3] % 360), values[4], values[5]
        entity.max_turn_rate_radps, entity.scheduled_time_s = math.radians(values[6]), values[7]
