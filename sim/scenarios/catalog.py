"""Scenarios by name, and from a user's TOML file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from redair.sim.errors import InputError, unknown
from redair.sim.scenarios.contested import ContestedDefense, ContestedRaid
from redair.sim.scenarios.coordinated import CoordinatedAttack, CoordinatedDefense, NearAttack
from redair.sim.scenarios.formations import ConflictResolution, Sequencing
from redair.sim.scenarios.layout import Layout
from redair.sim.scenarios.recorded import RecordedTraffic
from redair.sim.scenarios.risk import RiskAwareAttack, ThreatField
from redair.sim.scenarios.scenario import Scenario
from redair.sim.scenarios.stream import ArrivalStream
from redair.sim.scenarios.strike import TeamStrike
from redair.sim.scenarios.timed import RouteSelection, TimedArrival, WideTimedArrival
from redair.sim.settings import read_toml
from redair.sim.traffic.files import READERS

SCENARIOS: dict[str, type[Scenario]] = {
    scenario.name: scenario
    for scenario in (
        CoordinatedDefense,
        CoordinatedAttack,
        NearAttack,
        RiskAwareAttack,
        ThreatField,
        TeamStrike,
        ContestedDefense,
        ContestedRaid,
        TimedArrival,
        WideTimedArrival,
        RouteSelection,
        Sequencing,
        ConflictResolution,
        ArrivalStream,
        RecordedTraffic,
        Layout,
    )
}


def from_table(table: Mapping[str, Any], where: str = "scenario") -> Scenario:
    """The scenario that the table's `name` gives, with the table's other keys as its settings."""
    settings = dict(table)
    name = str(settings.pop("name", ""))
    if name not in SCENARIOS:
        raise InputError(f"{where}: name: {unknown('scenario', name, SCENARIOS)}")
    return SCENARIOS[name].check(settings, where)


def find_scenario(name_or_path: str) -> Scenario:
    path = Path(name_or_path)
    if path.suffix.lower() == ".toml":
        table = read_toml(path)
        beside = {"file": path.parent / table["file"]} if isinstance(table.get("file"), str) else {}
        return from_table(table | beside, name_or_path)
    if path.suffix.lower() in READERS:
        return RecordedTraffic(file=path)
    if name_or_path not in SCENARIOS:
        raise InputError(unknown("scenario", name_or_path, SCENARIOS))
    return SCENARIOS[name_or_path].check({}, name_or_path)
