"""The raiders' side of a contested defense: what they see, how they may fly, and the difficulty dial."""

import math

import numpy as np

from redair.envs.grid_observer import squash
from redair.envs.missions import Attack
from redair.envs.parts import Actions, Choice, Observations, Observer
from redair.sim.autopilot import Steering
from redair.sim.controller import MemoryLayout, Notice, Preference, Profile, Relation, Sight, Team
from redair.sim.kernel import Floats, Ints, Records, distance, kernel, opposed, sine_and_cosine
from redair.sim.scenarios.contested import INTERCEPT_M
from redair.sim.scene import Scene, contact, survey
from redair.sim.world import Kind, World

DIFFICULTY = Preference("difficulty", 0.0, 1.0, 1.0, "novice", "expert")
OFFSETS_RAD = np.radians([0, -25, 25, -50, 50, -80, 80, -120, 120, 180])
"""From the bearing of the chosen asset."""
_SLOWEST_REACTION_S, _WIDEST_STAGGER_S, _EARLIEST_BREAK_M, _LONGEST_BREAK_S = 12.0, 25.0, 13e3, 96.0
_DEFENDERS, _OWN_NUMBERS, _DEFENDER_NUMBERS = 3, 7, 10
RAID_NUMBERS = _OWN_NUMBERS + _DEFENDERS * _DEFENDER_NUMBERS
_TACTIC = np.dtype(
    [
        ("asset", "i8"),
        ("offset_rad", "f8"),
        ("reacts_s", "f8"),
        ("starts_s", "f8"),
        ("returns_s", "f8"),
        ("joined", "?"),
    ],
    align=True,
)
_ATTACK, _GO, _WAIT, _FEINT, _DRAG, _BREAK = range(1, 7)


class Raid(Attack):
    """Get some raider to an opposing asset, without a defender coming within 5 km.

    Below full difficulty a raider reacts later, feints less widely, lets those before it go in alone, and breaks off
    when a defender nears any of its team.
    """

    def profile(self, summary: str, decision_period_s: float) -> Profile:
        return Profile(
            summary,
            (DIFFICULTY,),
            (self.need,),
            decision_period_s,
            (Sight(Kind.ASSET, Relation.OPPOSING), Sight(Kind.AIRCRAFT, Relation.OPPOSING)),
            activities=("", "attack", "go to goal", "wait", "feint", "drag", "break off"),
            notices=(Notice("no_target", f"Holding its track: it needs {self.need}."),),
        )

    def memory(self) -> MemoryLayout:
        return {**super().memory(), "tactic": _TACTIC}

    def survey(self, world: World, team: Team) -> Scene:
        return survey(world, team.members, self.target_kind).widened(int(self.targets[1]))

    def direct(self, world: World, team: Team, scene: Scene, period_s: float) -> None:
        memory, defenders_m = team.memory, contact(world, team.members, otherwise=Kind.AIRCRAFT).range_m
        _temper(
            world.entities,
            world.time_s,
            team.members,
            scene.targets,
            team.preferences,
            defenders_m,
            memory["tactic"],
            memory["intent"],
        )


@kernel
def _temper(
    entities: Records,
    time_s: Floats,
    members: Ints,
    targets: Ints,
    dials: Floats,
    defenders_m: Floats,
    tactics: Records,
    intents: Records,
) -> None:
    for row in range(members.shape[0]):
        rank = 0
        for member in range(members.shape[1]):
            raider, tactic, intent = entities[row, members[row, member]], tactics[row, member], intents[row, member]
            ease, there = 1 - dials[row, member, 0], False
            if not tactic.joined or raider.team == 0:
                tactic.joined, tactic.asset = raider.team != 0, 0
                tactic.starts_s = tactic.returns_s = time_s[row]
            for slot in targets[row]:
                there = there or (slot >= 0 and entities[row, slot].uid == tactic.asset)
            if not there or time_s[row] >= tactic.reacts_s + ease * _SLOWEST_REACTION_S:
                tactic.asset, tactic.offset_rad, tactic.reacts_s = intent.target, intent.offset_rad, time_s[row]
            widest = math.pi * (1 - 0.7 * ease)
            intent.target, intent.offset_rad = tactic.asset, min(max(tactic.offset_rad, -widest), widest)
            off = abs(intent.offset_rad)
            intent.activity, intent.notices = _ATTACK if off < 0.5 else _FEINT if off < 1.6 else _DRAG, 0
            timidity = ease**1.3  # The first kilometres count for most.
            if ease > 0 and defenders_m[row].min() < INTERCEPT_M + timidity * _EARLIEST_BREAK_M:
                tactic.returns_s = time_s[row] + timidity * _LONGEST_BREAK_S
            if time_s[row] < tactic.returns_s:
                intent.offset_rad, intent.activity = math.pi, _BREAK
            elif time_s[row] < tactic.starts_s + ease * rank * _WIDEST_STAGGER_S:
                intent.steering, intent.activity, intent.turn_rate_radps = Steering.FREE, _WAIT, 0.0
                intent.track_rad = raider.track_rad + 2.5
            rank += raider.team != 0


