"""The options and the printing that commands share. Users' text is never read as markup."""

import json
import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from redair.proto.limits import DEFAULT_ADDRESS
from redair.sim.errors import InputError, unknown

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, typer.Option(min=0, max=2**63 - 1, help="The same seed gives the same result.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A preference, such as theta=0.9.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
Server = Annotated[str, typer.Option(metavar="HOST:PORT", help="The server to ask.")]
Servers = Annotated[
    list[str] | None, typer.Option(metavar="HOST:PORT", help=f"Repeat it for several. Otherwise: {DEFAULT_ADDRESS}.")
]
Credentials = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A holder's file from `redair secure`. Otherwise: $REDAIR_CREDENTIALS."),
]


def check_out(out: Path, force: bool, suffix: str = ".onnx") -> None:
    if out.suffix.lower() != suffix:
        raise InputError(f"the output is {out}; expected a name that ends in {suffix}")
    if out.exists() and not force:
        raise InputError(f"{out} exists; add --force to replace it")


def start_logging(quiet: bool) -> None:
    """To standard error: for people on a terminal, and otherwise as one JSON object a line."""
    import structlog

    level = os.environ.get("REDAIR_LOG", "warning" if quiet else "info").lower()
    if level not in (levels := ("debug", "info", "warning", "error")):
        raise InputError(f"REDAIR_LOG: {unknown('level', level, levels)}")
    steps = structlog.processors
    shown = (
        [structlog.dev.ConsoleRenderer(repr_native_str=True)]
        if sys.stderr.isatty()
        else [steps.format_exc_info, steps.JSONRenderer()]
    )
    structlog.configure(
        [steps.add_log_level, steps.TimeStamper("iso"), *shown],
        structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )


def parse_pairs(texts: Iterable[str], what: str, expected: str) -> list[tuple[float, float]]:
    pairs = []
    for text in texts:
        try:
            first, second = map(float, text.split(","))
        except ValueError:
            first = second = math.nan
        if not math.isfinite(first + second):
            raise InputError(f"{what} is {text!r}; expected {expected}")
        pairs.append((first, second))
    return pairs


def parse_preferences(pairs: Iterable[str] | None) -> dict[str, float]:
    preferences = {}
    for pair in pairs or ():
        name, _, value = pair.partition("=")
        try:
            preferences[name.strip().lower().replace("θ", "theta")] = float(value)
        except ValueError:
            raise InputError(f"got {pair!r}; expected NAME=NUMBER, such as theta=0.8") from None
    return preferences


def printable(text: str) -> str:
    """Control characters could steer the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)


def print_table(rows: Sequence[Sequence[str]], title: str = "") -> None:
    """The first row names the columns."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in rows[0]:
        table.add_column(Text(name), overflow="fold")
    for row in rows[1:]:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)


def print_json(values: Mapping[str, Any], indent: int | None = 2) -> None:
    typer.echo(json.dumps(values, indent=indent, allow_nan=False))
