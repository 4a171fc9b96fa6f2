"""The commands' names, and the one place where errors become messages.

Commands import what they need when they run, so that `--help` and `tune` start at once.
"""

import sys
from collections.abc import Callable

import typer

from redair.bridges.client import Unavailable
from redair.cli import instructing, joining, reviewing, running, serving, studying
from redair.sim.errors import InputError

_EXTRAS = {
    **dict.fromkeys(("torch", "onnx", "tensorboard", "cloudpickle"), "train"),
    **dict.fromkeys(("pettingzoo", "gymnasium"), "envs"),
    **{name: name for name in ("bluesky", "jsbsim", "ray")},
}

app = typer.Typer(
    help="Flies the computer-generated aircraft of training exercises.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Callable[..., None]]] = {
    "Run": [running.demo, serving.serve, serving.station, serving.secure, instructing.policies, instructing.metrics],
    "Connect a simulator": [running.fly, joining.dis, joining.bluesky_plugin, serving.proto],
    "Instruct": [
        instructing.exercises,
        instructing.watch,
        instructing.tune,
        instructing.preview,
        instructing.presets,
        instructing.swap,
        instructing.send,
        instructing.hold,
        instructing.area,
        instructing.bookmark,
        instructing.forecast,
        instructing.adapt,
    ],
    "Review": [reviewing.debrief, reviewing.replay],
    "Train": [studying.train, studying.evaluate, studying.draw, studying.reproduce, studying.mix, studying.tree],
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)
app.add_typer(reviewing.trainees, name="trainees", rich_help_panel="Review")


def main() -> None:
    try:
        app(prog_name="redair")
    except (InputError, Unavailable) as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        sys.exit(f"error: this needs {error.name}; in redair's folder, run: pip install '.[{_EXTRAS[error.name]}]'")
