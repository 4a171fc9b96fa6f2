"""The results of the paper's experiments as numbers."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from redair.agents.paper.experiments import FIXED_THETAS
from redair.agents.paper.runs import Result, Results
from redair.sim.scenarios.risk import RiskAwareAttack

_PROGRESS_KM = RiskAwareAttack().route_km[0] - RiskAwareAttack().reach_km
_TRAFFIC = {
    "timing": ("success_rate", "reached", "within_5_s", "error_s"),
    "separation": ("success_rate", "over_direct", "all_landed"),
}


def at_theta(point: Result, theta: float) -> Result | None:
    return next((row for row in point["by_theta"] if row["theta"] == theta), None)


def route_reward(row: Result) -> float:
    """Equation 12, summed."""
    return float(_PROGRESS_KM - row["to_go_km"] - row["cost"])


def _spread(values: Iterable[float]) -> dict[str, Any]:
    seeds = list(values)
    return {"mean": float(np.mean(seeds)), "std": float(np.std(seeds)), "seeds": seeds}


def summarise(results: Results) -> dict[str, list[Result]]:
    teams, routes = [], []
    traffic: dict[str, list[Result]] = {kind: [] for kind in _TRAFFIC}
    for recipe, runs in results.items():
        share, finals = float(np.mean([run["share_of_paper"] for run in runs])), [run["curve"][-1] for run in runs]
        if kind := next((kind for kind, keys in _TRAFFIC.items() if keys[-1] in finals[0]), None):
            measured = [key for key in _TRAFFIC[kind] if finals[0][key] is not None]
            figures = {
                key: _spread(point[key] for point in finals) if key in measured else None for key in _TRAFFIC[kind]
            }
            best = _spread(max(point["success_rate"] for point in run["curve"]) for run in runs)
            traffic[kind].append({"recipe": recipe, "share_of_paper": share, **figures, "best_success_rate": best})
            continue
        if "by_theta" not in finals[0]:
            muted = {f"{recipe}, muted": [run["muted"] for run in runs]} if "muted" in runs[0] else {}
            for name, points in ({recipe: finals} | muted).items():
                figures = {key: _spread(point[key] for point in points) for key in ("cost", "gap_closed")}
                fixed = points[0]["baselines"]["fixed"]["cost"]
                teams.append({"recipe": name, "share_of_paper": share, **figures, "fixed_cost": fixed})
            continue
        for theta in FIXED_THETAS:
            if rows := [row for point in finals if (row := at_theta(point, theta))]:
                figures = {"reward": _spread(map(route_reward, rows)), "regret": _spread(row["regret"] for row in rows)}
                arrived = sum(row["reached"] == 1 for row in rows)
                routes.append(
                    {"recipe": recipe, "share_of_paper": share, "theta": theta, **figures, "seeds_that_arrive": arrived}
                )
    return {"teams": teams, "routes": routes, **traffic}


def tables(summary: dict[str, list[Result]]) -> Iterator[list[list[str]]]:
    styles = {"share_of_paper": ".2%", "cost": ",.0f", "fixed_cost": ",.0f", "gap_closed": ".0%", "regret": ".1%"}
    styles |= {key: ".0%" for keys in _TRAFFIC.values() for key in (*keys, "best_success_rate") if key != "error_s"}

    def cell(key: str, value: Any) -> str:
        if isinstance(value, dict):
            return f"{value['mean']:{styles.get(key, '.1f')}} ± {value['std']:{styles.get(key, '.1f')}}"
        return "-" if value is None else f"{value:{styles.get(key, '')}}"

    for rows in filter(None, summary.values()):
        yield [[key.replace("_", " ") for key in rows[0]], *([cell(*item) for item in row.items()] for row in rows)]
