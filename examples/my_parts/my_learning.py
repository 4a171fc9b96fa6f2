"""A network and a learner."""

import copy

import numpy as np
import torch

from redair.agents.learners.interfaces import Algorithm
from redair.agents.networks.interfaces import Architecture, Shapes


class Linear(Architecture):
    def actor(self, shapes):
        return torch.nn.Linear(shapes.observation[-1], shapes.space.size, bias=False)


class RandomSearch(Algorithm):
    step: float = 0.5

    def start(self, tasks, networks, rng):
        return Searcher(self.step, tasks[0], networks)


class Searcher:
    """Keeps a random change to the weights if it earns more."""

    def __init__(self, step, task, networks):
        self.step, self.task, self.best = step, task, -np.inf
        self.policy = networks.actor(Shapes(task.observations.shape[1:], task.space)).requires_grad_(False)

    def learn(self, progress):
        trial, task, earned = copy.deepcopy(self.policy), self.task, 0.0
        trial.weight += self.step * torch.randn_like(trial.weight)
        task.reset(np.arange(len(task.observations)))
        for _ in range(20):
            earned += task.step(trial(torch.from_numpy(task.observations)).numpy()).rewards.mean()
        if earned > self.best:
            self.policy, self.best = trial, earned
        return {"best": float(self.best)}
