"""Scoring a formation by whether everyone landed with separation kept, and by the time that this took."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from redair.agents.evaluation.episodes import Crew, Episodes, InProcess
from redair.agents.evaluation.estimates import proportion, ratio
from redair.agents.evaluation.scores import Score, figure, tabulate
from redair.agents.evaluation.traffic_runs import TrafficRun, with_and_without_guard
from redair.behavior_trees.catalog import TREES
from redair.sim.scenarios.formations import Sequencing

_COLUMNS = {
    "success_rate": ("success", ".2%"),
    "over_direct": ("over direct time", ".2%"),
    "losses": ("losses", ","),
    "closest_m": ("closest, m", ",.0f"),
    "overridden": ("commands overridden", ".2%"),
    "reversals_per_minute": ("reversals/min", ".2f"),
}


class SeparationScorer:
    """An aircraft that never lands counts until time runs out. Where none can land, success is separation kept."""

    def __init__(self, episodes: Episodes) -> None:
        self._episodes, self._lands = episodes, isinstance(episodes.scenario, Sequencing)

    def _figures(self, run: TrafficRun) -> dict[str, Any]:
        flown = run.outcome
        direct_s = (flown.direct_m / flown.start["speed_mps"] * flown.taking_part).sum(axis=1)
        over_direct = ratio((flown.flown_until_s * flown.taking_part).sum(axis=1) - direct_s, direct_s)
        return {
            **figure("success_rate", proportion((flown.losses == 0) & (flown.all_landed | (not self._lands)))),
            **figure("over_direct", over_direct if self._lands else None),
            "all_landed": float(flown.all_landed.mean()),
            **run.figures(),
        }

    @cached_property
    def _baselines(self) -> dict[str, dict[str, Any]]:
        runs = with_and_without_guard(self._episodes, InProcess(TREES["sequencing-direct"]()), {})
        return {"direct": self._figures(runs["unguarded"]), "direct, guarded": self._figures(runs["policy"])}

    def score(self, crew: Crew, preferences: Mapping[str, float]) -> Score:
        rows = {
            name: self._figures(run) for name, run in with_and_without_guard(self._episodes, crew, preferences).items()
        }
        table, ours = tabulate(rows | self._baselines, _COLUMNS), rows.pop("policy")
        alone = rows.get("unguarded", ours)
        headline = f"success {ours['success_rate']:.2%}" + (
            f", and {alone['success_rate']:.2%} unguarded" if rows else ""
        )
        merit = alone["success_rate"] - 0.1 * (alone["over_direct"] or 0)
        return Score(merit, headline, ours | rows | {"baselines": self._baselines}, table)
