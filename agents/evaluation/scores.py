"""What every scenario's scorer gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from redair.agents.evaluation.episodes import Crew
from redair.agents.evaluation.estimates import Estimate


@dataclass(frozen=True)
class Score:
    merit: float
    """Higher is better. Training keeps the checkpoint with the most."""
    headline: str
    figures: dict[str, Any]
    """For JSON."""
    table: list[list[str]]
    """For people. The first row names the columns."""
    remarks: Sequence[str] = ()


class Scorer(Protocol):
    """Made for one set of episodes. It flies the baselines once, however many crews it scores."""

    def score(self, crew: Crew, preferences: Mapping[str, float]) -> Score: ...


def figure(name: str, estimate: Estimate | None) -> dict[str, Any]:
    return {name: estimate and estimate.mean, f"{name}_ci95": estimate and estimate.interval}


def tabulate(rows: Mapping[str, Mapping[str, Any]], columns: Mapping[str, tuple[str, str]]) -> list[list[str]]:
    """`columns` gives each figure's heading and format."""
    table = [["", *(heading for heading, _ in columns.values())]]
    for name, figures in rows.items():
        shown = (
            "-" if figures.get(key) is None else format(figures[key], style) for key, (_, style) in columns.items()
        )
        table.append([name, *shown])
    return table


def words(estimate: Estimate | None, style: str) -> str:
    if estimate is None:
        return "-"
    half = "" if estimate.interval is None else f" ± {estimate.interval[1] - estimate.mean:{style}}"
    return f"{estimate.mean:{style}}{half}"
