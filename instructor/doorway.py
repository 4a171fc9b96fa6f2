"""The station's port, and a station that starts behind it when the first browser comes."""

import asyncio
import multiprocessing
import os
import select
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from redair.agents.spread import stop_with_parent
from redair.bridges.credentials import Credentials
from redair.proto.addresses import check_exposure, join_address, split_address
from redair.sim.errors import InputError

USUAL_PORT = 8050
_RESTART_S = 1.0


@dataclass(frozen=True)
class Doorway:
    """With `access` it speaks TLS, and each page must bring an instructor's token."""

    listener: socket.socket
    url: str
    access: Path | None

    @classmethod
    def open(cls, listen: str | None, access: Path | None) -> "Doorway":
        """With no address it takes the usual loopback port, or any if that is in use."""
        host, port = split_address(listen) if listen else ("127.0.0.1", USUAL_PORT)
        check_exposure(join_address(host, port), access is not None)
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            if listen:
                raise InputError(f"the station cannot listen on {listen}: {error.strerror}") from None
            listener = socket.create_server((host, 0))
        url = f"{'https' if access else 'http'}://{join_address(host, listener.getsockname()[1])}/"
        return cls(listener, url, access)

    def host(self, servers: Sequence[str], own: Credentials | None) -> None:
        """In this process, for good. Without `access`, pages act with `own`."""
        from redair.instructor.station import station  # A server's own process does without aiohttp.

        async def main() -> None:
            async with station(self.listener, servers, own, self.access):
                await asyncio.Event().wait()

        if hasattr(os, "nice"):
            os.nice(5)  # A server on the same machine comes first.
        asyncio.run(main())

    @contextmanager
    def on_demand(self, server: str) -> Iterator[None]:
        """Hosts it in another process, so that no page can hold up a tick. Until someone comes, it takes no memory."""

        def attend() -> None:
            while select.select([self.listener], [], []) and not closed.is_set():
                process = multiprocessing.get_context("spawn").Process(target=_host, args=(self, server), daemon=True)
                process.start()
                process.join()
                time.sleep(_RESTART_S)

        closed = threading.Event()
        threading.Thread(target=attend, daemon=True).start()
        try:
            yield
        finally:
            closed.set()


def _host(doorway: Doorway, server: str) -> None:
    stop_with_parent()
    doorway.host([server], None)
