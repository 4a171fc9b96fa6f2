"""A picture of one episode."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from redair.agents.evaluation.episodes import Crew, Episodes, InProcess
from redair.envs.drawing import draw_tracks, keep_first_row
from redair.envs.traffic_drawing import draw_heat_map, draw_landings, draw_timed_tracks
from redair.sim.controller import Controller
from redair.sim.kernel import Records
from redair.sim.measures import route
from redair.sim.scenarios.formations import Sequencing
from redair.sim.scenarios.risk import RiskAwareAttack
from redair.sim.scenarios.traffic import Traffic
from redair.sim.simulator import Frame
from redair.sim.traffic.measures import outcome

_EVERY = 10
"""Of an airliner's steps, one in so many is drawn."""


def draw_traffic(
    tracks: Axes, landings: Axes | None, episodes: Episodes, crew: Crew, preferences: Mapping[str, float]
) -> None:
    episodes, history, times_s = replace(episodes, count=1), [], []

    def keep(frames: Iterable[Frame]) -> Iterator[Frame]:
        for number, frame in enumerate(frames):
            if number % _EVERY == 0:
                history.append(frame.world.entities[0].copy())
                times_s.append(float(frame.world.time_s[0]))
            yield frame

    simulator = episodes.start()
    assert isinstance(episodes.scenario, Traffic)
    flown = outcome(keep(episodes.fly(simulator, crew.flights(episodes, preferences))), episodes.scenario)
    draw_timed_tracks(tracks, [*history, simulator.world.entities[0]], [*times_s, float(simulator.world.time_s[0])])
    if landings:
        draw_landings(landings, flown, episodes.scenario)


def picture(episodes: Episodes, controller: Controller, preferences: Mapping[str, float]) -> Figure:
    """Tracks. Air traffic also gets its landings and, for a formation, the policy's heat maps."""
    scenario, crew = episodes.scenario, InProcess(controller)
    if not isinstance(scenario, Traffic):
        history: list[Records] = []
        frames = keep_first_row(episodes.fly(episodes.start(), crew.flights(episodes, preferences)), history)
        route(frames, scenario) if isinstance(scenario, RiskAwareAttack) else list(frames)
        figure = Figure(figsize=(7, 7), layout="constrained")
        draw_tracks(figure.add_subplot(), history)
        return figure
    rows = 1 + isinstance(scenario, Sequencing)
    figure = Figure(figsize=(14, 1.5 + 4.5 * rows), layout="constrained")
    grid = figure.add_gridspec(rows, 6)
    tracks, landings = (
        figure.add_subplot(grid[0, :3], title="Tracks"),
        figure.add_subplot(grid[0, 3:], title="Landings"),
    )
    draw_traffic(tracks, landings, episodes, crew, preferences)
    for place, off_deg in enumerate((0, 10, -10) * (rows - 1)):
        axes = figure.add_subplot(
            grid[1, 2 * place : 2 * place + 2], title=f"Turn given, flying {off_deg}° off the fix"
        )
        draw_heat_map(axes, controller, off_deg, neighbour=scenario.count > 1)
    return figure
