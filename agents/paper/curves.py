"""Learning curves over several seeds."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes

from redair.agents.paper.runs import Result

COLOURS = ("#0072b2", "#d55e00", "#009e73")
Panel = tuple[int | str, str, Callable[[Axes], None]]
"""The source's number for the figure, a title, and what draws it."""


def band(axes: Axes, runs: list[Result], measure: Callable[[Result], float], label: str, colour: str) -> None:
    """The mean over seeds, and one standard deviation either side."""
    points = min(len(run["curve"]) for run in runs)
    steps = np.mean([[point["steps"] for point in run["curve"][-points:]] for run in runs], axis=0) / 1000
    values = np.array([[measure(point) for point in run["curve"][-points:]] for run in runs])
    middle, spread = values.mean(axis=0), values.std(axis=0)
    axes.plot(steps, middle, "o-", color=colour, markersize=3, label=label)
    axes.fill_between(steps, middle - spread, middle + spread, color=colour, alpha=0.15, linewidth=0)
    axes.set(xlabel="training steps, thousands")
