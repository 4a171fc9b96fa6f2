"""Commands that fly scenarios against a server."""

from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from redair.bridges.client import Client
from redair.bridges.spawn import spawned_server
from redair.cli.console import Credentials, Json, Seed, Settings, parse_preferences, printable
from redair.cli.studying import print_score
from redair.proto import limits
from redair.sim.errors import InputError


class SimulatorName(StrEnum):
    BUILTIN = "builtin"
    BLUESKY = "bluesky"
    JSBSIM = "jsbsim"


def demo(
    picture: Annotated[Path, typer.Option(help="Where to draw the tracks.")] = Path("redair-demo.png"),
    live: Annotated[
        bool, typer.Option("--live", help="Instead, fly in real time and open the instructor station.")
    ] = False,
    scenario: Annotated[
        list[str] | None, typer.Option(help="With --live: a name or a .toml file. Repeat it for several.")
    ] = None,
    speed: Annotated[float, typer.Option(min=0.1, max=50, help="With --live: times real time.")] = 1,
    record: Annotated[Path | None, typer.Option(metavar="DIR", help="With --live: keep recordings here.")] = None,
    browser: Annotated[bool, typer.Option(help="With --live: open a browser.")] = True,
    seed: Seed = 0,
) -> None:
    """Start a server, fly four scenarios against it, and retune θ in flight."""
    if live:
        from redair.cli.live_demo import run_live

        return run_live(scenario or (), speed, seed, record, browser)
    if scenario or record or speed != 1:
        raise InputError("--scenario, --speed and --record need --live")

    from redair.cli.demo import run_demo

    return run_demo(picture, seed)


def fly(
    scenario: Annotated[str, typer.Argument(help="A scenario's name, a .toml file, or a .so6, .csv or .scn file.")],
    policy: Annotated[
        str | None, typer.Option(help="A served policy's name, or a .onnx file. Otherwise: the scenario's usual one.")
    ] = None,
    simulator: Annotated[SimulatorName, typer.Option(help="What moves the aircraft.")] = SimulatorName.BUILTIN,
    server: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Otherwise: start one.")] = None,
    episodes: Annotated[
        int | None,
        typer.Option(min=1, max=limits.EXERCISES, help="Flown side by side. Otherwise: up to 20, or 5 in JSBSim."),
    ] = None,
    seed: Seed = 0,
    settings: Settings = None,
    anywhere: Annotated[
        bool, typer.Option("--anywhere", help="Send geodetic positions, at random places and rotations.")
    ] = False,
    wind: Annotated[
        str | None, typer.Option(metavar="FROM/KNOTS", help="In BlueSky: a steady wind, such as 250/30.")
    ] = None,
    credentials: Credentials = None,
    as_json: Json = False,
) -> None:
    """Fly a scenario with commands from a server, over gRPC, and score it beside the baselines."""
    from redair.agents.evaluation.catalog import scorer
    from redair.agents.evaluation.episodes import Episodes
    from redair.agents.policy import Policy
    from redair.cli.served_crew import ServedCrew
    from redair.cli.simulators import simulator_maker
    from redair.sim.scenarios.catalog import find_scenario

    chosen, preferences = find_scenario(scenario), parse_preferences(settings)
    count = episodes or min(chosen.usual_episodes, 5 if simulator is SimulatorName.JSBSIM else 20)
    flown = Episodes(chosen, count, seed, make_simulator=simulator_maker(simulator.value, wind))
    flown.start()  # A simulator that cannot fly the scenario says so now.
    policy, folder = policy or flown.scenario.parties()[0].policy, None
    if policy.lower().endswith(".onnx"):
        if server:
            raise InputError("--policy is a file, which --server cannot see; put it in that server's --policies")
        Policy.load(Path(policy))
        policy, folder = Path(policy).stem, Path(policy).parent
    with ExitStack() as stack:
        address = server or stack.enter_context(spawned_server(folder))
        client = stack.enter_context(Client(address, 30, credentials if server else ""))
        crew = stack.enter_context(ServedCrew(client, policy, anywhere))
        score = scorer(flown).score(crew, preferences)
    print_score(policy, flown, score, as_json, simulator=simulator.value, notices=crew.notices)
    for message in () if as_json else crew.notices.values():
        typer.echo(f"Notice for {printable(message)}")
