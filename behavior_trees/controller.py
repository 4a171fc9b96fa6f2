"""A py-trees tree as a Controller."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from py_trees.behaviour import Behaviour

from redair.behavior_trees.batch import BatchTree
from redair.behavior_trees.leaves import Leaf, Situation
from redair.sim import autopilot
from redair.sim.controller import MemoryLayout, Notice, Preference, Profile, Relation, Sight, Team
from redair.sim.kernel import Records
from redair.sim.world import Kind, World

OPPOSING_AIRCRAFT = Sight(Kind.AIRCRAFT, Relation.OPPOSING)
OPPOSING_ASSETS = Sight(Kind.ASSET, Relation.OPPOSING)


class TreeController:
    """Ticks the tree once a tick for every aircraft. One that no leaf steers is idle."""

    def __init__(
        self,
        root: Behaviour,
        summary: str,
        *,
        preferences: Sequence[Preference] = (),
        needs: Sequence[str] = ("an opposing asset",),
        sees: Sequence[Sight] = (OPPOSING_AIRCRAFT, OPPOSING_ASSETS),
        goes_home: bool = True,
        decision_period_s: float = 0.0,
        memory: MemoryLayout | None = None,
    ) -> None:
        self.tree = BatchTree(root)
        leaves = [node for node in self.tree.nodes if isinstance(node, Leaf)]
        activities = [name for leaf in leaves for name in leaf.activities]
        kept = {name: dtype for leaf in leaves for name, dtype in leaf.memory.items()}
        self.profile = Profile(
            summary,
            tuple(preferences),
            tuple(needs),
            decision_period_s,
            tuple(sees),
            goes_home,
            ("", *dict.fromkeys(activities)),
            (Notice("no_target", f"Holding its track: it needs {' and '.join(needs)}."),),
        )
        running = np.dtype((np.bool_, (len(self.tree.nodes),)))
        self.memory: MemoryLayout = {**autopilot.MEMORY, "running": running, **kept, **(memory or {})}
        self.name = ""
        """Its key among the served trees, if it was found by one."""

    def __reduce__(self) -> tuple[Any, ...]:
        """py-trees' nodes cannot be pickled, and hold no state here, so it is found again by name."""
        from redair.behavior_trees.catalog import find_tree

        return find_tree, (self.name,)

    def command(self, world: World, team: Team) -> Records:
        situation = Situation(world, team, self.profile)
        team.memory["intent"]["steering"] = autopilot.Steering.IDLE.value
        self.tree.tick(situation, situation.own("kind") != 0, team.memory["running"])
        return autopilot.steer(world, team)
