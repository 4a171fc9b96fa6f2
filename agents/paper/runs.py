"""Runs of the paper's recipes. Each leaves a policy file and a JSON result, and is not run twice."""

import json
import multiprocessing
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import cache
from pathlib import Path
from typing import Any

from redair.agents.export import with_manifest
from redair.agents.paper.experiments import COMMUNICATING, Budget
from redair.agents.recipe import Judge, ScenarioRecipe, find_recipe
from redair.agents.runtime import Model
from redair.agents.training import Run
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
    recipes: Sequence[str], budget: Budget, folder: Path, workers: int | None, tell: Callable[[str], None]
) -> Results:
    jobs = [(recipe, seed) for recipe in recipes for seed in range(budget.seeds)]
    waiting = [job for job in jobs if _read(folder, *job, budget) is None]
    tell(f"{len(waiting)} of {len(jobs)} runs to go")
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        for future in as_completed([pool.submit(_run, *job, budget, folder) for job in waiting]):
            tell(future.result())
    finally:
        pool.shutdown(cancel_futures=True)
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


def _run(name: str, seed: int, budget: Budget, folder: Path) -> str:
    """As in the paper, the last checkpoint counts, so its scores on unseen episodes select nothing."""
    recipe = find_recipe(name)
    assert isinstance(recipe, ScenarioRecipe)
    is_route = recipe.pilot.mission.name == "route_v0"
    judge = _judge(name, 1 if is_route else budget.episodes)  # That scenario has one start.
    run = Run(recipe, seed, name, budget.cpu_s, judge)
    curve = [{"steps": each.rounds * recipe.worlds, **each.score.figures} for each in run.reports() if each.score]
    assert run.latest is not None
    result = {"version": RESULT_VERSION, "cpu_s": budget.cpu_s, "episodes": budget.episodes, "curve": curve}
    result["share_of_paper"] = run.rounds / recipe.rounds
    if name == COMMUNICATING:
        result["muted"] = judge(muted(Model(run.latest.data, name))).figures
    path = policy_path(folder, name, seed)
    write_whole(path, run.latest.data)
    write_whole(path.with_suffix(".json"), json.dumps(result).encode())
    return f"{name}, seed {seed}: {run.latest.score.headline}"


def muted(model: Model) -> Model:
    """The same team, hearing only zeros."""
    manifest = model.manifest.model_dump()
    manifest["pilot"]["observer"]["muted"] = True
    return Model(with_manifest(model.data, model.manifest.check(manifest, model.where)), model.where)
