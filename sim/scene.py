"""Sorting a World into the parts that matter to one team."""

import math
from dataclasses import dataclass

import numpy as np

from redair.sim.kernel import Floats, Ints, Records, kernel, opposed, slot_of, squared_distance
from redair.sim.world import Kind, World

SAME_FIGHT_M = 250e3
"""A friend this far off, or a target this much farther than the nearest, is in another fight."""


@dataclass(frozen=True, slots=True)
class Scene:
    """Slots in the world's order. -1 stands where a row has fewer, or where one is out of sight."""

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


def survey(world: World, members: Ints, target_kind: Kind, detection_m: Floats | None = None) -> Scene:
    """`detection_m` is (rows, members): a target is in sight while some member is that near it."""
    rows, slots = world.entities.shape
    friends = np.empty((rows, slots + members.shape[1]), np.int64)
    targets = np.empty((rows, slots), np.int64)
    goals, cue = np.empty(members.shape, np.int64), np.empty(rows, np.int64)
    if detection_m is None:
        detection_m = np.full(members.shape, np.inf)
    most_friends, most_targets = _survey(
        world.entities, members, int(target_kind), detection_m, friends, targets, goals, cue
    )
    return Scene(friends[:, :most_friends].copy(), targets[:, :most_targets].copy(), goals, cue)


@kernel
def _survey(
    entities: Records,
    members: Ints,
    target_kind: int,
    detection_m: Floats,
    friends: Ints,
    targets: Ints,
    goals: Ints,
    cue: Ints,
) -> tuple[int, int]:
    most_friends, most_targets = members.shape[1], 1
    ranges = np.empty(entities.shape[1])
    friends[:] = -1
    targets[:] = -1
    for row in range(members.shape[0]):
        lead = entities[row, members[row, 0]]
        mark = 1
        for member in range(members.shape[1]):
            aircraft = entities[row, members[row, member]]
            lead = aircraft if lead.side == 0 else lead
            goals[row, member] = slot_of(entities, row, aircraft.goal)
            if aircraft.kind != Kind.NONE:
                friends[row, member] = members[row, member]
                mark = mark * 1000003 + aircraft.uid * 8191 + (aircraft.goal if goals[row, member] >= 0 else 0)
        n_friends, n_targets, nearest = members.shape[1], 0, math.inf
        for slot in range(entities.shape[1]):
            other = entities[row, slot]
            is_target = other.kind == target_kind and opposed(lead, other)
            is_friend = other.kind == Kind.AIRCRAFT and other.side == lead.side and other.team == 0
            if other.kind == Kind.THREAT:
                mark = mark * 1000003 + other.uid
            if not (is_target or is_friend):
                continue
            closest, seen = math.inf, False
            for member in range(members.shape[1]):
                if friends[row, member] >= 0:
                    apart = squared_distance(entities[row, members[row, member]], other)
                    closest = min(closest, apart)
                    seen |= apart <= detection_m[row, member] ** 2
                    is_friend &= members[row, member] != slot
            range_m = math.sqrt(closest)
            if is_target:
                targets[row, n_targets] = slot if seen else -1
                ranges[n_targets] = range_m
                nearest = min(nearest, range_m)
                n_targets += 1
            elif is_friend:
                if range_m <= SAME_FIGHT_M:
                    friends[row, n_friends] = slot
                    mark = mark * 1000003 + other.uid
                n_friends += 1
        for column in range(n_targets):
            if ranges[column] > nearest + SAME_FIGHT_M:
                targets[row, column] = -1
            if targets[row, column] >= 0:
                mark = mark * 1000003 + entities[row, targets[row, column]].uid
        cue[row] = mark
        most_friends, most_targets = max(most_friends, n_friends), max(most_targets, n_targets)
    return most_friends, most_targets


@dataclass(frozen=True, slots=True)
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


@kernel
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
                        best, least = slot if apart < least else best, min(apart, least)
            uids[row, member] = entities[row, best].uid if best >= 0 else 0
            radii[row, member] = entities[row, best].radius_m if best >= 0 else 0.0
            ranges[row, member] = math.sqrt(least)
