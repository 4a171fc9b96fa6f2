"""The thesis's rewards, and the ones that the shipped air-traffic policies learn from."""

import numpy as np
from pydantic import Field

from redair.envs.parts import Reward
from redair.envs.rewards import expect
from redair.sim.controller import Team
from redair.sim.kernel import Floats
from redair.sim.scenarios.formations import Formation
from redair.sim.scenarios.scenario import Scenario
from redair.sim.scenarios.timed import TimedArrival
from redair.sim.scenarios.traffic import Traffic
from redair.sim.traffic.airliner import NM
from redair.sim.world import Kind, World


def _off_deg(world: World, scenario: Traffic) -> Floats:
    """(rows, aircraft): how far each nose is from the first fix, which is at the origin."""
    aircraft = world.entities[:, : scenario.count]
    off_rad = np.arctan2(-aircraft["east_m"], -aircraft["north_m"]) - aircraft["track_rad"]
    off_deg: Floats = np.degrees(np.abs((off_rad + np.pi) % (2 * np.pi) - np.pi))
    return off_deg


class ThesisTiming(Reward):
    """Equation A-1, for each tick: (5 − 0.3·d) + (10 − 0.2·|t|) − 0.07·|Δψ|, in NM, seconds and degrees."""

    def _terms(self, world: World, scenario: Scenario) -> tuple[Floats, Floats, Floats]:
        timed = expect(scenario, TimedArrival)
        range_nm = timed.to_go_m(world) / NM + timed.reach_nm
        return range_nm, 10 - 0.2 * np.abs(timed.slack_s(world))[:, None], -0.07 * _off_deg(world, timed)

    def rate(self, world: World, team: Team, scenario: Scenario) -> Floats:
        range_nm, timing, heading = self._terms(world, scenario)
        return (5 - 0.3 * range_nm + timing + heading)[:, :, None] / scenario.tick_s


class ThesisDuellingTiming(ThesisTiming):
    """Equation 7, with its lost terms restored: (3 − 0.22·d) + t_rew + dt_rew − 0.07·|Δψ|.

    t_rew is −100 when the episode ends for being too late. dt_rew is 1 when |t| shrinks, and otherwise −1.
    """

    def rate(self, world: World, team: Team, scenario: Scenario) -> Floats:
        range_nm, timing, heading = self._terms(world, scenario)
        timed = expect(scenario, TimedArrival)
        given_up = timed.finished(world, team.members) & ~timed.landed(world)
        timing = np.where(given_up, -100, timing)
        return (3 - 0.22 * range_nm + timing + heading)[:, :, None] / scenario.tick_s

    def potential(self, world: World, team: Team, scenario: Scenario) -> Floats:
        return np.abs(expect(scenario, TimedArrival).slack_s(world))[:, None, None]

    def gain(self, before: Floats, after: Floats) -> Floats:
        return np.where(after < before, 1.0, -1.0)


class _Smooth(Reward):
    """Turning costs a little, or a policy learns to weave."""

    turning: float = Field(default=0.1, ge=0)
    """For each radian."""

    def _with_tracks(self, potential: Floats, world: World, team: Team) -> Floats:
        return np.stack([potential, world.at("track_rad", team.members)], axis=2)

    def gain(self, before: Floats, after: Floats) -> Floats:
        change = after - before
        gain: Floats = change[:, :, :1] - self.turning * np.abs((change[:, :, 1:] + np.pi) % (2 * np.pi) - np.pi)
        return gain


class Punctual(_Smooth):
    """Less the logarithm of the time still to lose, each second. Lateness counts more: it cannot be undone.

    Landing pays for its error as if that had lasted 100 s, or landing early would end the penalty.
    """

    linear: float = Field(default=0, ge=0)
    """Added to the logarithm for each second to lose. Near the fix, the logarithm alone does not pay for an orbit."""
    speed_mps: float = Field(default=0, ge=0)
    """The speed that the time to lose is reckoned at. 0: the present one."""

    def _penalty(self, world: World, scenario: Scenario) -> Floats:
        slack_s = expect(scenario, TimedArrival).slack_s(world, self.speed_mps)
        error = np.log1p(np.maximum(slack_s, -4 * slack_s)) + np.clip(-slack_s, 0, 4)
        penalty: Floats = 0.02 * (error + self.linear * np.maximum(slack_s, 0))
        return penalty[:, None]

    def rate(self, world: World, team: Team, scenario: Scenario) -> Floats:
        return -self._penalty(world, scenario)[:, :, None]

    def potential(self, world: World, team: Team, scenario: Scenario) -> Floats:
        gone = world.at("kind", team.members) == Kind.NONE.value
        return self._with_tracks(-100 * self._penalty(world, scenario) * gone, world, team)


class LandingError(Reward):
    """At the fix, less the error in time, over 10 s. The thesis gives route selection no reward."""

    def potential(self, world: World, team: Team, scenario: Scenario) -> Floats:
        timed = expect(scenario, TimedArrival)
        return (-0.1 * np.abs(timed.slack_s(world))[:, None] * timed.landed(world))[:, :, None]


class ThesisSequencing(Reward):
    """Table VII: 10 for landing, −5 for losing separation, and −0.05 for each 15 s."""

    shaped: bool = True
    """Also 0.2 − 0.4·|Δψ| / 180° for each 15 s."""

    def potential(self, world: World, team: Team, scenario: Scenario) -> Floats:
        formation = expect(scenario, Formation)
        return (10.0 * formation.landed(world) - 5.0 * formation.too_near(world))[:, :, None]

    def rate(self, world: World, team: Team, scenario: Scenario) -> Floats:
        shaping = (0.2 - 0.4 * _off_deg(world, expect(scenario, Formation)) / 180) * self.shaped
        return (shaping - 0.05)[:, :, None] / 15


class Loss(Reward):
    """Section 4-1: −1 for each aircraft that loses separation, and nothing else."""

    def potential(self, world: World, team: Team, scenario: Scenario) -> Floats:
        return -1.0 * expect(scenario, Formation).too_near(world)[:, :, None]


class Spacing(_Smooth):
    """Progress less time, in NM, which is 0 for a direct flight. Less a penalty from just outside the minimum."""

    margin_nm: float = Field(default=0.6, gt=0)
    penalty: float = Field(default=0.2, ge=0)
    """Each second, at the minimum. Inside it there is as much again, and more with depth."""
    at_fix: float = Field(default=0, ge=0)
    """How many more times it counts at the fix. A loss there is brief, since landing ends it."""

    def potential(self, world: World, team: Team, scenario: Scenario) -> Floats:
        return self._with_tracks(-np.maximum(expect(scenario, Formation).to_go_m(world), 0) / NM, world, team)

    def rate(self, world: World, team: Team, scenario: Scenario) -> Floats:
        formation = expect(scenario, Formation)
        depth = np.maximum(1 + (formation.separation_nm - formation.nearest_m(world) / NM) / self.margin_nm, 0)
        penalty: Floats = self.penalty * (np.minimum(depth, np.sqrt(depth)) + (depth > 1))
        penalty *= 1 + self.at_fix * np.exp(-np.maximum(formation.to_go_m(world), 0) / (2 * NM))
        flown: Floats = world.at("speed_mps", team.members) / NM * np.where(formation.landed(world), 0.5, 1)
        return -(flown + penalty)[:, :, None]
