"""Scoring a policy in an outside environment by its return, beside acting at random."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from redair.agents.evaluation.estimates import mean
from redair.agents.evaluation.scores import Score, figure, words
from redair.agents.vector_policy import VectorPolicy
from redair.envs.outside import OutsideTask
from redair.envs.parts import Choice
from redair.sim.errors import InputError
from redair.sim.kernel import Floats
from redair.sim.seeds import Purpose, generator

_WORLDS = 50


class ReturnScorer:
    """A return is the mean over agents of an episode's summed reward."""

    def __init__(self, module: str, options: dict[str, Any], episodes: int, seed: int, purpose: Purpose) -> None:
        self._module, self._options, self._purpose = module, options, purpose
        self._episodes, self._seed = episodes, seed

    def _make(self) -> OutsideTask:
        rng = generator(self._purpose, self._seed)
        return OutsideTask(self._module, self._options, min(self._episodes, _WORLDS), rng)

    def _returns(self, task: OutsideTask, act: Callable[[OutsideTask], np.ndarray]) -> Floats:
        returns: list[float] = []
        while len(returns) < self._episodes:
            sums, over = np.zeros(len(task.observations)), np.zeros(len(task.observations), bool)
            while not over.all():
                step = task.step(act(task))
                sums, over = sums + step.rewards.mean(axis=(1, 2)), over | step.over
            returns += sums.tolist()
            task.reset(np.arange(len(sums)))
        return np.array(returns[: self._episodes])

    @cached_property
    def _at_random(self) -> Floats:
        rng = np.random.default_rng(self._seed)

        def act(task: OutsideTask) -> np.ndarray:
            shape, size = task.observations.shape[:2], task.space.size
            return (
                rng.integers(size, size=shape) if isinstance(task.space, Choice) else rng.uniform(-1, 1, (*shape, size))
            )

        return self._returns(self._make(), act)

    def score(self, policy: VectorPolicy) -> Score:
        if (task := self._make()).spec != policy.spec:
            raise InputError("the policy was trained for other agents or spaces than this environment has")
        ours, baseline = mean(self._returns(task, lambda task: policy.batch(task.observations))), mean(self._at_random)
        table = [["", "return"], ["policy", words(ours, ".2f")], ["random", words(baseline, ".2f")]]
        return Score(
            ours.mean, f"return {table[1][1]}", figure("return", ours) | figure("random_return", baseline), table
        )
