"""The main job, end to end: a real server in one process, and a simulator and an instructor in this one."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import typer
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from redair.agents.catalog import find_controller
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.agents.evaluation.gap import GapScorer
from redair.agents.evaluation.pictures import draw_traffic
from redair.agents.evaluation.regret import RegretScorer
from redair.agents.evaluation.separation import SeparationScorer
from redair.behavior_trees.catalog import TREES
from redair.bridges.client import Client
from redair.bridges.spawn import spawned_server
from redair.cli.console import print_table
from redair.cli.served_crew import ServedCrew
from redair.cli.studying import print_score
from redair.envs.drawing import (
    MARKERS,
    SIDE_COLOURS,
    draw_places,
    draw_track,
    draw_tracks,
    keep_first_row,
    write_figure,
)
from redair.envs.traffic_drawing import draw_heat_map
from redair.sim.kernel import Records
from redair.sim.measures import route
from redair.sim.scenarios.coordinated import Coordinated, CoordinatedAttack, CoordinatedDefense
from redair.sim.scenarios.formations import Sequencing
from redair.sim.scenarios.risk import RiskAwareAttack
from redair.sim.simulator import Frame
from redair.sim.world import Kind

_EPISODES = 12
_CAUTIOUS, _BOLD, _RETUNE_AT_S = 0.5, 0.97, 75
_GREY, _BLUE, _RED = SIDE_COLOURS
_RETUNED = "#009e73"
_DIAMOND = {"shapes": ["diamond"], "range_nm": 55, "bearing_deg": 270, "spacing_nm": 10, "symmetric": 1}


def run_demo(picture: Path, seed: int) -> None:
    figure = Figure(figsize=(15, 10), dpi=100, layout="constrained")
    rows = figure.add_gridspec(2, 1, height_ratios=[5.6, 4.4])
    combat, traffic = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
    defense, attack, risk = combat.subplots(1, 3, width_ratios=[1.5, 1, 1])
    typer.echo("Starting a server. The first run also compiles the kernels.")
    with spawned_server() as address, Client(address, 30, "") as client:
        typer.echo(f"Serving on {address}. The simulator in this process asks it for every command.\n")
        _team(client, "defense-maddpg", CoordinatedDefense(), seed, defense, "Defenders meet served raider trees")
        _team(client, "attack-hierarchical", CoordinatedAttack(), seed, attack, "Attackers take a target each")
        _risk(client, seed, risk)
        _sequencing(client, seed, *traffic.subplots(1, 3, width_ratios=[1.5, 1, 1]))
    key = [
        Line2D([], [], color=_BLUE, label="trained policy"),
        Line2D([], [], color=_RED, label="raider tree"),
        Line2D([], [], color=_GREY, linestyle="--", linewidth=1, label="fixed-assignment baseline"),
        Line2D([], [], color=_GREY, linestyle="", marker=MARKERS[Kind.ASSET], markersize=11, label="asset"),
        Line2D([], [], color=_GREY, linestyle="", marker=MARKERS[Kind.BASE], label="base"),
    ]
    combat.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    write_figure(figure, picture)
    typer.echo(f"Drew the tracks in {picture}. So few episodes give wide intervals; `redair evaluate` flies 1,000.")


def _team(client: Client, policy: str, scenario: Coordinated, seed: int, axes: Axes, title: str) -> None:
    episodes = Episodes(scenario, _EPISODES, seed)
    with ServedCrew(client, policy) as crew:
        print_score(policy, episodes, GapScorer(episodes).score(crew, {}), as_json=False)
        shown = Episodes(scenario, 1, seed)
        served, baseline = (
            [frame.world.entities[0].copy() for frame in shown.fly(shown.start(), each.flights(shown, {}))]
            for each in (crew, InProcess(TREES[f"{scenario.mission}-fixed"]()))
        )
    typer.echo()
    for track in np.stack(baseline[:330], axis=1)[: scenario.aircraft]:
        draw_track(axes, track, _GREY, faint=True)
    draw_tracks(axes, served[:330])
    axes.set_title(f"{title}\n{policy}")


def _risk(client: Client, seed: int, axes: Axes) -> None:
    scenario = RiskAwareAttack()
    episodes, table = Episodes(scenario, 1, seed), [["θ", "time, s", "exposure"]]
    with ServedCrew(client, "risk-tunable") as crew:
        print_score("risk-tunable", episodes, RegretScorer(episodes).score(crew, {}), as_json=False)
        for theta, retuned in (_CAUTIOUS, False), (_BOLD, False), (_CAUTIOUS, True):
            frames = episodes.fly(episodes.start(), crew.flights(episodes, {"theta": theta}))
            assert crew.remote is not None
            history: list[Records] = []
            frames = _retune(frames, client, crew.remote.exercises[0].name) if retuned else frames
            flown, track = route(keep_first_row(frames, history), scenario), np.stack(history, axis=1)[0]
            label = f"{theta}, then {_BOLD} from {_RETUNE_AT_S} s" if retuned else str(theta)
            table.append([label, f"{flown.time_s[0]:.1f}", f"{flown.exposure[0]:.1f}"])
            if retuned:
                draw_track(axes, track[_RETUNE_AT_S:], _RETUNED, label=f"θ = {_BOLD}, set in flight")
            else:
                draw_track(axes, track, _BLUE if theta == _CAUTIOUS else "#56b4e9", label=f"θ = {theta}")
    typer.echo()
    print_table(table, "The instructor changes θ in flight")
    typer.echo()
    draw_places(axes, history[0])
    axes.legend(loc="lower center", ncols=2, frameon=False, fontsize="small")
    axes.update_datalim([(0, -46)])
    axes.set_title("An instructor retunes θ past a threat\nrisk-tunable")


def _sequencing(client: Client, seed: int, tracks: Axes, landings: Axes, heat_map: Axes) -> None:
    episodes, diamond = Episodes(Sequencing(), _EPISODES, seed), Sequencing.check(_DIAMOND, "the demo")
    with ServedCrew(client, "sequencing") as crew:
        print_score("sequencing", episodes, SeparationScorer(episodes).score(crew, {}), as_json=False)
        draw_traffic(tracks, landings, Episodes(diamond, 1, seed), crew, {})
    typer.echo()
    draw_heat_map(heat_map, find_controller("sequencing"), neighbour=True)
    tracks.set_title("Four airliners merge onto one fix, 5 NM apart\nsequencing")
    landings.set_title("Their landings")
    heat_map.set_title("The turn given at each place,\nwith a neighbour coming from the west")


def _retune(frames: Iterable[Frame], client: Client, exercise: str) -> Iterator[Frame]:
    for frame in frames:
        if frame.world.time_s[0] == _RETUNE_AT_S:
            client.tune(exercise, {"theta": _BOLD})
        yield frame
