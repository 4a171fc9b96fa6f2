"""Scoring a stream of arrivals by its delay over the queue bound, and by the thesis's measures."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from redair.agents.evaluation.episodes import Crew, Episodes, InProcess
from redair.agents.evaluation.estimates import mean
from redair.agents.evaluation.scores import Score, figure, tabulate, words
from redair.agents.evaluation.traffic_runs import run_traffic, with_and_without_guard
from redair.behavior_trees.catalog import TREES
from redair.sim.scenarios.recorded import RecordedTraffic
from redair.sim.traffic.measures import Outcome, outcome
from redair.sim.traffic.missions import SPARE

BASELINES = ("arrivals-first-come", "arrivals-point-merge")
UNEQUAL = (
    "The recorded flights descend, slow to approach speed, fly in wind, keep to published routes and land on "
    "several runways, and are apart if 300 m separates them in height. Ours stay level, fly 200 kt or more "
    "to a single fix from any side, and meet no other traffic. So the rows do not rank the two."
)
_COLUMNS = {
    "delay_s": ("delay, s", ".1f"),
    "over_bound_s": ("over the bound", ".1f"),
    "landed": ("landed", ".1%"),
    "losses": ("losses", ","),
    "wake_violations": ("wake violations", ","),
    "conflicts_per_aircraft": ("conflicts each", ".3f"),
    "sequence_changes_per_aircraft": ("order changes each", ".2f"),
    "work_mj_per_tonne": ("work, MJ/t", ".1f"),
    "overridden": ("commands overridden", ".2%"),
}


def _figures(flown: Outcome) -> dict[str, Any]:
    aircraft, bound_s = flown.landed_s.size, flown.queue_bound_s().mean(axis=1)
    hours = float((flown.flown_until_s.max(axis=1) - flown.flown_until_s.min(axis=1)).sum() / 3600)
    landings = int(np.isfinite(flown.landed_s).sum())
    return {
        **figure("delay_s", mean(flown.delay_s.mean(axis=1))),
        **figure("over_bound_s", mean(flown.delay_s.mean(axis=1) - bound_s)),
        "queue_bound_s": float(bound_s.mean()),
        "longest_delay_s": float(flown.delay_s.max()),
        "aircraft": aircraft,
        "hours": hours,
        "landed": landings / aircraft,
        "success_rate": float((flown.all_landed & (flown.losses == 0)).mean()),
        "landings_per_hour": (landings - len(bound_s)) / hours if hours else None,
        "losses": int(flown.losses.sum()),
        "wake_violations": int((flown.wake_spare_s() < 0).sum()),
        "conflicts_per_aircraft": float(flown.conflicts.sum() / aircraft),
        "sequence_changes_per_aircraft": float(flown.changes.sum() / aircraft),
        "work_mj_per_tonne": float(flown.work_jpkg.mean() / 1000),
    }


class DelayScorer:
    """The baselines fly guarded, and with the policy's spare separation."""

    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        self._flown: dict[float, dict[str, dict[str, Any]]] = {}

    def _baselines(self, spare_nm: float) -> dict[str, dict[str, Any]]:
        if spare_nm not in self._flown:
            runs = {
                name: run_traffic(self._episodes, InProcess(TREES[name]()), {SPARE.name: spare_nm})
                for name in BASELINES
            }
            self._flown[spare_nm] = {name: _figures(run.outcome) | run.figures() for name, run in runs.items()}
        return self._flown[spare_nm] | self._recorded

    @cached_property
    def _recorded(self) -> dict[str, dict[str, Any]]:
        scenario = self._episodes.scenario
        if not isinstance(scenario, RecordedTraffic) or not scenario.has_tracks:
            return {}
        return {"recorded": _figures(outcome(scenario.replay(), scenario, lands_anywhere=True))}

    def score(self, crew: Crew, preferences: Mapping[str, float]) -> Score:
        runs, scenario = with_and_without_guard(self._episodes, crew, preferences), self._episodes.scenario
        rows = {name: _figures(run.outcome) | run.figures() for name, run in runs.items()}
        baselines = self._baselines(preferences.get(SPARE.name, SPARE.default))
        table, ours = tabulate(rows | baselines, _COLUMNS), rows.pop("policy")
        flown = runs["policy"].outcome
        over_bound = words(mean((flown.delay_s - flown.queue_bound_s()).mean(axis=1)), ".1f")
        figures, remarks = ours | rows | {"baselines": baselines}, []
        if isinstance(scenario, RecordedTraffic):
            figures |= {"left_out": scenario.traffic.left_out, "assumed": scenario.traffic.assumed}
            remarks = scenario.traffic.remarks() + [UNEQUAL] * scenario.has_tracks
        merit = -ours["over_bound_s"] - 10 * (ours["losses"] + ours["wake_violations"])
        return Score(merit, f"delay {over_bound} s over the queue bound", figures, table, remarks)
