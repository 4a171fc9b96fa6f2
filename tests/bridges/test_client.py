import signal
import time

import pytest
from entities import STRIKE, square, team
from processes import server

from redair.bridges.client import Client, Unavailable


def test_it_outlasts_a_stalled_server_and_a_restarted_one_with_the_instructors_settings():
    with server("127.0.0.1:0") as (process, address), Client(address, timeout_s=1) as client:
        exercise = client.open([team("risk-tunable")], "long")
        exercise.tick(0, STRIKE)
        client.tune("long", {"theta": 0.6}, entity_id="jet")
        client.instruct("long", area=square(500))
        before = exercise.tick(1, STRIKE).commands

        process.send_signal(signal.SIGSTOP)
        with pytest.raises(Unavailable, match=address):
            exercise.tick(2, STRIKE)
        process.send_signal(signal.SIGCONT)
        assert exercise.tick(3, STRIKE).commands == before

        process.kill()
        with pytest.raises(Unavailable):
            exercise.tick(4, STRIKE)
        with server(address) as (process, _):
            time.sleep(1.5)
            assert exercise.tick(5, STRIKE).commands == before
            assert client.exercises()[0].teams[0].aircraft["jet"].preferences["theta"] == 0.6
            assert client.exercises()[0].rules.area == square(500)
            process.terminate()
            assert process.wait(20) == 0


def test_it_is_light(python):
    assert python("-c", "import sys, redair.cli.main; print('numpy' in sys.modules)").strip() == "False"
