import csv
import json
import re

import pytest
from entities import BLUE, RED, asset, fly, jet, team, threat
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from processes import eventually, recording_of

from redair.bridges.client import Client
from redair.instructor.debrief.sheet import as_text
from redair.server.recording.reader import Recording
from redair.sim.errors import InputError

NOTE = '=cmd|"/c calc"!A1, </script><img src=x onerror=document.title="run">\n-1\\'
JET = "@jet,1"


@pytest.fixture(scope="module")
def recorded(address, recordings):
    """A jet flies straight through a threat to a depot, and meets a raider head on."""
    entities = [
        jet(JET, 0, -35),
        threat("sam", 0, 0, 20),
        asset("depot", 0, 35),
        jet("raider", 0, 25, "red", RED, track_deg=180),
        asset("plant", 0, -100, BLUE),
    ]
    with (
        Client(address, 30) as client,
        client.open([team("risk-tunable", theta=0.999), team("attack-fixed", "red")], NOTE) as exercise,
    ):
        fly(exercise, entities, 1)
        client.tune(NOTE, {"theta": 1})
        client.instruct(NOTE, bookmark=NOTE)
        fly(exercise, entities, 272, 1)
        fly(exercise, entities[:3], 2, 273)
    return recording_of(recordings, NOTE)


def test_events_and_measures_have_their_closed_forms(redair, recorded):
    found = json.loads(redair("debrief", recorded, "--json"))
    times = {each["kind"]: each["time_s"] for each in found["events"] if each["kind"] != "notice"}
    assert times == pytest.approx(
        {"policy": 0, "bookmark": 0, "preference": 1, "threat": 60, "intercept": 110, "leak": 268}, abs=1.01
    )
    own = found["measures"][JET]
    assert (own["flown_km"], own["in_threat_s"], own["exposure"]) == pytest.approx((68.5, 160, 213.3), rel=0.01)
    assert (own["intercepts"], own["leaks"], found["measures"]["raider"]["exposure"]) == (1, 1, 0)


def test_landings_and_losses_of_separation_agree_with_the_sims_own_measures(redair, address, recordings, tmp_path):
    (tmp_path / "three.toml").write_text(
        'name = "sequencing"\nrange_nm = 25\nshapes = ["triangle"]\nsymmetric = 1\ntick_s = 2'
    )
    before = set(recordings.iterdir())
    flown = json.loads(
        redair(
            "fly",
            "three.toml",
            "--policy=sequencing-direct",
            "--set=guard=0",
            "--episodes=1",
            "--seed=1",
            "--server",
            address,
            "--json",
        )
    )
    (name,) = eventually(
        lambda: {Recording(path).exercise for path in set(recordings.iterdir()) - before}, ignoring=InputError
    )
    kinds = [each["kind"] for each in json.loads(redair("debrief", recording_of(recordings, name), "--json"))["events"]]
    assert (kinds.count("landing"), kinds.count("loss")) == (3, flown["losses"])
    assert flown["losses"] > 0


def test_the_page_stands_alone_replays_and_keeps_text_as_text(redair, recorded, browser, tmp_path):
    redair("debrief", recorded, "--html", "debrief.html")
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "debrief.html").as_uri())
    expect(page.locator("#events")).to_contain_text(NOTE)
    page.get_by_text("Intercept:").click()
    expect(page.locator("#clock")).to_have_text(re.compile("01:5[01]"))
    assert page.evaluate("id => map.scene.entities.find(each => each.id === id).y", JET) == pytest.approx(
        -7500, abs=300
    )
    expect(page.locator("#forecast")).to_contain_text("defence holds")
    assert (page.locator("img").count(), len(requests), page.title()[:4]) == (0, 1, "=cmd")


def test_acmi_and_csv_keep_text_as_text(redair, recorded, tmp_path):
    redair("debrief", recorded, "--acmi", "out.acmi", "--csv", "out.csv")
    lines = (tmp_path / "out.acmi").read_text().splitlines()
    assert lines[:2] == ["FileType=text/acmi/tacview", "FileVersion=2.2"]
    for line in lines[2:]:
        first, *properties = re.split(r"(?<!\\),", line)
        assert re.fullmatch(r"#\d+\.\d\d|-[0-9a-f]+", line) or (
            re.fullmatch("[0-9a-f]+", first) and all(re.match(r"\w+=", each) for each in properties)
        )
        assert not line.endswith("\\")
    assert "CallSign=@jet\\,1" in (created := next(line for line in lines if line.startswith("1,")))
    assert float(created.split("|")[1]) == pytest.approx(-35 / 110.574, abs=1e-5)
    assert "-4" in lines
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["north_m"]) for row in rows if row["id"] == f"'{JET}" and not row["event"]][:2] == [
        -35_000,
        pytest.approx(-34_750, abs=1),
    ]
    assert [row["text"][:5] for row in rows if row["event"] == "bookmark"] == ["'=cmd"]
    assert "would replace a recording" in redair("debrief", recorded, "--csv", recorded, fails=True)


@given(st.text("=+-@;\t\r\n a"))
def test_no_part_of_a_cell_starts_a_formula(text):
    assert not any(part.lstrip().startswith(tuple("=+-@")) for part in re.split("[;\t\r\n]", as_text(text)))
    assert as_text(text).replace("'", "") == text
