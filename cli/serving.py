"""Commands that host a server or a station, and set up access to them."""

import os
import signal
import sys
import threading
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from redair.bridges.credentials import find_credentials
from redair.cli.console import Credentials, Servers, start_logging
from redair.proto.addresses import check_exposure, join_address, split_address
from redair.proto.limits import DEFAULT_ADDRESS
from redair.sim.storage import write_whole

AccessOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="What `redair secure` wrote. It turns on TLS and tokens.")
]
Child = Annotated[bool, typer.Option(hidden=True, help="Log little, and stop when standard input ends.")]
_STATION_HELP = "Otherwise: 127.0.0.1:8050, or a free port if that is in use."


def serve(
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="Port 0 picks a free one.")] = DEFAULT_ADDRESS,
    policies: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also serve each .onnx file here, under its file's name.")
    ] = None,
    record: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep a recording of each exercise here.")] = None,
    station: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help=f"For the instructor station. {_STATION_HELP}")
    ] = None,
    no_station: Annotated[bool, typer.Option("--no-station", help="Host no station.")] = False,
    access: AccessOption = None,
    child: Child = False,
) -> None:
    """Host the policies and trees for simulators, and the station for instructors."""
    for address in filter(None, (listen, station)):
        check_exposure(address, access is not None)

    from redair.agents.catalog import built_in_controllers
    from redair.instructor.doorway import Doorway
    from redair.instructor.trainer.adaptive import AdaptiveTrainer
    from redair.instructor.trainer.records import Records
    from redair.server import host
    from redair.server.access import Access
    from redair.server.library import Library

    _become(child)
    held, library = Access(access) if access else None, Library(built_in_controllers(), policies)
    doorway = None if no_station else Doorway.open(station, held.folder if held else None)
    with ExitStack() as stack:

        def announce(address: str) -> None:
            typer.echo(f"Serving {len(library.policies)} policies on {address}")
            if doorway:
                name, port = split_address(address)
                own = join_address("localhost" if name in ("0.0.0.0", "::") else name, port)
                stack.enter_context(doorway.on_demand(own))
                typer.echo(f"The instructor station is at {doorway.url}")

        host.serve(host.Hosting(library, listen, record, held, AdaptiveTrainer(Records())), announce)


def station(
    server: Servers = None,
    listen: Annotated[str | None, typer.Option(metavar="HOST:PORT", help=_STATION_HELP)] = None,
    credentials: Credentials = None,
    access: AccessOption = None,
    child: Child = False,
) -> None:
    """Host one instructor station for any number of servers."""
    from redair.instructor.doorway import Doorway

    own = find_credentials(credentials)
    folder = access and (access / "server" if (access / "server").is_dir() else access)
    doorway = Doorway.open(listen, folder)
    _become(child)
    typer.echo(f"The instructor station is at {doorway.url}")
    doorway.host(server or [DEFAULT_ADDRESS], own)


def _become(child: bool) -> None:
    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        signal.raise_signal(signal.SIGTERM)

    start_logging(quiet=child)
    if child:
        threading.Thread(target=stop_with_parent, daemon=True).start()


def secure(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    host: Annotated[
        list[str],
        typer.Option(metavar="NAME", help="A name or address that clients use for a server. Repeat it for each."),
    ],
    simulators: Annotated[int, typer.Option(min=0, max=10_000)] = 4,
    instructors: Annotated[int, typer.Option(min=0, max=10_000)] = 2,
) -> None:
    """Make the TLS certificate and the tokens for a closed training network."""
    from redair.server.access import make_access

    holders = make_access(folder, host, simulators, instructors)
    typer.echo(f"Serve with: redair serve --listen 0.0.0.0:50051 --station 0.0.0.0:8050 --access {folder / 'server'}")
    typer.echo(f"Browsers should trust {folder / 'server' / 'authority.pem'}. Give each of these to one holder alone:")
    typer.echo("\n".join(f"  {path}" for path in holders))


def proto(folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path()) -> None:
    """Write out redair.proto, to generate a client in another language."""
    write_whole(folder / "redair.proto", (files("redair.proto") / "redair.proto").read_bytes())
    typer.echo(f"Wrote {folder / 'redair.proto'}")
