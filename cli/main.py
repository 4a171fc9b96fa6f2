"""The commands' names, and the one place where errors become messages.

Commands import what they need when they run, so that `--help` and `tune` start at once.
"""

import sys

import typer

from redair.bridges.client import Unavailable
from redair.cli import instructing, running, studying
from redair.sim.errors import InputError

_EXTRAS = {
    **dict.fromkeys(("torch", "onnx", "tensorboard"), "train"),
    **dict.fromkeys(("pettingzoo", "gymnasium"), "envs"),
    **{name: name for name in ("bluesky", "jsbsim", "ray")},
}

app = typer.Typer(
    help="Flies the computer-generated aircraft of training exercises.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for _command in (
    running.demo,
    running.serve,
    running.fly,
    instructing.policies,
    instructing.exercises,
    instructing.tune,
    studying.train,
    studying.evaluate,
    studying.draw,
    studying.reproduce,
    studying.mix,
    studying.tree,
):
    app.command()(_command)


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
