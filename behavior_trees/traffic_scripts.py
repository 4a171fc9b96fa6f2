"""The scripted air-traffic baselines. They share the learned policies' missions, and so their guard."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from redair.sim.controller import MemoryLayout, Team
from redair.sim.kernel import Floats, Records
from redair.sim.mission import decision_memory, fly_mission
from redair.sim.scene import Scene
from redair.sim.traffic.airliner import NM
from redair.sim.traffic.missions import Arrivals, Merging, Timing, TrafficMission
from redair.sim.world import World

PERIOD_S = 5.0
Rule = Callable[[Records], Floats | float]
"""From clearances, how far off the direct track to fly, in radians, to the side that the mission picks."""


class Script:
    def __init__(self, mission: TrafficMission, rule: Rule, summary: str) -> None:
        self._mission, self._rule = mission, rule
        self.profile = mission.profile(summary, PERIOD_S)
        self.memory: MemoryLayout = {**mission.memory(), **decision_memory(self.profile)}

    def command(self, world: World, team: Team) -> Records:
        return fly_mission(self._mission, PERIOD_S, self._decide, world, team)

    def _decide(self, world: World, team: Team, scene: Scene) -> None:
        self._mission.prepare(world, team, scene)
        clearances, flying = team.memory["clearance"], scene.goals >= 0
        clearances["track_rad"][flying] += clearances["side"][flying] * self._rule(clearances[flying])
        self._mission.direct(world, team, scene, PERIOD_S)


def _dogleg(within_s: float, clearances: Records) -> Floats:
    """An angle φ off the direct track loses 1 − cos φ of each second. This one would lose it all in `within_s`."""
    share: Floats = np.clip(clearances["slack_s"] / (within_s + 3 * clearances["tick_s"]), 0, 1)
    return np.arccos(1 - share)


def _point_merge(arc_m: float, clearances: Records) -> Floats:
    """Direct to the sequencing leg, clockwise along it while there is time to lose, then direct to the merge point.

    The legs lie on one arc and at one level, so a leg that is flown to its end runs on into the next.
    """
    outside: Floats = np.clip((clearances["to_go_m"] - arc_m) / (5 * NM), -0.2, 1)
    off_rad: Floats = np.minimum(math.pi / 2 * (1 - outside), _dogleg(20, clearances))
    return off_rad


def direct() -> Script:
    return Script(Merging(), lambda clearances: 0.0, "Baseline: every aircraft flies direct to its fix, 5 NM apart")


def dogleg(within_s: float = 30) -> Script:
    return Script(Timing(), partial(_dogleg, within_s), "Baseline: loses its time with a dogleg, then flies direct")


def first_come(within_s: float = 60) -> Script:
    summary = "Baseline: first come, first served, with slots met by speed and then by path stretching"
    return Script(Arrivals(reorder=False), partial(_dogleg, within_s), summary)


def point_merge(arc_nm: float = 45) -> Script:
    summary = "Baseline: first come, first served, with time lost by speed and then on the arc of a Point Merge"
    return Script(Arrivals(reorder=False), partial(_point_merge, arc_nm * NM), summary)
