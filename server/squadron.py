"""The teams of an exercise that share a policy, flown as one batch with a team to a row."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from redair.proto import redair_pb2 as pb
from redair.proto.orders import write_command
from redair.proto.ticks import Notices, Picture
from redair.server.outlook import Outlook
from redair.server.roster import Roster
from redair.sim.commands import COMMAND, Status
from redair.sim.controller import Controller, Team
from redair.sim.geodesy import LocalFrame
from redair.sim.kernel import Floats, Records
from redair.sim.world import World

_RECENTRE_M = 200e3
_ACTIVE, _OVERRIDDEN, _FAILED = int(Status.ACTIVE), int(Status.OVERRIDDEN), int(Status.FAILED)
_log = logging.getLogger(__name__)


@dataclass(slots=True)
class Recollection:
    """All that a squadron carries from one tick to the next."""

    memory: dict[str, np.ndarray]
    frames: Floats
    """(rows, 3): the fields of each row's LocalFrame, NaN until it has one."""


class Squadron:
    """Never changed once made. `flights` gives each row's team and its aircraft's slots in the roster."""

    def __init__(self, roster: Roster, side: int, flights: list[tuple[str, list[int]]]) -> None:
        self._roster = roster
        self.controller: Controller = roster.teams[flights[0][0]].controller
        profile = self.controller.profile
        slots = np.full((len(flights), max(len(slots) for _, slots in flights)), len(roster.table) - 1)
        self._preferences = np.zeros((*slots.shape, len(profile.preferences)))
        self._preferences[:] = profile.settle({})
        self._members = np.tile(np.arange(slots.shape[1]), (len(slots), 1))
        self._ids: list[list[str]] = []
        self.places: dict[tuple[str, int], tuple[int, int]] = {}
        """Each aircraft's row and column, by its team and uid."""
        for row, (team, own) in enumerate(flights):
            slots[row, : len(own)] = own
            uids = roster.table["uid"][own].tolist()
            self._ids.append([roster.ids[uid] for uid in uids])
            self._preferences[row, : len(own)] = [roster.teams[team].preferences_of(each) for each in self._ids[-1]]
            self.places |= {(team, uid): (row, column) for column, uid in enumerate(uids)}
        self._outlook = Outlook(roster, slots, side, profile.sees)

    def inherit(self, earlier: Sequence[tuple["Squadron", Recollection]]) -> Recollection:
        """What its aircraft remember from squadrons that flew them on the same team and policy."""
        memory = Team.fresh(self._members, self._preferences, self.controller.memory).memory
        frames = np.full((len(self._members), 3), np.nan)
        for squadron, recollection in earlier:
            shared = self.places.keys() & squadron.places.keys() if squadron.controller is self.controller else ()
            if shared:
                here, there = (tuple(np.array([each.places[key] for key in shared]).T) for each in (self, squadron))
                for name, array in memory.items():
                    array[here] = recollection.memory[name][there]
                frames[here[0]] = recollection.frames[there[0]]
        return Recollection(memory, frames)

    def fly(
        self, picture: Picture, entities: Records, past: Recollection, orders: pb.Orders, notices: Notices
    ) -> Recollection:
        """Adds to `orders` and `notices`, and leaves `past` as it was."""
        seen = entities.take(self._outlook.slots(entities))
        rows, frames, north_rad = len(seen), past.frames, None
        if self._roster.geodetic:
            frames, north_rad = _localise(seen, frames)
        world = World(seen, np.array([picture.time_s] * rows), np.array([picture.episode % 2**63] * rows))
        team = self._team(past)
        try:
            commands = self.controller.command(world, team)
        except Exception:
            team = self._team(past)
            commands = self._one_by_one(world, team)
        if north_rad is not None:
            commands["track_rad"] -= north_rad[:, : commands.shape[1]]
            seen["track_rad"] -= north_rad
        self._write(seen, commands, orders, notices)
        return Recollection(team.memory, frames)

    def _team(self, past: Recollection) -> Team:
        return Team(self._members, self._preferences, {name: _copy(each) for name, each in past.memory.items()})

    def _one_by_one(self, world: World, team: Team) -> Records:
        """So that a policy which raises for one team still flies the others."""
        commands = np.zeros(team.members.shape, COMMAND)
        for rows in np.arange(len(commands))[:, None]:
            part = team.rows(rows)
            try:
                commands[rows] = self.controller.command(world.rows(rows), part)
                team.remember(rows, part)
            except Exception:
                _log.debug("The policy of %r raised", self._ids[rows[0]], exc_info=True)
                commands["status"][rows] = _FAILED
        return commands

    def _write(self, seen: Records, commands: Records, orders: pb.Orders, notices: Notices) -> None:
        profile, ids, overridden = self.controller.profile, self._roster.ids, self._roster.overridden
        speeds = seen["speed_mps"][:, : commands.shape[1]].tolist()
        for row, records in enumerate(commands.tolist()):
            for column, entity_id in enumerate(self._ids[row]):
                track, rate, speed, target, status, activity, raised = records[column]
                if status == _FAILED or not (math.isfinite(track + rate) and rate >= 0) or math.isinf(speed):
                    track, rate, speed = seen[row, column]["track_rad"], 0.0, math.nan
                    target, status, activity, raised = 0, _FAILED, 0, 0
                    notices["policy_failed", entity_id] = "Holding its track: its policy failed."
                elif status == _ACTIVE and entity_id in overridden:
                    status = _OVERRIDDEN
                for bit in range(raised.bit_length()):
                    if raised >> bit & 1:
                        notices[profile.notices[bit].code, entity_id] = profile.notices[bit].message
                doing, target_id = profile.activities[activity], ids.get(target, "")
                write_command(orders, entity_id, speeds[row][column], track, rate, speed, target_id, status, doing)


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


def form_squadrons(roster: Roster) -> list[Squadron]:
    """Rows of very different sizes go apart, so that padding at most doubles the work."""
    groups: dict[tuple[int, int, int], list[tuple[str, list[int]]]] = defaultdict(list)
    for (team, side), slots in roster.members.items():
        controller = roster.teams[team].controller
        size = int(min(controller.profile.largest_flight, len(slots)))
        for start in range(0, len(slots), size):
            flight = slots[start : start + size]
            groups[id(controller), side, (len(flight) - 1).bit_length()].append((team, flight))
    return [Squadron(roster, side, flights) for (_, side, _), flights in groups.items()]
