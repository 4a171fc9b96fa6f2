"""Two invented flights, written in each format and then saved badly."""

import random
from datetime import UTC, datetime

import pytest
from pyproj import Geod

from redair.sim.errors import InputError
from redair.sim.scenarios.catalog import find_scenario
from redair.sim.traffic.measures import outcome

NM, MIDNIGHT = 1852, datetime(2020, 3, 1, tzinfo=UTC).timestamp()
FLIGHTS = [("RED1", "A388", 90, MIDNIGHT - 600), ("RED2", "E190", 200, MIDNIGHT - 400)]


def place(bearing, range_nm):
    longitude, latitude, _ = Geod(ellps="WGS84").fwd(4.705556, 52.332778, bearing, range_nm * NM)
    return latitude, longitude


def points(bearing, start_s, step_s):
    """Straight in from 80 NM at 240 kt, so it crosses 60 NM after 300 s and lands after 1,200 s."""
    for seconds in range(0, 1201, step_s):
        yield start_s + seconds, *place(bearing, 80 - seconds / 15), 6 * (1200 - seconds)


def so6():
    lines = []
    for number, (callsign, kind, bearing, start_s) in enumerate(FLIGHTS):
        ends = [
            (datetime.fromtimestamp(time_s, UTC), f"{60 * lat:.6f} {60 * lon:.6f}", round(height / 30.48))
            for time_s, lat, lon, height in points(bearing, start_s, 80)
        ]
        for (t0, p0, h0), (t1, p1, h1) in zip(ends, ends[1:], strict=False):  # noqa: RUF007
            times, dates = f"{t0:%H%M%S} {t1:%H%M%S}", f"{t0:%y%m%d} {t1:%y%m%d}"
            lines.append(f"A_B EDDT EHAM {kind} {times} {h0} {h1} 1 {callsign} {dates} {p0} {p1} {number} 0 0 0")
    return lines


def opensky():
    lines = ["time,icao24,lat,lon,callsign,baroaltitude,typecode"]
    for number, (callsign, kind, bearing, start_s) in enumerate(FLIGHTS):
        for time_s, lat, lon, height in points(bearing, start_s, 10):
            lines.append(f"{time_s:.0f},abc{number},{lat:.7f},{lon:.7f},{callsign},{height},{kind}")
    return lines


def read(path, lines, newline="\n"):
    path.write_bytes(newline.join(lines).encode())
    return find_scenario(str(path))


def check(scenario):
    flights = scenario.traffic.flights
    assert [(each.name, each.wake) for each in flights] == [("RED1", 1), ("RED2", 5)]
    assert [each.due_s - MIDNIGHT for each in flights] == pytest.approx([-300, -100], abs=0.01)
    assert flights[0].place_m == pytest.approx(60j * NM, abs=1)
    assert [each.speed_mps for each in flights] == pytest.approx([240 * NM / 3600] * 2, abs=0.01)


def shuffled(lines):
    return lines[:1] + random.Random(0).sample(lines[1:], len(lines) - 1)


def spiked(lines):
    """A wrong position, or in a .so6 a wrong level, right at the edge of the area."""
    if "," in lines[0]:
        return [line.replace(",52.", ",25.") if number in (30, 31, 32) else line for number, line in enumerate(lines)]
    return [*lines[:13], lines[13].replace(" 16 1 ", " 390 1 "), lines[14].replace(" 16 0 ", " 390 0 "), *lines[15:]]


def separated(by):
    return lambda lines: [line.replace("," if "," in line else " ", by) for line in lines]


