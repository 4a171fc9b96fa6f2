"""Proximal policy optimisation (Schulman et al., 2017), with one set of weights for all aircraft.

Actions are Gaussian about the actor's output, or drawn from its logits. A masked choice is never drawn.
"""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from redair.agents.learners.devices import placed, tensor
from redair.agents.learners.interfaces import Algorithm, Learner
from redair.agents.learners.optimiser import Optimiser
from redair.agents.networks.interfaces import Architecture, Shapes
from redair.envs.parts import Choice
from redair.envs.task import BatchedTask


class Ppo(Algorithm):
    learning_rate: float = Field(default=2e-3, gt=0)
    discount: float = Field(default=0.97, gt=0, le=1)
    trace: float = Field(default=0.9, ge=0, le=1)
    """λ of generalised advantage estimation."""
    steps: int = Field(default=16, ge=1)
    """Of every task's worlds, in each round."""
    epochs: int = Field(default=2, ge=1)
    minibatches: int = Field(default=4, ge=1)
    clip: float = Field(default=0.2, gt=0)
    reward_scale: float = Field(default=1, gt=0)
    noise: float = Field(default=0.3, gt=0)
    """The spread of continuous actions, which falls geometrically to `final_noise`."""
    final_noise: float = Field(default=0.08, gt=0)
    entropy: float = Field(default=0.01, ge=0)
    """A bonus that keeps choices open. It falls to nothing."""

    def start(self, tasks: Sequence[BatchedTask], networks: Architecture, rng: np.random.Generator) -> Learner:
        return _Learner(self, tasks, networks, rng)


class _Learner:
    def __init__(
        self, settings: Ppo, tasks: Sequence[BatchedTask], networks: Architecture, rng: np.random.Generator
    ) -> None:
        self._settings, self._tasks, self._rng = settings, tasks, rng
        shapes = Shapes(tasks[0].observations.shape[1:], tasks[0].space)
        self._chooses = isinstance(shapes.space, Choice)
        self.policy, self._value = placed(networks.actor(shapes)), placed(networks.state_value(shapes))
        self._optimisers = [Optimiser(each, settings.learning_rate, decay=True) for each in (self.policy, self._value)]
        self._ended = [np.zeros((len(task.observations), task.members), bool) for task in tasks]

    def learn(self, progress: float) -> dict[str, float]:
        settings = self._settings
        noise = settings.noise * (settings.final_noise / settings.noise) ** progress
        rollouts, rewards = zip(*(self._collect(index, noise) for index in range(len(self._tasks))), strict=True)
        advantages = torch.cat([rollout[3][rollout[5]] for rollout in rollouts])
        mean, spread = advantages.mean(), advantages.std(correction=0) + 1e-6
        for _ in range(settings.epochs):
            orders = [np.array_split(self._rng.permutation(len(each[0])), settings.minibatches) for each in rollouts]
            for parts in zip(*orders, strict=True):
                actor_losses, critic_losses = [], []
                for rollout, part in zip(rollouts, parts, strict=True):
                    observations, actions, log_odds, advantages, returns, live = (each[part] for each in rollout)
                    now, entropy = self._log_odds(self.policy(observations), actions, noise)
                    ratio, advantages = torch.exp(now - log_odds), (advantages - mean) / spread
                    # L = min(r A, clip(r, 1 − ε, 1 + ε) A)
                    gain = torch.minimum(
                        ratio * advantages, ratio.clamp(1 - settings.clip, 1 + settings.clip) * advantages
                    )
                    actor_losses.append(-(gain + settings.entropy * (1 - progress) * entropy)[live])
                    values = self._value(observations)[:, : live.shape[1], 0]
                    critic_losses.append(nn.functional.smooth_l1_loss(values, returns, reduction="none")[live])
                for optimiser, losses in zip(self._optimisers, (actor_losses, critic_losses), strict=True):
                    loss = torch.cat(losses).sum() / max(sum(map(len, losses)), 1)
                    optimiser.descend(loss, progress)
        return {"reward": float(np.mean(rewards)), "critic_loss": loss.item()}

    def _log_odds(self, output: Tensor, actions: Tensor, noise: float) -> tuple[Tensor, Tensor | float]:
        """Up to a constant, with the entropy."""
        output = output[:, : actions.shape[1]]
        if not self._chooses:
            return -0.5 * ((actions - output) / noise).square().sum(dim=-1), 0.0
        log_odds = torch.log_softmax(output, dim=-1)
        return log_odds.gather(-1, actions[..., None])[..., 0], -(log_odds.exp() * log_odds).sum(dim=-1)

    @torch.no_grad()
    def _collect(self, index: int, noise: float) -> tuple[list[Tensor], float]:
        """Observations, actions, their log odds, advantages, returns and who was live, with the mean reward."""
        settings, task, ended = self._settings, self._tasks[index], self._ended[index]

        def value(observations: np.ndarray) -> np.ndarray:
            return np.asarray(self._value(tensor(observations))[:, : task.members, 0].numpy(force=True))

        kept, errors, carries, earned, values = [], [], [], 0.0, value(task.observations)
        for _ in range(settings.steps):
            observations = tensor(task.observations)
            output = self.policy(observations)[:, : task.members]
            if self._chooses:
                actions = (output + tensor(self._rng.gumbel(size=output.shape))).argmax(dim=-1)
            else:
                actions = output + noise * tensor(self._rng.standard_normal(output.shape, np.float32))
            step = task.step(actions.numpy(force=True) if self._chooses else actions.clamp(-1, 1).numpy(force=True))
            rewards, later = (step.rewards * step.weights).sum(axis=-1) * ~ended, value(step.observations)
            # δ = r + γ V(s') − V(s). A time-out bootstraps, and either ending cuts the trace.
            errors.append(settings.reward_scale * rewards + settings.discount * later * ~step.terminated - values)
            carries.append(~(step.terminated | step.over[:, None]))
            log_odds = self._log_odds(output, actions, noise)[0]
            kept.append((observations, actions, log_odds, tensor(values), tensor(~ended)))
            earned, values, over = earned + float(rewards.mean()), later.copy(), np.flatnonzero(step.over)
            ended[:] = step.terminated & ~step.over[:, None]
            if len(over):
                task.reset(over)
                values[over] = value(task.observations[over])
        for place in reversed(range(settings.steps - 1)):
            errors[place] += settings.discount * settings.trace * carries[place] * errors[place + 1]
        observations, actions, log_odds, valued, live = (torch.cat(column) for column in zip(*kept, strict=True))
        advantages = tensor(np.concatenate(errors)).float()
        return [observations, actions, log_odds, advantages, advantages + valued, live], earned / settings.steps
