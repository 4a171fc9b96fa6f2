"""Deep Q-learning (Mnih et al., 2015) with prioritised replay.

A preference is part of the observation and of each transition's reward, so one network learns them all.
"""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from redair.agents.learners.devices import placed, tensor
from redair.agents.learners.interfaces import Learner, OffPolicy
from redair.agents.learners.optimiser import Follower, Optimiser
from redair.agents.learners.replay import Batch, Priorities
from redair.agents.networks.interfaces import Architecture, Shapes
from redair.envs.parts import Choice
from redair.envs.task import BatchedTask, step_together
from redair.sim.errors import InputError


class Dqn(OffPolicy):
    double: bool = True
    """The online network picks the later action and the target network values it."""
    gap: float = Field(default=0, ge=0, lt=1)
    """Advantage learning (Bellemare et al., 2016): widens the best action's lead by 1 / (1 − gap)."""
    epsilon: float = Field(default=0.3, ge=0, le=1)
    final_epsilon: float = Field(default=0.02, ge=0, le=1)
    exploring: float = Field(default=0.5, gt=0, le=1)
    """The part of the run over which epsilon falls."""
    epsilon_decay: float | None = Field(default=None, gt=0, le=1)
    """Instead, epsilon is multiplied by this after each episode."""
    copy_every: int = Field(default=1, ge=1)
    """Updates between moves of the target network. With a `target_rate` of 1, each move is a copy."""
    clip: float = Field(default=10, gt=0)
    """The longest gradient."""
    rmsprop: bool = False
    relative: float = Field(default=0, ge=0)
    """Errors count over 1 + this × the state's value, so that costly states do not drown the usual ones."""
    priority: float = Field(default=0.6, ge=0, le=1)
    """The exponent on the error. 0 draws evenly."""
    correction: float = Field(default=0.4, ge=0, le=1)
    """The exponent on importance weights at the start. It rises to 1."""

    def start(self, tasks: Sequence[BatchedTask], networks: Architecture, rng: np.random.Generator) -> Learner:
        if not isinstance(tasks[0].space, Choice):
            raise InputError("dqn needs actions that are a choice, such as detour_v0 or turn_steps_v0")
        if len({task.observations.shape[1:] for task in tasks}) > 1:
            raise InputError("dqn needs every variant to give observations of one shape")
        return _Learner(self, tasks, networks, rng)


class _Learner:
    def __init__(
        self, settings: Dqn, tasks: Sequence[BatchedTask], networks: Architecture, rng: np.random.Generator
    ) -> None:
        self._settings, self._tasks, self._rng = settings, tasks, rng
        self._online = placed(networks.values(Shapes(tasks[0].observations.shape[1:], tasks[0].space)))
        self.policy = deepcopy(self._online).requires_grad_(False)  # The target network.
        self._optimiser = Optimiser(
            self._online, settings.learning_rate, settings.decay, settings.clip, settings.rmsprop
        )
        self._follower = Follower(self.policy, self._online)
        self._replay = settings.replay(settings.capacity)
        self._priorities = Priorities(settings.capacity, settings.priority) if settings.priority else None
        self._rounds = self._updates = self._episodes = 0

    def learn(self, progress: float) -> dict[str, float]:
        settings = self._settings
        self._rounds += 1
        left = max(1 - progress / settings.exploring, 0)
        epsilon = settings.final_epsilon + (settings.epsilon - settings.final_epsilon) * left
        if settings.epsilon_decay:
            epsilon = max(settings.epsilon * settings.epsilon_decay**self._episodes, settings.final_epsilon)
        observations = np.concatenate([task.observations for task in self._tasks])
        with torch.no_grad():
            actions = self._online(tensor(observations)).argmax(dim=-1).numpy(force=True)
        at_random = self._rng.integers(self._tasks[0].space.size, size=actions.shape)
        actions = np.where(self._rng.random(actions.shape) < epsilon, at_random, actions)
        step = step_together(self._tasks, actions)
        self._episodes += int(step.over.sum())
        places = self._replay.add(observations, actions, step)
        if self._priorities:
            self._priorities.admit(places)
        measures = {"reward": float((step.rewards * step.weights).sum(axis=-1).mean()), "epsilon": epsilon}
        if self._rounds <= settings.warm_up + settings.steps:
            return measures
        if self._priorities:
            correction = settings.correction + (1 - settings.correction) * progress
            for _ in range(settings.updates):
                places, weights = self._priorities.sample(settings.batch, correction, self._rng)
                values, targets = self._estimates(self._replay.take(places))
                self._descend(
                    loss := (settings.losses(values, targets) * tensor(weights[:, None, None])).mean(), progress
                )
                self._priorities.update(places, (values.detach() - targets).abs().mean(dim=(1, 2)).numpy(force=True))
        else:
            for batch in self._replay.samples(settings.updates, settings.batch, self._rng):
                self._descend(loss := settings.losses(*self._estimates(batch), "mean"), progress)
        return measures | {"loss": loss.item()}

    def _estimates(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The values of the actions that were taken, and their targets."""
        settings, taken, values = self._settings, batch.actions.unsqueeze(-1), self._online(batch.observations)
        # y = r + γ Q'(s', argmax Q(s', ·)) − gap · (max Q(s, ·) − Q(s, a))
        later = self.policy(batch.later)
        if settings.double:
            with torch.no_grad():
                later = later.gather(-1, self._online(batch.later).argmax(-1, True))
        targets = batch.returns.sum(-1, True).addcmul(batch.discounts, later.amax(-1, True))
        if settings.gap:
            now = self.policy(batch.observations)
            targets -= settings.gap * (now.amax(-1, True) - now.gather(-1, taken))
        if not settings.relative:
            return values.gather(-1, taken), targets
        scales = 1 + settings.relative * values.detach().amax(-1, True).abs()
        return values.gather(-1, taken) / scales, targets / scales

    def _descend(self, loss: Tensor, progress: float) -> None:
        self._optimiser.descend(loss, progress)
        self._updates += 1
        if self._updates % self._settings.copy_every == 0:
            self._follower.follow(self._settings.target_rate)