SAVINGS = {
    "clean": list,
    "unsorted": shuffled,
    "gaps": lambda lines: [line for number, line in enumerate(lines) if number not in (3, 4, 31, 32)],
    "spikes": spiked,
    "repeated": lambda lines: lines + lines[1:],
    "padded": lambda lines: [line.replace("RED1", "red1    ") for line in lines],
    "tabs": separated("\t"),
    "semicolons": separated(";"),
    "decimal commas": lambda lines: [line.replace(".", ",") for line in separated(";")(lines)],
    "a title and empty rows": lambda lines: ["\ufeffArrivals, 1 March", "", *lines[:9], "", *lines[9:], ",,,", ""],
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(("name", "write"), [("day.SO6", so6), ("day.csv", opensky)])
def test_a_file_as_people_save_it_gives_the_same_flights(tmp_path, name, write, saving):
    check(read(tmp_path / name, SAVINGS[saving](write()), "\r\n" if len(saving) % 2 else "\n"))


def test_the_recorded_tracks_are_measured_as_ours_are(tmp_path):
    scenario = read(tmp_path / "day.csv", opensky())
    flown = outcome(scenario.replay(), scenario, lands_anywhere=True)
    assert flown.delay_s[0] == pytest.approx([880 - 59 * 3600 / 280] * 2, abs=1.01)  # Below 150 m after 880 s.
    assert flown.wake_spare_s()[0] == pytest.approx([200 - 6 * 3600 / 160], abs=1)


def test_a_flight_that_cannot_be_used_is_named_with_the_reason(tmp_path):
    lines = so6()
    elsewhere = [line.replace("RED1", "AWAY").replace("EHAM", "EBBR") for line in lines[:15]]
    short = [line.replace("RED1", "SHORT") for line in lines[:5]]
    broken = [lines[0].replace("RED1", "BAD").replace("200229", "201332")]
    scenario = read(tmp_path / "day.so6", lines + elsewhere + short + broken)
    check(scenario)
    assert scenario.traffic.left_out == {
        "AWAY": "it is not bound for EHAM",
        "SHORT": "it does not land here: its track ends 53 NM from the fix at 15,700 ft",
        "BAD": "line 51: the time is 201332 235000; expected YYMMDD HHMMSS",
    }


def test_a_bluesky_scenario(tmp_path):
    lines = [
        "# Comments and drawings are passed over",
        "00:00:00.00>POLY AREA 52,4 53,4 53,5",
        "00:10:00.00>red2 dest eham  # Before its CRE in the file, but not in time",
        "00:00:00.00>DEFWPT EAST N52'19'58\" E007'00'00\"",
        "00:01:00.00>CRE RED1,A388,EAST,270,0,240; DEST RED1 EHAM",
        "00:02:00.00>CRE RED2 ZZZZ {} {} 0 FL200 200".format(*place(180, 40)),
        "00:02:00.00>CRE RED3 B738 NOWHERE 0 FL200 200",
        "00:02:00.00>RED3 DEST EHAM",
        "00:02:00.00>CRE RED4 B738 50 4 0 FL300 0.8",
    ]
    traffic = read(tmp_path / "day.scn", lines, "\r\n").traffic
    second, first = traffic.flights
    out_nm = Geod(ellps="WGS84").inv(4.705556, 52.332778, 7, 52.332778)[2] / NM - 60
    assert (first.name, first.wake, first.due_s) == ("RED1", 1, pytest.approx(60 + out_nm * 15, abs=0.1))
    assert (second.due_s, second.place_m, second.speed_mps) == pytest.approx((120, -40 * NM, 139.17), abs=0.1)
    assert list(traffic.assumed) == ["RED2"]
    assert {name: reason[:22] for name, reason in traffic.left_out.items()} == {
        "RED3": "line 7: its position i",
        "RED4": "it has no DEST",
    }


@pytest.mark.parametrize(
    ("name", "lines", "words"),
    [
        ("a.csv", ["a,b", "1,2"], "a.csv: no header with the columns time, icao24, lat, lon"),
        ("a.csv", [*opensky()[:3], "1,abc0,52,3,4,7,RED1,100,A388"], "line 4 has 9 fields"),
        ("a.csv", [opensky()[0], "1.58E+09,abc0,52,3,RED1,100,A388"], "RED1|ABC0: line 2: time is '1.58E\\+09'"),
        ("a.so6", [*so6()[:2], so6()[2][:60]], "line 3 has 1\\d fields; expected 20"),
        ("a.scn", [], "no flight in it arrives at EHAM"),
    ],
)
def test_a_file_that_cannot_be_used_gets_a_message(tmp_path, name, lines, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path / name, lines).ids()


def test_another_airport_is_set_in_a_scenario_file_beside_the_traffic(tmp_path):
    (tmp_path / "day.so6").write_text("\n".join(so6()).replace("EHAM", "EHXX"))
    check(read(tmp_path / "mine.toml", ['name = "recorded_traffic"', 'file = "day.so6"', 'airport = "ehxx"']))


@pytest.mark.parametrize("zeros", ["000", "000000000"])
def test_times_finer_than_seconds_give_the_same_flights(tmp_path, zeros):
    header, *rows = opensky()
    check(read(tmp_path / "day.csv", [header, *(row.replace(",", zeros + ",", 1) for row in rows)]))
