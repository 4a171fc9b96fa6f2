"""Several airliners that must keep apart: Vonk's experiments A to C, and his section 4-1."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from redair.sim.kernel import Bools, Floats, Records, kernel, squared_distance
from redair.sim.scenarios.scenario import numbered
from redair.sim.scenarios.traffic import Traffic, polar
from redair.sim.settings import Span, within
from redair.sim.traffic.airliner import NM
from redair.sim.world import Kind, World

Shape = Literal["triangle", "line3", "line4", "rectangle", "diamond", "line", "grid"]
_SIZES = {"triangle": 3, "line3": 3, "line4": 4, "rectangle": 4, "diamond": 4}
_SPEED_MPS = 139.17
"""200 kt calibrated, at FL200."""


class Formation(Traffic):
    speed_mps: Annotated[Span, within(50, 700)] = (_SPEED_MPS, _SPEED_MPS)
    separation_nm: float = Field(default=5, gt=0, le=20)
    reach_nm: float = Field(default=2.5, gt=0, le=10)
    tick_s: float = Field(default=5, ge=0.001, le=60)
    aircraft: int = Field(ge=1, le=256)
    duration_s: float = Field(gt=0, le=86_400)
    ends_at_loss: bool = False
    """As in the thesis: a loss of separation stops every aircraft."""

    @property
    def count(self) -> int:
        return self.aircraft

    def limit_s(self, entities: Records) -> Floats:
        return np.full(len(entities), self.duration_s)

    def happen(self, world: World) -> None:
        super().happen(world)
        if self.ends_at_loss:
            world.entities["kind"][self.too_near(world).any(axis=1), : self.count] = Kind.NONE

    def nearest_m(self, world: World) -> Floats:
        """(rows, aircraft): how far off the nearest other is. Those that landed do not count, and those stopped do."""
        nearest_m = np.full((len(world.time_s), self.count), np.inf)
        _nearest(world.entities, nearest_m)
        return nearest_m

    def too_near(self, world: World) -> Bools:
        return self.nearest_m(world) < self.separation_nm * NM


class Sequencing(Formation):
    """A formation heads for one fix. The defaults mix experiments B and C."""

    name = "sequencing"
    policy = "sequencing"

    aircraft: int = Field(default=4, ge=1, le=256)
    shapes: tuple[Shape, ...] = Field(default=("triangle", "line3", "line4", "rectangle", "diamond"), min_length=1)
    """One is drawn for each episode. A `line` or a `grid` takes all the aircraft."""
    range_nm: Annotated[Span, within(0, 500)] = (50, 120)
    bearing_deg: Annotated[Span, within(0, 360)] = (0, 360)
    """Of its centre, from the fix."""
    spacing_nm: Annotated[Span, within(0, 100)] = (7, 14)
    symmetric: float = Field(default=0.1, ge=0, le=1)
    """The share that are exactly square to the line to the fix. The rest are turned any way."""
    duration_s: float = Field(default=2625, gt=0, le=86_400)

    @model_validator(mode="after")
    def _shapes_fit(self) -> Self:
        if too_large := [shape for shape in self.shapes if _SIZES.get(shape, 0) > self.aircraft]:
            raise ValueError(f"shapes has {too_large[0]!r}, but aircraft is {self.aircraft}; 'line' and 'grid' fit any")
        return self

    def place(self, entities: Records, rng: np.random.Generator) -> None:
        episodes = len(entities)
        centres_m = polar(rng.uniform(*self.range_nm, (episodes, 1)), rng.uniform(*self.bearing_deg, (episodes, 1)))
        square = rng.random((episodes, 1)) < self.symmetric
        turns = np.where(square, rng.integers(4, size=square.shape) / 4, rng.random(square.shape))
        across_m, along_m = NM * rng.uniform(*self.spacing_nm, (2, episodes, 1))
        drawn, offsets_m = (
            rng.integers(len(self.shapes), size=episodes),
            np.full((episodes, self.count), np.nan, complex),
        )
        for number, shape in enumerate(self.shapes):
            points = _points(shape, _SIZES.get(shape, self.count), across_m[drawn == number], along_m[drawn == number])
            offsets_m[drawn == number, : points.shape[1]] = points - points.mean(axis=1, keepdims=True)
        places_m = centres_m + offsets_m * np.exp(1j * (np.angle(centres_m) + 2 * np.pi * turns))
        aircraft = self.lay_out(entities, np.nan_to_num(places_m), self.draw_speeds(episodes, rng))
        aircraft["kind"][np.isnan(places_m)] = Kind.NONE


def _points(shape: Shape, count: int, across: Floats, along: Floats) -> np.ndarray:
    """(episodes, count), with the imaginary axis across the line to the fix. The arguments are spacings."""
    places = np.arange(count)
    if shape == "triangle":
        return np.concatenate([-0.5j * across, 0.5j * across, np.sqrt(np.abs(along**2 - across**2 / 4))], axis=1)
    if shape == "diamond":
        return np.asarray(across * 1j**places / np.sqrt(2))
    columns = count if shape.startswith("line") else int(np.ceil(np.sqrt(count)))
    return np.asarray(1j * across * (places % columns) + along * (places // columns))


class ConflictResolution(Formation):
    """Aircraft converge on one point from all sides, each bound for a fix too far beyond it to be reached."""

    name = "conflict_resolution"
    policy = "sequencing"

    aircraft: int = Field(default=3, ge=2, le=16)
    range_nm: Annotated[Span, within(1, 100)] = (14, 16)
    jitter_deg: float = Field(default=15, ge=0, le=180)
    duration_s: float = Field(default=500, gt=0, le=86_400)

    def fix_ids(self) -> list[str]:
        return numbered("exit", self.count)

    def place(self, entities: Records, rng: np.random.Generator) -> None:
        shape = len(entities), self.count
        bearings_deg = 360 * np.arange(self.count) / self.count + self.jitter_deg * rng.uniform(-1, 1, shape)
        places_m = polar(rng.uniform(*self.range_nm, shape), bearings_deg)
        aircraft, fixes = self.lay_out(entities, places_m, self.draw_speeds(shape[0], rng)), entities[:, self.count :]
        exits_m = polar(-self.duration_s * self.speed_mps[1] / NM - self.reach_nm, bearings_deg)
        fixes["east_m"], fixes["north_m"], aircraft["goal"] = exits_m.imag, exits_m.real, fixes["uid"]


@kernel
def _nearest(entities: Records, nearest_m: Floats) -> None:
    counts = np.empty(nearest_m.shape[1], np.bool_)
    for row in range(nearest_m.shape[0]):
        for slot in range(nearest_m.shape[1]):
            aircraft = entities[row, slot]
            fix = entities[row, aircraft.goal - 1]
            counts[slot] = squared_distance(aircraft, fix) > fix.radius_m**2
            for other in range(slot if counts[slot] else 0):
                if counts[other]:
                    apart_m = np.sqrt(squared_distance(aircraft, entities[row, other]))
                    nearest_m[row, slot] = min(nearest_m[row, slot], apart_m)
                    nearest_m[row, other] = min(nearest_m[row, other], apart_m)
