"""Tracks on a map, for the demo, for figures and for the environments' `render`."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Circle
from matplotlib.transforms import Affine2D

from redair.sim.kernel import Records
from redair.sim.simulator import Frame
from redair.sim.storage import write_whole
from redair.sim.world import Kind

SIDE_COLOURS = ("#666666", "#0072b2", "#d55e00")
"""By Side. They stay apart under every common kind of colour blindness."""
MARKERS = {Kind.ASSET: "*", Kind.BASE: "s", Kind.FIX: "D"}
_ARROWHEAD = np.array([(0, 1), (0.65, -0.9), (0, -0.45), (-0.65, -0.9), (0, 1)])


def keep_first_row(frames: Iterable[Frame], kept: list[Records]) -> Iterator[Frame]:
    for frame in frames:
        kept.append(frame.world.entities[0].copy())
        yield frame


def draw_places(axes: Axes, entities: Records) -> None:
    for entity in entities:
        centre, colour = (entity["east_m"] / 1000, entity["north_m"] / 1000), SIDE_COLOURS[entity["side"]]
        if entity["kind"] == Kind.THREAT:
            axes.add_patch(Circle(centre, entity["radius_m"] / 1000, facecolor=colour + "22", edgecolor=colour))
        elif entity["kind"] in MARKERS:
            size = 14 if entity["kind"] == Kind.ASSET else 7
            axes.plot(
                *centre, MARKERS[entity["kind"]], color=colour, markersize=size, markeredgecolor="white", zorder=3
            )
    axes.set(aspect="equal", adjustable="datalim", xlabel="east, km", ylabel="north, km")
    axes.spines[["top", "right"]].set_visible(False)


def draw_track(axes: Axes, track: Records, colour: str | None = None, faint: bool = False, label: str = "") -> None:
    """One aircraft through time: a dot where it starts, and an arrowhead where it ends."""
    track = track[track["kind"] == Kind.AIRCRAFT]
    if not len(track):
        return
    east, north, colour = track["east_m"] / 1000, track["north_m"] / 1000, colour or SIDE_COLOURS[track["side"][0]]
    axes.plot(east, north, "--" if faint else "-", color=colour, linewidth=1 if faint else 1.7, label=label or None)
    if not faint:
        arrowhead = MarkerStyle(_ARROWHEAD, transform=Affine2D().rotate(-track["track_rad"][-1]))
        axes.plot(east[0], north[0], "o", color=colour, markersize=4)
        axes.plot(east[-1], north[-1], marker=arrowhead, color=colour, markersize=11, zorder=4)


def draw_tracks(axes: Axes, history: list[Records]) -> None:
    """`history` is one row of a World at each instant."""
    draw_places(axes, history[-1])
    for track in np.stack(history, axis=1):
        draw_track(axes, track)


def write_figure(figure: Figure, path: Path) -> None:
    image = io.BytesIO()
    figure.savefig(image, format="png")
    write_whole(path, image.getvalue())


def rgb_array(history: list[Records]) -> np.ndarray:
    canvas = FigureCanvasAgg(Figure(figsize=(5.12, 5.12), dpi=100, layout="constrained"))
    draw_tracks(canvas.figure.add_subplot(), history)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.asarray(canvas.buffer_rgba())[:, :, :3].copy()  # type: ignore[no-untyped-call]
