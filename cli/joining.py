"""Commands that join other people's simulations."""

import signal
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from redair.bridges.client import Client
from redair.cli.console import Credentials, Json, Seed, Server, parse_pairs, print_json, printable
from redair.proto import redair_pb2 as pb
from redair.proto.limits import DEFAULT_ADDRESS
from redair.sim.errors import InputError

_FRAMES_HZ = 20


def bluesky_plugin(
    workdir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="BlueSky's working folder. Otherwise: ~/bluesky.")
    ] = None,
) -> None:
    """Install the plugin into your BlueSky."""
    from redair.bridges.bluesky.install import install_plugin

    typer.echo(f"Wrote {install_plugin(workdir or Path.home() / 'bluesky')}. In BlueSky, type: PLUGIN LOAD REDAIR")


def dis(
    scenario: Annotated[str, typer.Argument(help="A .toml file, or a scenario's name.")],
    send: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where every PDU goes: unicast, broadcast or multicast.")
    ],
    origin: Annotated[str, typer.Option(metavar="LAT,LON", help="Where the scenario's (0, 0) lies, in degrees.")],
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="0.0.0.0 hears a network, and a group's address joins it.")
    ] = "127.0.0.1:3000",
    exercise_id: Annotated[int, typer.Option(min=1, max=255)] = 1,
    site: Annotated[int, typer.Option(min=1, max=65_533)] = 1,
    application: Annotated[
        int, typer.Option(min=1, max=65_533, help="With the site, it must be no other player's.")
    ] = 7100,
    version: Annotated[int, typer.Option(min=6, max=7, help="Of the PDUs that it sends.")] = 7,
    team: Annotated[
        list[str] | None, typer.Option(metavar="NAME[=POLICY]", help="Fly only these of the scenario's teams.")
    ] = None,
    altitude_m: Annotated[
        float, typer.Option(min=0, max=30_000, help="Of aircraft that the scenario gives none.")
    ] = 6000,
    wait: Annotated[bool, typer.Option("--wait", help="Stay frozen until a Start/Resume PDU.")] = False,
    duration_s: Annotated[float | None, typer.Option(min=0, help="Otherwise: until it is stopped.")] = None,
    name: Annotated[
        str, typer.Option(help="The exercise's name on the server. Otherwise: dis-ID-SITE-APPLICATION.")
    ] = "",
    server: Server = DEFAULT_ADDRESS,
    credentials: Credentials = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Join a DIS exercise, and fly a scenario's aircraft in it under a server's commands."""
    import numpy as np

    from redair.bridges.dis.pdus import Sender
    from redair.bridges.dis.player import Player
    from redair.bridges.dis.radio import Radio
    from redair.bridges.live import LiveWorld, frames
    from redair.sim.builtin import BuiltinSimulator
    from redair.sim.geodesy import LocalFrame
    from redair.sim.scenarios.catalog import find_scenario

    ((latitude_deg, longitude_deg),) = parse_pairs([origin], "--origin", "LAT,LON")
    chosen, frame = find_scenario(scenario), LocalFrame(latitude_deg, longitude_deg)
    if not (abs(latitude_deg) <= 90 and abs(longitude_deg) <= 180):
        raise InputError(f"--origin is {origin!r}; expected a latitude to ±90 and a longitude to ±180")
    usual = {party.name: party.policy for party in chosen.parties() if party.served}
    wanted = [each.partition("=")[::2] for each in team or usual]
    teams = [pb.Team(name=party, policy=policy or usual.get(party, "")) for party, policy in wanted]
    with Client(server, 2, credentials) as client, closing(Radio(listen, send)) as radio:
        client.policies()
        simulator, name = (
            BuiltinSimulator(chosen, 1, np.random.default_rng(seed)),
            name or f"dis-{exercise_id}-{site}-{application}",
        )
        world = LiveWorld(simulator, client, teams, name, frame)
        player, trouble = (
            Player(world, radio, Sender(version, exercise_id, site, application), frame, altitude_m, wait),
            "",
        )
        typer.echo(
            f"Flying as {site}:{application} in DIS exercise {exercise_id}, and listening on {radio.address}", err=True
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with closing(world.link), suppress(KeyboardInterrupt):
            try:
                for now_s in frames(_FRAMES_HZ):
                    player.move(now_s)
                    orders = player.listen(now_s)
                    for notice in orders.notices if orders else ():
                        typer.echo(printable(f"{notice.entity_id}: {notice.message}"), err=True)
                    if bool(trouble) != bool(trouble := world.link.trouble):
                        typer.echo(f"Holding track: {trouble}" if trouble else "The server is back.", err=True)
                    if player.stopped or (duration_s is not None and simulator.world.time_s[0] >= duration_s):
                        break
            finally:
                player.leave()
    counts = {**player.counts, "unsent": radio.unsent, "entities": len(player.outsiders)}
    if as_json:
        print_json({**counts, "causes": player.causes, "time_s": simulator.world.time_s[0]})
    else:
        typer.echo(", ".join(f"{count:,} {word.replace('_', ' ')}" for word, count in counts.items()))
        for cause, count in player.causes.items():
            typer.echo(f"{count:,} malformed: {cause}")
