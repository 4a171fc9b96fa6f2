"""What the trainer asks of a learner, and the settings and steps that off-policy learners share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from pydantic import Field
from torch import Tensor, nn

from redair.agents.learners.replay import Replay
from redair.agents.networks.interfaces import Architecture
from redair.envs.task import BatchedTask
from redair.sim.settings import Settings


class Learner(Protocol):
    """All of its state survives pickling.

    for round in range(rounds):
        log(learner.learn(round / rounds))
    export(learner.policy)
    """

    @property
    def policy(self) -> nn.Module:
        """Observations to actions, or to scores for a choice."""
        ...

    def learn(self, progress: float) -> dict[str, float]:
        """Act a little and update a little. `progress` runs from 0 to 1. Returns measures to log."""
        ...


class Algorithm(Settings):
    @abstractmethod
    def start(self, tasks: Sequence[BatchedTask], networks: Architecture, rng: np.random.Generator) -> Learner:
        """The tasks are variants of one problem, and one set of networks learns them all."""


class OffPolicy(Algorithm):
    learning_rate: float = Field(default=1e-3, gt=0)
    decay: bool = True
    """Whether the learning rate falls in a straight line to nothing."""
    discount: float = Field(default=0.95, gt=0, le=1)
    steps: int = Field(default=1, ge=1, le=100)
    """How many rewards a target sums before it bootstraps."""
    reward_scale: float = Field(default=1, gt=0)
    batch: int = Field(default=256, ge=1)
    updates: int = Field(default=2, ge=1)
    """For each step of the worlds."""
    capacity: int = Field(default=100_000, ge=1)
    """Transitions kept."""
    warm_up: int = Field(default=20, ge=0)
    """Steps of the worlds before the first update."""
    target_rate: float = Field(default=0.01, gt=0, le=1)
    huber: float = Field(default=1, ge=0)
    """An error beyond this counts in proportion, not by its square. 0: always by its square."""

    def losses(self, values: Tensor, targets: Tensor, reduction: str = "none") -> Tensor:
        if self.huber:
            return nn.functional.smooth_l1_loss(values, targets, reduction=reduction, beta=self.huber)
        return nn.functional.mse_loss(values, targets, reduction=reduction)

    def replay(self, capacity: int) -> Replay:
        return Replay(capacity, self.steps, self.discount, self.reward_scale)
