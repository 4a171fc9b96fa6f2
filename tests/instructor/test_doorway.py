import os
import signal
import urllib.request
from pathlib import Path

import pytest
from processes import eventually, server


def stations(process):
    children = " ".join(each.read_text() for each in Path(f"/proc/{process.pid}/task").glob("*/children")).split()
    return [int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_station_starts_for_the_first_browser_comes_back_after_a_crash_and_goes_with_its_server(stop):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with server("127.0.0.1:0", "--station", "127.0.0.1:0", station=True) as (process, _):
        url = process.stdout.readline().split()[-1]
        assert not stations(process)
        assert b"redair_tick_seconds" in opener.open(url + "metrics").read()
        os.kill(*stations(process), signal.SIGKILL)
        assert b"<html" in opener.open(url).read()
        process.send_signal(stop)
        process.wait(10)

        def refused():
            try:
                opener.open(url).close()
            except OSError as error:
                return "refused" in str(error)

        eventually(refused, 10)
