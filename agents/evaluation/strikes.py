"""Scoring a team's strike by its summed route cost over that of the best assignment of optimal routes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from redair.agents.catalog import find_controller
from redair.agents.evaluation.episodes import Crew, Episodes, InProcess
from redair.agents.evaluation.estimates import ratio
from redair.agents.evaluation.regret import optimum_of, thetas_to_fly
from redair.agents.evaluation.scores import Score, figure, words
from redair.sim.kernel import Floats, Ints, Records
from redair.sim.measures import route_cost
from redair.sim.scenarios.strike import TeamStrike
from redair.sim.team_measures import Visits, visits

_MISSED = 1e9


def _credit(seen: Visits, theta: float) -> Ints:
    """(rows, aircraft): a different target for each, from those that it has reached wherever that can be done."""
    costs = np.nan_to_num(route_cost(theta, seen.time_s, seen.exposure), nan=_MISSED)
    return np.array([linear_sum_assignment(row)[1] for row in costs])


class StrikeScorer:
    """An aircraft that reaches no target of its own counts until time runs out."""

    def __init__(self, episodes: Episodes) -> None:
        assert isinstance(episodes.scenario, TeamStrike)
        self._episodes, self._scenario = episodes, episodes.scenario
        self._starts = episodes.start().world.entities
        self._references: dict[float, tuple[Floats, Floats]] = {}

    def _ranges_m(self, start: Records) -> Floats:
        team, targets = start[: self._scenario.aircraft, None], start[self._scenario.target_slots]
        return np.asarray(np.hypot(team["east_m"] - targets["east_m"], team["north_m"] - targets["north_m"]))

    def flown(self, crew: Crew, theta: float, nearest: bool = False) -> Floats:
        """(3, episodes): the team's summed time and exposure, and the share that reached a target of their own."""
        simulator, scenario = self._episodes.start(), self._scenario
        for start in simulator.world.entities if nearest else ():
            start["goal"][: scenario.aircraft] = scenario.aircraft + 1 + linear_sum_assignment(self._ranges_m(start))[1]
        dial = {"theta": theta} if any(each.name == "theta" for each in crew.profile.preferences) else {}
        frames = self._episodes.fly(simulator, crew.flights(self._episodes, dial))
        for step, seen in enumerate(visits(frames, scenario)):
            if (
                step % 20 == 0
                and np.isfinite(np.take_along_axis(seen.time_s, _credit(seen, theta)[..., None], 2)).all()
            ):
                break
        targets = _credit(seen, theta)[..., None]
        time_s, exposure = (np.take_along_axis(each, targets, 2)[..., 0] for each in (seen.time_s, seen.exposure))
        reached = np.isfinite(time_s)
        time_s, exposure = (
            np.where(reached, time_s, scenario.duration_s),
            np.where(reached, exposure, seen.whole_exposure),
        )
        return np.stack([time_s.sum(axis=1), exposure.sum(axis=1), reached.mean(axis=1)])

    def _optimum(self, start: Records, theta: float) -> tuple[float, float]:
        """Time and exposure. A route is solved only once its straight line is part of the best assignment."""
        ranges_m, scenario = self._ranges_m(start), self._scenario
        time_s = np.maximum(ranges_m - 1000 * scenario.reach_km, 0) / start["speed_mps"][: scenario.aircraft, None]
        exposure, solved = np.zeros_like(time_s), set[tuple[int, int]]()
        while True:
            pairs = linear_sum_assignment(route_cost(theta, time_s, exposure))
            if not (unsolved := set(zip(*pairs, strict=True)) - solved):
                return time_s[pairs].sum(), exposure[pairs].sum()
            for pair in unsolved:
                best = optimum_of(start, theta, pair[0], scenario.aircraft + pair[1])
                time_s[pair], exposure[pair] = best.time_s, best.exposure
            solved |= unsolved

    def references(self, theta: float) -> tuple[Floats, Floats]:
        """The optimum's time and exposure, and what `flown` gives for risk-tunable sent to the nearest targets."""
        if theta not in self._references:
            optimal = np.array([self._optimum(start, theta) for start in self._starts]).T
            self._references[theta] = optimal, self.flown(InProcess(find_controller("risk-tunable")), theta, True)
        return self._references[theta]

    def score(self, crew: Crew, preferences: Mapping[str, float]) -> Score:
        table = [["θ", "time, s", "exposure", "cost", "optimal", "regret", "nearest targets' regret", "reached"]]
        rows: list[dict[str, Any]] = []
        for theta in thetas_to_fly(crew.profile, preferences):
            flown, references = self.flown(crew, theta), self.references(theta)
            cost, optimal, nearest = (route_cost(theta, *each[:2]) for each in (flown, *references))
            regret, baseline = ratio(cost - optimal, optimal), ratio(nearest - optimal, optimal)
            means = {
                "time_s": flown[0],
                "exposure": flown[1],
                "cost": cost,
                "optimal_cost": optimal,
                "reached": flown[2],
            }
            figures = {name: float(values.mean()) for name, values in means.items()}
            shown = [f"{value:.1f}" for value in list(figures.values())[:4]]
            table.append(
                [f"{theta:g}", *shown, words(regret, ".2%"), words(baseline, ".2%"), f"{figures['reached']:.1%}"]
            )
            rows.append({"theta": theta, **figures, **figure("regret", regret), **figure("nearest_regret", baseline)})
        summary = {name: float(np.mean([row[name] for row in rows])) for name in ("regret", "reached")}
        worst = max(row["regret"] for row in rows)
        headline = f"regret {summary['regret']:.2%}, at worst {worst:.2%}"
        return Score(-summary["regret"], headline, summary | {"worst_regret": worst, "by_theta": rows}, table)
