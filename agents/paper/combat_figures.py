"""The counterparts of the paper's figures 8, 9 and 11 to 17."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.agents.paper.curves import COLOURS, Panel, band
from redair.agents.paper.experiments import COMMUNICATING, FIXED, FIXED_THETAS, TUNABLE
from redair.agents.paper.runs import Result, Results, policy_path
from redair.agents.paper.summary import at_theta, route_reward
from redair.agents.policy import Policy
from redair.envs.drawing import draw_places, draw_track, keep_first_row
from redair.sim.kernel import Records
from redair.sim.measures import route
from redair.sim.scenarios.risk import RiskAwareAttack

_TEAMS = {
    8: ("Defense, low level", {"silent": "paper-defense-silent", "communicating": COMMUNICATING}),
    9: ("Defense, hierarchical", {"hierarchical": "paper-defense-hierarchical"}),
    11: ("Attack, low level", {"low level": "paper-attack-low-level"}),
    12: ("Attack, hierarchical", {"hierarchical": "paper-attack-hierarchical"}),
    13: ("Attack from near, low level", {"low level": "paper-attack-near"}),
}


def panels(results: Results, folder: Path) -> Iterator[Panel]:
    for number, (title, recipes) in _TEAMS.items():
        if runs := {label: results[recipe] for label, recipe in recipes.items() if recipe in results}:
            yield number, title, partial(_team_curves, runs)
    fixed = {theta: recipe for theta, recipe in zip(FIXED_THETAS, FIXED, strict=True) if recipe in results}
    tunable = dict.fromkeys(FIXED_THETAS, TUNABLE) if TUNABLE in results else {}
    if fixed:
        yield 14, "Fixed policies", partial(_route_curves, results, fixed)
    if tunable:
        yield 15, "One tunable policy", partial(_route_curves, results, tunable)
    if kinds := {kind: recipes for kind, recipes in (("fixed", fixed), ("tunable", tunable)) if recipes}:
        yield 16, "Routes of seed 0", partial(_routes, folder, kinds)
        yield 17, "Final rewards", partial(_final_rewards, results, kinds)


def _team_curves(runs: dict[str, list[Result]], axes: Axes) -> None:
    for (label, seeds), colour in zip(runs.items(), COLOURS, strict=False):
        band(axes, seeds, lambda point: -point["cost"], label, colour)
    axes.set(ylabel="episode reward")
    fixed = seeds[0]["curve"][-1]["baselines"]["fixed"]["cost"]
    axes.axhline(-fixed, color="#666666", linestyle="--", linewidth=1, label="fixed assignment")


def _reward_at(theta: float, point: Result) -> float:
    return route_reward(at_theta(point, theta) or {})


def _route_curves(results: Results, recipes: dict[float, str], axes: Axes) -> None:
    for theta, recipe in recipes.items():
        band(axes, results[recipe], partial(_reward_at, theta), f"θ = {theta}", COLOURS[FIXED_THETAS.index(theta)])
    axes.set(ylabel="episode reward")


def _routes(folder: Path, kinds: dict[str, dict[float, str]], axes: Axes) -> None:
    scenario = RiskAwareAttack()
    episodes = Episodes(scenario, 1, 0)
    for kind, recipes in kinds.items():
        for theta, recipe in recipes.items():
            flights = InProcess(Policy.load(policy_path(folder, recipe, 0))).flights(episodes, {"theta": theta})
            history: list[Records] = []
            route(keep_first_row(episodes.fly(episodes.start(), flights), history), scenario)
            colour = COLOURS[FIXED_THETAS.index(theta)]
            draw_track(axes, np.stack(history, axis=1)[0], colour, faint=kind == "fixed", label=f"{kind} {theta}")
    draw_places(axes, episodes.start().world.entities[0])


def _final_rewards(results: Results, kinds: dict[str, dict[float, str]], axes: Axes) -> None:
    for place, (kind, recipes) in enumerate(kinds.items()):
        rewards = np.array(
            [[_reward_at(theta, run["curve"][-1]) for run in results[each]] for theta, each in recipes.items()]
        )
        middles = np.array([FIXED_THETAS.index(theta) for theta in recipes]) + 0.4 * place - 0.2
        axes.bar(middles, rewards.mean(axis=1), 0.38, yerr=rewards.std(axis=1), color=COLOURS[place], label=kind)
    axes.set_xticks(range(len(FIXED_THETAS)), [f"θ = {theta}" for theta in FIXED_THETAS])
    axes.set(ylabel="episode reward")
