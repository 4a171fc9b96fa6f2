"""Scoring a timed arrival by its error at the fix."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from redair.agents.evaluation.episodes import Crew, Episodes, InProcess
from redair.agents.evaluation.estimates import mean, proportion
from redair.agents.evaluation.scores import Score, figure, tabulate
from redair.agents.evaluation.traffic_runs import run_traffic
from redair.behavior_trees.catalog import TREES
from redair.sim.traffic.missions import LATE_S

_COLUMNS = {
    "success_rate": ("within 2 s", ".1%"),
    "error_s": ("mean error, s", ".2f"),
    "earliest_s": ("errors from, s", ".2f"),
    "latest_s": ("to", ".2f"),
    "reached": ("reached", ".1%"),
    "reversals_per_minute": ("reversals/min", ".2f"),
}


class TimingScorer:
    """Success is landing within 2 s of the scheduled time."""

    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes

    def _figures(self, crew: Crew, preferences: Mapping[str, float]) -> dict[str, Any]:
        run = run_traffic(self._episodes, crew, preferences)
        late_s = (run.outcome.flown_until_s - run.outcome.start["scheduled_time_s"])[:, 0]
        return {
            **figure("success_rate", proportion(np.abs(late_s) <= LATE_S)),
            **figure("error_s", mean(np.abs(late_s))),
            "within_3_s": float(np.mean(np.abs(late_s) <= 3)),
            "within_5_s": float(np.mean(np.abs(late_s) <= 5)),
            "earliest_s": float(late_s.min()),
            "latest_s": float(late_s.max()),
            "reached": float(run.outcome.all_landed.mean()),
            "reversals_per_minute": run.reversals_per_minute,
        }

    @cached_property
    def _baselines(self) -> dict[str, dict[str, Any]]:
        return {name: self._figures(InProcess(TREES[name]()), {}) for name in ("timed-dogleg", "sequencing-direct")}

    def score(self, crew: Crew, preferences: Mapping[str, float]) -> Score:
        ours = self._figures(crew, preferences)
        table = tabulate({"policy": ours, **self._baselines}, _COLUMNS)
        worst_s = max(-ours["earliest_s"], ours["latest_s"])
        headline = f"{ours['success_rate']:.1%} within {LATE_S:g} s, at worst {worst_s:.1f} s out"
        return Score(
            ours["success_rate"] - 0.01 * (ours["error_s"] + worst_s),
            headline,
            ours | {"baselines": self._baselines},
            table,
        )
