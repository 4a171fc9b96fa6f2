"""Scoring policies side by side, and printing the scores as Markdown tables."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from redair.agents.catalog import find_controller
from redair.agents.evaluation.catalog import scorer
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.sim.scenarios.catalog import from_table

SEED = 1
Table = dict[str, Any]


def figures(table: Table, count: int, policies: Iterable[str], **preferences: float) -> list[Table]:
    judge = scorer(Episodes(from_table(table), count, SEED))
    return [judge.score(InProcess(find_controller(policy)), preferences).figures for policy in policies]


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: object) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


def interval(score: Table, name: str, style: str, scale: float = 1) -> str:
    half = score[f"{name}_ci95"][1] - score[name]
    return f"{scale * score[name]:{style}} ± {scale * half:{style.lstrip('+')}}"


def percent(score: Table, name: str, style: str) -> str:
    return interval(score, name, style, 100)


def run(sections: Mapping[str, Callable[[], None]]) -> None:
    """Those that the command line names, or all."""
    for section in sys.argv[1:] or sections:
        sections[section]()
