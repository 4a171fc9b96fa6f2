"""Training runs with progress bars, TensorBoard logs and checkpoints."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
import typer
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, TimeElapsedColumn
from torch.utils.tensorboard import SummaryWriter

from redair.agents import training_job
from redair.agents.recipe import Recipe
from redair.agents.spread import Slice, Workers, spread
from redair.agents.training_job import Training
from redair.sim.errors import InputError
from redair.sim.storage import write_whole


def varied(recipe: Recipe, changes: Mapping[str, Any], where: str) -> Recipe:
    """Each key is a path, such as learner.learning_rate."""
    table = recipe.model_dump(exclude_unset=True)
    for path, value in changes.items():
        *parents, key = path.split(".")
        inner = table
        for parent in parents:
            if not isinstance(inner := inner.setdefault(parent, {}), dict):
                raise InputError(f"{where}: {path}: {parent} is not a table")
        inner[key] = value
    return recipe.check(table, where) if changes else recipe


def check_device(device: str, workers: Workers) -> None:
    if device.startswith("cuda") and not workers.cluster and not torch.cuda.is_available():
        raise InputError(f"--device is {device}, but torch {torch.__version__} finds no CUDA device here")
    try:
        torch.device(device)
    except RuntimeError:
        raise InputError(f"--device is {device!r}; expected cpu, cuda or cuda:N") from None


def train_all(
    jobs: Sequence[Training], outs: Sequence[Path], rival_out: Path | None, logs: Path, workers: Workers, force: bool
) -> None:
    folders = [
        logs / (out.stem if out.stem.endswith(f"-seed{job.seed}") else f"{out.stem}-seed{job.seed}")
        for job, out in zip(jobs, outs, strict=True)
    ]
    checkpoints = [folder / f"checkpoint-{job.key}.zip" for job, folder in zip(jobs, folders, strict=True)]
    bars = Progress(*Progress.get_default_columns(), TimeElapsedColumn(), console=Console(stderr=True))
    tasks, lines = [bars.add_task(escape(out.stem), total=1) for out in outs], []

    def take(number: int, done: Slice[training_job.Progress]) -> None:
        progress, job, out = done.result, jobs[number], outs[number]
        bars.update(tasks[number], completed=progress.share, description=escape(f"{out.stem}: {progress.stage}"))
        with SummaryWriter(folders[number] / ("" if progress.stage == job.name else "earlier")) as writer:
            for report in progress.reports:
                measures = {f"training/{name}": value for name, value in report.measures.items()}
                if report.score:
                    measures |= {
                        f"selection/{name}": value
                        for name, value in report.score.figures.items()
                        if isinstance(value, float)
                    }
                    bars.console.print(
                        f"{out.stem}, round {report.rounds}: {report.score.headline}", markup=False, highlight=False
                    )
                for name, value in measures.items():
                    writer.add_scalar(name, value, report.rounds)
        if progress.best and progress.stage == job.name:
            write_whole(folders[number] / "best.onnx", progress.best.data)
        if done.saved is None and progress.best:
            for path, data in (out, progress.best.data), (rival_out, progress.rival):
                if path and data:
                    write_whole(path, data, replace=force)
            lines.append(
                f"Wrote {out}: {progress.best.score.headline} on the selection episodes. Next: redair evaluate {out}"
            )

    with ExitStack() as stack:
        stack.callback(lambda: typer.echo("\n".join(lines), nl=bool(lines)))
        stack.enter_context(bars)
        for path in filter(Path.exists, checkpoints):
            bars.console.print(f"Resuming from {path}", markup=False, highlight=False, soft_wrap=True)
        spread(jobs, workers, take, checkpoints)
