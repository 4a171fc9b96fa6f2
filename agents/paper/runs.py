"""Runs of the paper's recipes. Each leaves a policy file and a JSON result, and is not run twice."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from redair.agents.export import with_manifest
from redair.agents.paper.experiments import COMMUNICATING, Budget
from redair.agents.recipe import Judge, ScenarioRecipe, find_recipe
from redair.agents.runtime import Model
from redair.agents.spread import Slice, Workers, spread
from redair.agents.training import Checkpoint
from redair.agents.training_job import Training
from redair.sim.errors import InputError
from redair.sim.seeds import Purpose
from redair.sim.storage import write_whole

RESULT_VERSION = 1
Result = dict[str, Any]
Results = dict[str, list[Result]]
"""By recipe, in order of seed."""


def policy_path(folder: Path, recipe: str, seed: int) -> Path:
    return folder / f"{recipe}-seed{seed}.onnx"


def run_all(
    recipes: Sequence[str], budget: Budget, folder: Path, workers: Workers, tell: Callable[[str], None]
) -> Results:
    jobs = [(recipe, seed) for recipe in recipes for seed in range(budget.seeds)]
    waiting = [
        _Trial(_Scored(name, find_recipe(name), seed, cpu_s=budget.cpu_s, episodes=budget.episodes))
        for name, seed in jobs
        if _read(folder, name, seed, budget) is None
    ]
    paths = [policy_path(folder, each.training.name, each.training.seed) for each in waiting]
    tell(f"{len(waiting)} of {len(jobs)} runs to go")

    def take(number: int, done: Slice[tuple[Result, Checkpoint] | None]) -> None:
        if done.result:
            result, checkpoint = done.result
            write_whole(paths[number], checkpoint.data)
            write_whole(paths[number].with_suffix(".json"), json.dumps(result).encode())
            tell(f"{paths[number].stem}: {checkpoint.score.headline}")

    spread(
        waiting,
        workers,
        take,
        [path.with_suffix(f".{each.training.key}.zip") for path, each in zip(paths, waiting, strict=True)],
    )
    results = defaultdict(list)
    for recipe, seed in jobs:
        results[recipe].append(_read(folder, recipe, seed, budget) or {})
    return dict(results)


def _read(folder: Path, recipe: str, seed: int, budget: Budget) -> Result | None:
    path = policy_path(folder, recipe, seed).with_suffix(".json")
    if not path.exists():
        return None
    try:
        result: Result = json.loads(path.read_bytes())
        version, spent = result["version"], (result["cpu_s"], result["episodes"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged; delete it to run it again") from None
    if version != RESULT_VERSION:
        raise InputError(f"{path} has format {version}; this redair reads format {RESULT_VERSION}")
    if spent != (budget.cpu_s, budget.episodes):
        raise InputError(f"{path} is from --budget {spent[0]:g} --episodes {spent[1]}; use those, or another --out")
    return result


@cache
def _judge(recipe: str, episodes: int) -> Judge:
    return find_recipe(recipe).judge(episodes, 0, Purpose.EVALUATION)


@dataclass(frozen=True)
class _Scored(Training):
    """As in the paper, the last checkpoint counts, so its scores on unseen episodes select nothing."""

    episodes: int = 0

    def judge(self) -> Judge:
        assert isinstance(self.recipe, ScenarioRecipe)
        return _judge(
            self.name, 1 if self.recipe.pilot.mission.name == "route_v0" else self.episodes
        )  # That scenario has one start.


@dataclass(frozen=True)
class _Trial:
    training: _Scored

    def advance(self, saved: bytes | None) -> Slice[tuple[Result, Checkpoint] | None]:
        training, done = self.training, self.training.advance(saved)
        if done.saved is not None or (latest := done.result.latest) is None:
            return Slice(None, done.saved)
        curve = [
            {"steps": each.rounds * training.recipe.worlds, **each.score.figures}
            for each in done.result.scored
            if each.score
        ]
        result = {"version": RESULT_VERSION, "cpu_s": training.cpu_s, "episodes": training.episodes, "curve": curve}
        result["share_of_paper"] = done.result.scored[-1].rounds / training.recipe.rounds
        if training.name == COMMUNICATING:
            result["muted"] = training.judge()(muted(Model(latest.data, training.name))).figures
        return Slice((result, latest))


def muted(model: Model) -> Model:
    """The same team, hearing only zeros."""
    manifest = model.manifest.model_dump()
    manifest["pilot"]["observer"]["muted"] = True
    return Model(with_manifest(model.data, model.manifest.check(manifest, model.where)), model.where)
