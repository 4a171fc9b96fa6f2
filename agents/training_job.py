"""A training run as a job that can stop at any point and go on elsewhere, with the same result."""

import hashlib
import io
import json
import math
import pickle
import time
import zipfile
from dataclasses import dataclass, field

import cloudpickle
import torch

from redair.agents.recipe import Judge, Recipe, ScenarioRecipe, find_recipe
from redair.agents.spread import Slice
from redair.agents.training import Checkpoint, Report, Run
from redair.sim.errors import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Progress:
    stage: str
    """The recipe in training, which is first the one that this one builds on."""
    share: float
    reports: list[Report]
    """Of this slice."""
    scored: list[Report]
    """Of the whole stage."""
    best: Checkpoint | None
    latest: Checkpoint | None
    rival: bytes | None


@dataclass(frozen=True)
class Training:
    """It holds every recipe that it needs, so a worker reads no file."""

    name: str
    recipe: Recipe
    seed: int
    earlier: bytes | None = None
    device: str = "cpu"
    slice_s: float = 30.0
    cpu_s: float = math.inf
    related: dict[str, Recipe] = field(default_factory=dict)

    def __post_init__(self) -> None:
        rival = self.recipe.rival if isinstance(self.recipe, ScenarioRecipe) else None
        for name in (None if self.earlier else self.recipe.builds_on, rival and rival.recipe):
            if name and name not in self.related:
                self.related[name] = find_recipe(name)
                if self.related[name].builds_on:
                    raise InputError(f"{self.name}: {name} builds on another; train it and use --earlier")

    @property
    def key(self) -> str:
        """It changes with anything that would change the result."""
        recipes = [each.model_dump_json() for each in (self.recipe, *self.related.values())]
        return hashlib.sha256(
            repr((recipes, self.seed, self.cpu_s, self.device)).encode() + (self.earlier or b"")
        ).hexdigest()[:12]

    def judge(self) -> Judge | None:
        """None: the recipe's own selection episodes."""
        return None

    def _start(self, earlier: bytes | None) -> tuple[str, Run]:
        if self.recipe.builds_on and earlier is None:
            name = self.recipe.builds_on
            return name, Run(self.related[name], self.seed, name, device=self.device)
        return self.name, Run(self.recipe, self.seed, self.name, self.cpu_s, earlier, self.device, self.related)

    def advance(self, saved: bytes | None) -> Slice[Progress]:
        stage, run = _restore(saved) if saved else self._start(self.earlier)
        reports, stop_s = [], time.monotonic() + self.slice_s
        for report in run.reports(self.judge()):
            reports.append(report)
            if time.monotonic() > stop_s:
                break
        finished = run.progress >= 1
        progress = Progress(
            stage, run.progress, reports, run.scored, run.best, run.latest, run.rival() if finished else None
        )
        if finished and run.recipe == self.recipe:
            return Slice(progress)
        return Slice(progress, _save(*(self._start(run.best.data) if finished and run.best else (stage, run))))


def _save(stage: str, run: Run) -> bytes:
    about = {"format_version": FORMAT_VERSION, "stage": stage, "rounds": run.rounds, "seed": run.seed}
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("about.json", json.dumps(about | {"recipe": run.recipe.model_dump(mode="json")}))
        with archive.open("run.pickle", "w", force_zip64=True) as file:
            cloudpickle.dump((run, torch.get_rng_state()), file)
    return buffer.getvalue()


def _restore(saved: bytes) -> tuple[str, Run]:
    try:
        with zipfile.ZipFile(io.BytesIO(saved)) as archive:
            about = json.loads(archive.read("about.json"))
            if about["format_version"] != FORMAT_VERSION:
                raise InputError(
                    f"the checkpoint has format {about['format_version']!r}; this redair reads format {FORMAT_VERSION}"
                )
            run, random_state = pickle.loads(archive.read("run.pickle"))
    except (zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"the checkpoint is damaged ({error}); delete it to start again") from None
    torch.set_rng_state(random_state)
    return about["stage"], run
