import json

import bluesky as bs
import pytest
from bluesky.tools.geo import kwikdist

from redair.bridges.bluesky.headless import start_bluesky

EH609 = 52.234444, 4.595833


@pytest.fixture
def stack(redair, data_folder, address, monkeypatch):
    """Types commands into a BlueSky with the plugin, and then flies for some seconds. Gives what it echoed."""
    assert "PLUGIN LOAD REDAIR" in redair("bluesky-plugin", "--workdir", data_folder / "bluesky")
    start_bluesky()
    echoed = []
    monkeypatch.setattr(
        bs.net, "send", lambda topic, data="", to_group=b"": topic == "ECHO" and echoed.append(data["text"])
    )

    def run(*commands, seconds=0):
        echoed.clear()
        for command in commands:
            bs.stack.stack(command)
            bs.sim.step()
        stop_s = bs.sim.simt + seconds
        while bs.sim.simt < stop_s:
            bs.sim.step()
        return "\n".join(echoed)

    run("RESET", "PLUGIN LOAD REDAIR", "DT 0.5", "OP")
    assert "connected" in run(f"REDAIR SERVER {address} bluesky")
    yield run
    bs.traf.reset()


def test_the_plugin_makes_an_aircraft_on_time_in_wind_at_height(stack):
    stack("WIND 52 4 250 30", "CRE KL204 B738 52.5255 3.9674 127 FL200 220", seconds=2)
    speed_mps = bs.traf.gs[0]
    assert "timed-arrival has KL204" in stack(
        "REDAIR FLY kl204 TIMED-ARRIVAL {} {}".format(*EH609), "REDAIR DUE KL204 420"
    )
    assert "at its fix" not in stack(seconds=416)
    assert bs.traf.gs[0] == pytest.approx(speed_mps, abs=2)  # True airspeed sent as calibrated would be a third faster.
    assert "KL204 is at its fix" in stack(seconds=7)
    assert kwikdist(bs.traf.lat[0], bs.traf.lon[0], *EH609) < 0.5


def test_aircraft_are_handed_over_tuned_and_taken_back(stack, client):
    stack("CRE A1 A320 52.9 4.0 90 FL100 250", "CRE B2 A388 52.9 4.5 90 FL100 250", "CRE C3 A320 51.5 4 270 FL100 250")
    assert "did you mean 'arrivals'" in stack("REDAIR FLY A1 arivals EHAM")
    stack("REDAIR FLY B2 arrivals EHAM", "REDAIR FLY C3 arrivals EHAM", "DEL A1", seconds=5)
    assert "expected 0 to 2" in stack("REDAIR SET spare_nm 9")
    stack("REDAIR SET spare_nm 1.5 C3", seconds=100)
    (exercise,) = (each for each in client.exercises() if each.name == "bluesky")
    assert exercise.teams[0].aircraft["C3"].preferences["spare_nm"] == 1.5
    assert (bs.traf.id, 150 < bs.traf.trk[0] < 180, 0 < bs.traf.trk[1] < 60) == (["B2", "C3"], True, True)
    stack("REDAIR RELEASE C3", "HDG C3 90", seconds=60)
    assert bs.traf.trk[1] == pytest.approx(90)
    assert "B2: arrivals" in (status := stack("REDAIR"))
    assert "C3" not in status


def test_formations_land_apart_by_blueskys_own_check_which_finds_the_direct_ones_too_close(
    stack, redair, address, tmp_path
):
    (tmp_path / "near.toml").write_text(
        'name = "sequencing"\nrange_nm = 30\nshapes = ["triangle"]\nsymmetric = 1\nduration_s = 700'
    )
    arguments = "--simulator", "bluesky", "--wind", "250/30", "--episodes", 4, "--set", "guard=1", "--server", address
    flown = json.loads(redair("fly", "near.toml", *arguments, "--json"))
    assert (flown["success_rate"], flown["simulator_losses"], flown["notices"]) == (1, 0, {})
    assert flown["baselines"]["direct"]["simulator_losses"] > 0
