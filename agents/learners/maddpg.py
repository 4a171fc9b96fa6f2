"""Multi-agent deep deterministic policy gradient (Lowe et al., 2017).

Actors act on their observations. A critic that sees every observation and action guides them in training.
With the `bicnet` networks, where actor and critic are each one network for the team, this is BiCNet's DDPG.
"""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from redair.agents.learners.devices import placed, tensor
from redair.agents.learners.interfaces import Learner, OffPolicy
from redair.agents.learners.optimiser import Follower, Optimiser
from redair.agents.learners.replay import Batch
from redair.agents.networks.interfaces import Architecture, Shapes
from redair.envs.parts import Choice
from redair.envs.task import BatchedTask
from redair.sim.errors import InputError


class Maddpg(OffPolicy):
    """With several tasks, `batch` and `capacity` are scaled to each one's share of the worlds."""

    actor_learning_rate: float | None = Field(default=None, gt=0)
    """None: the critic's."""
    actor_every: int = Field(default=1, ge=1)
    """Critic updates for each update of the actor."""
    actor_warm_up: int = Field(default=0, ge=0)
    """Critic updates before the actor's first. An untaught critic can drive the actor to saturation."""
    noise: float = Field(default=0.3, ge=0)
    """The spread of the noise on continuous actions, or the chance of a choice made at random."""
    final_noise: float = Field(default=0.1, ge=0)
    pull: float = Field(default=1, gt=0, le=1)
    """The share of the noise that is lost at each step. Below 1 it is an Ornstein-Uhlenbeck process."""
    restraint: float = Field(default=1e-3, ge=0)
    """A penalty on the square of the actor's output."""
    saturation: float = Field(default=0, ge=0)
    """A penalty on the square of a continuous action before its tanh, which still pulls once the tanh is flat."""

    def start(self, tasks: Sequence[BatchedTask], networks: Architecture, rng: np.random.Generator) -> Learner:
        return _Learner(self, tasks, networks, rng)


def _mean(values: Tensor, present: Tensor | None) -> Tensor:
    return values.mean() if present is None else (values * present).mean() / present.mean().clamp(min=1e-9)


class _Learner:
    def __init__(
        self, settings: Maddpg, tasks: Sequence[BatchedTask], networks: Architecture, rng: np.random.Generator
    ) -> None:
        self._settings, self._tasks, self._rng = settings, tasks, rng
        shapes = Shapes(tasks[0].observations.shape[1:], tasks[0].space)
        self._chooses = isinstance(shapes.space, Choice)
        self._actor, self._critic = placed(networks.actor(shapes)), placed(networks.critic(shapes))
        self.policy = deepcopy(self._actor).requires_grad_(False)  # The target actor, and the steadier one.
        self._target_critic = deepcopy(self._critic).requires_grad_(False)
        self._actor_follower = Follower(self.policy, self._actor)
        self._critic_follower = Follower(self._target_critic, self._critic)
        actor_rate = settings.actor_learning_rate or settings.learning_rate
        self._actor_optimiser = Optimiser(self._actor, actor_rate, settings.decay)
        self._critic_optimiser = Optimiser(self._critic, settings.learning_rate, settings.decay)
        self._shares = [len(task.observations) / len(tasks[0].observations) for task in tasks]
        self._replays = [settings.replay(max(round(settings.capacity * share), 1)) for share in self._shares]
        self._noises = [np.zeros((*task.observations.shape[:2], task.space.size)) for task in tasks]
        self._rounds = self._updates = 0

    def learn(self, progress: float) -> dict[str, float]:
        settings, turn = self._settings, self._rounds % len(self._tasks)
        task, replay = self._tasks[turn], self._replays[turn]
        self._rounds += 1
        observations = task.observations
        actions = self._explore(turn, settings.noise + (settings.final_noise - settings.noise) * progress)
        ours = actions[:, : task.members]
        step = task.step(ours.argmax(axis=-1) if self._chooses else ours)
        replay.add(observations, actions, step)
        task.reset(np.flatnonzero(step.over))
        self._noises[turn][step.over] = 0
        measures = {"reward": float((step.rewards * step.weights).sum(axis=-1).mean())}
        if self._rounds > (settings.warm_up + settings.steps) * len(self._tasks):
            for batch in replay.samples(
                settings.updates, max(round(settings.batch * self._shares[turn]), 1), self._rng
            ):
                measures |= self._update(batch, progress)
        return measures

    @torch.no_grad()
    def _explore(self, turn: int, noise: float) -> np.ndarray:
        output: np.ndarray = self._actor(tensor(self._tasks[turn].observations)).numpy(force=True)
        if not self._chooses:
            drift = self._noises[turn]
            drift[:] = (1 - self._settings.pull) * drift + noise * self._rng.standard_normal(output.shape)
            noisy: np.ndarray = np.clip(output + drift, -1, 1)
            return noisy.astype(np.float32)
        at_random = self._rng.random((*output.shape[:2], 1)) < noise
        choices = (output * np.where(at_random, 0.002, 1) + self._rng.gumbel(size=output.shape)).argmax(axis=-1)
        one_hot: np.ndarray = np.eye(output.shape[-1], dtype=np.float32)[choices]
        return one_hot

    def _greedy(self, output: Tensor) -> Tensor:
        return functional.one_hot(output.argmax(dim=-1), output.shape[-1]).float() if self._chooses else output

    def _update(self, batch: Batch, progress: float) -> dict[str, float]:
        settings, critic = self._settings, self._critic
        self._updates += 1
        with torch.no_grad():
            # y = r + γ Q'(x', μ'(o'))
            later_actions = self._greedy(self.policy(batch.later))
            encoded = self._target_critic.encode(batch.later)
            later_values = self._target_critic.value(batch.later, encoded, later_actions, later_actions)
            returns = batch.returns if critic.by_component else batch.returns.sum(dim=-1, keepdim=True)
            targets = returns + batch.discounts * later_values
        encoded = critic.encode(batch.observations)
        values = critic.value(batch.observations, encoded, batch.actions, batch.actions)
        if values.shape[1] < targets.shape[1]:
            raise InputError("this critic gives one value for the team, but each aircraft has a reward of its own")
        present = critic.presence(batch.observations)
        critic_loss = _mean(settings.losses(values, targets), present)
        self._critic_optimiser.descend(critic_loss, progress)
        measures = {"critic_loss": critic_loss.item()}
        if self._updates % settings.actor_every:
            return measures
        rate = min(settings.target_rate * settings.actor_every, 1)
        self._critic_follower.follow(rate)
        if self._updates <= settings.actor_warm_up:
            return measures

        # ∇θ μ(o) ∇a Q(x, a) at a = μ(o). A choice is a Gumbel-softmax sample, straight through.
        actions = output = self._actor(batch.observations)
        if self._chooses:
            soft = torch.softmax(output + tensor(self._rng.gumbel(size=output.shape).astype(np.float32)), dim=-1)
            actions = self._greedy(soft) + soft - soft.detach()
            output = torch.where(output > -1e3, output, 0)  # Absent choices carry no penalty.
        values = critic.value(batch.observations, encoded.detach(), actions, batch.actions)
        value = _mean(values.sum(dim=-1, keepdim=True), present)
        loss = settings.restraint * _mean(output.square(), present) - value
        if settings.saturation and not self._chooses:
            loss = loss + settings.saturation * _mean(torch.atanh(0.9999 * output).square(), present)
        self._actor_optimiser.descend(loss, progress)
        self._actor_follower.follow(rate)
        return measures | {"value": value.item()}
