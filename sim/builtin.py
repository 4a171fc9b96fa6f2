"""The built-in tactical simulator: many worlds of one scenario, stepped together."""

from copy import copy
from functools import cache

import numpy as np

from redair.sim import flight
from redair.sim.kernel import Ints, Records
from redair.sim.scenarios.scenario import Scenario
from redair.sim.simulator import steps_s
from redair.sim.world import Kind, World, empty_entities


@cache
def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, and faults them in again on every step, until it has freed a larger.

    This frees one, untouched, just under the 32 MiB at which mallopt(3) says that its threshold stops rising.
    """
    np.empty(31 * 2**20, np.uint8)


class BuiltinSimulator:
    def __init__(self, scenario: Scenario, worlds: int, rng: np.random.Generator) -> None:
        _keep_freed_memory()
        self.scenario = scenario
        self._starts, self._noise = rng.spawn(2)
        slots = len(scenario.ids())
        self.world = World(empty_entities(worlds, slots), np.zeros(worlds), np.zeros(worlds, np.int64))
        self.limit_s = np.zeros(worlds)
        self._airframes = np.zeros((worlds, slots), flight.AIRFRAME)
        self.reset(np.arange(worlds))

    def reset(self, rows: Ints) -> None:
        """Start a new episode in each of these worlds."""
        entities = empty_entities(len(rows), self.world.entities.shape[1])
        entities["uid"] = np.arange(entities.shape[1]) + 1
        for number, party in enumerate(self.scenario.parties(), 1):
            entities["team"][:, party.slots] = number if party.served else 0
        self.scenario.place(entities, self._starts)
        airframes = np.zeros(entities.shape, flight.AIRFRAME)
        airframes["lag_s"] = self._starts.uniform(*self.scenario.lag_s, (len(rows), 1))
        airframes["acceleration_mps2"] = self.scenario.acceleration_mps2
        self.world.entities[rows], self._airframes[rows] = entities, airframes
        self.world.time_s[rows], self.limit_s[rows] = 0, self.scenario.limit_s(entities)
        self.world.episodes[rows] = self._starts.integers(2**62, size=len(rows))
        self.scenario.happen(self.world)

    def rows(self, rows: Ints) -> "BuiltinSimulator":
        """A copy of some worlds."""
        fork = copy(self)
        fork.world, fork.limit_s = self.world.rows(rows), self.limit_s[rows]
        fork._airframes = self._airframes.take(rows, axis=0)
        return fork

    def show(self) -> World:
        if not self.scenario.position_noise_m:
            return self.world
        entities = self.world.entities.copy()
        spread_m = self.scenario.position_noise_m * (entities["kind"] == Kind.AIRCRAFT)
        for axis in ("east_m", "north_m"):
            entities[axis] += spread_m * self._noise.standard_normal(entities.shape)
        return World(entities, self.world.time_s, self.world.episodes)

    def command(self, members: Ints, commands: Records) -> None:
        flight.take_commands(self._airframes, members, commands)

    def advance(self, seconds: float) -> None:
        for step_s in steps_s(seconds):
            self.scenario.overrule(self.world, self._airframes)
            self._move(step_s)
            self.world.time_s += step_s
            self.scenario.happen(self.world)

    def _move(self, step_s: float) -> None:
        """By a second at most. A bridge replaces this with another simulator's flight model."""
        flight.advance(self.world.entities, self._airframes, step_s)
