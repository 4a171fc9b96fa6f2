"""A defense that can be lost: the sim itself sends a raider home once it is intercepted, or has leaked."""

import numpy as np
from pydantic import Field

from redair.sim.kernel import Floats, Records, bearing, fastest_turn, inlined, kernel, squared_distance
from redair.sim.scenarios.coordinated import CoordinatedDefense, Points
from redair.sim.scenarios.scenario import Party
from redair.sim.world import Kind, Side, World

INTERCEPT_M, LEAK_M = 5000.0, 3000.0


class ContestedDefense(CoordinatedDefense):
    """A raider that is sent home is neutral and on no team until it is at its base. The defenders are under test."""

    name = "contested_defense"

    targets: int = Field(default=4, ge=1, le=256)
    duration_s: float = Field(default=400, gt=0, le=86_400)
    assets_km: Points = Field(default=((-18, 0), (0, 5), (18, 0)), min_length=1)
    defender_policy: str = "defense-league"

    def parties(self) -> list[Party]:
        defenders, *others = super().parties()
        return [Party(defenders.name, defenders.slots, self.defender_policy), *others]

    def happen(self, world: World) -> None:
        super().happen(world)
        number = 1 + [party.name for party in self.parties()].index("raiders")
        _referee(world.entities, self.aircraft, self.targets, number)

    def overrule(self, world: World, airframes: Records) -> None:
        _fly_home(world.entities, self.aircraft, self.targets, airframes)

    def to_leak_m(self, world: World) -> Floats:
        """(rows, raiders): the distance to the edge of the nearest asset's circle, negative inside it."""
        to_leak_m = np.empty((len(world.time_s), self.targets))
        _to_leak(world.entities, self.aircraft, to_leak_m)
        return to_leak_m


class ContestedRaid(ContestedDefense):
    """The same, with the raiders under test."""

    name = "contested_raid"

    raider_policy: str = "raider-league"
    defender_policy: str = "defense-maddpg"

    def parties(self) -> list[Party]:
        *others, raiders = super().parties()
        return [raiders, *others]


@inlined
def _nearest_m(entities: Records, row: int, slot: int, first: int, count: int) -> float:
    least = np.inf
    for other in range(first, first + count):
        if entities[row, other].kind != Kind.NONE:
            least = min(least, squared_distance(entities[row, slot], entities[row, other]))
    return float(np.sqrt(least))


@kernel
def _referee(entities: Records, defenders: int, raiders: int, team: int) -> None:
    for row in range(len(entities)):
        for slot in range(defenders, defenders + raiders):
            raider = entities[row, slot]
            met = _nearest_m(entities, row, slot, 0, defenders) <= INTERCEPT_M
            if met or _nearest_m(entities, row, slot, defenders + raiders, raiders) <= LEAK_M:
                raider.team, raider.side = 0, Side.NEUTRAL
            elif squared_distance(raider, entities[row, raider.home - 1]) <= LEAK_M**2:
                raider.team, raider.side = team, Side.RED


@kernel
def _fly_home(entities: Records, defenders: int, raiders: int, airframes: Records) -> None:
    for row in range(len(entities)):
        for slot in range(defenders, defenders + raiders):
            raider, airframe = entities[row, slot], airframes[row, slot]
            if raider.team == 0:
                airframe.wanted_track_rad = bearing(raider, entities[row, raider.home - 1])
                airframe.allowed_rate_radps = fastest_turn(raider)


@kernel
def _to_leak(entities: Records, defenders: int, to_leak_m: Floats) -> None:
    raiders = to_leak_m.shape[1]
    for row in range(len(entities)):
        for raider in range(raiders):
            to_leak_m[row, raider] = (
                _nearest_m(entities, row, defenders + raider, defenders + raiders, raiders) - LEAK_M
            )
