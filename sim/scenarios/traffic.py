"""What the air-traffic scenarios share: airliners that leave the picture as they land."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field

from redair.sim.kernel import Bools, Floats, Ints, Records, kernel, squared_distance
from redair.sim.scenarios.scenario import KM, Party, Scenario, numbered, put
from redair.sim.traffic.airliner import ACCELERATION_MPS2, NM
from redair.sim.world import Kind, Side, World

FIXES = {
    "SUGOL": (52.525511, 3.967350),
    "RIVER": (51.912764, 4.132594),
    "ARTIP": (52.511214, 5.569081),
    "EH609": (52.234444, 4.595833),
    "AMS": (52.332778, 4.705556),
}
"""Latitude and longitude of the fixes round Schiphol that the thesis uses."""


class Traffic(Scenario):
    """Aircraft come first, then fixes. An aircraft's goal is its fix, and the first fix is at the origin."""

    acceleration_mps2 = ACCELERATION_MPS2
    policy: ClassVar[str]

    separation_nm: float = Field(default=3, gt=0, le=20)
    reach_nm: float = Field(gt=0, le=10)

    @property
    @abstractmethod
    def count(self) -> int:
        """Of aircraft."""

    def fix_ids(self) -> list[str]:
        return ["AMS"]

    def ids(self) -> list[str]:
        return numbered("flight", self.count) + self.fix_ids()

    def parties(self) -> list[Party]:
        return [Party("arrivals", range(self.count), self.policy)]

    def lay_out(self, entities: Records, places_m: np.ndarray, speed_mps: Floats | float) -> Records:
        """Aircraft at `places_m`, which is north + i·east, heading for the first fix."""
        fixes = put(entities[:, self.count :], Kind.FIX, Side.NEUTRAL, 0, 0)
        fixes["radius_m"] = self.reach_nm * NM
        aircraft = put(entities[:, : self.count], Kind.AIRCRAFT, Side.NEUTRAL, places_m.imag / KM, places_m.real / KM)
        aircraft["track_rad"], aircraft["speed_mps"] = np.angle(-places_m), speed_mps
        aircraft["goal"] = self.count + 1
        return aircraft

    def happen(self, world: World) -> None:
        _land(world.entities, self.count)

    def finished(self, world: World, members: Ints) -> Bools:
        gone: Bools = world.at("kind", members) == Kind.NONE.value
        return gone

    def landed(self, world: World) -> Bools:
        """(rows, aircraft). One that has finished elsewhere was stopped."""
        aircraft = world.entities[:, : self.count]
        landed: Bools = (aircraft["kind"] == Kind.NONE.value) & (self.to_go_m(world) <= 0)
        return landed

    def to_go_m(self, world: World) -> Floats:
        """(rows, aircraft): straight to the edge of the fix's circle, negative inside it."""
        to_go_m = np.empty((len(world.time_s), self.count))
        _to_go(world.entities, to_go_m)
        return to_go_m


def polar(range_nm: Floats | float, bearing_deg: Floats | float) -> np.ndarray:
    """As north + i·east, in metres."""
    return np.asarray(NM * range_nm * np.exp(1j * np.radians(bearing_deg)))


@kernel
def _land(entities: Records, count: int) -> None:
    for row in range(entities.shape[0]):
        for slot in range(count):
            aircraft = entities[row, slot]
            if aircraft.kind == Kind.AIRCRAFT:
                fix = entities[row, aircraft.goal - 1]
                if squared_distance(aircraft, fix) <= fix.radius_m**2:
                    aircraft.kind = Kind.NONE


@kernel
def _to_go(entities: Records, to_go_m: Floats) -> None:
    for row in range(to_go_m.shape[0]):
        for slot in range(to_go_m.shape[1]):
            fix = entities[row, entities[row, slot].goal - 1]
            to_go_m[row, slot] = np.sqrt(squared_distance(entities[row, slot], fix)) - fix.radius_m
