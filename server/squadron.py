"""The teams of an exercise that share a policy, flown as one batch with a team to a row."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import structlog

from redair.proto.ticks import Notices, Picture
from redair.server import restraints
from redair.server.outlook import Outlook
from redair.server.restraints import Restraints
from redair.server.roster import Roster
from redair.sim.commands import COMMAND, Status
from redair.sim.controller import Controller, Sight, Team
from redair.sim.geodesy import LocalFrame
from redair.sim.kernel import GRAVITY_MPS2, Floats, Ints, Records, kernel, slot_of
from redair.sim.world import World

_RECENTRE_M = 200e3
_log = structlog.get_logger()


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
        self._sent, self._order_of = roster.sent[slots], roster.order_of[slots]
        self._restrained = rules.hold or len(roster.corners) or self._sent.any()
        self._level: Floats = np.zeros(slots.shape)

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

    def view(self, picture: Picture, entities: Records, past: Recollection) -> View:
        slots = self._outlook.slots(entities)
        seen, rows, frames, north_rad = entities.take(slots), len(slots), past.frames, self._level
        if self._roster.geodetic:
            frames, north_rad = _localise(seen, frames)
        world = World(seen, np.array([picture.time_s] * rows), np.array([picture.episode % 2**63] * rows))
        return View(
            world, self._team(past), self._restraints(frames) if self._restrained else None, frames, slots, north_rad
        )

    def fly(
        self, picture: Picture, entities: Records, past: Recollection, orders: Records, notices: Notices
    ) -> Recollection:
        """Fills in its aircraft's `orders`, adds to `notices`, and leaves `past` as it was."""
        view = self.view(picture, entities, past)
        try:
            commands = self.controller.command(view.world, view.team)
        except Exception:
            view.team = self._team(past)
            commands = self._one_by_one(view.world, view.team)
        if _screen(view.world.entities, commands):
            self._tell(commands, notices)
        if view.restraints:
            view.restraints.apply(view.world, view.team, self.controller.profile, commands)
        _post(view.world.entities, commands, view.north_rad, view.slots, self._roster.place_of, self._order_of, orders)
        return Recollection(view.team.memory, view.frames)

    def _team(self, past: Recollection) -> Team:
        return Team(self._members, self._preferences, {name: _copy(each) for name, each in past.memory.items()})

    def _restraints(self, frames: Floats) -> Restraints:
        first, second = np.tile(self._roster.corners.T[:, None], (1, len(frames), 1))
        if self._roster.geodetic and first.size:
            first, second, _ = LocalFrame(*frames.T[:, :, None]).to_local(second, first)
        return Restraints(self._roster.settings.rules.hold, self._sent, np.stack([first, second], axis=-1))

    def _one_by_one(self, world: World, team: Team) -> Records:
        """So that a policy which raises for one team still flies the others."""
        commands = np.zeros(team.members.shape, COMMAND)
        for rows in np.arange(len(commands))[:, None]:
            part = team.rows(rows)
            try:
                commands[rows] = self.controller.command(world.rows(rows), part)
                team.remember(rows, part)
            except Exception:
                _log.debug("policy_raised", aircraft=self.ids[rows[0]], exc_info=True)
                commands["status"][rows] = Status.FAILED.value
        return commands

    def _tell(self, commands: Records, notices: Notices) -> None:
        known = self.controller.profile.notices
        for ids, bits in zip(self.ids, commands["notices"].tolist(), strict=True):
            for entity_id, raised in zip(ids, bits, strict=False):
                if raised < 0:
                    notices["policy_failed", entity_id] = "Holding its track: its policy failed."
                for bit in range(max(raised, 0).bit_length()):
                    if raised >> bit & 1:
                        notices[known[bit].code, entity_id] = known[bit].message


@kernel
def _screen(seen: Records, commands: Records) -> bool:
    """A command that failed, or is not finite, holds the track, with notices of -1. True if any has notices."""
    raised = False
    for row in range(commands.shape[0]):
        for member in range(commands.shape[1]):
            command = commands[row, member]
            sound = math.isfinite(command.track_rad + command.turn_rate_radps) and not math.isinf(command.speed_mps)
            if command.status == Status.FAILED or not sound or command.turn_rate_radps < 0:
                command.track_rad, command.turn_rate_radps, command.speed_mps = seen[row, member].track_rad, 0.0, np.nan
                command.target = command.activity = command.to_go_s = 0
                command.status, command.notices = Status.FAILED, -1
            raised = raised or command.notices != 0
    return raised


@kernel
def _post(
    seen: Records, commands: Records, north_rad: Floats, slots: Ints, place_of: Ints, order_of: Ints, orders: Records
) -> None:
    for row in range(commands.shape[0]):
        for member in range(commands.shape[1]):
            if order_of[row, member] >= 0:
                command, order = commands[row, member], orders[order_of[row, member]]
                # Once gives 360 for a tiny negative angle.
                order.track_deg = math.degrees(command.track_rad - north_rad[row, member]) % 360 % 360
                order.turn_rate_dps, order.speed_mps = math.degrees(command.turn_rate_radps), command.speed_mps
                order.load_factor = math.hypot(1, command.turn_rate_radps * seen[row, member].speed_mps / GRAVITY_MPS2)
                target = slot_of(seen, row, command.target)
                order.target = place_of[slots[row, target]] if target >= 0 else -1
                order.status, order.activity, order.time_to_go_s = command.status, command.activity, command.to_go_s


def _copy(array: np.ndarray) -> np.ndarray:
    """Five times as quick as `copy` on a small array of records."""
    return array.take(np.arange(len(array)), axis=0) if array.dtype.names else array.copy()


def _localise(seen: Records, frames: Floats) -> tuple[Floats, Floats]:
    """Turns each row's longitudes, latitudes and true tracks into its own frame, in place.

    A frame follows its first aircraft, and keeps its orientation when it moves, so held tracks stay right.
    """
    longitude, latitude = seen["east_m"].copy(), seen["north_m"].copy()
    centred = np.stack([latitude[:, 0], longitude[:, 0], np.zeros(len(seen))], axis=1)
    frames = np.where(np.isnan(frames), centred, frames)
    east, north, north_rad = LocalFrame(*frames.T[:, :, None]).to_local(latitude, longitude)
    strayed = np.hypot(east[:, 0], north[:, 0]) > _RECENTRE_M
    if strayed.any():
        centred[:, 2] = north_rad[:, 0]
        return _localise(seen, np.where(strayed[:, None], centred, frames))
    seen["east_m"], seen["north_m"] = east, north
    seen["track_rad"] += north_rad
    return frames, north_rad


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
