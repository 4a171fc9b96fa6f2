"""A stream of arrivals: chapter 5 of Vonk's thesis, with random arrival times and speed control added."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from redair.sim.kernel import Bools, Floats, Ints, Records, kernel
from redair.sim.scenarios.traffic import Traffic, polar
from redair.sim.settings import Span, within
from redair.sim.traffic.airliner import FASTEST_MPS, NM, closest_approach
from redair.sim.world import Kind, World

_ENTRY_CLEAR_M, _STAYS_CLEAR_M, _STAYS_CLEAR_S = 6 * NM, 4 * NM, 120.0
_WAKE_MIX = (0.02, 0.12, 0.06, 0.60, 0.18, 0.02)
_SECONDS_A_LANDING = 150.0
"""Enough for any controller that works, and so the time allowed for the backlog."""


class Stream(Traffic):
    """Every aircraft has a slot from the start. Until it enters, it is absent, and holds the time that it is due."""

    policy = "arrivals"
    usual_episodes = 10

    reach_nm: float = Field(default=1, gt=0, le=10)
    tick_s: float = Field(default=5, ge=0.001, le=60)

    def limit_s(self, entities: Records) -> Floats:
        last_s: Floats = np.nan_to_num(entities["scheduled_time_s"][:, : self.count]).max(axis=1)
        return last_s + 3600 + _SECONDS_A_LANDING * self.count

    def happen(self, world: World) -> None:
        super().happen(world)
        _admit(world.entities, world.time_s, self.count)

    def finished(self, world: World, members: Ints) -> Bools:
        done: Bools = super().finished(world, members) & np.isnan(world.at("scheduled_time_s", members))
        return done


class ArrivalStream(Stream):
    name = "arrival_stream"

    per_hour: float = Field(default=36, ge=1, le=200)
    hours: float = Field(default=2, gt=0, le=24)
    """With `per_hour`, it gives the number of aircraft. The gaps between them are exponential."""
    range_nm: float = Field(default=60, ge=20, le=200)
    bearings_deg: tuple[float, ...] = Field(default=(293.42, 220.25, 70.98), min_length=1)
    """Of SUGOL, RIVER and ARTIP from AMS."""
    spread_deg: float = Field(default=10, ge=0, le=180)
    speed_mps: Annotated[Span, within(50, 700)] = (FASTEST_MPS, FASTEST_MPS)

    @property
    def count(self) -> int:
        return math.ceil(self.per_hour * self.hours)

    def place(self, entities: Records, rng: np.random.Generator) -> None:
        shape = len(entities), self.count
        bearings_deg = rng.choice(self.bearings_deg, shape) + self.spread_deg * rng.uniform(-1, 1, shape)
        aircraft = self.lay_out(entities, polar(self.range_nm, bearings_deg), self.draw_speeds(shape[0], rng))
        aircraft["kind"], aircraft["wake"] = Kind.NONE, 1 + rng.choice(len(_WAKE_MIX), shape, p=_WAKE_MIX)
        aircraft["scheduled_time_s"] = rng.exponential(3600 / self.per_hour, shape).cumsum(axis=1)


@kernel
def _admit(entities: Records, time_s: Floats, count: int) -> None:
    for row in range(entities.shape[0]):
        for slot in range(count):
            waiting = entities[row, slot]
            if waiting.scheduled_time_s > time_s[row]:
                break  # They are in order of the time that they are due.
            clear = not math.isnan(waiting.scheduled_time_s)
            for other in range(count if clear else 0):
                flying = entities[row, other]
                if flying.kind == Kind.AIRCRAFT:
                    clear = clear and closest_approach(waiting, flying, 0.0) >= _ENTRY_CLEAR_M
                    clear = clear and closest_approach(waiting, flying, _STAYS_CLEAR_S) >= _STAYS_CLEAR_M
            if clear:
                waiting.kind, waiting.scheduled_time_s = Kind.AIRCRAFT, np.nan
