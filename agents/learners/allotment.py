"""Teaches a team which target each should take, from routes that its own pilot has flown.

Routes do not affect each other, so flying each pair once prices every joint choice, and every smaller problem
within the same world. The policy learns how often each pair is part of the joint choices that cost least.
"""

from collections.abc import Sequence
from functools import cache
from itertools import permutations, repeat

import numpy as np
import torch
from pydantic import Field
from scipy.special import softmax

from redair.agents.learners.devices import placed, tensor
from redair.agents.learners.interfaces import Algorithm, Learner
from redair.agents.learners.optimiser import Optimiser
from redair.agents.networks.inherited import Inherited
from redair.agents.networks.interfaces import Architecture, Shapes
from redair.agents.networks.pairs import Striker
from redair.agents.policy import Policy
from redair.agents.runtime import Model
from redair.envs.task import BatchedTask, Task
from redair.sim.controller import Team
from redair.sim.errors import InputError
from redair.sim.kernel import Floats
from redair.sim.measures import route_cost
from redair.sim.scenarios.strike import TeamStrike
from redair.sim.simulator import fly
from redair.sim.team_measures import visits


class Allotment(Algorithm):
    learning_rate: float = Field(default=2e-3, gt=0)
    fly_every: int = Field(default=1, ge=1)
    """Rounds between flights of fresh worlds."""
    updates: int = Field(default=50, ge=1)
    batch: int = Field(default=128, ge=1)
    temperature: float = Field(default=1, gt=0)
    """A joint choice that costs this much more is taught e times less."""

    def start(self, tasks: Sequence[BatchedTask], networks: Architecture, rng: np.random.Generator) -> Learner:
        task = tasks[0]
        if not (isinstance(task, Task) and isinstance(task.scenario, TeamStrike) and isinstance(networks, Inherited)):
            raise InputError("allotment needs the scenario team_strike, and a pilot that the recipe builds on")
        if len(tasks) > 1 or task.scenario.targets > 7:
            raise InputError("allotment takes one variant, of up to 7 targets")
        return _Learner(self, task, networks, rng)


@cache
def _joint_choices(aircraft: int, targets: int) -> Floats:
    """(choices, aircraft × targets), one-hot for each aircraft."""
    return np.eye(targets)[list(permutations(range(targets), aircraft))].reshape(-1, aircraft * targets)


class _Learner:
    def __init__(self, settings: Allotment, task: Task, networks: Inherited, rng: np.random.Generator) -> None:
        self._settings, self._task, self._rng = settings, task, rng
        self._pilot = Policy(Model(networks.policy_file, "the pilot"))
        policy = placed(networks.actor(Shapes(task.observations.shape[1:], task.space)))
        if not isinstance(policy, Striker):
            raise InputError("allotment needs strikers networks")
        self.policy, self._optimiser = policy, Optimiser(policy, settings.learning_rate, decay=True)
        self._appraisals = np.zeros((0, *task.observations.shape[1:3], 4), np.float32)
        self._costs, self._rounds = np.zeros(self._appraisals.shape[:3]), 0

    def learn(self, progress: float) -> dict[str, float]:
        settings, task = self._settings, self._task
        if self._rounds % settings.fly_every == 0:
            task.reset(np.arange(len(task.observations)))
            with torch.no_grad():
                appraisals = self.policy.appraise(tensor(task.observations))[1].numpy(force=True)
            self._appraisals = np.concatenate([self._appraisals, appraisals])
            self._costs = np.concatenate([self._costs, self._fly_every_pair()])
        self._rounds += 1
        for _ in range(settings.updates):
            aircraft = int(self._rng.integers(min(2, task.members), task.members + 1))
            targets = int(self._rng.integers(aircraft, self._costs.shape[2] + 1))
            rows = self._rng.integers(len(self._costs), size=(settings.batch, 1, 1))
            some, others = (self._rng.random((settings.batch, n)).argsort(axis=1) for n in self._costs.shape[1:])
            part, choices = (
                (rows, some[:, :aircraft, None], others[:, None, :targets]),
                _joint_choices(aircraft, targets),
            )
            totals = self._costs[part].reshape(settings.batch, -1) @ choices.T
            shares = (softmax(-totals / settings.temperature, axis=1) @ choices).astype(np.float32)
            log_odds = torch.log_softmax(self.policy.weigh(tensor(self._appraisals[part])), dim=-1)
            loss = -(tensor(shares) * log_odds.flatten(1)).sum(dim=1).mean() / aircraft
            self._optimiser.descend(loss, progress)
        return {"loss": loss.item()}

    def _fly_every_pair(self) -> Floats:
        """(worlds, aircraft, targets) costs. Copy k of a world sends everyone to target k."""
        task, scenario = self._task, self._task.scenario
        assert isinstance(scenario, TeamStrike)
        rows, columns = np.divmod(np.arange(len(task.observations) * scenario.targets), scenario.targets)
        simulator, thetas = task.simulator.rows(rows), task.team.preferences[rows]
        simulator.world.entities["goal"][:, : task.members] = task.members + columns[:, None] + 1
        team, own = (
            Team.fresh(task.team.members[rows], thetas, self._pilot.memory),
            (np.arange(len(rows)), ..., columns),
        )
        for seen in visits(fly(simulator, [(self._pilot, team)], repeat(4.0, int(scenario.duration_s / 4))), scenario):
            if np.isnan(seen.time_s[own]).mean() < 0.01:  # The last few are no one's best choice.
                break
        time_s = np.where(np.isnan(seen.time_s[own]), simulator.world.time_s[0] + 100, seen.time_s[own])
        exposure = np.where(np.isnan(seen.time_s[own]), seen.whole_exposure, seen.exposure[own])
        return route_cost(thetas[..., 0], time_s, exposure).reshape(-1, scenario.targets, task.members).swapaxes(1, 2)
