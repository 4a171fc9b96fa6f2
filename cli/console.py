"""The options and the printing that commands share. Users' text is never read as markup."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from redair.sim.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, typer.Option(min=0, max=2**63 - 1, help="The same seed gives the same result.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A preference, such as theta=0.9.")
]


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


def print_json(values: Mapping[str, Any]) -> None:
    typer.echo(json.dumps(values, indent=2, allow_nan=False))
