"""A stand-in for trainees who defend assets: one script, with a delay and a rate of mistakes."""

import math

import numpy as np

from redair.sim import autopilot
from redair.sim.autopilot import Steering
from redair.sim.controller import MemoryLayout, Notice, Preference, Profile, Relation, Sight, Team
from redair.sim.kernel import Floats, Ints, Records, bearing, distance, inlined, kernel, opposed
from redair.sim.scene import survey
from redair.sim.world import Kind, World

DELAY = Preference("delay_s", 0, 60, 0, "quick", "slow")
MISTAKES = Preference("mistakes", 0, 1, 0, "none", "many")
_LAPSE_S, _STAYS_WITHIN = 20.0, 0.55
"""A defender goes no farther out than this share of the way from an asset to its raider, until they are near."""


class Trainee:
    """Each defender takes one of the raiders nearest to an asset, stands in its way, and cuts it off.

    It looks again only after its delay. A mistake is 20 s on a wrong track.
    """

    profile = Profile(
        "Script: a simulated trainee who defends assets, with delays and mistakes",
        (DELAY, MISTAKES),
        ("an opposing aircraft", "assets to guard"),
        sees=(Sight(Kind.AIRCRAFT, Relation.OPPOSING), Sight(Kind.ASSET, Relation.ANY)),
        activities=("", "intercept", "lapse"),
        notices=(Notice("no_target", "Holding its track: it needs an opposing aircraft."),),
    )
    memory: MemoryLayout = {**autopilot.MEMORY, "looks_s": np.dtype(float)}  # noqa: RUF012

    def command(self, world: World, team: Team) -> Records:
        raiders, memory = survey(world, team.members, Kind.AIRCRAFT).targets, team.memory
        _defend(
            world.entities,
            world.time_s,
            world.episodes,
            team.members,
            raiders,
            team.preferences,
            memory["looks_s"],
            memory["intent"],
        )
        return autopilot.steer(world, team)


@inlined
def _chance(episode: int, member: int, period: int) -> float:
    """From 0 to 1, and the same for the same arguments, so that a replay makes the same mistakes."""
    return (math.sin(episode % 100_003 * 12.9898 + member * 78.233 + period * 37.719) * 43758.5453) % 1


@kernel
def _defend(
    entities: Records,
    time_s: Floats,
    episodes: Ints,
    members: Ints,
    raiders: Ints,
    flaws: Floats,
    looks_s: Floats,
    intents: Records,
) -> None:
    costs, assets = np.empty((members.shape[1], raiders.shape[1])), np.empty(raiders.shape[1], np.int64)
    for row in range(members.shape[0]):
        costs[:] = np.inf
        for column in range(raiders.shape[1]):
            raider, run_m, assets[column] = entities[row, raiders[row, column]], 1e6, raiders[row, column]
            for slot in range(entities.shape[1] if raiders[row, column] >= 0 else 0):
                asset = entities[row, slot]
                if asset.kind == Kind.ASSET and opposed(raider, asset) and distance(raider, asset) < run_m:
                    run_m, assets[column] = distance(raider, asset), slot
            for member in range(members.shape[1] if raiders[row, column] >= 0 else 0):
                costs[member, column] = 1.5 * run_m + distance(entities[row, members[row, member]], raider)
        for _ in range(members.shape[1]):
            member, column = divmod(int(costs.argmin()), costs.shape[1])
            if costs[member, column] == np.inf:
                break
            costs[:, column] += 1e7
            costs[member] = np.inf
            defender, raider = entities[row, members[row, member]], entities[row, raiders[row, column]]
            intent, asset, period = intents[row, member], entities[row, assets[column]], int(time_s[row] // _LAPSE_S)
            if time_s[row] < looks_s[row, member] and intent.steering != Steering.IDLE:
                continue
            looks_s[row, member], sight = time_s[row] + flaws[row, member, 0], bearing(defender, raider)
            crossing = raider.speed_mps * math.sin(raider.track_rad - sight) / max(defender.speed_mps, 50.0)
            intent.steering, intent.target, intent.activity = Steering.FREE, raider.uid, 1
            intent.track_rad = sight + math.asin(min(max(crossing, -0.95), 0.95))
            if distance(defender, raider) > 12e3:
                east = asset.east_m + _STAYS_WITHIN * (raider.east_m - asset.east_m) - defender.east_m
                intent.track_rad = math.atan2(
                    east, asset.north_m + _STAYS_WITHIN * (raider.north_m - asset.north_m) - defender.north_m
                )
            if _chance(episodes[row], member, period) < flaws[row, member, 1]:
                intent.track_rad, intent.activity = sight + math.tau * _chance(episodes[row], member + 99, period), 2
