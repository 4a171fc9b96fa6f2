"""A server or a station of one's own, in another process."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from redair.bridges.client import Unavailable


@contextmanager
def spawned(*arguments: str, **variables: str) -> Iterator[Callable[[], str]]:
    """Runs a `redair` command, which stops when the block ends, or when this process dies.

    Gives a function that waits for the last word of its next line.
    """
    command = [sys.executable, "-P", "-m", "redair.cli", *arguments, "--child"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | variables
    ) as process:

        def last_word() -> str:
            assert process.stdout is not None
            if not (line := process.stdout.readline()):
                raise Unavailable(f"`redair {arguments[0]}` stopped as it started, with status {process.wait()}")
            return str(line.split()[-1])

        try:
            yield last_word
        finally:
            process.terminate()


@contextmanager
def spawned_server(policies: Path | None = None, record: Path | None = None, data: Path | None = None) -> Iterator[str]:
    """Gives its loopback address. It has no station, and takes no credentials. `data` replaces the user's folder."""
    folders = [f"--{name}={folder}" for name, folder in (("policies", policies), ("record", record)) if folder]
    with spawned(
        "serve", "--listen=127.0.0.1:0", "--no-station", *folders, **({"REDAIR_DATA": str(data)} if data else {})
    ) as address:
        yield address()
