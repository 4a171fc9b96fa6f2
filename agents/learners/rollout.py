"""Rollout policy iteration (after Lagoudakis and Parr, 2003), for teams that choose.

From each state it flies the policy's joint choice and a few neighbours of it, each held for a long time,
and teaches the policy to prefer those that did best. All start from one state, so luck cancels out. A
neighbour may be two aircraft swapping choices, a step that no gradient for one aircraft can take.
"""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field
from scipy.special import softmax
from torch import Tensor

from redair.agents.learners.devices import placed, tensor
from redair.agents.learners.interfaces import Algorithm, Learner
from redair.agents.learners.optimiser import Optimiser
from redair.agents.networks.interfaces import Architecture, Shapes
from redair.envs.parts import Choice
from redair.envs.task import BatchedTask, Task
from redair.sim.errors import InputError
from redair.sim.kernel import Floats, Ints


class Rollout(Algorithm):
    learning_rate: float = Field(default=3e-3, gt=0)
    candidates: int = Field(default=4, ge=2)
    """Joint choices flown from each state, the policy's own included. A larger team flies one for each member."""
    horizon_s: float = Field(default=300, gt=0)
    temperature: float = Field(default=100, gt=0)
    """A candidate whose return is lower by this much is taught e times less."""
    updates: int = Field(default=12, ge=1)
    """For each step of the worlds, each on the lessons of one recent step."""
    recent: int = Field(default=200, ge=1)
    firmness: float = Field(default=0.2, ge=0)
    """The weight of imitating the good candidates, beside that of ranking them."""
    wander: float = Field(default=0.1, ge=0, le=1)
    """The chance that a world goes on with a random candidate, so that mistakes are seen too."""

    def start(self, tasks: Sequence[BatchedTask], networks: Architecture, rng: np.random.Generator) -> Learner:
        forkable = [task for task in tasks if isinstance(task, Task) and isinstance(task.space, Choice)]
        if len(forkable) < len(tasks):
            raise InputError("rollout needs a built-in scenario, and actions that are a choice such as target_v0")
        return _Learner(self, forkable, networks, rng)


class _Learner:
    def __init__(
        self, settings: Rollout, tasks: Sequence[Task], networks: Architecture, rng: np.random.Generator
    ) -> None:
        self._settings, self._tasks, self._rng = settings, tasks, rng
        self.policy = placed(networks.actor(Shapes(tasks[0].observations.shape[1:], tasks[0].space)))
        self._optimiser = Optimiser(self.policy, settings.learning_rate, decay=True)
        self._lessons: list[tuple[Tensor, Tensor, Tensor]] = []
        self._rounds = 0

    def learn(self, progress: float) -> dict[str, float]:
        settings, task = self._settings, self._tasks[self._rounds % len(self._tasks)]
        self._rounds += 1
        observations = tensor(task.observations)
        with torch.no_grad():
            logits = self.policy(observations)[:, : task.members].numpy(force=True)
        candidates = neighbours(logits, max(settings.candidates, task.members), self._rng)
        returns = task.try_out(candidates, settings.horizon_s)

        shares = tensor(softmax(returns / settings.temperature, axis=1)).float()
        self._lessons = [(observations, tensor(candidates), shares), *self._lessons[: settings.recent - 1]]
        for index in self._rng.integers(len(self._lessons), size=settings.updates):
            loss = self._loss(*self._lessons[index])
            self._optimiser.descend(loss, progress)

        wandering = self._rng.random(len(returns)) < settings.wander
        followed = np.where(wandering, self._rng.integers(returns.shape[1], size=len(returns)), returns.argmax(axis=1))
        step = task.step(candidates[np.arange(len(returns)), followed])
        task.reset(np.flatnonzero(step.over))
        return {"loss": loss.item(), "shortfall": float((returns.max(axis=1) - returns[:, 0]).mean())}

    def _loss(self, observations: Tensor, candidates: Tensor, shares: Tensor) -> Tensor:
        log_odds = torch.log_softmax(self.policy(observations)[:, : candidates.shape[2]], dim=-1)
        joint = log_odds.clamp(min=-100).gather(2, candidates.transpose(1, 2)).sum(dim=1)
        ranking, imitation = torch.log_softmax(joint, dim=1), joint / candidates.shape[2]
        return -(shares * (ranking + self._settings.firmness * imitation)).sum(dim=1).mean()


def neighbours(logits: Floats, count: int, rng: np.random.Generator) -> Ints:
    """(rows, candidates, members): the greedy joint choice, then single changes and swaps, the likelier first."""
    members, choices = logits.shape[1:]
    greedy = logits.argmax(axis=-1)
    movers, moves = np.divmod(np.arange(members * choices), choices)
    firsts, seconds = np.triu_indices(members, 1)
    joint = np.repeat(greedy[:, None], len(moves) + len(firsts), axis=1)
    joint[:, np.arange(len(moves)), movers] = moves
    swaps = len(moves) + np.arange(len(firsts))
    joint[:, swaps, firsts], joint[:, swaps, seconds] = greedy[:, seconds], greedy[:, firsts]
    changed = (joint != greedy[:, None]).sum(axis=-1)
    lost = logits.max(axis=-1).sum(axis=-1)[:, None] - np.take_along_axis(logits[:, None], joint[..., None], -1).sum(
        (2, 3)
    )
    # Moving off a target that is shared, or onto one that nobody has, is the likeliest kind of single change.
    free = ~(greedy[:, None] == moves[None, :, None]).any(axis=-1)
    odds = -np.log1p(np.maximum(lost, 0) / np.maximum(changed, 1)) * 2 + rng.gumbel(size=lost.shape)
    odds[:, : len(moves)] -= np.where(free, 0, 3)
    best = np.argsort(np.where(changed == 0, np.inf, -odds), axis=1)[:, : count - 1]
    return np.concatenate([greedy[:, None], np.take_along_axis(joint, best[..., None], axis=1)], axis=1)
