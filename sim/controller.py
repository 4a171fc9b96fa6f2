"""The interface of whatever flies aircraft: a trained policy, a tree or a remote server."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

import numpy as np

from redair.sim.errors import InputError, unknown
from redair.sim.kernel import FIGHTER_LOAD_FACTOR, Floats, Ints, Records
from redair.sim.world import Kind, World

MemoryLayout = Mapping[str, np.dtype[Any]]


@dataclass(frozen=True)
class Preference:
    """A number that an instructor may change in flight."""

    name: str
    minimum: float
    maximum: float
    default: float
    minimum_label: str
    maximum_label: str
    between: tuple[float, ...] = ()
    """The values at even steps of a slider's travel between the ends, where an even scale would waste most of it."""
    discrete: bool = False


class Relation(Enum):
    OPPOSING = auto()
    UNTEAMED_FRIEND = auto()
    """Of the team's side, and flown by someone else."""
    ANY = auto()


@dataclass(frozen=True)
class Sight:
    """A class of entity that a controller looks at, besides its members and their goals."""

    kind: Kind
    relation: Relation
    range_m: float | None = None
    """It must see every one this near a member. None: in a crowd, the nearest few will do."""


@dataclass(frozen=True)
class Notice:
    code: str
    message: str


@dataclass(frozen=True)
class Profile:
    """What a controller tells its host about itself."""

    summary: str
    preferences: tuple[Preference, ...] = ()
    needs: tuple[str, ...] = ()
    decision_period_s: float = 0.0
    """0: on every tick."""
    sees: tuple[Sight, ...] = ()
    goes_home: bool = False
    activities: tuple[str, ...] = ("",)
    notices: tuple[Notice, ...] = ()
    largest_flight: float = 64
    """A host may fly a larger team as several, which keeps its cost linear."""
    load_factor: float = FIGHTER_LOAD_FACTOR
    """Of its hardest turn."""
    separation_m: float = 0.0
    plans_routes: bool = False
    """It flies to a goal by a route of its own choosing. Otherwise an aircraft that an instructor sends goes direct."""

    def settle(self, given: Mapping[str, float]) -> list[float]:
        """Every preference's value, in order: the given one, checked, or else the default."""
        known = {preference.name: preference for preference in self.preferences}
        for name, value in given.items():
            if name not in known:
                raise InputError(unknown("preference", name, known))
            low, high = known[name].minimum, known[name].maximum
            if not low <= value <= high:
                raise InputError(f"{name} is {value:g}; expected {low:g} to {high:g}")
        return [given.get(name, preference.default) for name, preference in known.items()]


@dataclass(slots=True)
class Team:
    """The aircraft that one controller flies in each row of a World."""

    members: Ints
    """(rows, members) slots. A member whose slot is empty is absent."""
    preferences: Floats
    """(rows, members, preferences), in the order of Profile.preferences."""
    memory: dict[str, np.ndarray]
    """Each (rows, members, ...). All zeros is a fresh start.

    It names entities by uid and holds no positions, because slots and a frame's origin may change.
    """

    @classmethod
    def fresh(cls, members: Ints, preferences: Floats | list[float], layout: MemoryLayout) -> "Team":
        values = np.empty((*members.shape, np.shape(preferences)[-1]))
        values[:] = preferences
        return cls(members, values, {name: np.zeros(members.shape, dtype) for name, dtype in layout.items()})

    def rows(self, rows: Ints) -> "Team":
        """A copy of some rows."""
        memory = {name: array.take(rows, axis=0) for name, array in self.memory.items()}
        return Team(self.members[rows], self.preferences[rows], memory)

    def remember(self, rows: Ints, part: "Team") -> None:
        """Take back the memory of a copy that `rows` made."""
        for name, array in self.memory.items():
            array[rows] = part.memory[name]

    def forget(self, rows: Ints) -> None:
        for array in self.memory.values():
            array[rows] = 0


class Controller(Protocol):
    """Keeps all that it remembers in the Team, so one controller serves any number of teams.

    team = Team.fresh(members, controller.profile.settle({}), controller.memory)
    while flying:
        simulator.command(team.members, controller.command(simulator.show(), team))
        simulator.advance(tick_s)
    """

    @property
    def profile(self) -> Profile: ...

    @property
    def memory(self) -> MemoryLayout: ...

    def command(self, world: World, team: Team) -> Records:
        """(rows, members) of COMMAND. Advances `team.memory` in place."""
        ...
