"""Trees by the names that they are served under."""

from collections.abc import Callable
from functools import partial

from redair.behavior_trees import traffic_scripts
from redair.behavior_trees.baselines import fixed, rematching
from redair.behavior_trees.controller import TreeController
from redair.behavior_trees.raider import raider
from redair.behavior_trees.tactics import feint, patrol, pincer
from redair.behavior_trees.trainee import Trainee
from redair.sim.controller import Controller
from redair.sim.registry import Registry
from redair.sim.world import Kind

TREES: Registry[Callable[[], Controller]] = Registry(
    "tree",
    "redair.trees",
    {
        "raider-tree": raider,
        "feint-tree": feint,
        "pincer-tree": pincer,
        "patrol-tree": patrol,
        "defense-fixed": partial(fixed, Kind.AIRCRAFT),
        "defense-rematching": partial(rematching, Kind.AIRCRAFT),
        "attack-fixed": partial(fixed, Kind.ASSET),
        "attack-rematching": partial(rematching, Kind.ASSET),
        "defense-trainee": Trainee,
        "timed-dogleg": traffic_scripts.dogleg,
        "sequencing-direct": traffic_scripts.direct,
        "arrivals-first-come": traffic_scripts.first_come,
        "arrivals-point-merge": traffic_scripts.point_merge,
    },
)


def find_tree(name: str) -> Controller:
    if isinstance(controller := TREES[name](), TreeController):
        controller.name = name
    return controller
