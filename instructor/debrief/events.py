"""What happened in a recording, and each aircraft's measures."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from redair.instructor.tracks import Step
from redair.proto import redair_pb2 as pb
from redair.server.recording.format import KEPT
from redair.server.recording.reader import Cast
from redair.sim.kernel import Floats, Ints
from redair.sim.measures import EXPOSURE_SCALE_M
from redair.sim.traffic.clearance import LEVEL_M, TAXIING_MPS
from redair.sim.world import Kind

TARGET, STATUS, ACTIVITY, TO_GO = (KEPT.index(name) for name in ("target", "status", "activity", "time_to_go_s"))
_APART_AGAIN = 1.2
"""An encounter is over once the two are this many times its range apart."""


@dataclass(frozen=True)
class Event:
    kind: str
    ids: tuple[str, ...]
    words: str


@dataclass
class Measures:
    """The fields after `team` are the columns that a debrief shows."""

    team: str = ""
    flown_s: float = 0.0
    flown_km: float = 0.0
    in_threat_s: float = 0.0
    exposure: float = 0.0
    intercepts: int = 0
    leaks: int = 0
    losses: int = 0
    landings: int = 0


@dataclass
class Analyst:
    measures: dict[str, Measures] = field(default_factory=dict)
    _going_on: set[tuple[str, str, str]] = field(default_factory=set)
    _landing: dict[str, tuple[str, float]] = field(default_factory=dict)
    """Each airliner's fix, and its time to go from the next sample."""
    _landed: set[str] = field(default_factory=set)

    def end_episode(self) -> list[Event]:
        """A simulator may stop as the last aircraft lands, with no tick to show it."""
        events = list(self._land({name: fix for name, (fix, to_go_s) in self._landing.items() if to_go_s <= 1}))
        self._going_on, self._landing, self._landed = set(), {}, set()
        return events

    def look(self, step: Step, cast: Cast, orders: Floats) -> list[Event]:
        aircraft, separations_m = np.flatnonzero(step.kinds == Kind.AIRCRAFT), np.zeros(len(step.ids))
        separations_m[cast.flown] = cast.separations_m
        flown_m = np.linalg.norm(step.points - step.before, axis=1)
        for index, moved_m in zip(aircraft.tolist(), flown_m[aircraft].tolist(), strict=True):
            own = self.measures.setdefault(step.ids[index], Measures())
            own.team, own.flown_km = cast.labels[index].team or own.team, own.flown_km + moved_m / 1000
            own.flown_s += step.elapsed_s * (step.sources[index] >= 0)
        events, before, self._going_on = list(self._landings(step, cast, orders, separations_m)), self._going_on, set()
        for kind, one, other, share in (*self._meetings(step, separations_m, flown_m), *self._threats(step, aircraft)):
            key = kind, step.ids[one], step.ids[other]
            if key in before or share <= 1:
                self._going_on.add(key)
                if key not in before:
                    events.append(self._count(*key))
        return events

    def _count(self, kind: str, one: str, other: str) -> Event:
        for name in (one, other) if kind in ("intercept", "loss") else (one,):
            own = self.measures[name]
            own.intercepts, own.leaks, own.losses = (
                own.intercepts + (kind == "intercept"),
                own.leaks + (kind == "leak"),
                own.losses + (kind == "loss"),
            )
        words = {
            "intercept": f"Intercept: {one} and {other}",
            "leak": f"Leak: {one} reaches {other}",
            "loss": f"Loss of separation: {one} and {other}",
            "threat": f"{one} enters {other}",
        }
        return Event(kind, (one, other), words[kind])

    def _meetings(self, step: Step, separations_m: Floats, flown_m: Floats) -> Iterator[tuple[str, int, int, float]]:
        """With the closest approach as a share of the range that counts."""
        some = np.flatnonzero((step.kinds == Kind.AIRCRAFT) | (step.kinds == Kind.ASSET))
        if len(some) < 2:
            return
        widest_m = _APART_AGAIN * max(step.reach_m(some).max(), separations_m.max()) + 2 * flown_m.max()
        pairs = some[KDTree(step.points[some]).query_pairs(widest_m, output_type="ndarray")]
        pairs = np.where((step.kinds[pairs[:, :1]] == Kind.AIRCRAFT), pairs, pairs[:, ::-1])
        one, other = pairs[step.kinds[pairs[:, 0]] == Kind.AIRCRAFT].T
        apart_m, numbers, airborne = (
            step.closest_m(one, other),
            step.picture.numbers,
            step.kinds[other] == Kind.AIRCRAFT,
        )
        opposed, shares = step.sides[one] + step.sides[other] == 3, apart_m / step.reach_m(other)
        for pair in np.flatnonzero(opposed & (shares < _APART_AGAIN)):
            yield "intercept" if airborne[pair] else "leak", one[pair], other[pair], shares[pair]
        shares = (apart_m + 1e-6) / (np.maximum(separations_m[one], separations_m[other]) + 1e-9)
        level = (np.abs(numbers[one, 2] - numbers[other, 2]) < LEVEL_M) & (
            np.minimum(numbers[one, 4], numbers[other, 4]) >= TAXIING_MPS
        )
        for pair in np.flatnonzero(airborne & level & (shares < _APART_AGAIN)):
            if self._landed.isdisjoint((step.ids[one[pair]], step.ids[other[pair]])):
                yield "loss", one[pair], other[pair], shares[pair]

    def _threats(self, step: Step, aircraft: Ints) -> Iterator[tuple[str, int, int, float]]:
        threats = np.flatnonzero(step.kinds == Kind.THREAT)
        radii_m = step.picture.numbers[threats, 5] * (step.sides[aircraft, None] + step.sides[threats] == 3)
        apart_m = np.linalg.norm(step.points[aircraft, None] - step.points[threats], axis=-1)
        depths_m = np.maximum(radii_m - apart_m, 0)
        for row in np.flatnonzero(depths_m.any(axis=1)):
            own = self.measures[step.ids[aircraft[row]]]
            own.in_threat_s += step.elapsed_s
            own.exposure += float(((depths_m[row] / EXPOSURE_SCALE_M) ** 2).sum()) * step.elapsed_s
        for row, column in np.argwhere(apart_m < 1.02 * radii_m):
            yield "threat", aircraft[row], threats[column], apart_m[row, column] / radii_m[row, column]

    def _landings(self, step: Step, cast: Cast, orders: Floats, separations_m: Floats) -> Iterator[Event]:
        """A simulator may take an aircraft away as it lands, before the server has seen it there."""
        landed, self._landing, present = (
            {name: fix for name, (fix, to_go_s) in self._landing.items() if to_go_s <= 10},
            {},
            set(step.ids),
        )
        landed = {name: fix for name, fix in landed.items() if name not in present}
        for index, order in zip(cast.flown, orders.tolist(), strict=True) if separations_m.any() else ():
            if separations_m[index] and order[TARGET] >= 0:
                name, fix = step.ids[index], step.ids[int(order[TARGET])]
                self._landing[name] = fix, order[TO_GO] - step.elapsed_s if order[TO_GO] else np.inf
                if order[STATUS] == pb.STATUS_ARRIVED:
                    landed[name] = fix
        return self._land(landed)

    def _land(self, landed: dict[str, str]) -> Iterator[Event]:
        for name in sorted(landed.keys() - self._landed):
            self._landed.add(name)
            self.measures[name].landings += 1
            yield Event("landing", (name, landed[name]), f"{name} lands at {landed[name]}")


