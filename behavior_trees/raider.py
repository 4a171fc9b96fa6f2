"""The attackers of the coordinated defense: attack, turn for home when met, and attack again."""

from py_trees.behaviour import Behaviour
from py_trees.composites import Selector, Sequence
from py_trees.decorators import Inverter

from redair.behavior_trees.controller import TreeController
from redair.behavior_trees.leaves import Check, Pursue, Situation, reached
from redair.sim.controller import Preference
from redair.sim.kernel import Bools

BREAK_OFF = Preference("break_off_km", 1, 30, 5, "press on", "turn away early")
RAID_REACH_M = 3000.0


def met(situation: Situation) -> Bools:
    return situation.opponent.range_m <= 1000 * situation.preference(BREAK_OFF.name)


def at_target(situation: Situation) -> Bools:
    return reached(situation.goal, RAID_REACH_M)


def safe_at_home(situation: Situation) -> Bools:
    return reached(situation.home, RAID_REACH_M) & ~met(situation)


def break_off() -> Behaviour:
    """Runs from the moment of turning away until safe at home, and fails at all other times."""
    return Sequence(
        "break off",
        memory=True,
        children=[
            Check("met, or at the target?", lambda situation: met(situation) | at_target(situation)),
            Inverter(
                "until",
                Selector(
                    "get home",
                    memory=False,
                    children=[
                        Check("safe at home?", safe_at_home),
                        Pursue("retreat", lambda situation: situation.home.uid),
                    ],
                ),
            ),
        ],
    )


def attack() -> Pursue:
    return Pursue("attack", lambda situation: situation.goal.uid)


def raider() -> TreeController:
    return TreeController(
        Selector("raid", memory=False, children=[break_off(), attack()]),
        "Tree: attacks an asset, turns for home when met or on reaching it, and attacks again",
        preferences=[BREAK_OFF],
    )
