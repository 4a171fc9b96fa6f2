"""The counterparts of the paper's figures 8, 9 and 11 to 17."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.agents.paper.experiments import COMMUNICATING, FIXED, FIXED_THETAS, TUNABLE
from redair.agents.paper.runs import Result, Results, policy_path
from redair.agents.paper.summary import at_theta, route_reward
from redair.agents.policy import Policy
from redair.envs.drawing import draw_places, draw_track, keep_first_row, write_figure
from redair.sim.kernel import Records
from redair.sim.measures import route
from redair.sim.scenarios.risk import RiskAwareAttack

_COLOURS = ("#0072b2", "#d55e00", "#009e73")
_TEAMS = {
    8: ("Defense, low level", {"silent": "paper-defense-silent", "communicating": COMMUNICATING}),
    9: ("Defense, hierarchical", {"hierarchical": "paper-defense-hierarchical"}),
    11: ("Attack, low level", {"low level": "paper-attack-low-level"}),
    12: ("Attack, hierarchical", {"hierarchical": "paper-attack-hierarchical"}),
    13: ("Attack from near, low level", {"low level": "paper-attack-near"}),
}
_Panel = tuple[int, str, Callable[[Axes], None]]


def draw_figures(results: Results, folder: Path) -> list[Path]:
    """A file for each figure that the results bear on, and one with them all."""
    panels, paths = list(_panels(results, folder)), []
    sheets = {f"figure-{panel[0]}": [panel] for panel in panels} | {"figures": panels}
    for name, shown in sheets.items():
        columns = min(len(shown), 3)
        rows = -(-len(shown) // columns)
        figure = Figure(figsize=(5 * columns, 3.8 * rows), layout="constrained")
        for place, (number, title, draw) in enumerate(shown, 1):
            axes = figure.add_subplot(rows, columns, place, title=f"{number}. {title}")
            draw(axes)
            axes.legend(fontsize="small", frameon=False)
            axes.spines[["top", "right"]].set_visible(False)
        paths.append(folder / f"{name}.png")
        write_figure(figure, paths[-1])
    return paths


def _panels(results: Results, folder: Path) -> Iterator[_Panel]:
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


def _band(axes: Axes, runs: list[Result], reward: Callable[[Result], float], label: str, colour: str) -> None:
    """The mean over seeds, and one standard deviation either side."""
    points = min(len(run["curve"]) for run in runs)
    steps = np.mean([[point["steps"] for point in run["curve"][-points:]] for run in runs], axis=0) / 1000
    rewards = np.array([[reward(point) for point in run["curve"][-points:]] for run in runs])
    middle, spread = rewards.mean(axis=0), rewards.std(axis=0)
    axes.plot(steps, middle, "o-", color=colour, markersize=3, label=label)
    axes.fill_between(steps, middle - spread, middle + spread, color=colour, alpha=0.15, linewidth=0)
    axes.set(xlabel="training steps, thousands", ylabel="episode reward")


def _team_curves(runs: dict[str, list[Result]], axes: Axes) -> None:
    for (label, seeds), colour in zip(runs.items(), _COLOURS, strict=False):
        _band(axes, seeds, lambda point: -point["cost"], label, colour)
    fixed = seeds[0]["curve"][-1]["baselines"]["fixed"]["cost"]
    axes.axhline(-fixed, color="#666666", linestyle="--", linewidth=1, label="fixed assignment")


def _reward_at(theta: float, point: Result) -> float:
    return route_reward(at_theta(point, theta) or {})


def _route_curves(results: Results, recipes: dict[float, str], axes: Axes) -> None:
    for theta, recipe in recipes.items():
        _band(axes, results[recipe], partial(_reward_at, theta), f"θ = {theta}", _COLOURS[FIXED_THETAS.index(theta)])


def _routes(folder: Path, kinds: dict[str, dict[float, str]], axes: Axes) -> None:
    scenario = RiskAwareAttack()
    episodes = Episodes(scenario, 1, 0)
    for kind, recipes in kinds.items():
        for theta, recipe in recipes.items():
            flights = InProcess(Policy.load(policy_path(folder, recipe, 0))).flights(episodes, {"theta": theta})
            history: list[Records] = []
            route(keep_first_row(episodes.fly(episodes.start(), flights), history), scenario)
            colour = _COLOURS[FIXED_THETAS.index(theta)]
            draw_track(axes, np.stack(history, axis=1)[0], colour, faint=kind == "fixed", label=f"{kind} {theta}")
    draw_places(axes, episodes.start().world.entities[0])


def _final_rewards(results: Results, kinds: dict[str, dict[float, str]], axes: Axes) -> None:
    for place, (kind, recipes) in enumerate(kinds.items()):
        rewards = np.array(
            [[_reward_at(theta, run["curve"][-1]) for run in results[each]] for theta, each in recipes.items()]
        )
        middles = np.array([FIXED_THETAS.index(theta) for theta in recipes]) + 0.4 * place - 0.2
        axes.bar(middles, rewards.mean(axis=1), 0.38, yerr=rewards.std(axis=1), color=_COLOURS[place], label=kind)
    axes.set_xticks(range(len(FIXED_THETAS)), [f"θ = {theta}" for theta in FIXED_THETAS])
    axes.set(ylabel="episode reward")
