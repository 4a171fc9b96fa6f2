"""The time of every command and of every served policy, small and large, to show where the worst gap is."""

import subprocess
import sys
import tempfile
import time

import numpy as np
from serving import round_trips_us, served
from tables import heading, row, run

from redair.agents.catalog import built_in_controllers
from redair.bridges.spawn import spawned_server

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
    run({"policies": policies, "commands": commands})
