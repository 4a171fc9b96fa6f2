"""One training run: learn, score checkpoints on the selection episodes, and keep the best."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from redair.agents.evaluation.scores import Score
from redair.agents.export import export_policy, with_manifest
from redair.agents.learners.interfaces import Algorithm
from redair.agents.manifest import Manifest
from redair.agents.networks.inherited import Inherited
from redair.agents.networks.interfaces import Architecture
from redair.agents.recipe import Judge, Recipe
from redair.agents.runtime import Model
from redair.sim.errors import InputError
from redair.sim.registry import Registry
from redair.sim.seeds import Purpose, generator

NETWORKS: Registry[type[Architecture]] = Registry(
    "network",
    "redair.networks",
    {
        "mlp": "redair.agents.networks.mlp:Mlp",
        "grid": "redair.agents.networks.grid:Grid",
        "threats": "redair.agents.networks.threats:Threats",
        "pooled": "redair.agents.networks.neighbours:Pooled",
        "bicnet": "redair.agents.networks.neighbours:BicNet",
    },
)
LEARNERS: Registry[type[Algorithm]] = Registry(
    "learner",
    "redair.learners",
    {
        "maddpg": "redair.agents.learners.maddpg:Maddpg",
        "dqn": "redair.agents.learners.dqn:Dqn",
        "rollout": "redair.agents.learners.rollout:Rollout",
        "ppo": "redair.agents.learners.ppo:Ppo",
    },
)
_REPORT_EVERY = 50


@dataclass(frozen=True)
class Report:
    rounds: int
    measures: dict[str, float]
    """Means since the report before."""
    score: Score | None
    """Where a checkpoint was scored."""


@dataclass(frozen=True)
class Checkpoint:
    data: bytes
    """A whole policy file."""
    score: Score


class Run:
    """for report in run.reports(): show(report). Then `run.best` is the policy file.

    With `cpu_s`, the run also ends after learning for that long, and its schedules follow whichever is nearer.
    `judge` replaces the recipe's selection episodes. `earlier` is the policy file of the recipe that it builds on.
    """

    def __init__(
        self,
        recipe: Recipe,
        seed: int,
        where: str = "recipe",
        cpu_s: float = math.inf,
        judge: Judge | None = None,
        earlier: bytes | None = None,
    ) -> None:
        self.recipe, self.seed, self._cpu_s = recipe, seed, cpu_s
        torch.set_num_threads(1)  # These networks are too small to gain from more.
        torch.manual_seed(seed)
        task_rng, learner_rng = generator(Purpose.TRAINING, seed).spawn(2)
        try:
            tasks, networks = recipe.tasks(task_rng), recipe.network.make(NETWORKS)
            if recipe.builds_on:
                if earlier is None:
                    raise InputError(f"it builds on {recipe.builds_on}, whose policy file was not given")
                networks = Inherited(networks=networks, policy_file=earlier)
            self._learner = recipe.learner.make(LEARNERS).start(tasks, networks, learner_rng)
            self._judge = judge or recipe.judge(recipe.selection.episodes, seed, Purpose.SELECTION)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        self._example = tasks[0].observations
        self.rounds = 0
        self.latest: Checkpoint | None = None
        self.best: Checkpoint | None = None

    def reports(self) -> Iterator[Report]:
        measures, progress, spent_s, times = defaultdict(list), 0.0, 0.0, self.recipe.selection.times
        while progress < 1:
            start_s = time.process_time()
            for name, value in self._learn(progress).items():
                if not math.isfinite(value):
                    raise InputError(
                        f"training diverged: {name} is {value} in round {self.rounds}; lower learning_rate"
                    )
                measures[name].append(value)
            self.rounds, spent_s = self.rounds + 1, spent_s + time.process_time() - start_s
            before, progress = progress, min(max(self.rounds / self.recipe.rounds, spent_s / self._cpu_s), 1)
            score = self._select() if int(progress * times) > int(before * times) else None
            if score or self.rounds % _REPORT_EVERY == 0:
                yield Report(self.rounds, {name: float(np.mean(seen)) for name, seen in measures.items()}, score)
                measures.clear()

    def _learn(self, progress: float) -> dict[str, float]:
        torch.set_flush_denormal(True)  # Much faster, but it changes all arithmetic on this thread.
        try:
            return self._learner.learn(progress)
        finally:
            torch.set_flush_denormal(False)

    def _select(self) -> Score:
        recipe = self.recipe
        manifest = Manifest(
            summary=recipe.summary, recipe=recipe.model_dump(mode="json"), seed=self.seed, **recipe.serving()
        )
        data = export_policy(self._learner.policy, self._example, manifest)
        score = self._judge(Model(data, "the checkpoint"))
        scored = manifest.model_copy(update={"training": {"rounds": self.rounds, "selection": score.figures}})
        self.latest = Checkpoint(with_manifest(data, scored), score)
        if self.best is None or score.merit > self.best.score.merit:
            self.best = self.latest
        return score
