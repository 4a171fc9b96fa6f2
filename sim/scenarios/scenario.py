"""What all scenarios share: the conditions of the simulator, and the laying out of entities."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from redair.sim.kernel import Bools, Floats, Ints, Records
from redair.sim.settings import Settings, Span, within
from redair.sim.world import Kind, Side, World

KM = 1000.0
Kilometres = Annotated[Span, within(-1000, 1000)]


@dataclass(frozen=True)
class Party:
    """Aircraft that one controller flies."""

    name: str
    slots: range
    policy: str
    """Who flies them unless the user says otherwise."""
    served: bool = True
    """False for a stand-in for a person, who is on no team."""

    def members(self, rows: int) -> Ints:
        return np.tile(np.array(self.slots), (rows, 1))


class Scenario(Settings):
    name: ClassVar[str]
    acceleration_mps2: ClassVar[float] = 5.0
    usual_episodes: ClassVar[int] = 1000
    """How many a score rests on, unless the user says otherwise."""

    speed_mps: Annotated[Span, within(50, 700)] = (250, 250)
    """Drawn for each side."""
    lag_s: Annotated[Span, within(0, 5)] = (0, 0)
    position_noise_m: float = Field(default=0, ge=0, le=5000)
    """Standard deviation on each axis of every aircraft's reported position, drawn afresh each tick."""
    tick_s: float = Field(default=1, ge=0.001, le=60)
    tick_jitter: float = Field(default=0, ge=0, lt=1)
    """Each tick is longer or shorter by up to this fraction."""

    @abstractmethod
    def ids(self) -> list[str]:
        """One for each slot. Entities of one kind and side come in the order of their ids."""

    @abstractmethod
    def parties(self) -> list[Party]:
        """The first is the one under test. Party i is team i + 1."""

    @abstractmethod
    def place(self, entities: Records, rng: np.random.Generator) -> None:
        """Fill (episodes, slots) empty entities with the start."""

    @abstractmethod
    def limit_s(self, entities: Records) -> Floats:
        """(episodes,): when each runs out of time, given its start."""

    def finished(self, world: World, members: Ints) -> Bools | None:
        """(rows, members): who has done the job, if the job can be done before time runs out."""
        return None

    def happen(self, world: World) -> None:
        """Apply whatever the script of the scenario does at the world's time."""

    def overrule(self, world: World, airframes: Records) -> None:
        """Before each step: replace the commands of any aircraft that the script flies itself."""

    def ticks_s(self, total_s: float, rng: np.random.Generator) -> Iterator[float]:
        while total_s > 1e-9:
            tick_s = min(self.tick_s * (1 + rng.uniform(-self.tick_jitter, self.tick_jitter)), total_s)
            total_s -= tick_s
            yield tick_s

    def draw_speeds(self, episodes: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(*self.speed_mps, (episodes, 1))


def put(entities: Records, kind: Kind, side: Side, east_km: Floats | float, north_km: Floats | float) -> Records:
    entities["kind"], entities["side"] = kind, side
    entities["east_m"], entities["north_m"] = east_km * KM, north_km * KM
    return entities


def numbered(word: str, count: int) -> list[str]:
    return [f"{word}-{number + 1}" for number in range(count)]
