"""The teams of an exercise that share a policy, flown as one batch with a team to a row."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from redair.proto.ticks import Picture
from redair.server import restraints
from redair.server.outlook import Outlook
from redair.server.restraints import Restraints
from redair.server.roster import Roster
from redair.sim.controller import Controller, Sight, Team
from redair.sim.geodesy import LocalFrame, project, site
from redair.sim.kernel import Floats, Ints, Records, joined, lean_kernel
from redair.sim.world import ENTITY, Kind, World

_RECENTRE_M = 200e3


@dataclass(slots=True)
class Recollection:
    """All that a squadron carries from one tick to the next."""

    memory: dict[str, np.ndarray]
    frames: Floats
    """(rows, 3): the fields of each row's LocalFrame, NaN until it has one."""


@dataclass(slots=True)
class View:
    """One tick as a squadron sees it, with a copy of its memory."""

    world: World
    team: Team
    restraints: Restraints | None
    frames: Floats
    slots: Ints
    """(rows, n): each entity's slot in the roster."""
    north_rad: Floats
    """(rows, n): as LocalFrame defines it."""

    def rows(self, rows: Ints) -> "View":
        restraints = self.restraints and self.restraints.rows(rows)
        return View(
            self.world.rows(rows),
            self.team.rows(rows),
            restraints,
            self.frames[rows],
            self.slots[rows],
            self.north_rad[rows],
        )


class Squadron:
    """Never changed once made. `flights` gives each row's team and its aircraft's slots in the roster."""

    def __init__(
        self, roster: Roster, side: int, flights: list[tuple[str, list[int]]], also_sees: tuple[Sight, ...] = ()
    ) -> None:
        self._roster, self.settings = roster, roster.settings.teams[flights[0][0]]
        self.controller: Controller = self.settings.controller
        profile, rules = self.controller.profile, roster.settings.rules
        slots = np.full((len(flights), max(len(slots) for _, slots in flights)), len(roster.table) - 1)
        self._preferences = np.zeros((*slots.shape, len(profile.preferences)))
        self._preferences[:] = profile.settle({})
        self._members = np.tile(np.arange(slots.shape[1]), (len(slots), 1))
        self.ids: list[list[str]] = []
        self.places: dict[tuple[str, int], tuple[int, int]] = {}
        """Each aircraft's row and column, by its team and uid."""
        for row, (team, own) in enumerate(flights):
            slots[row, : len(own)] = own
            uids = roster.table["uid"][own].tolist()
            self.ids.append([roster.ids[uid] for uid in uids])
            self._preferences[row, : len(own)] = [
                roster.settings.teams[team].preferences_of(each) for each in self.ids[-1]
            ]
            self.places |= {(team, uid): (row, column) for column, uid in enumerate(uids)}
        self._outlook = Outlook(roster, slots, side, (*profile.sees, *also_sees))
        self._sent, self.order_of, self.place_of = roster.sent[slots], roster.order_of[slots], roster.place_of
        self._restrained = bool(rules.hold or len(roster.corners) or self._sent.any())
        self.likeness: Hashable = id(self)
        """Squadrons that share it can fly as one batch, in which each is seen just as it is alone."""
        if len(flights) == 1 and self._outlook.settled is not None and not self._restrained:
            seen = roster.table[self._outlook.settled]
            cast = seen["kind"].tobytes() + seen["side"].tobytes() + (seen["team"] == 0).tobytes()
            others = (seen["kind"] == Kind.AIRCRAFT).sum() > slots.size
            if not (profile.separation_m and others):  # Air traffic sees only those that are near.
                self.likeness = id(self.controller), roster.geodetic, slots.size, cast

    def inherit(self, earlier: Sequence[tuple["Squadron", Recollection]]) -> Recollection:
        """What its aircraft remember from squadrons that flew them on the same team and policy."""
        layout = {**self.controller.memory, **(restraints.MEMORY if self._restrained else {})}
        memory, frames = (
            Team.fresh(self._members, self._preferences, layout).memory,
            np.full((len(self._members), 3), np.nan),
        )
        for squadron, recollection in earlier:
            shared = self.places.keys() & squadron.places.keys() if squadron.controller is self.controller else ()
            if shared:
                here, there = (tuple(np.array([each.places[key] for key in shared]).T) for each in (self, squadron))
                for name in memory.keys() & recollection.memory.keys():
                    memory[name][here] = recollection.memory[name][there]
                frames[here[0]] = recollection.frames[there[0]]
        return Recollection(memory, frames)

    def _restraints(self, frames: Floats) -> Restraints:
        first, second = np.tile(self._roster.corners.T[:, None], (1, len(frames), 1))
        if self._roster.geodetic and first.size:
            first, second, _ = LocalFrame(*frames.T[:, :, None]).to_local(second, first)
        return Restraints(self._roster.settings.rules.hold, self._sent, np.stack([first, second], axis=-1))


