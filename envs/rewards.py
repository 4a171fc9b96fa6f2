"""The paper's rewards, and the shaped forms that the shipped policies learn from."""

from typing import TypeVar

import numpy as np

from redair.envs.parts import Reward
from redair.sim.controller import Team
from redair.sim.errors import InputError
from redair.sim.kernel import Floats
from redair.sim.measures import cover_km, exposure_rates
from redair.sim.scenarios.contested import ContestedDefense, ContestedRaid
from redair.sim.scenarios.coordinated import Coordinated
from redair.sim.scenarios.risk import RiskAwareAttack
from redair.sim.scenarios.scenario import Scenario
from redair.sim.world import World

_Expected = TypeVar("_Expected", bound=Scenario)


def expect(scenario: Scenario, kind: type[_Expected]) -> _Expected:
    if not isinstance(scenario, kind):
        raise InputError(f"this reward is not defined for the scenario {scenario.name}")
    return scenario


class Cover(Reward):
    """Equations 4 and 5: less each target's distance from the nearest aircraft, in km."""

    def rate(self, world: World, team: Team, scenario: Scenario) -> Floats:
        return -cover_km(world, expect(scenario, Coordinated))[:, None]


class Closing(Reward):
    """The change in those distances. Discounted, it ranks policies as they do, and shows an action's effect."""

    def potential(self, world: World, team: Team, scenario: Scenario) -> Floats:
        return -cover_km(world, expect(scenario, Coordinated))[:, None]


class Risk(Reward):
    """Equation 6: progress in km, time and exposure.

    The weights are [1, θ, 1 − θ]. The paper prints θ − 1, which would pay for entering the threat.
    """

    def potential(self, world: World, team: Team, scenario: Scenario) -> Floats:
        potential = np.zeros((len(world.time_s), 1, 3))
        potential[:, 0, 0] = np.maximum(expect(scenario, RiskAwareAttack).to_go_m(world), 0) / -1000
        return potential

    def rate(self, world: World, team: Team, scenario: Scenario) -> Floats:
        rate = np.zeros((len(world.time_s), 1, 3))
        rate[:, 0, 1], rate[:, 0, 2] = -0.5, -exposure_rates(world, 1)[:, 0]
        return rate

    def weights(self, world: World, team: Team) -> Floats:
        theta = team.preferences[:, :, 0]
        return np.stack([np.ones_like(theta), theta, 1 - theta], axis=-1)


class Excess(Risk):
    """The same routes, valued as the detour in km that would cost as much: 0 for a clear, straight flight."""

    def weights(self, world: World, team: Team) -> Floats:
        theta, speed_kmps = team.preferences[:, :, 0], world.at("speed_mps", team.members) / 1000
        return np.stack([np.ones_like(theta), 2 * speed_kmps, 2 * speed_kmps * (1 - theta) / theta], axis=-1)


class Leaks(Reward):
    """1 to the raiders for each leak, and as much from the defenders."""

    def potential(self, world: World, team: Team, scenario: Scenario) -> Floats:
        """For each raider, 0 while it is on its team. Otherwise 2 inside an asset's circle and 1 outside, signed."""
        contested = expect(scenario, ContestedDefense)
        sent_home = world.entities["team"][:, contested.aircraft : contested.aircraft + contested.targets] == 0
        sign = 1.0 if isinstance(scenario, ContestedRaid) else -1.0
        return np.asarray(sign * sent_home * (1 + (contested.to_leak_m(world) <= 0)))[:, None]

    def gain(self, before: Floats, after: Floats) -> Floats:
        return np.where(before == 0, after - np.sign(after), 0.0)
