"""Air traffic as the thesis draws it: tracks coloured by time, the landings in order, and a policy's heat map."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.patches import Circle

from redair.sim.controller import Controller, Team
from redair.sim.kernel import Records
from redair.sim.scenarios.formations import Sequencing
from redair.sim.scenarios.traffic import Traffic
from redair.sim.traffic.airliner import NM
from redair.sim.traffic.measures import Outcome
from redair.sim.traffic.missions import GUARD
from redair.sim.traffic.wake import CATEGORIES, GAPS_S
from redair.sim.world import Kind, World, empty_entities

_MAP_NM, _CELLS = 60, 81
_NEIGHBOUR_NM = -30
_LABELLED = 24


def _map(axes: Axes) -> None:
    axes.set(aspect="equal", xlabel="east, NM", ylabel="north, NM")
    axes.spines[["top", "right"]].set_visible(False)


def draw_timed_tracks(axes: Axes, history: list[Records], times_s: list[float]) -> None:
    """Aircraft that show the same colour were there at the same time."""
    tracks, minutes = np.stack(history, axis=1), np.array(times_s) / 60
    points = np.stack([tracks["east_m"], tracks["north_m"]], axis=-1) / NM
    flying = tracks["kind"] == Kind.AIRCRAFT
    slots, steps = np.nonzero(flying[:, :-1])
    segments = np.stack([points[slots, steps], points[slots, steps + 1]], axis=1)
    lines = LineCollection(list(segments), array=minutes[steps], cmap="viridis", linewidth=2, capstyle="round")
    axes.add_collection(lines)
    starts = points[np.arange(len(points)), flying.argmax(axis=1)][flying.any(axis=1)]
    axes.plot(*starts.T, "o", color="#333333", markersize=3)
    for fix in history[0][history[0]["kind"] == Kind.FIX]:
        centre = fix["east_m"] / NM, fix["north_m"] / NM
        axes.add_patch(Circle(centre, fix["radius_m"] / NM, facecolor="white", edgecolor="#333333", zorder=3))
    _map(axes)
    axes.set_adjustable("datalim")
    axes.figure.colorbar(lines, ax=axes, label="minutes", shrink=0.8)


def draw_landings(axes: Axes, flown: Outcome, scenario: Traffic) -> None:
    """Of the first episode: for each aircraft, a bar from when it could have landed to when it did."""
    landed_s, start = flown.landed_s[0], flown.start[0]
    order = [slot for slot in np.argsort(landed_s) if np.isfinite(landed_s[slot])]
    in_stream = bool(flown.due_s.any())
    could_s = landed_s - flown.delay_s[0] if in_stream else flown.direct_m[0] / start["speed_mps"]
    places, ids = np.arange(len(order)) + 1, scenario.ids()
    axes.hlines(places, could_s[order] / 60, landed_s[order] / 60, color="#d55e00", linewidth=3, label="delay")
    axes.plot(landed_s[order] / 60, places, "o", color="#0072b2", markersize=4, label="landing")
    if in_stream:
        wakes = start["wake"][order]
        clear_s = landed_s[order[:-1]] + GAPS_S[wakes[:-1], wakes[1:]]
        axes.plot(clear_s / 60, places[1:], "|", color="black", markersize=7, label="clear of the leader's wake")
    if len(order) <= _LABELLED:
        suffixes = [f" ({CATEGORIES[wake - 1]})" if wake else "" for wake in start["wake"]]
        axes.set_yticks(places, [(ids[slot] + suffixes[slot]).replace("$", r"\$") for slot in order])
    axes.set(xlabel="minutes", ylabel="order of landing", ylim=(len(order) + 0.7, 0.3))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(fontsize="small", frameon=False, loc="upper right")


def draw_heat_map(axes: Axes, controller: Controller, off_deg: float = 0, neighbour: bool = False) -> None:
    """The turn that an aircraft would be given at each place, flying `off_deg` right of the fix, with no guard.

    With `neighbour`, a second aircraft is heading for the fix from the west.
    """
    steps = np.linspace(-_MAP_NM, _MAP_NM, _CELLS)
    places_m = NM * (steps[:, None] + 1j * steps).reshape(-1, 1)
    places_m = np.concatenate([places_m, np.full_like(places_m, 1j * NM * _NEIGHBOUR_NM)][: 1 + neighbour], axis=1)
    scenario = Sequencing.check({"aircraft": 1 + neighbour, "shapes": ["line"]}, "the heat map")
    entities = empty_entities(len(places_m), scenario.count + 1)
    entities["uid"] = np.arange(scenario.count + 1) + 1
    aircraft = scenario.lay_out(entities, places_m, scenario.speed_mps[0])
    aircraft["track_rad"][:, 0] += np.radians(off_deg)
    unguarded = {each.name: 0.0 for each in controller.profile.preferences if each.name == GUARD.name}
    team = Team.fresh(
        scenario.parties()[0].members(len(entities)), controller.profile.settle(unguarded), controller.memory
    )
    world = World(entities, np.zeros(len(entities)), np.zeros(len(entities), np.int64))
    turns_rad = controller.command(world, team)["track_rad"][:, 0] - aircraft["track_rad"][:, 0]
    turns_deg = np.degrees(np.angle(np.exp(1j * turns_rad))).reshape(_CELLS, _CELLS)
    most, extent = max(np.abs(turns_deg).max(), 5), (-_MAP_NM, _MAP_NM, -_MAP_NM, _MAP_NM)
    image = axes.imshow(turns_deg, origin="lower", extent=extent, cmap="PuOr_r", norm=Normalize(-most, most))
    axes.plot(0, 0, "D", color="black", markersize=5)
    if neighbour:
        axes.plot(_NEIGHBOUR_NM, 0, ">", color="black", markersize=8, markeredgecolor="white")
    _map(axes)
    axes.figure.colorbar(image, ax=axes, label="turn to the right, degrees", shrink=0.8)