class RaidObserver(Observer):
    """(rows, raiders, assets, numbers), measured from the line to the asset. The three nearest defenders follow."""

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        return observe_raid(world.entities, team.members, scene.targets)


def observe_raid(entities: Records, raiders: Ints, assets: Ints) -> Observations:
    grid = np.zeros((*raiders.shape, assets.shape[1], RAID_NUMBERS), np.float32)
    _observe(entities, np.ascontiguousarray(raiders), np.ascontiguousarray(assets), grid)
    return grid


@kernel
def _observe(entities: Records, members: Ints, assets: Ints, grid: Floats) -> None:
    ranges = np.empty(entities.shape[1])
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            raider = entities[row, members[row, member]]
            if raider.kind == Kind.NONE or raider.team == 0:
                continue
            for slot in range(entities.shape[1]):
                other = entities[row, slot]
                ranges[slot] = (
                    distance(raider, other) if other.kind == Kind.AIRCRAFT and opposed(raider, other) else np.inf
                )
            nearest, (sine, cosine) = (
                np.argsort(ranges, kind="mergesort")[:_DEFENDERS],
                sine_and_cosine(raider.track_rad),
            )
            for column in range(assets.shape[1]):
                if assets[row, column] < 0:
                    continue
                asset, cell = entities[row, assets[row, column]], grid[row, member, column]
                range_m = distance(raider, asset) + 1
                east, north = (asset.east_m - raider.east_m) / range_m, (asset.north_m - raider.north_m) / range_m
                cell[0], cell[1], cell[2] = 1, squash(range_m / 30e3) - 1, 10e3 / (10e3 + range_m)
                cell[3], cell[4] = sine * east + cosine * north, sine * north - cosine * east
                cell[5], cell[6] = 2.0, min((raider.speed_mps - 250) / 100, 2.0)
                for place in range(len(nearest)):
                    apart_m, defender = ranges[nearest[place]] + 1, entities[row, nearest[place]]
                    if apart_m == np.inf:
                        break
                    to_east, to_north = defender.east_m - raider.east_m, defender.north_m - raider.north_m
                    along, across = to_east * east + to_north * north, to_east * north - to_north * east
                    its_sine, its_cosine = sine_and_cosine(defender.track_rad)
                    rival_m = 1e5
                    for slot in members[row]:
                        if slot != members[row, member] and entities[row, slot].team != 0:
                            rival_m = min(rival_m, distance(entities[row, slot], defender))
                    lead = squash((distance(defender, asset) - range_m) / 10e3)
                    seen = cell[_OWN_NUMBERS + place * _DEFENDER_NUMBERS :]
                    seen[0], seen[1], seen[2] = 16e3 / (3e3 + apart_m), along / apart_m, across / apart_m
                    seen[3], seen[4] = squash(along / 20e3), squash(across / 10e3)
                    seen[5], seen[6] = its_sine * east + its_cosine * north, its_sine * north - its_cosine * east
                    seen[7] = -(its_sine * to_east + its_cosine * to_north) / apart_m
                    seen[8], seen[9] = lead, 0.5 * squash((rival_m - apart_m) / 10e3)
                    seen[0], cell[5] = min(seen[0], 2.5), min(cell[5], lead)


class Approach(Actions):
    """Asset × 10 + angle: which asset to go for, and how far off its bearing to fly."""

    def space(self, scene: Scene) -> Choice:
        return Choice(scene.targets.shape[1] * len(OFFSETS_RAD))

    def decode(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        columns, angles = np.divmod(np.asarray(actions, np.int64), len(OFFSETS_RAD))
        slots, intents = np.take_along_axis(scene.targets, columns, axis=1), team.memory["intent"]
        intents["steering"], intents["offset_rad"] = Steering.PURSUE.value, OFFSETS_RAD[angles]
        intents["target"] = np.where(slots >= 0, world.at("uid", slots), 0)
