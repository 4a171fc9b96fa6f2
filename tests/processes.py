"""Real server processes, and waiting for what they do."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from redair.server.recording.reader import Recording
from redair.sim.errors import InputError

REDAIR = [sys.executable, "-m", "redair.cli"]


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def server(address="127.0.0.1:0", *arguments, station=False, **options):
    with running(
        *REDAIR, "serve", "--listen", address, *arguments, *["--no-station"] * (not station), **options
    ) as process:
        yield process, process.stdout.readline().split()[-1]


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(find, within_s=60, ignoring=()):
    stop_s = time.monotonic() + within_s
    while time.monotonic() < stop_s:
        try:
            if found := find():
                return found
        except ignoring:
            pass
        time.sleep(0.05)
    raise AssertionError(f"it did not happen within {within_s} s")


def recording_of(folder, exercise):
    """Once it has been closed."""

    def find():
        for path in sorted(folder.iterdir(), reverse=True):
            if path.suffix == ".mcap" and (recording := Recording(path)).exercise == exercise:
                list(recording)
                return recording.whole and path
        return None

    return eventually(find, ignoring=InputError)
