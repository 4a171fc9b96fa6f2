"""Flying an air-traffic crew with its guard and without, counting how often the guard steps in."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from redair.agents.evaluation.episodes import Crew, Episodes
from redair.sim.commands import Status
from redair.sim.controller import Controller, Team
from redair.sim.kernel import Records
from redair.sim.measures import Reversals
from redair.sim.scenarios.traffic import Traffic
from redair.sim.simulator import Referee
from redair.sim.traffic.measures import Outcome, outcome
from redair.sim.traffic.missions import GUARD
from redair.sim.world import World


@dataclass(frozen=True)
class TrafficRun:
    outcome: Outcome
    overridden: float
    """The share of commands."""
    aircraft_overridden: float
    """The share of aircraft that it happened to at least once."""
    reversals_per_minute: float
    simulator_losses: int | None
    """By the simulator's own check, where it has one. The outcome counts those that either check found."""

    def figures(self) -> dict[str, Any]:
        closest_m = float(self.outcome.closest_m.min())
        return {
            "losses": int(self.outcome.losses.sum()),
            "simulator_losses": self.simulator_losses,
            "closest_m": closest_m if np.isfinite(closest_m) else None,
            "overridden": self.overridden,
            "aircraft_overridden": self.aircraft_overridden,
            "reversals_per_minute": self.reversals_per_minute,
        }


class _Counted:
    def __init__(self, controller: Controller, team: Team) -> None:
        self._controller, self.profile, self.memory = controller, controller.profile, controller.memory
        self.commands, self.overrides = 0, np.zeros(team.members.shape, int)

    def command(self, world: World, team: Team) -> Records:
        commands = self._controller.command(world, team)
        self.commands += int(np.count_nonzero(commands["status"]))
        self.overrides += commands["status"] == Status.OVERRIDDEN.value
        return commands


def run_traffic(episodes: Episodes, crew: Crew, preferences: Mapping[str, float]) -> TrafficRun:
    assert isinstance(episodes.scenario, Traffic)
    (controller, team), *others = crew.flights(episodes, preferences)
    counted, reversals = _Counted(controller, team), Reversals(episodes.scenario)
    simulator, its_losses = episodes.start(), None
    flown = outcome(reversals.watch(episodes.fly(simulator, [(counted, team), *others])), episodes.scenario)
    if isinstance(simulator, Referee):
        found = simulator.losses()
        flown, its_losses = replace(flown, losses=np.maximum(flown.losses, found)), int(found.sum())
    share, aircraft = counted.overrides.sum() / max(counted.commands, 1), counted.overrides[flown.taking_part] > 0
    return TrafficRun(flown, float(share), float(aircraft.mean()), reversals.per_minute, its_losses)


def with_and_without_guard(episodes: Episodes, crew: Crew, preferences: Mapping[str, float]) -> dict[str, TrafficRun]:
    """The "policy" as asked for. Then "unguarded", if it has a guard that the user has not set."""
    runs = {"policy": run_traffic(episodes, crew, preferences)}
    if GUARD.name not in preferences and any(each.name == GUARD.name for each in crew.profile.preferences):
        runs["unguarded"] = run_traffic(episodes, crew, {**preferences, GUARD.name: 0})
    return runs
