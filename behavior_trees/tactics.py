"""Three more adversaries: a feinting raider, a pincer, and a patrol."""

import numpy as np
from py_trees.behaviour import Behaviour
from py_trees.composites import Selector, Sequence
from py_trees.decorators import Inverter

from redair.behavior_trees.controller import OPPOSING_AIRCRAFT, TreeController
from redair.behavior_trees.leaves import Check, For, Pursue, Situation
from redair.behavior_trees.raider import BREAK_OFF, attack, break_off
from redair.sim.controller import Preference
from redair.sim.kernel import Bools, Floats

FEINT = Preference("feint_km", 10, 60, 30, "feint late", "feint early")
SPREAD = Preference("spread_deg", 0, 70, 45, "close together", "wide apart")
COMMIT = Preference("commit_km", 5, 100, 30, "hold station", "commit early")
LEASH = Preference("leash_km", 10, 200, 50, "stay near", "chase far")
_FEINT_S, _FEINT_DEG, _COMMITTED_S = 40, 80, 90
_CONVERGE_M, _SPREAD_OVER_M = 8e3, 25e3
_STATION_M = 5e3


def _guarded(name: str, guard: Behaviour, *steps: Behaviour) -> Behaviour:
    """Once the guard has passed, the steps run to their end. Then it fails, so that the next tactic is ticked."""
    return Sequence(name, memory=True, children=[guard, *steps[:-1], Inverter("then give way", steps[-1])])


def feint() -> TreeController:
    def seen_coming(situation: Situation) -> Bools:
        return situation.opponent.range_m <= 1000 * situation.preference(FEINT.name)

    swerve = Pursue(
        "feint", lambda situation: situation.goal.uid, lambda situation: _FEINT_DEG * situation.side_of_team
    )
    feinting = _guarded(
        "draw a defender off",
        Check("defender coming?", seen_coming),
        For(_FEINT_S, swerve),
        For(_COMMITTED_S, attack()),
    )
    return TreeController(
        Selector("raid", memory=False, children=[break_off(), feinting, attack()]),
        "Tree: a raider that swerves aside as a defender nears, then turns back in",
        preferences=[BREAK_OFF, FEINT],
    )


def pincer() -> TreeController:
    def flank_deg(situation: Situation) -> Floats:
        far: Floats = np.clip((situation.goal.range_m - _CONVERGE_M) / _SPREAD_OVER_M, 0, 1)
        return situation.preference(SPREAD.name) * situation.side_of_team * far

    flanking = Sequence(
        "go round",
        memory=False,
        children=[
            Check("still far out?", lambda situation: situation.goal.range_m > _CONVERGE_M),
            Pursue("flank", lambda situation: situation.goal.uid, flank_deg),
        ],
    )
    return TreeController(
        Selector("raid", memory=False, children=[break_off(), flanking, attack()]),
        "Tree: raiders that split left and right, and converge on their assets from both sides",
        preferences=[BREAK_OFF, SPREAD],
    )


def patrol() -> TreeController:
    def strayed(situation: Situation) -> Bools:
        return situation.home.range_m > 1000 * situation.preference(LEASH.name)

    def in_reach(situation: Situation) -> Bools:
        return situation.opponent.range_m <= 1000 * situation.preference(COMMIT.name)

    returning = Selector(
        "get back",
        memory=False,
        children=[
            Check("on station?", lambda situation: situation.home.range_m <= _STATION_M),
            Pursue("return", lambda situation: situation.home.uid),
        ],
    )
    committing = Sequence(
        "commit",
        memory=False,
        children=[Check("opponent in reach?", in_reach), Pursue("intercept", lambda situation: situation.opponent.uid)],
    )
    tactics = [
        _guarded("stay on the leash", Check("too far from home?", strayed), returning),
        committing,
        Pursue("patrol", lambda situation: situation.home.uid),
    ]
    return TreeController(
        Selector("guard home", memory=False, children=tactics),
        "Tree: orbits its home, commits on an opponent that comes near, and returns when drawn too far",
        preferences=[COMMIT, LEASH],
        needs=["a home"],
        sees=[OPPOSING_AIRCRAFT],
    )
