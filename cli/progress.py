"""A training run with a progress bar and TensorBoard logs."""

import time
from pathlib import Path

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, TimeElapsedColumn
from torch.utils.tensorboard import SummaryWriter

from redair.agents.recipe import Recipe, find_recipe
from redair.agents.training import Checkpoint, Run
from redair.sim.errors import InputError
from redair.sim.storage import write_whole


def train_with_progress(recipe: Recipe, seed: int, logs: Path, where: str, earlier: bytes | None = None) -> Checkpoint:
    """Also keeps the best checkpoint so far in `logs`. Unless `earlier` is given, first trains what it builds on."""
    if recipe.builds_on and earlier is None:
        first = find_recipe(recipe.builds_on)
        if first.builds_on:
            raise InputError(f"{where}: builds_on: {recipe.builds_on} builds on another; train it and use --earlier")
        earlier = train_with_progress(first, seed, logs / "earlier", recipe.builds_on).data
    run, start_s = Run(recipe, seed, where, earlier=earlier), time.monotonic()
    progress = Progress(*Progress.get_default_columns(), TimeElapsedColumn(), console=Console(stderr=True))
    with progress, SummaryWriter(logs) as writer:
        bar = progress.add_task(escape(where), total=recipe.rounds)
        for report in run.reports():
            progress.update(bar, completed=report.rounds)
            measures = {f"training/{name}": value for name, value in report.measures.items()}
            if report.score and run.best:
                write_whole(logs / "best.onnx", run.best.data)
                figures = report.score.figures.items()
                measures |= {f"selection/{name}": value for name, value in figures if isinstance(value, float)}
                kept = " (best so far)" if report.score is run.best.score else ""
                line = f"{time.monotonic() - start_s:4.0f} s, round {report.rounds}: {report.score.headline}{kept}"
                progress.console.print(line, markup=False, highlight=False)
            for name, value in measures.items():
                writer.add_scalar(name, value, report.rounds)
    assert run.best is not None
    return run.best
