"""A server of one's own, in another process."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from redair.bridges.client import Unavailable


@contextmanager
def spawned_server(policies: Path | None = None) -> Iterator[str]:
    """Gives its loopback address. It stops when the block ends, or when this process dies."""
    command = [sys.executable, "-P", "-m", "redair.cli", "serve", "--listen", "127.0.0.1:0", "--child"]
    if policies:
        command.append(f"--policies={policies}")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        try:
            if not (line := process.stdout.readline()):
                raise Unavailable(f"the server stopped as it started, with status {process.wait()}")
            yield line.split()[-1]
        finally:
            process.terminate()
