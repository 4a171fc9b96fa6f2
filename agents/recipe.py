"""A recipe: everything that decides a training run except its seed."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from redair.agents.catalog import find_controller
from redair.agents.evaluation.catalog import scorer
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.agents.evaluation.scores import Score
from redair.agents.league import Opponents
from redair.agents.policy import Policy
from redair.agents.runtime import Model
from redair.agents.vector_policy import VectorPolicy
from redair.envs.catalog import REWARDS, Named
from redair.envs.pilot import Pilot, PilotSpec
from redair.envs.task import BatchedTask, Draw, Task
from redair.sim.errors import InputError, unknown
from redair.sim.scenarios.catalog import from_table
from redair.sim.seeds import Purpose
from redair.sim.settings import Settings, read_toml

if TYPE_CHECKING:
    from redair.envs.outside import OutsideTask

RECIPES = Path(__file__).parent / "recipes"
Judge = Callable[[Model], Score]


class Selection(Settings):
    """The checkpoint with the best score on these episodes is the one that is kept."""

    times: int = Field(default=4, ge=1)
    episodes: int = Field(default=500, ge=2, le=100_000)
    vary: dict[str, Any] = Field(default_factory=dict)
    """Changes to the scenario for these episodes."""


class Recipe(Settings):
    summary: str
    network: Named
    learner: Named
    worlds: int = Field(default=128, ge=1, le=65_536)
    rounds: int = Field(ge=1)
    """The budget: how many times the learner acts and updates."""
    selection: Selection = Selection()
    builds_on: str | None = None
    """A recipe that is trained first, with the same seed. Weights of the same name start from its own, and stay."""

    @abstractmethod
    def tasks(self, rng: np.random.Generator, opponents: Opponents = find_controller) -> Sequence[BatchedTask]: ...

    @abstractmethod
    def judge(self, episodes: int, seed: int, purpose: Purpose) -> Judge: ...

    @abstractmethod
    def serving(self) -> dict[str, Any]:
        """The manifest's fields that tell how the network is used."""


class Rival(Settings):
    """A recipe that learns at the same time. A variant meets it by naming `rival-latest` or `rival-past`."""

    recipe: str
    every: int = Field(default=20, ge=1)
    """Rounds between new versions."""


class ScenarioRecipe(Recipe):
    scenario: dict[str, Any]
    """The scenario's `name` and settings. Checkpoints are scored on it."""
    vary: dict[str, Any] = Field(default_factory=dict)
    """Changes to the scenario for training."""
    variants: tuple[dict[str, Any], ...] = Field(default=({},), min_length=1)
    """Further changes, each trained on in worlds of its own. `worlds` may be among them."""
    pilot: PilotSpec
    hold_s: float | None = Field(default=None, gt=0, le=600)
    """How long an action is held in training, if not the decision period. Longer shows its effect better."""
    preferences: dict[str, Draw] = Field(default_factory=dict)
    reward: Named
    rival: Rival | None = None

    def tasks(self, rng: np.random.Generator, opponents: Opponents = find_controller) -> list[Task]:
        pilot, reward, tasks = Pilot(self.pilot), self.reward.make(REWARDS), []
        from_table(self.scenario)
        for variant, stream in zip(self.variants, rng.spawn(len(self.variants)), strict=True):
            table = self.scenario | self.vary | variant
            worlds = self.check(dict(self) | {"worlds": table.pop("worlds", self.worlds)}, "variants").worlds
            scenario = from_table(table, "vary or variants")
            tasks.append(Task(scenario, pilot, reward, worlds, stream, self.preferences, opponents, self.hold_s))
        return tasks

    def judge(self, episodes: int, seed: int, purpose: Purpose) -> Judge:
        table = self.scenario | (self.selection.vary if purpose is Purpose.SELECTION else {})
        judging = scorer(Episodes(from_table(table), episodes, seed, purpose))
        return lambda model: judging.score(InProcess(Policy(model)), {})

    def serving(self) -> dict[str, Any]:
        return {"pilot": self.pilot, "scenario": self.scenario}


class Environment(Settings):
    module: str
    """It has a `parallel_env`."""
    options: dict[str, Any] = Field(default_factory=dict)


class OutsideRecipe(Recipe):
    """For a PettingZoo environment."""

    environment: Environment

    def tasks(self, rng: np.random.Generator, opponents: Opponents = find_controller) -> "list[OutsideTask]":
        from redair.envs.outside import OutsideTask

        return [OutsideTask(self.environment.module, self.environment.options, self.worlds, rng)]

    def judge(self, episodes: int, seed: int, purpose: Purpose) -> Judge:
        from redair.agents.evaluation.returns import ReturnScorer

        judging = ReturnScorer(self.environment.module, self.environment.options, episodes, seed, purpose)
        return lambda model: judging.score(VectorPolicy(model))

    def serving(self) -> dict[str, Any]:
        return {"vectors": self.model_copy(update={"worlds": 1}).tasks(np.random.default_rng(0))[0].spec}


def find_recipe(name_or_path: str) -> Recipe:
    path = Path(name_or_path)
    if path.suffix.lower() != ".toml":
        shipped = {each.stem: each for each in RECIPES.glob("*.toml")}
        if name_or_path not in shipped:
            raise InputError(unknown("recipe", name_or_path, shipped))
        path = shipped[name_or_path]
    table = read_toml(path)
    return (OutsideRecipe if "environment" in table else ScenarioRecipe).check(table, name_or_path)
