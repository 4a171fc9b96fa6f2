"""One training run: learn, score checkpoints on the selection episodes, and keep the best."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch

from redair.agents.catalog import find_controller
from redair.agents.evaluation.scores import Score
from redair.agents.export import export_policy, with_manifest
from redair.agents.league import Bench, Opponents
from redair.agents.learners.devices import on_device
from redair.agents.learners.interfaces import Algorithm
from redair.agents.manifest import Manifest
from redair.agents.networks.inherited import Inherited
from redair.agents.networks.interfaces import Architecture
from redair.agents.recipe import Judge, Recipe, ScenarioRecipe, find_recipe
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
        "options": "redair.agents.networks.pairs:Options",
        "strikers": "redair.agents.networks.pairs:Strikers",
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
        "allotment": "redair.agents.learners.allotment:Allotment",
    },
)
_REPORT_EVERY = 10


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


class _Side:
    """One recipe's learner."""

    def __init__(self, recipe: Recipe, seed: int, earlier: bytes | None, opponents: Opponents) -> None:
        torch.set_num_threads(1)  # These networks are too small to gain from more.
        torch.manual_seed(seed)
        task_rng, learner_rng = generator(Purpose.TRAINING, seed).spawn(2)
        tasks, networks = recipe.tasks(task_rng, opponents), recipe.network.make(NETWORKS)
        if recipe.builds_on:
            if earlier is None:
                raise InputError(f"it builds on {recipe.builds_on}, whose policy file was not given")
            networks = Inherited(networks=networks, policy_file=earlier)
        self.learner = recipe.learner.make(LEARNERS).start(tasks, networks, learner_rng)
        self.manifest = Manifest(
            summary=recipe.summary, recipe=recipe.model_dump(mode="json"), seed=seed, **recipe.serving()
        )
        self._example = tasks[0].observations[:5]

    def export(self) -> bytes:
        return export_policy(deepcopy(self.learner.policy).cpu(), self._example, self.manifest)


class Run:
    """for report in run.reports(): show(report). Then `run.best` is the policy file.

    With `cpu_s`, the run also ends after learning for that long, and its schedules follow whichever is nearer.
    `earlier` is the policy file of the recipe that it builds on. Between reports it can be pickled, and go on later.
    """

    def __init__(
        self,
        recipe: Recipe,
        seed: int,
        where: str = "recipe",
        cpu_s: float = math.inf,
        earlier: bytes | None = None,
        device: str = "cpu",
        related: Mapping[str, Recipe] | None = None,
    ) -> None:
        self.recipe, self.seed, self._cpu_s, self._device = recipe, seed, cpu_s, device
        self._benches: list[Bench] = []
        try:
            with on_device(device):
                self._sides = self._form_sides(earlier, related or {})
            self.export()  # A network that cannot be exported says so now, and not at the end.
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        self.rounds, self.progress, self._spent_s = 0, 0.0, 0.0
        self.scored: list[Report] = []
        self.latest: Checkpoint | None = None
        self.best: Checkpoint | None = None

    def _form_sides(self, earlier: bytes | None, related: Mapping[str, Recipe]) -> list[_Side]:
        recipe = self.recipe
        if not (isinstance(recipe, ScenarioRecipe) and recipe.rival):
            return [_Side(recipe, self.seed, earlier, find_controller)]
        rival = related.get(recipe.rival.recipe) or find_recipe(recipe.rival.recipe)
        if not isinstance(rival, ScenarioRecipe) or rival.builds_on:
            raise InputError(f"rival: {recipe.rival.recipe} must have a scenario, and build on nothing")
        self._benches = [Bench(each.pilot, generator(Purpose.TRAINING, self.seed)) for each in (rival, recipe)]
        return [
            _Side(each, self.seed, earlier, bench.opponent)
            for each, bench in zip((recipe, rival), self._benches, strict=True)
        ]

    def export(self) -> bytes:
        """The policy as it is now, unscored."""
        return self._sides[0].export()

    def rival(self) -> bytes | None:
        """In a league, the other side's policy file. It is what the rival's own recipe gives with this seed."""
        return self._sides[1].export() if self._benches else None

    def reports(self, judge: Judge | None = None) -> Iterator[Report]:
        """`judge` replaces the recipe's selection episodes."""
        torch.set_num_threads(1)
        measures, selection = defaultdict(list), self.recipe.selection
        judge = judge or self.recipe.judge(selection.episodes, self.seed, Purpose.SELECTION)
        while self.progress < 1:
            start_s, before = time.process_time(), self.progress
            for name, value in self._learn().items():
                if not math.isfinite(value):
                    raise InputError(
                        f"training diverged: {name} is {value} in round {self.rounds}; lower learning_rate"
                    )
                measures[name].append(value)
            self.rounds, self._spent_s = self.rounds + 1, self._spent_s + time.process_time() - start_s
            self.progress = min(max(self.rounds / self.recipe.rounds, self._spent_s / self._cpu_s), 1)
            score = (
                self._select(judge) if int(self.progress * selection.times) > int(before * selection.times) else None
            )
            if score or self.rounds % _REPORT_EVERY == 0:
                report = Report(self.rounds, {name: float(np.mean(seen)) for name, seen in measures.items()}, score)
                self.scored += [report] if score else []
                yield report
                measures.clear()

    def _learn(self) -> dict[str, float]:
        if isinstance(self.recipe, ScenarioRecipe) and self.recipe.rival and self.rounds % self.recipe.rival.every == 0:
            for bench, side in zip(self._benches, reversed(self._sides), strict=True):
                bench.admit(side.export())
        torch.set_flush_denormal(True)  # Much faster, but it changes all arithmetic on this thread.
        try:
            with on_device(self._device):
                return [side.learner.learn(self.progress) for side in self._sides][0]  # noqa: RUF015
        finally:
            torch.set_flush_denormal(False)

    def _select(self, judge: Judge) -> Score:
        data = self.export()
        score = judge(Model(data, "the checkpoint"))
        training = {"rounds": self.rounds, "selection": score.figures}
        self.latest = Checkpoint(
            with_manifest(data, self._sides[0].manifest.model_copy(update={"training": training})), score
        )
        if self.best is None or score.merit > self.best.score.merit:
            self.best = self.latest
        return score
