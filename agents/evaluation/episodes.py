"""A fixed set of episodes that any controller can be flown through."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from redair.agents.catalog import find_controller
from redair.sim.builtin import BuiltinSimulator
from redair.sim.controller import Controller, Profile, Team
from redair.sim.scenarios.scenario import Party, Scenario
from redair.sim.seeds import Purpose, generator
from redair.sim.simulator import Frame, Simulator, fly

Flights = list[tuple[Controller, Team]]


class MakeSimulator(Protocol):
    def __call__(self, scenario: Scenario, worlds: int, rng: np.random.Generator, /) -> Simulator: ...


@dataclass(frozen=True)
class Episodes:
    """Every run starts from the same pictures and gets the same ticks and noise."""

    scenario: Scenario
    count: int
    seed: int
    purpose: Purpose = Purpose.EVALUATION
    make_simulator: MakeSimulator = BuiltinSimulator

    def start(self) -> Simulator:
        return self.make_simulator(self.scenario, self.count, generator(self.purpose, self.seed))

    def fly(self, simulator: Simulator, flights: Flights) -> Iterator[Frame]:
        total_s = float(self.scenario.limit_s(simulator.world.entities).max())
        return fly(simulator, flights, self.scenario.ticks_s(total_s, generator(self.purpose, self.seed)))

    def flight(self, party: Party, controller: Controller, preferences: Mapping[str, float]) -> tuple[Controller, Team]:
        values = controller.profile.settle(preferences)
        return controller, Team.fresh(party.members(self.count), values, controller.memory)


class Crew(Protocol):
    """Who flies every party in a run."""

    @property
    def profile(self) -> Profile:
        """Of the policy under test."""
        ...

    def flights(self, episodes: Episodes, preferences: Mapping[str, float]) -> Flights:
        """Fresh teams. The preferences are those of the policy under test."""
        ...


class InProcess:
    """The controller flies the party under test, and the scenario's own policies fly the rest."""

    def __init__(self, controller: Controller) -> None:
        self._controller, self.profile = controller, controller.profile

    def flights(self, episodes: Episodes, preferences: Mapping[str, float]) -> Flights:
        first, *others = episodes.scenario.parties()
        rest = [episodes.flight(party, find_controller(party.policy), {}) for party in others]
        return [episodes.flight(first, self._controller, preferences), *rest]
