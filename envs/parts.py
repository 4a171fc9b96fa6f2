"""The parts of a task, besides its mission. All but the reward are also used, unchanged, when a policy is served."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from redair.sim.controller import MemoryLayout, Team
from redair.sim.kernel import Bools, Floats, Ints
from redair.sim.scenarios.scenario import Scenario
from redair.sim.scene import Scene
from redair.sim.settings import Settings
from redair.sim.world import World

Observations = np.ndarray[tuple[int, ...], np.dtype[np.float32]]


@dataclass(frozen=True)
class Box:
    """`size` numbers from -1 to 1 for each aircraft."""

    size: int


@dataclass(frozen=True)
class Choice:
    """One of `size` for each aircraft. A network gives a score for each, and the highest wins."""

    size: int


class Observer(Settings):
    """World to network input."""

    def memory(self) -> MemoryLayout:
        return {}

    @abstractmethod
    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        """(rows, aircraft, ...) with the members first. Called once a decision, so it may keep history."""

    def own_view(self, observation: Observations, member: int) -> Observations:
        """One aircraft's observation out of one row's, for tools that want one for each agent."""
        view: Observations = observation[member]
        return view

    def legal(self, view: Observations) -> Bools | None:
        """Which choices one aircraft may make, where not all are allowed."""
        return None


class Actions(Settings):
    """Network output to intents."""

    def memory(self) -> MemoryLayout:
        return {}

    @abstractmethod
    def space(self, scene: Scene) -> Box | Choice: ...

    @abstractmethod
    def decode(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        """Write `team.memory["intent"]`. `actions` is (rows, members, size), or (rows, members) choices."""


class Reward(Settings):
    """A vector. Each second pays its rate plus the change in its potential.

    Arrays are (rows, members, components), or (rows, 1, components) where the team shares them.
    """

    def potential(self, world: World, team: Team, scenario: Scenario) -> Floats | None:
        return None

    def gain(self, before: Floats, after: Floats) -> Floats:
        """What a tick pays for a change of potential."""
        return after - before

    def rate(self, world: World, team: Team, scenario: Scenario) -> Floats | None:
        return None

    def weights(self, world: World, team: Team) -> Floats | float:
        """What makes the vector one number."""
        return 1.0
