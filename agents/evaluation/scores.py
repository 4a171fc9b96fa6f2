"""What every scenario's scorer gives back."""

from collections.abc import Mapping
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


class Scorer(Protocol):
    """Made for one set of episodes. It flies the baselines once, however many crews it scores."""

    def score(self, crew: Crew, preferences: Mapping[str, float]) -> Score: ...


def figure(name: str, estimate: Estimate | None) -> dict[str, Any]:
    return {name: estimate and estimate.mean, f"{name}_ci95": estimate and estimate.interval}


def words(estimate: Estimate | None, style: str) -> str:
    if estimate is None:
        return "-"
    half = "" if estimate.interval is None else f" ± {estimate.interval[1] - estimate.mean:{style}}"
    return f"{estimate.mean:{style}}{half}"
