"""A tree, an observer and a reward. A server imports this module, so it stays free of torch."""

import numpy as np
from py_trees.composites import Selector, Sequence

from redair.behavior_trees.controller import TreeController
from redair.behavior_trees.leaves import Check, For, Pursue
from redair.envs.parts import Observer, Reward
from redair.sim.controller import Preference
from redair.sim.measures import cover_km


def cautious():
    threatened = Check("threatened?", lambda s: s.opponent.range_m < 1000 * s.preference("nerve_km"))
    run = For(30, Pursue("run away", lambda s: s.opponent.uid, offset_deg=lambda s: 180))
    tactics = [Sequence("evade", memory=True, children=[threatened, run]), Pursue("attack", lambda s: s.goal.uid)]
    return TreeController(
        Selector("raid", memory=False, children=tactics),
        "Runs from a defender for 30 s, then tries again",
        preferences=[Preference("nerve_km", 2, 40, 12, "bold", "timid")],
    )


class Nearest(Observer):
    """The direction of the nearest target, as (ahead, right)."""

    def observe(self, world, team, scene):
        east, north = (
            world.at(axis, scene.targets)[:, None] - world.at(axis, team.members)[:, :, None]
            for axis in ("east_m", "north_m")
        )
        nearest = np.where(scene.targets[:, None] >= 0, np.hypot(east, north), np.inf).argmin(axis=2, keepdims=True)
        bearing = np.take_along_axis(np.arctan2(east, north), nearest, axis=2)[:, :, 0]
        bearing -= world.at("track_rad", team.members)
        return np.stack([np.cos(bearing), np.sin(bearing)], axis=2).astype(np.float32)


class WorstCovered(Reward):
    def rate(self, world, team, scenario):
        return -cover_km(world, scenario).max(axis=1)[:, None, None]