def view_of(parts: Sequence[tuple[Squadron, Picture, Recollection]]) -> View:
    """Of one squadron, or of several that share a likeness, a row for each."""
    squadron, picture, past = parts[0]
    if len(parts) == 1:
        slots, frames = squadron._outlook.slots(picture), past.frames
        members, preferences, rows = squadron._members, squadron._preferences, len(slots)
    else:
        slots = joined([each._outlook.slots(picture) for each, picture, _ in parts])
        members, frames = joined([squadron._members] * len(parts)), joined([past.frames for _, _, past in parts])
        preferences, rows = joined([each._preferences for each, _, _ in parts]), 1
    seen, north_rad, geodetic = np.empty(slots.shape, ENTITY), np.zeros(slots.shape), squadron._roster.geodetic
    time_s, episodes = np.empty(len(slots)), np.empty(len(slots), np.int64)
    for first, (each, picture, _) in enumerate(parts):
        roster, instant = each._roster, (first, rows, picture.time_s, picture.episode % 2**63)
        _fill(roster.table, roster.place_of, picture.numbers, slots, instant, seen, time_s, episodes)
    if geodetic:
        _localise(seen, frames := frames.copy(), north_rad)
    memory = {name: joined([past.memory[name] for _, _, past in parts]) for name in past.memory}
    restraints = squadron._restraints(frames) if squadron._restrained else None
    return View(World(seen, time_s, episodes), Team(members, preferences, memory), restraints, frames, slots, north_rad)


@lean_kernel
def _fill(
    table: Records,
    place_of: Ints,
    numbers: Floats,
    slots: Ints,
    instant: tuple[int, int, float, int],
    seen: Records,
    time_s: Floats,
    episodes: Ints,
) -> None:
    """Some rows of a World, from a roster's table and a picture's positions and motion."""
    first, rows, now_s, episode = instant
    for row in range(first, first + rows):
        time_s[row], episodes[row] = now_s, episode
        for column in range(slots.shape[1]):
            seen[row, column] = table[slots[row, column]]
            entity, place = seen[row, column], place_of[slots[row, column]]
            if place >= 0:
                entity.east_m, entity.north_m, entity.up_m = numbers[place, 0], numbers[place, 1], numbers[place, 2]
                entity.track_rad, entity.speed_mps = math.radians(numbers[place, 3] % 360), numbers[place, 4]
                entity.radius_m, entity.max_turn_rate_radps = numbers[place, 5], math.radians(numbers[place, 6])
                entity.scheduled_time_s = numbers[place, 7]


@lean_kernel
def _localise(seen: Records, frames: Floats, north_rad: Floats) -> None:
    """Turns each row's longitudes, latitudes and true tracks into its own frame, in place.

    A frame follows its first aircraft, and keeps its orientation when it moves, so held tracks stay right.
    """
    for row in range(seen.shape[0]):
        lead, turn_rad, away_m = seen[row, 0], 0.0, math.inf
        if not math.isnan(frames[row, 0]):
            origin = site(frames[row, 0], frames[row, 1])
            east_m, north_m, turn_rad = project(origin, frames[row, 2], site(lead.north_m, lead.east_m))
            away_m = math.hypot(east_m, north_m)
        if away_m > _RECENTRE_M:
            frames[row, 0], frames[row, 1], frames[row, 2] = lead.north_m, lead.east_m, turn_rad
        origin = site(frames[row, 0], frames[row, 1])
        for column in range(seen.shape[1]):
            entity = seen[row, column]
            entity.east_m, entity.north_m, turn_rad = project(
                origin, frames[row, 2], site(entity.north_m, entity.east_m)
            )
            north_rad[row, column] = turn_rad
            entity.track_rad += turn_rad


def form_squadrons(
    roster: Roster, only: Collection[str] | None = None, also_sees: tuple[Sight, ...] = ()
) -> list[Squadron]:
    """Of `only` these teams, or all. Rows of unlike sizes go apart, so that padding at most doubles the work."""
    groups: dict[tuple[int, int, int], list[tuple[str, list[int]]]] = defaultdict(list)
    for (team, side), slots in roster.members.items():
        controller = roster.settings.teams[team].controller
        size = int(min(controller.profile.largest_flight, len(slots)))
        for start in range(0, len(slots) if only is None or team in only else 0, size):
            flight = slots[start : start + size]
            groups[id(controller), side, (len(flight) - 1).bit_length()].append((team, flight))
    return [Squadron(roster, side, flights, also_sees) for (_, side, _), flights in groups.items()]
