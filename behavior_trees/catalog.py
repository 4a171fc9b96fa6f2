"""Trees by the names that they are served under."""

from collections.abc import Callable
from functools import partial

from redair.behavior_trees.baselines import fixed, rematching
from redair.behavior_trees.raider import raider
from redair.behavior_trees.tactics import feint, patrol, pincer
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
    },
)
