"""Sorting a World into the parts that matter to one team."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from redair.sim.kernel import Floats, Ints, Records, inlined, lean_kernel, opposed, slot_of, squared_distance
from redair.sim.world import Kind, World

SAME_FIGHT_M = 250e3
"""A friend this far off, or a target this much farther than the nearest, is in another fight."""
UNLIMITED_KM = 500.0
"""A detection range of this much has no limit."""
_SEES_ALL = np.zeros((0, 0, 0))
_last_widths = [(0, 0)] * len(Kind)
"""By kind of target: a guess at the next scene's, which spares copying it out of wider arrays."""


@dataclass(slots=True)
class Scene:
    """Slots in the world's order. -1 stands where a row has fewer, or where one is out of sight.

    Those of another fight take no place before the team's own, though the widths count them.
    """

    friends: Ints
    """(rows, friends): the members, then their side's aircraft that someone else flies."""
    targets: Ints
    """(rows, targets), at least one column."""
    goals: Ints
    """(rows, members): where each member has been told to go."""
    cue: Ints
    """(rows,): changes when a friend, target, threat or goal comes or goes."""

    def rows(self, rows: Ints) -> "Scene":
        return Scene(self.friends[rows], self.targets[rows], self.goals[rows], self.cue[rows])

    def widened(self, columns: int) -> "Scene":
        """With at least so many columns of targets, so that observations keep one shape as targets come and go."""
        missing = np.full((len(self.targets), max(columns - self.targets.shape[1], 0)), -1)
        return Scene(self.friends, np.concatenate([self.targets, missing], axis=1), self.goals, self.cue)


def survey(world: World, members: Ints, target_kind: Kind, detection_km: Floats = _SEES_ALL) -> Scene:
    """`detection_km` is (rows, members, 1): a target is in sight while some member is that near it."""
    rows, kind = len(members), int(target_kind)
    goals, cue, widths = np.empty(members.shape, np.int64), np.empty(rows, np.int64), _last_widths[kind]
    while True:
        friends, targets = np.empty((rows, widths[0]), np.int64), np.empty((rows, widths[1]), np.int64)
        widths = _survey(world.entities, members, kind, detection_km, friends, targets, goals, cue)
        if not widths[0]:
            return Scene(friends, targets, goals, cue)
        _last_widths[kind] = widths


@inlined
def _nearest_member(entities: Records, row: int, members: Ints, other: Any) -> float:
    """The square of its distance."""
    closest = math.inf
    for member in range(members.shape[1]):
        aircraft = entities[row, members[row, member]]
        closest = min(closest, squared_distance(aircraft, other) if aircraft.kind != Kind.NONE else math.inf)
    return closest


@inlined
def _in_sight(entities: Records, row: int, members: Ints, detection_km: Floats, other: Any) -> bool:
    for member in range(members.shape[1]):
        aircraft = entities[row, members[row, member]]
        if aircraft.kind != Kind.NONE:
            range_km = detection_km[row, member, 0] if len(detection_km) else UNLIMITED_KM
            if range_km >= UNLIMITED_KM or squared_distance(aircraft, other) <= (1000 * range_km) ** 2:
                return True
    return False


