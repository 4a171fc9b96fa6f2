"""The interface of whatever moves aircraft, and the loop that joins it to controllers."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from redair.sim.controller import Controller, Team
from redair.sim.kernel import Ints, Records
from redair.sim.world import World


class Simulator(Protocol):
    @property
    def world(self) -> World:
        """The truth, which measures are taken on."""
        ...

    def show(self) -> World:
        """What controllers see, which may be noisy."""
        ...

    def command(self, members: Ints, commands: Records) -> None:
        """Each command stays in force until the next."""
        ...

    def advance(self, seconds: float) -> None: ...


@runtime_checkable
class Referee(Protocol):
    """A simulator with a separation check of its own."""

    def losses(self) -> Ints:
        """(rows,): the pairs that have lost separation so far."""
        ...


@dataclass(frozen=True, slots=True)
class Frame:
    """One instant of the tracks. The simulator reuses its arrays, so copy what you keep."""

    world: World
    elapsed_s: float
    """Since the frame before. The first frame has 0."""


def steps_s(tick_s: float) -> list[float]:
    """Equal parts of at most a second."""
    steps = math.ceil(tick_s)
    return [tick_s / steps] * steps


def fly(simulator: Simulator, flights: Sequence[tuple[Controller, Team]], ticks_s: Iterable[float]) -> Iterator[Frame]:
    """Yield the start, then each step. A long tick has several, so that measures miss nothing."""
    yield Frame(simulator.world, 0.0)
    for tick_s in ticks_s:
        shown = simulator.show()
        for controller, team in flights:
            simulator.command(team.members, controller.command(shown, team))
        for step_s in steps_s(tick_s):
            simulator.advance(step_s)
            yield Frame(simulator.world, step_s)
