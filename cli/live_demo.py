"""Scenarios in real time, on a server and a station of their own."""

import webbrowser
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np
import typer

from redair.bridges.client import Client
from redair.bridges.live import LiveWorld, frames
from redair.bridges.spawn import spawned, spawned_server
from redair.proto import redair_pb2 as pb
from redair.sim.builtin import BuiltinSimulator
from redair.sim.scenarios.catalog import find_scenario
from redair.sim.scenarios.stream import Stream

SCENARIOS = ("risk_aware_attack", "team_strike", "contested_raid", "arrival_stream")
_FRAMES_HZ, _LINGER_S = 10, 15


def _quiet(world: LiveWorld) -> bool:
    """A stream starts with an empty sky, which is no sight."""
    return bool(np.count_nonzero(world.entities()["kind"]) < 6 and world.simulator.world.time_s[0] < 900)


def run_live(names: Sequence[str], speed: float, seed: int, record: Path | None, browser: bool) -> None:
    scenarios = {Path(name).stem: find_scenario(name) for name in names or SCENARIOS}
    typer.echo("Starting a server. The first run also compiles the kernels.")
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        address = stack.enter_context(spawned_server(record=record))
        url, client = (
            stack.enter_context(spawned("station", f"--server={address}", "--credentials=")),
            stack.enter_context(Client(address, 30, "")),
        )
        worlds = []
        for (name, scenario), rng in zip(
            scenarios.items(), np.random.default_rng(seed).spawn(len(scenarios)), strict=True
        ):
            teams = [pb.Team(name=party.name, policy=party.policy) for party in scenario.parties()]
            worlds.append(world := LiveWorld(BuiltinSimulator(scenario, 1, rng), client, teams, name, None))
            stack.enter_context(closing(world.link))
            while isinstance(scenario, Stream) and _quiet(world):
                world.ask(wait_s=30)
                world.simulator.advance(5)
            world.ask(wait_s=30)
        typer.echo(
            f"The server is on {address}. Press Ctrl-C to stop. The instructor station is at {(address := url())}"
        )
        if browser:
            webbrowser.open(address)
        done_s = [0.0] * len(worlds)
        for _ in frames(_FRAMES_HZ):
            for number, world in enumerate(worlds):
                orders, simulator = world.ask(), world.simulator
                simulator.advance(speed / _FRAMES_HZ)
                if world.link.exercise.rules.hold:
                    simulator.limit_s += speed / _FRAMES_HZ
                elif orders and orders.commands and all(each.status == pb.STATUS_ARRIVED for each in orders.commands):
                    done_s[number] += speed / _FRAMES_HZ
                if simulator.world.time_s[0] > simulator.limit_s[0] or done_s[number] > _LINGER_S:
                    simulator.reset(np.arange(1))
                    done_s[number] = 0
