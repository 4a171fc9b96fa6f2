"""A batch of worlds that a learner steps one decision at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Annotated, Protocol, cast

import numpy as np
from pydantic import Field

from redair.behavior_trees.catalog import find_tree
from redair.envs.parts import Box, Choice, Observations, Reward
from redair.envs.pilot import Pilot
from redair.sim.builtin import BuiltinSimulator
from redair.sim.controller import Controller, Team
from redair.sim.kernel import Bools, Floats, Ints
from redair.sim.scenarios.scenario import Scenario
from redair.sim.settings import Settings, Span, within


@dataclass(slots=True)
class Step:
    observations: Observations
    rewards: Floats
    """(rows, members or 1, components)"""
    weights: Floats | float
    """Broadcasts against `rewards`. The weighted components sum to the scalar reward."""
    terminated: Bools
    """(rows, members): its return has ended."""
    truncated: Bools
    """(rows,): out of time, so the return goes on and must be bootstrapped."""

    @property
    def over(self) -> Bools:
        # Reducing along so short an axis is slow, and most steps end nobody's return.
        over: Bools = self.truncated | self.terminated.all(axis=1) if self.terminated.any() else self.truncated
        return over


class BatchedTask(Protocol):
    """What a learner needs. Nothing resets by itself.

    step = task.step(act(task.observations))
    learn_from(step)
    task.reset(np.flatnonzero(step.over))
    """

    @property
    def observations(self) -> Observations: ...

    @property
    def space(self) -> Box | Choice: ...

    @property
    def members(self) -> int: ...

    def step(self, actions: Floats | Ints) -> Step: ...

    def reset(self, rows: Ints) -> None: ...


def step_together(tasks: Sequence[BatchedTask], actions: np.ndarray) -> Step:
    """Step tasks of one shape as if they were one, and reset the worlds that are over."""
    parts = []
    for task in tasks:
        rows = len(task.observations)
        step, actions = task.step(actions[:rows]), actions[rows:]
        task.reset(np.flatnonzero(step.over))
        weights = np.broadcast_to(step.weights, step.rewards.shape)
        parts.append((step.observations, step.rewards, weights, step.terminated, step.truncated))
    return Step(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class Draw(Settings):
    """How a preference is drawn for each episode."""

    range: Annotated[Span, within(-math.inf, math.inf)]
    skew: float = Field(default=1, gt=0)
    """Above 1, draws crowd towards the top of the range."""

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        low, high = self.range
        return high - (high - low) * rng.random(count) ** self.skew


class Task:
    """A BatchedTask in the built-in sim. The learner flies the scenario's first party.

    Each action is held for `hold_s`, which is the pilot's decision period unless it is given.
    """

    def __init__(
        self,
        scenario: Scenario,
        pilot: Pilot,
        reward: Reward,
        worlds: int,
        rng: np.random.Generator,
        preferences: Mapping[str, Draw] | None = None,
        opponent: Callable[[str], Controller] = find_tree,
        hold_s: float | None = None,
    ) -> None:
        self.scenario, self.pilot, self.reward = scenario, pilot, reward
        sim_rng, self._rng = rng.spawn(2)
        self.simulator = BuiltinSimulator(scenario, worlds, sim_rng)
        ours, *others = scenario.parties()
        profile = pilot.mission.profile("", pilot.spec.decision_period_s)
        draws = preferences or {}
        for end in (0, 1):
            profile.settle({name: draw.range[end] for name, draw in draws.items()})
        self._draws = [(i, draws[each.name]) for i, each in enumerate(profile.preferences) if each.name in draws]
        self.team = Team.fresh(ours.members(worlds), profile.settle({}), pilot.memory)
        self.members = len(ours.slots)
        self._others: list[tuple[Controller, Team]] = []
        for party in others:
            controller = opponent(party.policy)
            team = Team.fresh(party.members(worlds), controller.profile.settle({}), controller.memory)
            self._others.append((controller, team))
        self._ticks = math.ceil((hold_s or pilot.spec.decision_period_s) / scenario.tick_s - 1e-9)
        self._begin(np.arange(worlds))
        self._look()
        self.observations = pilot.observe(self._shown, self.team, self._scene)
        self.space = pilot.actions.space(self._scene)
        for part in reward.potential, reward.rate:  # One that does not fit the scenario says so now.
            part(self.simulator.world, self.team, scenario)

    def _begin(self, rows: Ints) -> None:
        self._last_s = self.simulator.limit_s - 1e-9
        for index, draw in self._draws:
            self.team.preferences[rows, :, index] = draw.sample(len(rows), self._rng)[:, None]

    def _look(self) -> None:
        self._shown = self.simulator.show()
        self._scene = self.pilot.mission.survey(self._shown, self.team)

    def reset(self, rows: Ints) -> None:
        if not len(rows):
            return
        self.simulator.reset(rows)
        self._begin(rows)
        for team in (self.team, *(team for _, team in self._others)):
            team.forget(rows)
        self._look()
        part = self.team.rows(rows)
        self.observations = self.observations.copy()
        self.observations[rows] = self.pilot.observe(self._shown.rows(rows), part, self._scene.rows(rows))
        self.team.remember(rows, part)

    def step(self, actions: Floats | Ints) -> Step:
        rewards, finished = self._hold(actions, self._ticks)
        self._look()
        world = self.simulator.world
        self.observations = self.pilot.observe(self._shown, self.team, self._scene)
        terminated = np.zeros(self.team.members.shape, bool) if finished is None else finished
        truncated = world.time_s >= self._last_s
        return Step(self.observations, rewards, self.reward.weights(world, self.team), terminated, truncated)

    def try_out(self, candidates: np.ndarray, seconds: float) -> Floats:
        """(rows, candidates): the return of holding each, flown on copies of the worlds."""
        rows = np.repeat(np.arange(len(candidates)), candidates.shape[1])
        fork = copy(self)
        fork.simulator, fork.team = self.simulator.rows(rows), self.team.rows(rows)
        fork._others = [(controller, team.rows(rows)) for controller, team in self._others]
        fork._shown, fork._scene = self._shown.rows(rows), self._scene.rows(rows)
        rewards, _ = fork._hold(np.concatenate(list(candidates)), math.ceil(seconds / self.scenario.tick_s))
        returns = (rewards * self.reward.weights(fork.simulator.world, fork.team)).sum(axis=-1).mean(axis=-1)
        return np.reshape(returns, candidates.shape[:2])

    def _hold(self, actions: Floats | Ints, ticks: int) -> tuple[Floats, Bools | None]:
        """The rewards, and who has finished."""
        simulator, scenario, team, world = self.simulator, self.scenario, self.team, self.simulator.world
        self.pilot.decide(self._shown, team, self._scene, actions)
        rewards: Floats | float = 0.0
        tick_s = scenario.tick_s
        finished = scenario.finished(world, team.members)
        potential = self.reward.potential(world, team, scenario)
        for tick in range(ticks):
            shown = simulator.show() if tick else self._shown
            simulator.command(team.members, self.pilot.mission.steer(shown, team))
            for controller, other in self._others:
                simulator.command(other.members, controller.command(shown, other))
            simulator.advance(tick_s)
            rate = self.reward.rate(world, team, scenario)
            earned = 0.0 if rate is None else rate if tick_s == 1 else rate * tick_s
            if potential is not None:
                before, potential = potential, cast(Floats, self.reward.potential(world, team, scenario))
                earned = earned + self.reward.gain(before, potential)
            if finished is not None:
                earned = earned * ~finished[:, :, None]
                finished = finished | cast(Bools, scenario.finished(world, team.members))
            rewards = rewards + earned if tick else earned
        return np.asarray(rewards), finished
