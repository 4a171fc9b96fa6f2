"""Two learning goals, and a stopwatch that stops while a policy is scored."""

import math
import time
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from redair.agents.evaluation.catalog import scorer
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.agents.manifest import Manifest
from redair.agents.policy import Policy
from redair.agents.recipe import find_recipe
from redair.envs.parallel import ParallelTask
from redair.sim.scenarios.catalog import from_table


@dataclass(frozen=True)
class Goal:
    recipe: str
    changes: dict
    figure: str
    level: float
    episodes: int

    def load(self):
        recipe = find_recipe(self.recipe)
        return recipe.check(recipe.model_dump() | {"variants": [{}], "vary": {}} | self.changes, self.recipe)


GAP = Goal("attack-hierarchical", {"rounds": 100, "worlds": 64}, "gap_closed", 0.6, 300)
MADDPG_GAP = Goal(
    "attack-hierarchical",
    {
        "rounds": 600,
        "worlds": 64,
        "reward": "closing_v0",
        "learner": {
            "name": "maddpg",
            "discount": 0.7,
            "reward_scale": 0.2,
            "learning_rate": 3e-3,
            "batch": 128,
            "warm_up": 5,
        },
        "network": {"name": "grid", "layers": 1, "critic_layers": 1, "heads": 4},
    },
    "gap_closed",
    0.6,
    300,
)
REGRET = Goal(
    "risk-tunable", {"scenario": {"name": "risk_aware_attack"}, "rounds": 1500, "worlds": 32}, "worst_regret", 0.02, 1
)


def flat_env(goal, scores=False, reward_scale=1.0):
    """One world of the goal's task, with each aircraft's view as one vector.

    With `scores`, an action is a number for each choice and the highest wins, for a peer with continuous actions only.
    """
    from gymnasium.spaces import Box

    class Flat(ParallelTask):
        def observation_space(self, agent):
            return Box(-np.inf, np.inf, (math.prod(super().observation_space(agent).shape),), np.float32)

        def action_space(self, agent):
            return Box(-1, 1, (self.task.space.size,), np.float32) if scores else super().action_space(agent)

        def step(self, actions):
            seen, rewards, *rest = super().step({k: np.argmax(v) for k, v in actions.items()} if scores else actions)
            return seen, {agent: reward_scale * each for agent, each in rewards.items()}, *rest

        def _observe(self):
            return {agent: view.ravel() for agent, view in super()._observe().items()}

    recipe = goal.load().model_copy(update={"worlds": 1})
    return Flat(goal.recipe, lambda rng: recipe.tasks(rng)[0], False, None)


class Stopwatch:
    def __init__(self, goal, limit_s=math.inf):
        self._goal, self._recipe, self._limit_s = goal, goal.load(), limit_s
        self._scorer, self.spent_s = scorer(Episodes(from_table(self._recipe.scenario), goal.episodes, 1)), 0.0
        self.result = math.inf

    def resume(self):
        self._start_s = time.process_time()

    def over(self, model):
        """`model` gives the Model, once the clock has stopped."""
        self.spent_s += time.process_time() - self._start_s
        value = self._scorer.score(InProcess(Policy(model())), {}).figures[self._goal.figure]
        if value >= self._goal.level if self._goal.figure == "gap_closed" else value <= self._goal.level:
            self.result = self.spent_s
        self.resume()
        return self.result < math.inf or self.spent_s > self._limit_s

    def borrowed(self, act):
        """A peer's actions or scores, from (rows, aircraft, numbers) views, as a Model."""
        manifest = Manifest(summary="", pilot=self._recipe.pilot)

        def run(observations):
            views = np.stack([np.roll(observations, -each, axis=1) for each in range(observations.shape[1])], axis=1)
            return [act(views.reshape(*views.shape[:2], -1))]

        return lambda: SimpleNamespace(manifest=manifest, where="the peer", run=run)
