"""Scoring a team by the share that it closes of the gap between the fixed and the best assignment."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np

from redair.agents.evaluation.episodes import Crew, Episodes, InProcess
from redair.agents.evaluation.estimates import Estimate, mean, ratio
from redair.agents.evaluation.scores import Score, figure, words
from redair.behavior_trees.catalog import TREES
from redair.sim.kernel import Floats
from redair.sim.measures import Reversals, cover_cost
from redair.sim.scenarios.coordinated import Coordinated

LARGEST_SEARCH = 5
"""The best assignment is found by flying them all, which is 120 runs at this size."""


@dataclass(frozen=True)
class _Run:
    costs: Floats
    reversals_per_minute: float | None = None


class GapScorer:
    def __init__(self, episodes: Episodes) -> None:
        assert isinstance(episodes.scenario, Coordinated)
        self._episodes, self._scenario = episodes, episodes.scenario

    def _run(self, crew: Crew, preferences: Mapping[str, float]) -> _Run:
        frames = self._episodes.fly(self._episodes.start(), crew.flights(self._episodes, preferences))
        reversals = Reversals(self._scenario)
        return _Run(cover_cost(reversals.watch(frames), self._scenario), reversals.per_minute)

    def _baseline(self, name: str) -> Crew:
        return InProcess(TREES[f"{self._scenario.mission}-{name}"]())

    def _assigned_cost(self, targets: tuple[int, ...]) -> Floats:
        simulator, flights = self._episodes.start(), self._baseline("fixed").flights(self._episodes, {})
        entities = simulator.world.entities
        entities["goal"][:, : len(targets)] = entities["uid"][:, targets]
        return cover_cost(self._episodes.fly(simulator, flights), self._scenario)

    @cached_property
    def _baselines(self) -> dict[str, _Run]:
        runs = {name: self._run(self._baseline(name), {}) for name in ("fixed", "rematching")}
        scenario = self._scenario
        if scenario.aircraft == scenario.targets <= LARGEST_SEARCH:
            orders = list(permutations(scenario.target_slots, scenario.aircraft - scenario.trainees))
            # The first order is the fixed baseline's, unless that renumbers its members as they come and go.
            known = [] if scenario.lost_at_s is not None or scenario.joins_at_s is not None else [runs["fixed"].costs]
            runs["best"] = _Run(np.min([*known, *map(self._assigned_cost, orders[len(known) :])], axis=0))
        return runs

    def _gap_closed(self, run: _Run) -> Estimate | None:
        if "best" not in self._baselines:
            return None
        fixed = self._baselines["fixed"].costs
        return ratio(fixed - run.costs, fixed - self._baselines["best"].costs)

    def score(self, crew: Crew, preferences: Mapping[str, float]) -> Score:
        policy = self._run(crew, preferences)
        rematching = self._baselines["rematching"].costs
        table, figures = [["", "cost, km·s", "gap closed", "over re-matching", "reversals/min"]], {}
        for name, run in {"policy": policy, **self._baselines}.items():
            cost, closed = mean(run.costs), self._gap_closed(run)
            excess, reversals = ratio(run.costs - rematching, rematching), run.reversals_per_minute
            figures[name] = {
                **figure("cost", cost),
                **figure("gap_closed", closed),
                **figure("over_rematching", excess),
                "reversals_per_minute": reversals,
            }
            per_minute = "-" if reversals is None else f"{reversals:.2f}"
            table.append([name, words(cost, ",.0f"), words(closed, ".1%"), words(excess, ".1%"), per_minute])
        ours = figures.pop("policy")
        headline = f"cost {table[1][1]}" if ours["gap_closed"] is None else f"gap closed {table[1][2]}"
        return Score(-ours["cost"], headline, {**ours, "baselines": figures}, table)
