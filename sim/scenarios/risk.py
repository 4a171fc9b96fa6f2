"""The risk-aware attack of Källström and Heintz, section 4.2, and its general form."""

from typing import Annotated

import numpy as np
from pydantic import Field

from redair.sim.kernel import Bools, Floats, Ints, Records
from redair.sim.scenarios.scenario import KM, Party, Scenario, numbered, put
from redair.sim.settings import Span, within
from redair.sim.world import Kind, Side, World

_Fraction = Annotated[Span, within(-2, 2)]
_PAPER_ROUTE_KM = 70


class RiskAwareAttack(Scenario):
    """One aircraft flies north to a target, past threats. Slot 0 is the aircraft and slot 1 the target."""

    name = "risk_aware_attack"

    route_km: Annotated[Span, within(5, 1000)] = (70, 70)
    start_track_deg: Annotated[Span, within(-180, 180)] = (0, 0)
    threats: Annotated[Span, within(0, 16)] = (1, 1)
    threat_radius_km: Annotated[Span, within(0.5, 200)] = (20, 20)
    threat_along: _Fraction = (0.5, 0.5)
    """A threat's place from the start (0) to the target (1)."""
    threat_east_km: Annotated[Span, within(-500, 500)] = (0, 0)
    reach_km: float = Field(default=2, gt=0, le=4)
    duration_s: float = Field(default=400, gt=0, le=86_400)
    """For a route of up to 70 km at 250 m/s or more. Longer or slower gets time in proportion."""

    def ids(self) -> list[str]:
        return ["striker", "target", *numbered("threat", int(self.threats[1]))]

    def parties(self) -> list[Party]:
        return [Party("strike", range(1), "risk-tunable")]

    def place(self, entities: Records, rng: np.random.Generator) -> None:
        episodes = len(entities)
        half_km = rng.uniform(*self.route_km, (episodes, 1)) / 2
        striker = put(entities[:, :1], Kind.AIRCRAFT, Side.BLUE, 0, -half_km)
        target = put(entities[:, 1:2], Kind.ASSET, Side.RED, 0, half_km)
        striker["track_rad"] = np.radians(rng.uniform(*self.start_track_deg, (episodes, 1)))
        striker["speed_mps"] = self.draw_speeds(episodes, rng)
        striker["goal"], target["radius_m"] = target["uid"], self.reach_km * KM
        threats = entities[:, 2:]
        north_km = (2 * rng.uniform(*self.threat_along, threats.shape) - 1) * half_km
        put(threats, Kind.THREAT, Side.RED, rng.uniform(*self.threat_east_km, threats.shape), north_km)
        threats["radius_m"] = rng.uniform(*self.threat_radius_km, threats.shape) * KM
        count = rng.integers(int(self.threats[0]), int(self.threats[1]) + 1, (episodes, 1))
        threats["kind"][np.arange(threats.shape[1]) >= count] = Kind.NONE

    def limit_s(self, entities: Records) -> Floats:
        route_km = (entities["north_m"][:, 1] - entities["north_m"][:, 0]) / KM
        slowness = np.maximum(250 / entities["speed_mps"][:, 0], 1)
        limits: Floats = self.duration_s * np.maximum(route_km / _PAPER_ROUTE_KM, 1) * slowness
        return limits

    def finished(self, world: World, members: Ints) -> Bools:
        return self.to_go_m(world)[:, None] <= 0

    def to_go_m(self, world: World) -> Floats:
        """(rows,): the distance to the edge of the target's circle, negative inside it."""
        east, north = world.entities["east_m"], world.entities["north_m"]
        squared = (east[:, 1] - east[:, 0]) ** 2 + (north[:, 1] - north[:, 0]) ** 2
        to_go: Floats = np.sqrt(squared) - self.reach_km * KM
        return to_go


class ThreatField(RiskAwareAttack):
    """One to four threats, which may overlap each other, the start or the target."""

    name = "threat_field"

    route_km: Annotated[Span, within(5, 1000)] = (40, 150)
    threats: Annotated[Span, within(0, 16)] = (1, 4)
    threat_radius_km: Annotated[Span, within(0.5, 200)] = (5, 30)
    threat_along: _Fraction = (0, 1)
    threat_east_km: Annotated[Span, within(-500, 500)] = (-25, 25)
    duration_s: float = Field(default=800, gt=0, le=86_400)
    """The best way round a wall of threats can be twice the direct route."""
