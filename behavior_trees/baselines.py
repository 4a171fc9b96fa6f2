"""The scripted teams that learned ones are scored against."""

from collections.abc import Callable
from functools import partial

import numpy as np
from py_trees.composites import Selector
from scipy.optimize import linear_sum_assignment

from redair.behavior_trees.controller import TreeController
from redair.behavior_trees.leaves import Pursue, Situation
from redair.sim.controller import Relation, Sight
from redair.sim.kernel import Ints
from redair.sim.scene import contact, survey
from redair.sim.world import Kind

REMATCH_PERIOD_S = 10.0
_MATCH = np.dtype([("due_s", "f8"), ("cue", "i8"), ("target", "i8")])
_WORDS = {Kind.AIRCRAFT: ("intercept", "aircraft"), Kind.ASSET: ("attack", "asset")}


def _ordered_goal(situation: Situation) -> Ints:
    return contact(situation.world, situation.team.members, situation.own("goal")).uid


def _same_number(kind: Kind, situation: Situation) -> Ints:
    targets = survey(situation.world, situation.team.members, kind).targets
    counts = (targets >= 0).sum(axis=1, keepdims=True)
    packed = np.take_along_axis(targets, np.argsort(targets < 0, axis=1, kind="stable"), axis=1)
    slots = np.take_along_axis(packed, np.arange(situation.team.members.shape[1]) % np.maximum(counts, 1), 1)
    return np.where(slots >= 0, situation.world.at("uid", slots), 0)


def _matched(kind: Kind, situation: Situation) -> Ints:
    """The matching of least summed distance. Aircraft left over take their nearest target."""
    world, match = situation.world, situation.team.memory["match"]
    scene = survey(world, situation.team.members, kind)
    now_s, cue = world.time_s[:, None], scene.cue[:, None]
    for row in np.flatnonzero(((match["due_s"] <= now_s + 1e-6) | (match["cue"] != cue)).any(axis=1)):
        match["due_s"][row], match["cue"][row] = now_s[row] + REMATCH_PERIOD_S, cue[row]
        match["target"][row] = 0
        places = np.flatnonzero(scene.friends[row] >= 0)
        friends = world.entities[row, scene.friends[row, places]]
        targets = world.entities[row, scene.targets[row][scene.targets[row] >= 0]]
        if len(targets):
            ranges = np.hypot(*(friends[axis][:, None] - targets[axis] for axis in ("east_m", "north_m")))
            choices = ranges.argmin(axis=1)
            matched, columns = linear_sum_assignment(ranges)
            choices[matched] = columns
            ours = places < match.shape[1]
            match["target"][row, places[ours]] = targets["uid"][choices[ours]]
    uids: Ints = match["target"]
    return uids


def _baseline(kind: Kind, pick: Callable[[Kind, Situation], Ints], summary: str, period_s: float) -> TreeController:
    activity, target = _WORDS[kind]
    leaves = [Pursue("go to goal", _ordered_goal), Pursue(activity, partial(pick, kind))]
    return TreeController(
        Selector("cover", memory=False, children=leaves),
        summary.format(f"opposing {target}"),
        needs=[f"an opposing {target}"],
        sees=[Sight(kind, Relation.OPPOSING), Sight(Kind.AIRCRAFT, Relation.UNTEAMED_FRIEND)],
        goes_home=False,
        decision_period_s=period_s,
        memory={"match": _MATCH} if period_s else None,
    )


def fixed(kind: Kind) -> TreeController:
    return _baseline(kind, _same_number, "Baseline: aircraft i pursues {} i, in order of id", 0.0)


def rematching(kind: Kind) -> TreeController:
    return _baseline(kind, _matched, "Baseline: an {} each, matched by distance every 10 s", REMATCH_PERIOD_S)
