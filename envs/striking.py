"""A team that picks its targets, over the risk-aware pilot that flies to them."""

from dataclasses import replace

import numpy as np

from redair.envs.actions import DETOURS_RAD
from redair.envs.missions import Route
from redair.envs.parts import Actions, Box, Observations, Observer
from redair.envs.threat_observer import ThreatObserver
from redair.sim.controller import Team
from redair.sim.kernel import Floats, Ints, Records, bearing, kernel, slot_of
from redair.sim.scene import Scene, survey
from redair.sim.world import Kind, World

_LOYALTY = 1.0
"""Added to the score of the target that an aircraft already has, so that a near tie does not make it dither."""


class Strike(Route):
    """Each aircraft flies to a different target. One with a goal keeps to it, and so does one that has arrived."""

    def survey(self, world: World, team: Team) -> Scene:
        scene = survey(world, team.members, self.target_kind)
        _fill_goals(world.entities, team.memory["intent"]["reached"], scene.goals)
        return scene

    def direct(self, world: World, team: Team, scene: Scene, period_s: float) -> None:
        goals = scene.goals.copy()
        _fill_goals(world.entities, team.memory["chosen"], goals)
        super().direct(world, team, replace(scene, goals=goals), period_s)


@kernel
def _fill_goals(entities: Records, uids: Ints, goals: Ints) -> None:
    for row in range(goals.shape[0]):
        for member in range(goals.shape[1]):
            slot = slot_of(entities, row, uids[row, member])
            if goals[row, member] < 0 and slot >= 0 and entities[row, slot].kind == Kind.ASSET:
                goals[row, member] = slot


class PairObserver(Observer):
    """(rows, members, targets, numbers): 1 where both are free, θ, then what `threats_v0` sees on the way there.

    Every cell of an aircraft with a goal shows the way to that goal.
    """

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        bound, columns = scene.goals >= 0, scene.targets.shape[1]
        goals = np.where(bound[:, :, None], scene.goals[:, :, None], scene.targets[:, None])
        pairs = Team(team.members.repeat(columns, axis=1), team.preferences.repeat(columns, axis=1), {})
        seen = ThreatObserver().observe(world, pairs, replace(scene, goals=goals.reshape(len(goals), -1)))
        open_ = (scene.targets >= 0) & ~(scene.goals[:, :, None] == scene.targets[:, None]).any(axis=1)
        grid = np.empty((*goals.shape, 2 + seen.shape[-1]), np.float32)
        grid[..., 0] = (~bound & (scene.friends[:, : bound.shape[1]] >= 0))[:, :, None] & open_[:, None]
        grid[..., 1], grid[..., 2:] = team.preferences[:, :, :1], seen.reshape(*goals.shape, -1)
        return grid


class Allot(Actions):
    """For each target, a score and then the pilot's value of each detour. Pairs are taken best first, one each."""

    def space(self, scene: Scene) -> Box:
        return Box(scene.targets.shape[1] * (1 + len(DETOURS_RAD)))

    def decode(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        cells = actions.reshape(*team.members.shape, scene.targets.shape[1], -1)
        detours_rad, memory = DETOURS_RAD[cells[..., 1:].argmax(axis=-1)], team.memory
        scores = cells[..., 0].astype(float)
        _allot(
            world.entities,
            team.members,
            scene.targets,
            scene.goals,
            scores,
            detours_rad,
            memory["chosen"],
            memory["intent"],
        )


@kernel
def _allot(
    entities: Records,
    members: Ints,
    targets: Ints,
    goals: Ints,
    scores: Floats,
    detours_rad: Floats,
    chosen: Ints,
    intents: Records,
) -> None:
    columns = targets.shape[1]
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            aircraft, goal = entities[row, members[row, member]], goals[row, member]
            for column in range(columns):
                scores[row, member, column] += _LOYALTY * (
                    entities[row, targets[row, column]].uid == chosen[row, member]
                )
                if goal >= 0 or targets[row, column] < 0 or aircraft.kind == Kind.NONE:
                    scores[row, member, column] = -np.inf
            if goal >= 0:
                intents[row, member].track_rad = bearing(aircraft, entities[row, goal]) + detours_rad[row, member, 0]
            chosen[row, member] = 0
        while scores[row].max() > -np.inf:
            member, column = divmod(scores[row].argmax(), columns)
            aircraft, target = entities[row, members[row, member]], entities[row, targets[row, column]]
            chosen[row, member] = target.uid
            intents[row, member].track_rad = bearing(aircraft, target) + detours_rad[row, member, column]
            scores[row, :, column] -= 1e6  # It is shared only once every target is taken.
            scores[row, member] = -np.inf
