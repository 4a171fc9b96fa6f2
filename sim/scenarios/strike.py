"""A team strikes among threats: more targets than aircraft, and each aircraft must reach a different one."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from redair.sim.kernel import Floats, Records
from redair.sim.scenarios.scenario import KM, Kilometres, Party, Scenario, numbered, put
from redair.sim.settings import Span, within
from redair.sim.world import Kind, Side


class TeamStrike(Scenario):
    """Aircraft come first, then targets, then threats. Every other threat covers a target, starting with the first."""

    name = "team_strike"
    usual_episodes = 200

    aircraft: int = Field(default=3, ge=1, le=64)
    targets: int = Field(default=5, ge=1, le=128)
    threats: Annotated[Span, within(0, 16)] = (2, 4)
    threat_radius_km: Annotated[Span, within(0.5, 200)] = (8, 22)
    start_east_km: Kilometres = (-25, 25)
    start_north_km: Kilometres = (-55, -45)
    target_east_km: Kilometres = (-40, 40)
    target_north_km: Kilometres = (0, 45)
    reach_km: float = Field(default=2, gt=0, le=4)
    duration_s: float = Field(default=1200, gt=0, le=86_400)

    @model_validator(mode="after")
    def _a_target_each(self) -> Self:
        if self.targets < self.aircraft:
            raise ValueError(f"targets is {self.targets}; expected at least the {self.aircraft} aircraft")
        return self

    @property
    def target_slots(self) -> range:
        return range(self.aircraft, self.aircraft + self.targets)

    def ids(self) -> list[str]:
        counts = {"striker": self.aircraft, "target": self.targets, "threat": int(self.threats[1])}
        return [name for word, count in counts.items() for name in numbered(word, count)]

    def parties(self) -> list[Party]:
        return [Party("strike", range(self.aircraft), "strike-team")]

    def limit_s(self, entities: Records) -> Floats:
        return np.full(len(entities), self.duration_s)

    def place(self, entities: Records, rng: np.random.Generator) -> None:
        team, targets, threats = np.split(entities, [self.aircraft, self.target_slots.stop], axis=1)
        start_km = (rng.uniform(*span, team.shape) for span in (self.start_east_km, self.start_north_km))
        put(team, Kind.AIRCRAFT, Side.BLUE, *start_km)["speed_mps"] = self.draw_speeds(len(entities), rng)
        east_km, north_km = (rng.uniform(*span, targets.shape) for span in (self.target_east_km, self.target_north_km))
        put(targets, Kind.ASSET, Side.RED, east_km, north_km)["radius_m"] = self.reach_km * KM

        numbers, radii_km = np.arange(threats.shape[1]), rng.uniform(*self.threat_radius_km, threats.shape)
        off_km = radii_km * np.sqrt(rng.random(threats.shape)) * np.exp(2j * np.pi * rng.random(threats.shape))
        covering_km = (east_km + 1j * north_km)[:, numbers // 2 % self.targets] + off_km
        between = (self.start_north_km[1] + self.target_north_km[0]) / 2, self.target_north_km[0] + 10
        barring_km = rng.uniform(*self.target_east_km, threats.shape) + 1j * rng.uniform(
            min(between), max(between), threats.shape
        )
        centres_km = np.where(numbers % 2, barring_km, covering_km)
        put(threats, Kind.THREAT, Side.RED, centres_km.real, centres_km.imag)["radius_m"] = radii_km * KM
        count = rng.integers(int(self.threats[0]), int(self.threats[1]) + 1, (len(entities), 1))
        threats["kind"][numbers >= count] = Kind.NONE
