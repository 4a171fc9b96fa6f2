"""The tables of docs/trainer-results.md. Policies that are not shipped are trained into runs/trainer if missing."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tables import SEED, heading, interval, row, run

from redair.agents.catalog import find_controller
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.agents.evaluation.forecasts import score_world_model
from redair.agents.evaluation.leaks import RAIDER_TREES, leak_figures
from redair.agents.evaluation.strikes import StrikeScorer
from redair.agents.world_model import WorldModel
from redair.envs.drawing import write_figure
from redair.sim.scenarios.contested import ContestedRaid
from redair.sim.scenarios.strike import TeamStrike
from redair.sim.team_measures import raids

FOLDER, FIXED = Path("runs/trainer"), (0.5, 0.75, 0.85, 0.95)


def trained(name, recipe, *options):
    if not (path := FOLDER / f"{name}.onnx").exists():
        subprocess.run([sys.executable, "-m", "redair.cli", "train", recipe, "--out", path, *options], check=True)
    return str(path)


def fixed_team(theta):
    """Both levels, at one θ, with the tunable recipes' whole budgets."""
    only = f"--sweep=preferences.theta.range={theta}", f"--sweep=pilot.mission.theta={theta}"
    return trained(
        f"strike-{theta}", "strike-team", "--earlier", trained(f"pilot-{theta}", "risk-tunable", *only), *only
    )


def other_raiders():
    return trained("raider-league-seed1", "raider-league", "--seed=1")


def hypervolume(points, reference):
    area, ceiling = 0.0, reference[1]
    for time_s, exposure in sorted(map(tuple, points)):
        if time_s < reference[0] and exposure < ceiling:
            area, ceiling = area + (reference[0] - time_s) * (ceiling - exposure), exposure
    return area


def strike():
    judge, team = StrikeScorer(Episodes(TeamStrike(), 200, SEED)), InProcess(find_controller("strike-team"))
    score = judge.score(team, {})
    heading(*score.table[0])
    for cells in score.table[1:]:
        row(*cells)
    ours = {each["theta"]: (each["time_s"], each["exposure"]) for each in score.figures["by_theta"]}
    fronts = {
        "optimum": [judge.references(theta)[0].mean(axis=1) for theta in FIXED],
        "strike-team": [ours[theta] for theta in FIXED],
        "fixed-θ teams": [
            judge.flown(InProcess(find_controller(fixed_team(theta))), theta)[:2].mean(axis=1) for theta in FIXED
        ],
        "nearest targets": [judge.references(theta)[1][:2].mean(axis=1) for theta in FIXED],
    }
    reference = np.max(list(fronts.values()), axis=(0, 1)) * [1.01, 1.1]
    heading(f"Hypervolume from {reference[0]:.0f} s and {reference[1]:.0f}", *fronts, "strike-team at all six θ")
    row("", *(f"{hypervolume(each, reference):,.0f}" for each in (*fronts.values(), ours.values())))
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.add_subplot(xlabel="the team's summed time, s", ylabel="its summed exposure")
    for (name, points), style in zip(
        (fronts | {"strike-team": list(ours.values())}).items(), ("k:", "o-", "s", "^--"), strict=True
    ):
        axes.plot(*np.transpose(points), style, label=name, fillstyle="none" if style == "s" else "full")
    for theta, point in ours.items():
        axes.annotate(f"θ = {theta:g}", point, (7, 4), textcoords="offset points", fontsize="small")
    axes.legend(frameon=False)
    write_figure(figure, Path("docs/pictures/strike-front.png"))


def cross_play():
    raiders = {name: name for name in (*RAIDER_TREES, "raider-league")} | {"Another league's raiders": other_raiders()}
    heading("Leaks an episode", *raiders)
    for defenders in (
        "defense-rematching",
        "defense-hierarchical",
        "defense-maddpg",
        "defense-trainee",
        "defense-league",
    ):
        episodes = Episodes(ContestedRaid(defender_policy=defenders), 1000, SEED)
        row(
            defenders,
            *(
                interval(leak_figures(episodes, InProcess(find_controller(each)), {}), "leaks", ".2f")
                for each in raiders.values()
            ),
        )


def dial(count=300):
    difficulties = np.linspace(0, 1, 9)
    heading("The defence holds, at difficulty", *(f"{each:g}" for each in difficulties))
    flawed = {"delay_s": 20, "mistakes": 0.4}
    for defenders, flaws, targets in (
        ("defense-league", {}, 4),
        ("defense-maddpg", {}, 4),
        ("defense-trainee", flawed, 3),
    ):
        episodes = Episodes(ContestedRaid(targets=targets), count * len(difficulties), SEED)
        crews = (find_controller("raider-league"), {}), (find_controller(defenders), flaws)
        flights = [
            episodes.flight(party, *crew) for party, crew in zip(episodes.scenario.parties(), crews, strict=True)
        ]
        flights[0][1].preferences[:] = difficulties.repeat(count)[:, None, None]
        held = raids(episodes.fly(episodes.start(), flights), episodes.scenario)[0] == 0
        row(f"{defenders} against {targets}", *(f"{each:.0%}" for each in held.reshape(-1, count).mean(axis=1)))


def world_model():
    table = score_world_model(WorldModel(), 1000, SEED, ("pincer-tree", other_raiders())).table
    heading(*table[0])
    for cells in table[1:]:
        row(*cells)


if __name__ == "__main__":
    run({"strike": strike, "cross-play": cross_play, "dial": dial, "world-model": world_model})
