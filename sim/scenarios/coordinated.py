"""The two team scenarios of Källström and Heintz, sections 4.1.1 and 4.1.2."""

from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from redair.sim.kernel import Floats, Records
from redair.sim.scenarios.scenario import Kilometres, Party, Scenario, numbered, put
from redair.sim.world import Kind, Side, World

Points = tuple[tuple[float, float], ...]


class Coordinated(Scenario):
    """A blue team should keep one aircraft near each target. Aircraft come first, then targets."""

    mission: ClassVar[str]
    aircraft_word: ClassVar[str]

    aircraft: int = Field(default=3, ge=1, le=256)
    targets: int = Field(default=3, ge=1, le=256)
    trainees: int = Field(default=0, ge=0)
    """How many of the aircraft someone else flies, each to a target picked at random."""
    lost_at_s: float | None = Field(default=None, ge=0)
    """When the team's first aircraft vanishes."""
    joins_at_s: float | None = Field(default=None, ge=0)
    """When the team's last aircraft appears."""
    duration_s: float = Field(gt=0, le=86_400)
    start_east_km: Kilometres = (-20, 20)
    start_north_km: Kilometres

    @model_validator(mode="after")
    def _someone_flies(self) -> Self:
        away = self.trainees + (self.lost_at_s is not None) + (self.joins_at_s is not None)
        if away >= self.aircraft:
            raise ValueError(f"aircraft is {self.aircraft}; expected more than the {away} trainees, lost or late")
        return self

    @property
    def aircraft_slots(self) -> range:
        return range(self.aircraft)

    @property
    def target_slots(self) -> range:
        return range(self.aircraft, self.aircraft + self.targets)

    def parties(self) -> list[Party]:
        flown = self.aircraft - self.trainees
        team = Party(f"{self.aircraft_word}s", range(flown), f"{self.mission}-hierarchical")
        trainees = Party("trainees", range(flown, self.aircraft), f"{self.mission}-fixed", served=False)
        return [team, trainees] if self.trainees else [team]

    def limit_s(self, entities: Records) -> Floats:
        return np.full(len(entities), self.duration_s)

    def happen(self, world: World) -> None:
        if self.lost_at_s is not None:
            world.entities["kind"][:, 0] = np.where(world.time_s < self.lost_at_s, Kind.AIRCRAFT, Kind.NONE)
        if self.joins_at_s is not None:
            last = self.aircraft - self.trainees - 1
            world.entities["kind"][:, last] = np.where(world.time_s < self.joins_at_s, Kind.NONE, Kind.AIRCRAFT)

    def place(self, entities: Records, rng: np.random.Generator) -> None:
        shape = len(entities), self.aircraft
        east, north = rng.uniform(*self.start_east_km, shape), rng.uniform(*self.start_north_km, shape)
        team = put(entities[:, : self.aircraft], Kind.AIRCRAFT, Side.BLUE, east, north)
        team["track_rad"] = rng.uniform(-np.pi, np.pi, shape)
        team["speed_mps"] = self.draw_speeds(len(entities), rng)
        choices = rng.integers(self.targets, size=(len(entities), self.trainees))
        team["goal"][:, self.aircraft - self.trainees :] = self.aircraft + choices + 1


class CoordinatedAttack(Coordinated):
    name = "coordinated_attack"
    mission = "attack"
    aircraft_word = "attacker"

    duration_s: float = Field(default=500, gt=0, le=86_400)
    start_north_km: Kilometres = (-40, -25)
    target_east_km: Kilometres = (-35, 35)
    target_north_km: Kilometres = (0, 40)

    def ids(self) -> list[str]:
        return numbered("attacker", self.aircraft) + numbered("target", self.targets)

    def place(self, entities: Records, rng: np.random.Generator) -> None:
        super().place(entities, rng)
        shape = len(entities), self.targets
        east, north = rng.uniform(*self.target_east_km, shape), rng.uniform(*self.target_north_km, shape)
        put(entities[:, self.aircraft :], Kind.ASSET, Side.RED, east, north)


class NearAttack(CoordinatedAttack):
    """The attackers start among the targets."""

    name = "coordinated_attack_near"

    duration_s: float = Field(default=300, gt=0, le=86_400)
    start_east_km: Kilometres = (-35, 35)
    start_north_km: Kilometres = (0, 40)


class CoordinatedDefense(Coordinated):
    """The targets are raiders, each with an asset to attack and a base to go home to."""

    name = "coordinated_defense"
    mission = "defense"
    aircraft_word = "defender"

    duration_s: float = Field(default=600, gt=0, le=86_400)
    start_north_km: Kilometres = (-20, -5)
    assets_km: Points = Field(default=((-25, 0), (0, 5), (25, 0)), min_length=1)
    """(east, north). For another number of raiders, that many are spread evenly along this line."""
    bases_km: Points = Field(default=((-70, 45), (0, 70), (70, 45)), min_length=1)
    raider_policy: str = "raider-tree"

    def ids(self) -> list[str]:
        others = (numbered(word, self.targets) for word in ("raider", "asset", "base"))
        return numbered("defender", self.aircraft) + [name for group in others for name in group]

    def parties(self) -> list[Party]:
        return [*super().parties(), Party("raiders", self.target_slots, self.raider_policy)]

    def place(self, entities: Records, rng: np.random.Generator) -> None:
        super().place(entities, rng)
        raiders, assets, bases = np.split(entities[:, self.aircraft :], 3, axis=1)
        asset_km, base_km = _spread(self.assets_km, self.targets), _spread(self.bases_km, self.targets)
        put(assets, Kind.ASSET, Side.BLUE, *asset_km)
        put(bases, Kind.BASE, Side.RED, *base_km)
        route_km = asset_km - base_km
        along = rng.uniform(0, 0.5, raiders.shape)
        put(raiders, Kind.AIRCRAFT, Side.RED, *(base_km[:, None] + along * route_km[:, None]))
        raiders["track_rad"] = np.arctan2(*route_km)
        raiders["speed_mps"] = self.draw_speeds(len(entities), rng)
        raiders["goal"], raiders["home"] = assets["uid"], bases["uid"]


def _spread(points: Points, count: int) -> Floats:
    """(2, count) points at even steps from the first to the last."""
    last = len(points) - 1
    steps = np.linspace(0, last, count) if count > 1 else np.array([last / 2])
    return np.array([np.interp(steps, np.arange(last + 1), axis) for axis in zip(*points, strict=True)])