@lean_kernel
def _survey(
    entities: Records,
    members: Ints,
    target_kind: int,
    detection_km: Floats,
    friends: Ints,
    targets: Ints,
    goals: Ints,
    cue: Ints,
) -> tuple[int, int]:
    """Returns zeros if `friends` and `targets` have just the right widths, and otherwise those widths."""
    most_friends, most_targets = members.shape[1], 1
    if friends.shape[1] < most_friends:
        return most_friends, most_targets
    for row in range(members.shape[0]):
        lead, mark = entities[row, members[row, 0]], 1
        for member in range(members.shape[1]):
            aircraft = entities[row, members[row, member]]
            present = aircraft.kind != Kind.NONE
            lead = aircraft if lead.side == 0 else lead
            goals[row, member] = goal = slot_of(entities, row, aircraft.goal)
            friends[row, member] = members[row, member] if present else -1
            if present:
                mark = mark * 1000003 + aircraft.uid * 8191 + (aircraft.goal if goal >= 0 else 0)
        n_friends = near = members.shape[1]
        n_targets, one_fight = 0, lead.kind != Kind.NONE
        for slot in range(entities.shape[1]):
            other = entities[row, slot]
            if other.kind == Kind.THREAT:
                mark = mark * 1000003 + other.uid
            if other.kind == target_kind and opposed(lead, other):
                if n_targets < targets.shape[1]:
                    targets[row, n_targets] = slot
                one_fight &= squared_distance(lead, other) <= SAME_FIGHT_M**2
                n_targets += 1
            elif other.team == 0 and other.kind == Kind.AIRCRAFT and other.side == lead.side:
                is_member = False
                for member in range(members.shape[1]):
                    is_member |= members[row, member] == slot
                if not is_member and _nearest_member(entities, row, members, other) <= SAME_FIGHT_M**2:
                    mark = mark * 1000003 + other.uid
                    if near < friends.shape[1]:
                        friends[row, near] = slot
                    near += 1
                n_friends += not is_member
        most_friends, most_targets = max(most_friends, n_friends), max(most_targets, n_targets)
        for column in range(near, friends.shape[1]):
            friends[row, column] = -1
        farthest = math.inf
        for column in range(0 if one_fight else min(n_targets, targets.shape[1])):
            nearest_m = math.sqrt(_nearest_member(entities, row, members, entities[row, targets[row, column]]))
            farthest = min(farthest, (nearest_m + SAME_FIGHT_M) ** 2)
        kept = 0
        for column in range(min(n_targets, targets.shape[1])):
            slot = targets[row, column]
            if one_fight or _nearest_member(entities, row, members, entities[row, slot]) <= farthest:
                seen = _in_sight(entities, row, members, detection_km, entities[row, slot])
                mark = mark * 1000003 + entities[row, slot].uid if seen else mark
                targets[row, kept], kept = slot if seen else -1, kept + 1
        for column in range(kept, targets.shape[1]):
            targets[row, column] = -1
        cue[row] = mark
    fits = most_friends == friends.shape[1] and most_targets == targets.shape[1]
    return (0, 0) if fits else (most_friends, most_targets)


@dataclass(slots=True)
class Contact:
    """One entity for each member, each array (rows, members). None is uid 0, infinitely far off."""

    uid: Ints
    range_m: Floats
    radius_m: Floats


def contact(world: World, members: Ints, uids: Ints | None = None, otherwise: Kind = Kind.NONE) -> Contact:
    """The entity that `uids` names or, failing that, the nearest opposing one of the kind `otherwise`."""
    found = np.zeros(members.shape, np.int64) if uids is None else uids.astype(np.int64)
    range_m, radius_m = np.empty(members.shape), np.empty(members.shape)
    _contact(world.entities, members, int(otherwise), found, range_m, radius_m)
    return Contact(found, range_m, radius_m)


@lean_kernel
def _contact(entities: Records, members: Ints, kind: int, uids: Ints, ranges: Floats, radii: Floats) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            aircraft = entities[row, members[row, member]]
            best, least = slot_of(entities, row, uids[row, member]), math.inf
            if best >= 0:
                least = squared_distance(aircraft, entities[row, best])
            elif kind != 0:
                for slot in range(entities.shape[1]):
                    other = entities[row, slot]
                    if other.kind == kind and opposed(aircraft, other):
                        apart = squared_distance(aircraft, other)
                        best, least = best + (slot - best) * (apart < least), min(apart, least)
            uids[row, member] = entities[row, best].uid if best >= 0 else 0
            radii[row, member] = entities[row, best].radius_m if best >= 0 else 0.0
            ranges[row, member] = math.sqrt(least)
