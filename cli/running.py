"""Commands that run a server."""

import logging
import os
import signal
import sys
import threading
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from redair.bridges.client import Client
from redair.bridges.spawn import spawned_server
from redair.cli.console import Json, Seed, Settings, parse_preferences, printable
from redair.cli.studying import print_score
from redair.proto import limits
from redair.sim.errors import InputError


class SimulatorName(StrEnum):
    BUILTIN = "builtin"
    BLUESKY = "bluesky"
    JSBSIM = "jsbsim"


def demo(
    picture: Annotated[Path, typer.Option(help="Where to draw the tracks.")] = Path("redair-demo.png"),
    seed: Seed = 0,
) -> None:
    """Start a server, fly four scenarios against it, and retune θ in flight."""
    from redair.cli.demo import run_demo

    run_demo(picture, seed)


def serve(
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="Port 0 picks a free one.")] = limits.DEFAULT_ADDRESS,
    policies: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also serve each .onnx file here, under its file's name.")
    ] = None,
    insecure: Annotated[
        bool, typer.Option("--insecure", help="Allow an address that other machines can reach, open to them all.")
    ] = False,
    child: Annotated[bool, typer.Option(hidden=True, help="Log little, and stop when standard input ends.")] = False,
) -> None:
    """Host the policies and trees for simulators and instructors."""
    from redair.agents.catalog import built_in_controllers
    from redair.server import host
    from redair.server.library import Library

    if not (host.is_loopback(listen) or insecure):
        raise InputError(
            f"{listen} is not a loopback address, and redair has no TLS or access control: anyone who can reach "
            "it could watch and steer every exercise. On a closed network, add --insecure"
        )
    logging.basicConfig(level=logging.WARNING if child else logging.INFO, format="%(asctime)s %(message)s")
    if child:
        threading.Thread(target=_stop_with_parent, daemon=True).start()
    library = Library(built_in_controllers(), policies)
    host.serve(library, listen, lambda address: typer.echo(f"Serving {len(library.policies())} policies on {address}"))


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)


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
        client = stack.enter_context(Client(server or stack.enter_context(spawned_server(folder)), timeout_s=30))
        crew = stack.enter_context(ServedCrew(client, policy, anywhere))
        score = scorer(flown).score(crew, preferences)
    print_score(policy, flown, score, as_json, simulator=simulator.value, notices=crew.notices)
    for message in () if as_json else crew.notices.values():
        typer.echo(f"Notice for {printable(message)}")
