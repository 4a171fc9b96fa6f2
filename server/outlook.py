"""Which entities each team sees: its own, their goals and homes, and the nearest of what it looks for."""

import numpy as np
from scipy.spatial import KDTree

from redair.proto.ticks import Picture
from redair.server.roster import Roster
from redair.sim.controller import Relation, Sight
from redair.sim.kernel import Floats, Ints, Records
from redair.sim.scene import SAME_FIGHT_M
from redair.sim.world import Kind

_ALL_UP_TO = 16
"""Of one class. Past this, each aircraft sees as many of the nearest as its team is large, within _NEAREST."""
_NEAREST = (8, 32)


class Outlook:
    """For teams of one side. `members` is (rows, members) slots of the roster's table, padded with the empty one."""

    def __init__(self, roster: Roster, members: Ints, side: int, sees: tuple[Sight, ...]) -> None:
        self._roster, self._members = roster, members
        self._empty = len(roster.table) - 1
        self._nearest = int(np.clip(members.shape[1], *_NEAREST))
        self._row_of = np.full(len(roster.table), -1)
        self._row_of[members] = np.arange(len(members))[:, None]
        named = np.concatenate([roster.table[field][members] for field in ("goal", "home")], axis=1)
        self._always = [np.array([[roster.slots[uid] for uid in row] for row in named.tolist()])]
        self._crowds: list[tuple[Ints, Sight]] = []
        for sight in sees:
            slots = _matching(roster.table[: roster.listed], sight, side)
            if len(slots) <= max(_ALL_UP_TO, self._nearest):
                self._always.append(np.broadcast_to(slots, (len(members), len(slots))))
            else:
                self._crowds.append((slots, sight))
        self.settled = None if self._crowds else self._merge(self._always)

    def slots(self, picture: Picture) -> Ints:
        """(rows, n): the members, then the rest in order of id, then padding."""
        if self.settled is not None:
            return self.settled
        points = self._roster.points(picture.numbers[:, 0], picture.numbers[:, 1])[self._roster.place_of]
        ours = points[np.where(self._members == self._empty, self._members[:, :1], self._members)]
        near = [self._near(ours, crowd, KDTree(points[crowd]), sight) for crowd, sight in self._crowds]
        return self._merge([*self._always, *near])

    def _near(self, ours: Floats, crowd: Ints, tree: KDTree, sight: Sight) -> Ints:
        if sight.range_m is None:
            ranges_m, places = tree.query(ours, self._nearest)
            # A threat may reach far beyond its own fight.
            same_fight = ranges_m <= ranges_m[:, :, :1] + (np.inf if sight.kind == Kind.THREAT else SAME_FIGHT_M)
            return np.where(same_fight, crowd[places], self._empty).reshape(len(ours), -1)
        found = [list(set().union(*row)) for row in tree.query_ball_point(ours, sight.range_m)]
        slots = np.full((len(ours), max(map(len, found))), self._empty)
        for row, places in enumerate(found):
            slots[row, : len(places)] = crowd[places]
        return slots

    def _merge(self, parts: list[Ints]) -> Ints:
        others = np.sort(np.concatenate(parts, axis=1), axis=1)
        repeated = self._row_of[others] == np.arange(len(others))[:, None]
        repeated[:, 1:] |= others[:, 1:] == others[:, :-1]
        others = np.sort(np.where(repeated, self._empty, others), axis=1)
        width = (others != self._empty).sum(axis=1).max()
        return np.concatenate([self._members, others[:, :width]], axis=1)


def _matching(table: Records, sight: Sight, side: int) -> Ints:
    matches = table["kind"] == sight.kind
    if sight.relation is Relation.OPPOSING:
        matches &= table["side"] + side == 3
    elif sight.relation is Relation.UNTEAMED_FRIEND:
        matches &= (table["side"] == side) & (table["team"] == 0)
    return np.flatnonzero(matches)