def changes(before: pb.Exercise, after: pb.Exercise) -> Iterator[Event]:
    """Between two sets of settings, whoever made them."""
    teams = {team.name: team for team in before.teams}
    for team in after.teams:
        old = teams.get(team.name, pb.Team())
        if old.policy != team.policy:
            values = "".join(f", {_named(name)} {value:g}" for name, value in sorted(team.preferences.items()))
            yield Event("policy", (), f"{team.name}: policy {team.policy}{values}")
        for name, value in sorted(team.preferences.items()) if old.policy == team.policy else ():
            if old.preferences.get(name, value) != value:
                yield Event("preference", (), f"{team.name}: {_named(name)} {old.preferences[name]:g} → {value:g}")
        for entity_id in sorted({*team.aircraft, *old.aircraft}):
            own, was = (each.aircraft.get(entity_id, pb.AircraftSettings()) for each in (team, old))
            for name, value in sorted(own.preferences.items()):
                if was.preferences.get(name) != value:
                    yield Event("preference", (entity_id,), f"{entity_id}: {_named(name)} → {value:g}")
            if (own.goal_id, own.point) != (was.goal_id, was.point):
                where = own.goal_id or ("a point" if own.HasField("point") else "")
                yield Event(
                    "send", (entity_id,), f"{entity_id} is sent to {where}" if where else f"{entity_id} is handed back"
                )
    rules, old_rules = after.rules, before.rules
    if rules.hold != old_rules.hold:
        yield Event("hold", (), "The fight is stopped" if rules.hold else "The fight is released")
    if rules.area != old_rules.area:
        yield Event("area", (), "A training area is set" if rules.area.corners else "The training area is removed")
    if rules.coaching.reason not in ("", old_rules.coaching.reason):
        yield Event("coaching", (), f"Adaptive training: {rules.coaching.reason}")


def _named(preference: str) -> str:
    return "θ" if preference == "theta" else preference
