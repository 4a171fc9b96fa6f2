"""Who is in an exercise: ids as uids, teams, goals and homes. It is worked out only when the cast changes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from redair.proto import redair_pb2 as pb
from redair.proto.ticks import Label, Notices, Picture, read_point
from redair.proto.wire import CommandWriter
from redair.server.restraints import TO_ENTITY, TO_POINT
from redair.server.teams import Settings
from redair.sim.geodesy import on_sphere
from redair.sim.kernel import Floats
from redair.sim.world import Kind, empty_entities

_DIGITS = re.compile(r"[0-9]+")


@dataclass(frozen=True, slots=True)
class _Origin:
    """Where an aircraft was first seen, and the base that was nearest then."""

    numbers: Floats
    base_id: str
    uid: int
    """Of the mark that stands there, for an aircraft with no base."""


def _id_order(entity_id: str) -> str:
    """Puts raider-9 before raider-10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), entity_id)


class Roster:
    """Never changed once made.

    `table` has the entities in order of id, then marks that stand for homes and points, then one empty slot.
    In a geodetic exercise its east and north hold longitude and latitude.
    """

    def __init__(self, picture: Picture, settings: Settings, before: "Roster | None") -> None:
        self.labels, self.settings, self._frame, teams = picture.labels, settings, picture.frame, settings.teams
        self.geodetic = picture.frame == "geodetic"
        self.notices: Notices = {}
        labels = [Label._make(label) for label in picture.labels]
        ranked = before._ranks if before else {}
        self._ranks: dict[str, str] = {label.id: ranked.get(label.id) or _id_order(label.id) for label in labels}
        self._sources = np.array(sorted(range(len(labels)), key=list(self._ranks.values()).__getitem__), np.int64)
        labels, numbers = [labels[i] for i in self._sources.tolist()], picture.numbers[self._sources]
        self._last_uid: int = before._last_uid if before else 0
        known = before.uids if before else {}
        self.uids: dict[str, int] = {label.id: known.get(label.id) or self._new_uid() for label in labels}
        self.ids = {uid: entity_id for entity_id, uid in self.uids.items()}
        self._origins: dict[str, _Origin] = self._find_origins(labels, numbers, before._origins if before else {})

        self.members: dict[tuple[str, int], list[int]] = defaultdict(list)
        """The slots of each team's aircraft, by team and side."""
        self._marks: list[tuple[int, Sequence[float] | Floats]] = []
        self._points: dict[tuple[str, float, float], int] = {}
        self._known_points = before._points if before else {}
        team_numbers = {name: number for number, name in enumerate(teams, 1)}
        goals, homes, flown_by, sent = ([0] * len(labels) for _ in range(4))
        for slot, label in enumerate(labels):
            if label.kind == Kind.AIRCRAFT and label.team in teams:
                self.members[label.team, label.side].append(slot)
                (goals[slot], sent[slot]), flown_by[slot] = self._goal(label), team_numbers[label.team]
                homes[slot] = self._home(label) if teams[label.team].controller.profile.goes_home else 0
            elif label.team:
                why = "is not open" if label.kind == Kind.AIRCRAFT else "can only fly aircraft"
                self.notices["unknown_team", label.id] = (
                    f"Entity {label.id!r} gets no commands: its team {label.team!r} {why}."
                )

        self.table = empty_entities(len(labels) + len(self._marks) + 1)
        listed, marked = self.table[: len(labels)], self.table[len(labels) : -1]
        listed["uid"], listed["goal"], listed["home"], listed["team"] = list(self.uids.values()), goals, homes, flown_by
        for field in ("kind", "side", "wake"):
            listed[field] = [getattr(label, field) for label in labels]
        marked["uid"], marked["kind"] = [uid for uid, _ in self._marks], Kind.BASE
        marked["east_m"], marked["north_m"] = ([place[axis] for _, place in self._marks] for axis in (0, 1))
        self.listed = len(labels)
        self.slots = {uid: slot for slot, uid in enumerate(self.table["uid"].tolist())}
        """By uid. 0 gives the empty slot."""

        self.sent, self.place_of, self.order_of = np.zeros((3, len(self.table)), np.int64) + np.array([[0], [-1], [-1]])
        """By slot: where an instructor has sent it, and its place in the picture and among the orders."""
        self.sent[: self.listed], self.place_of[: self.listed] = sent, self._sources
        flown = np.flatnonzero(flown_by)
        flown = flown[np.argsort(self._sources[flown])]
        self.order_of[flown], self.flown_places = np.arange(len(flown)), self._sources[flown]
        self.flown = [(labels[slot].id, teams[labels[slot].team].activities) for slot in flown.tolist()]
        self.listed_ids = [*(str(label[0]) for label in picture.labels), ""]
        corners = [self._point("", corner) for corner in settings.rules.area.corners]
        self.corners = np.array([] if None in corners else corners).reshape(-1, 2)

    @cached_property
    def writer(self) -> CommandWriter:
        return CommandWriter(self.flown, self.listed_ids)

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

    def _point(self, entity_id: str, point: pb.Point) -> tuple[float, float] | None:
        if self._frame in (None, point.WhichOneof("position")):
            return read_point("a point", point, None)
        what = "Its point" if entity_id else "The area"
        self.notices["unusable_point", entity_id] = (
            f"{what} is not {self._frame}, as the exercise is, and counts as none."
        )
        return None

    def _goal(self, label: Label) -> tuple[int, int]:
        """Its uid, and whether an instructor chose it."""
        if own := self.settings.teams[label.team].message.aircraft.get(label.id):
            if own.HasField("point") and (place := self._point(label.id, own.point)):
                uid = self._points[label.id, *place] = self._known_points.get((label.id, *place)) or self._new_uid()
                self._marks.append((uid, place))
                return uid, TO_POINT
            if uid := self._resolve(label, "goal", own.goal_id):
                return uid, TO_ENTITY
        return self._resolve(label, "goal", label.goal_id), 0

    def _home(self, label: Label) -> int:
        origin = self._origins[label.id]
        if home := self._resolve(label, "home", label.home_id) or self.uids.get(origin.base_id, 0):
            return home
        self._marks.append((origin.uid, origin.numbers))
        return origin.uid

    def points(self, first: Floats, second: Floats) -> Floats:
        """Positions as points between which distance is in metres."""
        return on_sphere(second, first) if self.geodetic else np.stack([first, second], axis=1)
