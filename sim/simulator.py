"""The interface of whatever moves aircraft, and the loop that joins it to controllers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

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


@dataclass(frozen=True, slots=True)
class Frame:
    """One instant of the tracks. The simulator reuses its arrays, so copy what you keep."""

    world: World
    elapsed_s: float
    """Since the frame before. The first frame has 0."""


def fly(simulator: Simulator, flights: Sequence[tuple[Controller, Team]], ticks_s: Iterable[float]) -> Iterator[Frame]:
    """Yield the start, then the outcome of each tick."""
    yield Frame(simulator.world, 0.0)
    for tick_s in ticks_s:
        shown = simulator.show()
        for controller, team in flights:
            simulator.command(team.members, controller.command(shown, team))
        simulator.advance(tick_s)
        yield Frame(simulator.world, tick_s)
