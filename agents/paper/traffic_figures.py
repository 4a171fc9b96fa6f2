"""The counterparts of the thesis's learning curves, tracks and heat map."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from pathlib import Path

from matplotlib.axes import Axes

from redair.agents.evaluation.catalog import home_scenario
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.agents.evaluation.pictures import draw_traffic
from redair.agents.paper.curves import COLOURS, Panel, band
from redair.agents.paper.runs import Results, policy_path
from redair.agents.policy import Policy
from redair.envs.traffic_drawing import draw_heat_map

_AXES = {"error_s": "mean error at the fix, s", "over_direct": "share over direct time", "success_rate": "success rate"}
_CURVES = {
    "10": ("Timed arrival", "error_s", ("timed-dqn", "timed-duelling")),
    "12": ("Experiment A", "over_direct", ("a-sparse", "a-shaped")),
    "14": ("Experiment B", "success_rate", ("b", "b-fast-target")),
    "16": ("Experiment C", "success_rate", ("c", "c-fast-target", "c-ppo")),
    "4-1": ("Conflict resolution", "success_rate", ("conflict",)),
    "4-18": ("Route selection", "error_s", ("route-selection",)),
}
_TRACKS = {"7": ("Duelling DQN, seed 0", "paper-timed-duelling"), "15": ("Experiment B, seed 0", "paper-b")}


def panels(results: Results, folder: Path) -> Iterator[Panel]:
    for number, (title, measure, names) in _CURVES.items():
        if runs := {name: results[f"paper-{name}"] for name in names if f"paper-{name}" in results}:
            yield number, title, partial(_curves, runs, measure)
    for number, (title, recipe) in _TRACKS.items():
        if recipe in results:
            yield number, title, partial(_tracks, Policy.load(policy_path(folder, recipe, 0)))
    if "paper-a-shaped" in results:
        policy = Policy.load(policy_path(folder, "paper-a-shaped", 0))
        yield "13", "Experiment A, flying 10° right", partial(draw_heat_map, controller=policy, off_deg=10)


def _curves(runs: Results, measure: str, axes: Axes) -> None:
    for (label, seeds), colour in zip(runs.items(), COLOURS, strict=False):
        band(axes, seeds, itemgetter(measure), label, colour)
    axes.set(ylabel=_AXES[measure], ylim=(0, None))
    if measure == "success_rate":
        direct = seeds[0]["curve"][-1]["baselines"]["direct"][measure]
        axes.axhline(direct, color="#666666", linestyle="--", linewidth=1, label="flying direct")
        axes.set(ylim=(-0.02, 1.02))


def _tracks(policy: Policy, axes: Axes) -> None:
    draw_traffic(axes, None, Episodes(home_scenario("", policy), 1, 0), InProcess(policy), {})
