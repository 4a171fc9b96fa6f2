"""The time of every command and of every served policy, small and large, to show where the worst gap is."""

import subprocess
import sys
import tempfile
import time
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from pictures import opening
from serving import round_trips_us, served
from tables import heading, row, run

from redair.agents.catalog import built_in_controllers
from redair.bridges.spawn import spawned, spawned_server
from redair.sim.geodesy import LocalFrame
from redair.sim.traffic.files import read_traffic
from redair.sim.traffic.files.flights import Area

AREA = Area("EHAM", LocalFrame(52.3, 4.76), 111e3)
COMMANDS = (
    "--help",
    "policies",
    "evaluate attack-maddpg",
    "evaluate risk-tunable --episodes 100",
    "evaluate sequencing",
    "evaluate arrivals",
    "fly coordinated_defense --episodes 5",
    "demo",
)


def scenario_for(name, aircraft):
    if name.startswith(("timed", "sequencing", "arrivals")):
        return "sequencing", {"aircraft": aircraft, "shapes": ["grid"], "range_nm": 200}
    if name in ("risk-tunable", "strike-team"):
        return "team_strike", {
            "aircraft": min(aircraft, 50),
            "targets": min(aircraft, 50) + 2,
            "teams": max(aircraft // 50, 1),
        }
    return "coordinated_defense" if name.startswith(("defense", "patrol")) else "coordinated_attack", {
        "aircraft": aircraft,
        "targets": aircraft,
    }


def policies():
    heading("Mean round trip at 1 Hz, ms", "2 aircraft", "200")
    with spawned_server() as address:
        for name in built_in_controllers():
            times = []
            for aircraft in (2, 200):
                scenario, settings = scenario_for(name, aircraft)
                times.append(
                    np.mean(round_trips_us(served(address, name, 1, 22, scenario=scenario, **settings), 22)) / 1000
                )
            row(f"`{name}`", *(f"{each:.1f}" for each in times))


def guard():
    heading("Mean round trip of `sequencing` at 1 Hz, ms", "Unguarded", "Guarded")
    with spawned_server() as address:
        for aircraft in (2, 20, 200):
            scenario, settings = scenario_for("sequencing", aircraft)
            target, times = served(address, "sequencing", 1, 202, scenario=scenario, **settings), []
            for guarded in (0, 1):
                target.first = opening("sequencing", guard=guarded).SerializeToString()
                times.append(np.mean(round_trips_us(target, len(target.requests))) / 1000)
            row(f"{aircraft} aircraft", *(f"{each:.2f}" for each in times))


def traffic_lines(suffix, flights):
    """Straight in from 80 NM, a flight every 80 s: a state vector every 10 s, or a segment every minute."""
    yield from ["time,icao24,lat,lon,callsign,onground,baroaltitude,lastposupdate"] * (suffix == ".csv")
    for flight in range(flights):
        out = np.linspace(1, 0, 121 if suffix == ".csv" else 21)
        latitudes, longitudes, _ = AREA.frame.to_geodetic(148e3 * out * np.sin(flight), 148e3 * out * np.cos(flight))
        points = list(zip(1.7e9 + 80 * flight + 1200 * (1 - out), latitudes, longitudes, 6000 * out, strict=True))
        if suffix == ".csv":
            yield from (
                f"{t:.0f},{flight:06x},{y:.5f},{x:.5f},F{flight},False,{up:.1f},{t:.2f}" for t, y, x, up in points
            )
            continue
        for ends in pairwise(points):
            times, dates = (
                " ".join(time.strftime(style, time.gmtime(end[0])) for end in ends) for style in ("%H%M%S", "%y%m%d")
            )
            levels = " ".join(f"{end[3] / 30.48:.0f}" for end in ends)
            places = " ".join(f"{60 * end[1]:.3f} {60 * end[2]:.3f}" for end in ends)
            yield f"A_B EGLL EHAM B738 {times} {levels} 1 F{flight} {dates} {places} {flight} 1 4.0 0"


def traffic():
    heading("Traffic import", "Lines", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        for suffix, flights in product((".so6", ".csv"), (10, 10_000)):
            lines, path = list(traffic_lines(suffix, flights)), Path(folder, f"day{suffix}")
            path.write_text("\n".join(lines))
            if flights == 10:
                read_traffic(path, AREA)  # It loads the kernels.
            start_s = time.monotonic()
            found = read_traffic(path, AREA)
            row(f"`{suffix}`, {len(found.flights):,} arrivals", f"{len(lines):,}", f"{time.monotonic() - start_s:.2g}")


def cold():
    heading("With no kernel cached", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        start_s = time.monotonic()
        with spawned("serve", "--listen=127.0.0.1:0", "--no-station", NUMBA_CACHE_DIR=folder) as ready:
            ready()
            row("`redair serve`, until it is ready", f"{time.monotonic() - start_s:.0f}")


def commands():
    heading("Command", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        lines = {"import redair.bridges.client": ["-c", "import redair.bridges.client"]}
        for words, arguments in (
            lines | {f"redair {each}": ["-m", "redair.cli", *each.split()] for each in COMMANDS}
        ).items():
            start_s = time.monotonic()
            subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
            row(f"`{words}`", f"{time.monotonic() - start_s:.1f}")


if __name__ == "__main__":
    run({"policies": policies, "guard": guard, "traffic": traffic, "commands": commands, "cold": cold})
