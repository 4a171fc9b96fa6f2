"""Scoring a route by its cost over the optimal route's."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from redair.agents.evaluation.episodes import Crew, Episodes, InProcess
from redair.agents.evaluation.estimates import mean
from redair.agents.evaluation.optimum import Optimum, optimal_route
from redair.agents.evaluation.scores import Score, figure, words
from redair.behavior_trees.catalog import TREES
from redair.sim.controller import Profile
from redair.sim.kernel import Floats, Records
from redair.sim.measures import Reversals, Route, route, route_cost
from redair.sim.scenarios.risk import RiskAwareAttack
from redair.sim.world import Kind

THETAS = (0.5, 0.75, 0.85, 0.9, 0.95, 1.0)


def optimum_of(entities: Records, theta: float, aircraft: int = 0, target: int = 1) -> Optimum:
    """Between two slots of one row."""
    points_km = np.stack([entities[field] for field in ("east_m", "north_m", "radius_m")], axis=1) / 1000
    threats_km, speed_kmps = points_km[entities["kind"] == Kind.THREAT], entities["speed_mps"][aircraft] / 1000
    start_km, goal_km = points_km[aircraft], points_km[target]
    return optimal_route(start_km[:2], goal_km[:2], goal_km[2], threats_km, speed_kmps, theta)


def thetas_to_fly(profile: Profile, preferences: Mapping[str, float]) -> list[float]:
    """The one that is given, or each of THETAS that the policy allows."""
    dial = {each.name: each for each in profile.preferences}.get("theta")
    if "theta" in preferences or dial is None:
        return [preferences["theta"]] if "theta" in preferences else list(THETAS)
    return [theta for theta in THETAS if dial.minimum <= theta <= dial.maximum] or [dial.default]


class RegretScorer:
    def __init__(self, episodes: Episodes) -> None:
        assert isinstance(episodes.scenario, RiskAwareAttack)
        self._episodes, self._scenario = episodes, episodes.scenario
        self._optimal_costs: dict[float, Floats] = {}

    def _run(self, crew: Crew, preferences: Mapping[str, float]) -> tuple[Route, float]:
        reversals = Reversals(self._scenario)
        frames = self._episodes.fly(self._episodes.start(), crew.flights(self._episodes, preferences))
        return route(reversals.watch(frames), self._scenario), reversals.per_minute

    @cached_property
    def _direct(self) -> tuple[Route, float]:
        return self._run(InProcess(TREES["attack-fixed"]()), {})

    def _optimal_cost(self, theta: float) -> Floats:
        if theta not in self._optimal_costs:
            starts = self._episodes.start().world.entities
            distinct = {row.tobytes(): row for row in starts}
            optima = {key: optimum_of(row, theta) for key, row in distinct.items()}
            flown = np.array([(optima[row.tobytes()].time_s, optima[row.tobytes()].exposure) for row in starts])
            self._optimal_costs[theta] = route_cost(theta, *flown.T)
        return self._optimal_costs[theta]

    def score(self, crew: Crew, preferences: Mapping[str, float]) -> Score:
        dial = any(each.name == "theta" for each in crew.profile.preferences)
        table = [["θ", "time, s", "exposure", "cost", "optimal", "regret", "direct's regret", "reached"]]
        rows: list[dict[str, Any]] = []
        regrets, (direct, direct_reversals) = [], self._direct
        for theta in thetas_to_fly(crew.profile, preferences):
            given = {name: value for name, value in preferences.items() if name != "theta"}
            flown, reversals = self._run(crew, given | ({"theta": theta} if dial else {}))
            cost, optimal = route_cost(theta, flown.time_s, flown.exposure), self._optimal_cost(theta)
            regrets.append(cost / optimal - 1)
            regret, baseline = mean(regrets[-1]), mean(route_cost(theta, direct.time_s, direct.exposure) / optimal - 1)
            means = {"time_s": flown.time_s, "exposure": flown.exposure, "cost": cost, "optimal_cost": optimal}
            figures = {name: float(values.mean()) for name, values in means.items()}
            reached = float(flown.reached.mean())
            shown = [f"{value:.1f}" for value in figures.values()]
            table.append([f"{theta:g}", *shown, words(regret, ".2%"), words(baseline, ".2%"), f"{reached:.1%}"])
            figures |= {
                "reached": reached,
                "to_go_km": float(flown.to_go_m.mean() / 1000),
                "reversals_per_minute": reversals,
            }
            rows.append({"theta": theta, **figures, **figure("regret", regret), **figure("direct_regret", baseline)})
        overall, worst = mean(np.mean(regrets, axis=0)), max(row["regret"] for row in rows)
        summary = {name: float(np.mean([row[name] for row in rows])) for name in ("reached", "reversals_per_minute")}
        return Score(
            summary["reached"] - 1 - overall.mean,
            f"regret {words(overall, '.2%')}, at worst {worst:.2%}",
            {
                **figure("regret", overall),
                "worst_regret": worst,
                **summary,
                "direct_reversals_per_minute": direct_reversals,
                "by_theta": rows,
            },
            table,
        )
